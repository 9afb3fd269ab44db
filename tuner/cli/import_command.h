#pragma once

#include "tuner/cli/commands.h"
#include "tuner/import/options.h"

namespace tuner {

struct ImportArguments {
  ImportOptions options;
  bool dry_run = false;
};
absl::Status ImportCommand(const CommonArguments& common, const ImportArguments& arguments);

}  // namespace tuner
