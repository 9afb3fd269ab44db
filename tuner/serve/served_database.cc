#include "tuner/serve/served_database.h"

#include <atomic>

#include "common/records/stamps.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostSnapshots = 16;
constexpr size_t kMostAnswersKept = 4096;
// What was read is kept so many times as long as it took, so that most time goes to answering.
constexpr int kKeptPerCost = 10;
constexpr std::chrono::nanoseconds kShortestKept = 500ms;
constexpr std::chrono::nanoseconds kLongestKept = 30s;

std::chrono::nanoseconds KeptFor(std::chrono::nanoseconds cost) {
  return std::clamp(kKeptPerCost * cost, kShortestKept, kLongestKept);
}

// Each part with its length, so that no two lists give one text.
std::string CacheKey(std::initializer_list<std::string> parts) {
  std::string key;
  for (const std::string& part : parts) key += std::to_string(part.size()) + ":" + part;
  return key;
}

}  // namespace

// A study's catalogue as it was at one moment.
struct ServedDatabase::Snapshot {
  bool Holds(const std::shared_ptr<const StoreClient>& now_store, const std::string& study) const {
    const Database::Writes now = now_store->local_database()->WritesTo(study);
    if (store != now_store || now.decisions != writes.decisions) return false;
    return now.timings == writes.timings || catalogue.release != nullptr ||
           Clock::now() - made < KeptFor(std::chrono::nanoseconds(cost_ns));
  }

  void Charge(Clock::time_point since) { cost_ns += (Clock::now() - since) / 1ns; }

  std::shared_ptr<const StoreClient> store;
  Database::Writes writes;
  std::string id = NewId();
  Clock::time_point made = Clock::now();
  std::atomic<int64_t> cost_ns = 0;
  Catalogue catalogue;
  Inference inference{catalogue};
};

absl::StatusOr<std::unique_ptr<ServedDatabase>> ServedDatabase::Open(const fs::path& folder,
                                                                     Access access) {
  std::unique_ptr<ServedDatabase> database(new ServedDatabase(folder));
  ASSIGN_OR_RETURN(database->store_, StoreClient::Open(folder, access));
  return database;
}

ServedDatabase::ServedDatabase(fs::path folder)
    : folder_(std::move(folder)), snapshots_(kMostSnapshots), answers_(kMostAnswersKept) {}

absl::StatusOr<std::shared_ptr<const StoreClient>> ServedDatabase::Store() {
  const std::scoped_lock lock(store_mutex_);
  const Clock::time_point start = Clock::now();
  if (start < kept_open_until_ || !store_->local_database()->IsOutdated()) return store_;
  ASSIGN_OR_RETURN(store_, StoreClient::Open(folder_, Access::kRead));
  kept_open_until_ = start + KeptFor(Clock::now() - start);
  // Each holds an earlier opening of the database in memory.
  snapshots_.Clear();
  return store_;
}

absl::StatusOr<std::shared_ptr<ServedDatabase::Snapshot>> ServedDatabase::SnapshotFor(
    const std::shared_ptr<const StoreClient>& store, const BestQuery& query) {
  const auto& [release, latest, toolchain] = query.release;
  const std::string key =
      CacheKey({query.study, query.device_model, release, latest ? "latest" : "", toolchain});
  std::shared_ptr<Snapshot> snapshot = snapshots_.Find(key);
  if (snapshot != nullptr && snapshot->Holds(store, query.study)) return snapshot;
  snapshot = std::make_shared<Snapshot>(store, store->local_database()->WritesTo(query.study));
  ASSIGN_OR_RETURN(snapshot->catalogue, Catalogue::Read(*store, query.Scope()));
  snapshot->Charge(snapshot->made);
  snapshots_.Keep(key, snapshot);
  return snapshot;
}

absl::StatusOr<Answer> ServedDatabase::Best(const BestQuery& query) {
  ASSIGN_OR_RETURN(const auto store, Store());
  const absl::StatusOr<std::shared_ptr<Snapshot>> found = SnapshotFor(store, query);
  // Of several device models, only one may have this case.
  if (!found.ok()) return FindBest(*store, query);
  Snapshot& snapshot = **found;
  const std::string key = CacheKey({snapshot.id, query.case_name, FormatPairs(query.case_values),
                                    std::to_string(query.top), query.exact ? "exact" : ""});
  if (const auto kept = answers_.Find(key)) return *kept;
  const Clock::time_point start = Clock::now();
  absl::StatusOr<Answer> answer = FindBest(snapshot.catalogue, snapshot.inference, query);
  snapshot.Charge(start);
  if (answer.ok() || absl::IsNotFound(answer.status()))
    answers_.Keep(key, std::make_shared<absl::StatusOr<Answer>>(answer));
  return answer;
}

}  // namespace tuner
