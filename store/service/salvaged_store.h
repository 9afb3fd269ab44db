// What can still be read of a damaged database, as a store to copy from.
#pragma once

#include <memory>

#include "store/database/salvage.h"
#include "store/service/store_client.h"

namespace tuner {

struct SalvagedStore {
  // Only reads `damaged`. `scratch` is an empty folder that outlives the result.
  static absl::StatusOr<SalvagedStore> Open(const fs::path& damaged, const fs::path& scratch);

  Salvage summary;
  // Fit for CopyTo alone.
  std::unique_ptr<StoreClient> records;
};

}  // namespace tuner
