#include "store/database/open.h"

#include <absl/strings/ascii.h>
#include <rocksdb/db.h>

#include <chrono>
#include <thread>

#include "store/database/damage.h"
#include "store/database/rocks.h"

namespace tuner {
namespace {

constexpr auto kReadPatience = std::chrono::seconds(20);
// A file can vanish just after the manifest let go of it, so one failure proves nothing.
constexpr int kQuietFailuresBelieved = 3;
// What an open may read to verify checksums: a few milliseconds' worth.
constexpr uint64_t kBytesVerifiedOnOpen = 8 << 20;

// Changes whenever the writer adds or drops a file.
std::string ManifestState(const fs::path& records) {
  std::string manifest = ReadFile(records / "CURRENT").value_or("");
  absl::StripAsciiWhitespace(&manifest);
  std::error_code ignored;
  return fmt::format("{} {}", manifest, fs::file_size(records / manifest, ignored));
}

}  // namespace

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToWrite(const fs::path& records) {
  // As a reader first, since a writer deletes every file that the manifest does not name.
  const absl::Status readable = OpenRecordsToRead(records).status();
  if (!absl::IsNotFound(readable)) RETURN_IF_ERROR(readable);
  rocksdb::Options options = RocksOptions();
  options.create_if_missing = true;
  rocksdb::DB* opened = nullptr;
  RETURN_IF_ERROR(FromRocks(rocksdb::DB::Open(options, records, &opened), records));
  return std::unique_ptr<rocksdb::DB>(opened);
}

absl::StatusOr<std::unique_ptr<rocksdb::DB>> OpenRecordsToRead(const fs::path& records) {
  // An open that overlaps a flush or a compaction can fail, or silently miss records.
  const auto deadline = std::chrono::steady_clock::now() + kReadPatience;
  int quiet_failures = 0;
  while (std::chrono::steady_clock::now() < deadline) {
    const std::string before = ManifestState(records);
    absl::StatusOr<std::unique_ptr<rocksdb::DB>> db = OpenIfWhole(records);
    if (ManifestState(records) != before) {
      quiet_failures = 0;
    } else if (db.ok()) {
      RETURN_IF_ERROR(VerifyTables(**db, records, kBytesVerifiedOnOpen));
      return db;
    } else if (absl::IsNotFound(db.status()) || ++quiet_failures == kQuietFailuresBelieved) {
      return db;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return Error(absl::StatusCode::kUnavailable, "the database {} kept changing while it was opened",
               records.parent_path().native());
}

}  // namespace tuner
