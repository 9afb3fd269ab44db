#include "store/database/salvage.h"

#include <algorithm>
#include <map>

#include "store/database/cut_table.h"
#include "store/database/keys.h"
#include "store/database/open.h"
#include "store/database/record_files.h"
#include "store/database/records.h"

namespace tuner {
namespace {

bool SalvageTable(const fs::path& table, const EntryVisitor& visit) {
  if (ReadTable(table, visit)) return true;
  ReadTableFromStart(table, visit);
  return false;
}

// Records never change, so the files can be read in any order.
class Salvager {
 public:
  Salvager(rocksdb::DB& db, const fs::path& records) : db_(db), records_(records) {}

  void Add(const fs::path& file, bool (*read)(const fs::path&, const EntryVisitor&)) {
    if (!read(file, [this](auto key, auto value) { Take(key, value); })) {
      salvage_.damaged_files.push_back(file.filename());
    }
  }

  absl::StatusOr<Salvage> Finish() && {
    const RecordReader reader(db_, records_);
    RETURN_IF_ERROR(reader.Scan<v1::Trial>(
        keys::AllTrials(), RecordReader::Holds::kRecords,
        [&](const v1::Trial& trial) -> absl::StatusOr<bool> {
          ++salvage_.trials;
          --unfound_[trial.key().study()];
          // A trial is worth keeping without its samples and log.
          ASSIGN_OR_RETURN(const auto details, reader.Find(keys::TrialDetails(trial)));
          if (!details) Put(keys::TrialDetails(trial), "");
          return true;
        }));
    RETURN_IF_ERROR(written_);
    RETURN_IF_ERROR(FromRocks(db_.Flush({}), records_));
    for (const auto& [study, trials] : unfound_) {
      salvage_.trials_lost += std::max<int64_t>(trials, 0);
    }
    return std::move(salvage_);
  }

 private:
  void Take(std::string_view key, std::string_view value) {
    if (keys::IsRecord(key)) Put(key, value);
    v1::StudySummary study;
    if (key.starts_with(keys::Studies()) && study.ParseFromString(std::string(value))) {
      int64_t& trials = unfound_[study.name()];
      trials = std::max<int64_t>(trials, study.trials());
    }
  }

  void Put(std::string_view key, std::string_view value) {
    rocksdb::WriteOptions options;
    options.disableWAL = true;
    written_.Update(FromRocks(db_.Put(options, key, value), records_));
  }

  rocksdb::DB& db_;
  const fs::path& records_;
  absl::Status written_;
  // For each study, the trials that it once had, less those that were found.
  std::map<std::string, int64_t> unfound_;
  Salvage salvage_;
};

}  // namespace

absl::StatusOr<Salvage> SalvageRecords(const fs::path& damaged, const fs::path& scratch) {
  const RecordFiles files = RecordFiles::In(RecordsFolder(damaged));
  const absl::Status marked = InspectFolder(damaged).status();
  if (!absl::IsDataLoss(marked)) RETURN_IF_ERROR(marked);
  if (!files.HoldRecords()) return NotFound("{} has no table or log to save", damaged.native());

  ASSIGN_OR_RETURN(const DatabaseFolder folder, ClaimFolder(scratch));
  ASSIGN_OR_RETURN(const std::unique_ptr<rocksdb::DB> db, OpenRecordsToWrite(folder.records));
  Salvager salvager(*db, folder.records);
  for (const auto& [number, table] : files.tables) salvager.Add(table, SalvageTable);
  for (const auto& [number, log] : files.logs) salvager.Add(log, ReadWriteAheadLog);
  return std::move(salvager).Finish();
}

}  // namespace tuner
