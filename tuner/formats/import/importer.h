// Turns a file of another tool's results into the records that the database lacks.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"
#include "tuner/formats/import/options.h"
#include "tuner/v1/store.pb.h"

namespace tuner {

class StoreClient;

struct PreparedImport {
  // To be stored in one write. Empty if the database has all of the file's results.
  v1::AppendRequest records;

  // How the whole file was read.
  std::string format;
  size_t results = 0;
  size_t verified = 0;
  std::map<v1::Outcome, size_t> outcomes;
  std::vector<Values> cases;
  std::vector<std::string> parameters;
  std::vector<std::string> metrics;
  std::vector<std::string> device_models;
  // Of a table.
  std::string time_column;
  std::vector<std::string> ignored_columns;
  std::vector<std::string> notes;
};

// Writes nothing. `store` is null where there is no database yet. A fault of the file or the
// options is kInvalidArgument, and names the file, the place and the cause.
absl::StatusOr<PreparedImport> PrepareImport(const ImportOptions& options, const StoreClient* store,
                                             const std::vector<std::string>& command_line);

}  // namespace tuner
