#include "runners/workspace/workspace.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "runners/workspace/folders.h"

namespace tuner {
namespace {

constexpr const char* kSnapshotName = "snapshot";
constexpr const char* kResultName = "result";
// Keeps paths short; 128 bits still never collide.
constexpr size_t kKeyLetters = 32;
// Eviction leaves gaps among the numbers of a key's copies.
constexpr int kGapsSearched = 8;

bool Exists(const fs::path& path) { return access(path.c_str(), F_OK) == 0; }

absl::StatusOr<Snapshot> LoadSnapshot(const Claim& claim) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(claim.path() / kSnapshotName));
  return ParseSnapshot(bytes);
}

// Where a workspace for `key` could be: complete ones first, and last a place that is vacant.
std::vector<fs::path> PlacesFor(const WorkFolder& folder, const std::string& key) {
  std::vector<fs::path> places;
  fs::path vacant;
  for (int number = 0, gaps = 0; gaps < kGapsSearched; ++number) {
    fs::path path = folder.builds() / fmt::format("{}-{}", key.substr(0, kKeyLetters), number);
    if (!Exists(path)) {
      if (gaps++ == 0) vacant = std::move(path);
    } else if (!WorkFolder::IsKept(path)) {
      places.push_back(std::move(path));
    }
  }
  std::ranges::partition(places, [](const fs::path& path) { return Exists(path / kSnapshotName); });
  places.push_back(std::move(vacant));
  return places;
}

absl::StatusOr<std::unique_ptr<Claim>> ClaimAny(const WorkFolder& folder,
                                                const std::vector<fs::path>& places) {
  for (const fs::path& place : places) {
    ASSIGN_OR_RETURN(std::unique_ptr<Claim> claim, folder.TryClaim(place, LockMode::kExclusive));
    if (claim != nullptr) return claim;
  }
  return nullptr;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Workspace>> Workspace::Take(const WorkFolder& folder, Blobs& blobs,
                                                           const std::string& key,
                                                           size_t most_copies,
                                                           const Waiter& waiter) {
  std::unique_ptr<Claim> claim;
  while (claim == nullptr) {
    if (waiter.cancelled()) return absl::CancelledError("cancelled");
    std::vector<fs::path> places = PlacesFor(folder, key);
    if (most_copies == 1) {
      ASSIGN_OR_RETURN(claim, folder.WaitAndClaim(places.front(), "the same build", waiter));
      continue;
    }
    // Every copy can seem to be in use though one is free: the locks are tried one after another,
    // and a process that another thread is starting holds all our descriptors for a moment.
    if (places.size() > most_copies) places.pop_back();
    ASSIGN_OR_RETURN(claim, ClaimAny(folder, places));
    if (claim == nullptr) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return std::make_unique<Workspace>(folder, std::move(claim), blobs);
}

Workspace::Workspace(const WorkFolder& folder, std::unique_ptr<Claim> claim, Blobs& blobs)
    : folder_(folder),
      claim_(std::move(claim)),
      site_{.folder = claim_->path() / WorkFolder::kContentName,
            .spares = claim_->path() / "spares",
            .blobs = blobs} {
  if (!Exists(claim_->path() / kSnapshotName)) claim_->set_fate(Claim::Fate::kRemoved);
}

absl::Status Workspace::CopySource(const JobSource& source) {
  const absl::StatusOr<Snapshot> present = LoadSnapshot(*claim_);
  Snapshot plan = source.Plan(present.ok() ? &*present : nullptr);
  // A file copied within a tick of the clock could pass for the one that the old snapshot names.
  RETURN_IF_ERROR(RemoveTree(AT_FDCWD, claim_->path() / kSnapshotName));
  RETURN_IF_ERROR(Restore(site_, plan).status());
  claim_->set_fate(Claim::Fate::kCached);
  return SaveSnapshot(plan);
}

absl::StatusOr<std::optional<v1::StepResult>> Workspace::RestoreBuild() {
  absl::StatusOr<Snapshot> snapshot = LoadSnapshot(*claim_);
  if (!snapshot.ok()) return std::nullopt;
  const absl::StatusOr<std::string> stored = ReadFile(claim_->path() / kResultName);
  v1::StepResult result;
  if (!stored.ok() || stored->empty() || !result.ParseFromString(*stored)) return std::nullopt;
  const absl::StatusOr<bool> learned = Restore(site_, *snapshot);
  if (IsMissingBlob(learned.status())) return learned.status();
  if (!learned.ok()) return std::nullopt;
  if (*learned) RETURN_IF_ERROR(SaveSnapshot(*snapshot));
  return result;
}

absl::Status Workspace::BeginBuild(const JobSource& source) {
  claim_->set_fate(Claim::Fate::kRemoved);
  RETURN_IF_ERROR(Forget());
  const std::optional<Snapshot> inherited = InheritEvictedFiles();
  before_build_ = source.Plan(inherited ? &*inherited : nullptr);
  return Restore(site_, before_build_).status();
}

absl::Status Workspace::CompleteBuild(const v1::StepResult& result) {
  ASSIGN_OR_RETURN(const Snapshot snapshot, TakeSnapshot(site_, before_build_));
  RETURN_IF_ERROR(WriteNewFile(claim_->path() / kResultName, result.SerializeAsString()));
  RETURN_IF_ERROR(SaveSnapshot(snapshot));
  claim_->set_fate(Claim::Fate::kCached);
  return absl::OkStatus();
}

void Workspace::Keep() {
  Forget().IgnoreError();
  claim_->set_fate(Claim::Fate::kKept);
}

// Builds of one study differ in a file or two. Taking over a workspace that must go anyway saves
// both removing and copying all the rest.
std::optional<Snapshot> Workspace::InheritEvictedFiles() const {
  if (Exists(path())) return std::nullopt;
  const std::unique_ptr<Claim> evicted = folder_.EvictForReuse();
  if (evicted == nullptr) return std::nullopt;
  absl::StatusOr<Snapshot> snapshot = LoadSnapshot(*evicted);
  const fs::path files = evicted->path() / WorkFolder::kContentName;
  if (!snapshot.ok() || rename(files.c_str(), path().c_str()) != 0) return std::nullopt;
  return *std::move(snapshot);
}

// One that is half written does not parse, and so marks nothing as complete.
absl::Status Workspace::SaveSnapshot(const Snapshot& snapshot) const {
  return WriteNewFile(claim_->path() / kSnapshotName, Serialize(snapshot));
}

absl::Status Workspace::Forget() const {
  RETURN_IF_ERROR(RemoveTree(AT_FDCWD, claim_->path() / kSnapshotName));
  return RemoveTree(AT_FDCWD, site_.spares);
}

std::optional<v1::JobResult> BuildFailure::Load() const {
  const absl::StatusOr<std::string> bytes = ReadFile(path_);
  v1::JobResult result;
  if (!bytes.ok() || !result.ParseFromString(*bytes) || result.steps().empty()) return std::nullopt;
  utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
  return result;
}

absl::Status BuildFailure::Save(const v1::JobResult& result) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<Claim> scratch, folder_.ClaimScratch());
  const fs::path draft = scratch->path() / kResultName;
  RETURN_IF_ERROR(WriteNewFile(draft, result.SerializeAsString()));
  return folder_.Adopt(draft, path_);
}

void BuildFailure::Forget() const { unlink(path_.c_str()); }

}  // namespace tuner
