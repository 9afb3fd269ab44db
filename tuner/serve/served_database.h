// The database behind a server's ports, and the answers that it has given lately.
#pragma once

#include <chrono>
#include <memory>
#include <mutex>

#include "tuner/catalogue/best.h"
#include "tuner/catalogue/recent_items.h"

namespace tuner {

// Thread-safe.
class ServedDatabase {
 public:
  // A reader follows what the folder's writer adds.
  static absl::StatusOr<std::unique_ptr<ServedDatabase>> Open(const fs::path& folder,
                                                              Access access);

  // A writer's is always the same.
  absl::StatusOr<std::shared_ptr<const StoreClient>> Store();
  // As FindBest. It shows a release, a verdict or a wrong result at once, and the timings of a
  // running search after a moment.
  absl::StatusOr<Answer> Best(const BestQuery& query);

 private:
  using Clock = std::chrono::steady_clock;
  struct Snapshot;

  explicit ServedDatabase(fs::path folder);

  absl::StatusOr<std::shared_ptr<Snapshot>> SnapshotFor(
      const std::shared_ptr<const StoreClient>& store, const BestQuery& query);

  fs::path folder_;
  std::mutex store_mutex_;
  std::shared_ptr<const StoreClient> store_;
  Clock::time_point kept_open_until_;
  RecentItems<Snapshot> snapshots_;
  RecentItems<const absl::StatusOr<Answer>> answers_;
};

}  // namespace tuner
