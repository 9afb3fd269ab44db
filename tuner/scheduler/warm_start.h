// Passes to each case's strategy what the study's other cases, devices and revisions have shown:
// what is stored, and what its siblings find as they run.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "store/service/store_client.h"
#include "tuner/scheduler/case_search.h"

namespace tuner {

class WarmStart {
 public:
  // `running` are the keys of the cases that are searched together.
  static absl::StatusOr<WarmStart> Begin(const StoreClient& store,
                                         const std::vector<v1::Key>& running);

  // `search` has the key running[index], and outlives this.
  absl::Status Subscribe(size_t index, CaseSearch& search);
  // After each trial of such a search.
  void Publish(const CaseSearch& search, const Values& configuration);

 private:
  struct Result {
    Values configuration;
    Observation observation;
  };

  struct Feed {
    v1::Key key;
    Values case_values;
    int64_t updated_unix_us = 0;
    // What was stored at the start, once someone has asked for it.
    std::shared_ptr<const std::vector<Result>> stored;
    std::vector<CaseSearch*> listeners;
  };

  explicit WarmStart(const StoreClient& store) : store_(&store) {}

  std::vector<size_t> NearestFeeds(size_t index) const;
  Source SourceOf(size_t feed) const;
  absl::Status Load(Feed& feed) const;

  const StoreClient* store_;
  // The running keys first.
  std::vector<Feed> feeds_;
  std::map<const CaseSearch*, size_t> feed_of_search_;
};

}  // namespace tuner
