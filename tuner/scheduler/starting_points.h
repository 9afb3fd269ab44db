// Imported configurations that have no time, and so teach no model. A search tries them first.
#pragma once

#include <optional>
#include <vector>

#include "search/space/space.h"
#include "store/service/store_client.h"

namespace tuner {

class StartingPoints {
 public:
  // `store` outlives the result. Imports for `device_model` go before others of the same case.
  static absl::StatusOr<StartingPoints> Find(const StoreClient& store, const std::string& study,
                                             const std::string& device_model);

  // Those of the nearest case that has any, each moved to the nearest legal configuration.
  absl::StatusOr<std::vector<Values>> For(const Space& space,
                                          const std::optional<Values>& baseline);

 private:
  struct Import {
    v1::Key key;
    Values case_values;
    // Once they have been read.
    std::optional<std::vector<Values>> configurations;
  };

  explicit StartingPoints(const StoreClient& store) : store_(&store) {}

  absl::Status Load(Import& import) const;

  const StoreClient* store_;
  std::vector<Import> imports_;
};

}  // namespace tuner
