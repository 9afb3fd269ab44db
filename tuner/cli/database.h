// The database that --db names: a folder, or a server.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "store/service/store_client.h"
#include "tuner/cli/commands.h"

namespace tuner {

// Whether it reads as HOST:PORT, and no folder has that name.
bool NamesServer(const std::string& place);

// Opens `place`, or else --db. A writer waits for a server that goes away to come back.
absl::StatusOr<std::unique_ptr<StoreClient>> OpenStore(
    const CommonArguments& common, Access access, const std::optional<std::string>& place = {});

// Opens --db, if it exists and holds the study. With no study, if it exists.
absl::StatusOr<std::unique_ptr<StoreClient>> OpenExistingStore(
    const CommonArguments& common, Access access, const std::optional<std::string>& study);

}  // namespace tuner
