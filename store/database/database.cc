#include "store/database/database.h"

#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "common/files/hash.h"
#include "common/records/outcome.h"
#include "common/records/stamps.h"
#include "common/records/standing.h"
#include "store/database/damage.h"
#include "store/database/keys.h"
#include "store/database/open.h"
#include "store/database/record_files.h"
#include "store/database/records.h"

namespace tuner {
namespace {

constexpr uint32_t kMostLeaders = 1000;
constexpr size_t kIdDigitsAfterName = 6;

using Holds = RecordReader::Holds;

absl::Status CheckRecord(const std::string& id, const std::string& study, int64_t unix_us) {
  if (id.empty()) return BadInput("a record needs an id");
  if (study.empty() || study.find('\0') != std::string::npos) {
    return BadInput("record {} needs a study's name", id);
  }
  return unix_us < 0 ? BadInput("record {} has a negative date", id) : absl::OkStatus();
}

// Newest first.
absl::StatusOr<std::vector<v1::Publication>> PublicationsOf(const RecordReader& reader,
                                                            const std::string& study) {
  std::vector<v1::Publication> all;
  RETURN_IF_ERROR(reader.Scan<v1::Publication>(keys::Publications(study), Holds::kRecords,
                                               [&](v1::Publication publication) {
                                                 all.push_back(std::move(publication));
                                                 return true;
                                               }));
  return all;
}

// Changes with every write: the log grows, or a new one begins.
std::string StateOfLogs(const fs::path& records) {
  std::string state;
  std::error_code ignored;
  for (const auto& [number, log] : RecordFiles::In(records).logs)
    state += fmt::format("{}:{} ", number, fs::file_size(log, ignored));
  return state;
}

// The writes of one append, which reads its own earlier writes.
class Appender {
 public:
  explicit Appender(const RecordReader& reader) : reader_(reader) {}

  absl::Status Add(const v1::Search& search) {
    RETURN_IF_ERROR(CheckRecord(search.id(), search.study().name(), search.started_unix_us()));
    RETURN_IF_ERROR(PutIfNew(keys::Search(search), search.SerializeAsString()).status());
    return CountInStudy(search.study().name(), 0, search.started_unix_us());
  }

  absl::Status Add(const v1::Verdict& verdict) {
    RETURN_IF_ERROR(CheckRecord(verdict.id(), verdict.key().study(), verdict.finished_unix_us()));
    if (!IsUsableTime(verdict.time_us())) return BadInput("verdict {} has no time", verdict.id());
    return PutIfNew(keys::Verdict(verdict), verdict.SerializeAsString()).status();
  }

  absl::Status Add(const v1::Application& application) {
    RETURN_IF_ERROR(
        CheckRecord(application.id(), application.study(), application.finished_unix_us()));
    return PutIfNew(keys::Application(application), application.SerializeAsString()).status();
  }

  absl::Status Add(v1::Publication publication) {
    const std::string& study = publication.study();
    RETURN_IF_ERROR(CheckRecord(publication.id(), study, publication.published_unix_us()));
    if (!publications_.contains(study)) {
      ASSIGN_OR_RETURN(publications_[study], PublicationsOf(reader_, study));
    }
    std::vector<v1::Publication>& known = publications_[study];
    if (std::ranges::count(known, publication.id(), &v1::Publication::id) > 0)
      return absl::OkStatus();
    if (publication.restored_id().empty()) {
      if (publication.name().empty() || publication.content_hash().empty())
        return BadInput("release {} needs a name and its content", publication.id());
      while (std::ranges::count(known, publication.name(), &v1::Publication::name) > 0)
        *publication.mutable_name() += "+" + publication.id().substr(0, kIdDigitsAfterName);
    }
    writes_[keys::Publication(publication)] = publication.SerializeAsString();
    known.push_back(publication);
    return CountInStudy(study, 0, publication.published_unix_us());
  }

  absl::Status Add(const v1::LoggedTrial& logged) {
    v1::Trial trial = logged.trial();
    const std::string& study = trial.key().study();
    RETURN_IF_ERROR(CheckRecord(trial.id(), study, trial.finished_unix_us()));
    if (trial.outcome() == v1::OUTCOME_UNSPECIFIED || trial.purpose() == v1::PURPOSE_UNSPECIFIED) {
      return BadInput("trial {} needs an outcome and a purpose", trial.id());
    }
    const std::string place = keys::Trial(trial);
    ASSIGN_OR_RETURN(const bool is_new, PutIfNew(keys::TrialById(study, trial.id()), place));
    if (!is_new) return absl::OkStatus();

    v1::LoggedTrial details;
    details.set_log(logged.log());
    details.mutable_trial()->mutable_samples_us()->Swap(trial.mutable_samples_us());
    writes_[keys::TrialDetails(trial)] = details.SerializeAsString();
    writes_[place] = trial.SerializeAsString();
    writes_[keys::TrialInOrder(trial)] = place;
    RETURN_IF_ERROR(CountInStudy(study, 1, trial.finished_unix_us()));
    RETURN_IF_ERROR(CountInKey(trial));
    return AffectsStanding(trial) ? UpdateStanding(trial) : absl::OkStatus();
  }

  rocksdb::WriteBatch Batch() const {
    rocksdb::WriteBatch batch;
    for (const auto& [key, value] : writes_) value ? batch.Put(key, *value) : batch.Delete(key);
    return batch;
  }

 private:
  absl::StatusOr<std::optional<std::string>> Find(const std::string& key) const {
    if (const auto written = writes_.find(key); written != writes_.end()) return written->second;
    return reader_.Find(key);
  }

  absl::StatusOr<bool> PutIfNew(const std::string& key, const std::string& value) {
    ASSIGN_OR_RETURN(const std::optional<std::string> known, Find(key));
    if (!known) writes_[key] = value;
    return !known;
  }

  // Changes a derived record, which starts out empty.
  template <typename Message>
  absl::Status Update(const std::string& key, const std::function<void(Message&)>& change) {
    ASSIGN_OR_RETURN(const std::optional<std::string> bytes, Find(key));
    ASSIGN_OR_RETURN(Message message, reader_.Parse<Message>(bytes.value_or("")));
    change(message);
    writes_[key] = message.SerializeAsString();
    return absl::OkStatus();
  }

  absl::Status CountInStudy(const std::string& study, int trials, int64_t unix_us) {
    return Update<v1::StudySummary>(keys::Study(study), [&](v1::StudySummary& summary) {
      summary.set_name(study);
      summary.set_trials(summary.trials() + trials);
      summary.set_updated_unix_us(std::max(summary.updated_unix_us(), unix_us));
    });
  }

  absl::Status CountInKey(const v1::Trial& trial) {
    return Update<v1::KeySummary>(keys::KeySummary(trial.key()), [&](v1::KeySummary& summary) {
      *summary.mutable_key() = trial.key();
      summary.set_trials(summary.trials() + 1);
      summary.set_updated_unix_us(std::max(summary.updated_unix_us(), trial.finished_unix_us()));
    });
  }

  absl::Status UpdateStanding(const v1::Trial& trial) {
    const std::string place = keys::Standing(trial.key(), trial.configuration());
    return Update<v1::Standing>(place, [&](v1::Standing& standing) {
      if (MayBeAnswer(standing)) writes_[keys::Rank(trial.key(), standing)] = std::nullopt;
      AddToStanding(trial, standing);
      if (MayBeAnswer(standing)) writes_[keys::Rank(trial.key(), standing)] = place;
    });
  }

  const RecordReader& reader_;
  // No value is a deletion.
  std::map<std::string, std::optional<std::string>> writes_;
  // By study, with those of this append.
  std::map<std::string, std::vector<v1::Publication>> publications_;
};

bool OnlyTimes(const v1::Trial& trial) {
  if (trial.purpose() == v1::PURPOSE_SEARCH) return trial.outcome() != v1::OUTCOME_WRONG_RESULT;
  return trial.outcome() == v1::OUTCOME_OK && trial.purpose() != v1::PURPOSE_TRY;
}

bool IsWanted(const v1::Search& search, const v1::ListSearchesRequest& request) {
  return (request.purposes().empty() ||
          std::ranges::count(request.purposes(), search.purpose()) > 0) &&
         (request.device_model().empty() || request.device_model() == search.device_model());
}

// The trial with its samples and log.
absl::StatusOr<v1::LoggedTrial> WithDetails(const RecordReader& reader, const v1::Trial& trial) {
  ASSIGN_OR_RETURN(v1::LoggedTrial logged, reader.Get<v1::LoggedTrial>(keys::TrialDetails(trial)));
  logged.mutable_trial()->MergeFrom(trial);
  return logged;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const fs::path& path, Access access) {
  const bool writes = access == Access::kWrite;
  ASSIGN_OR_RETURN(DatabaseFolder folder, writes ? ClaimFolder(path) : InspectFolder(path));
  std::string files_state = StateOfLogs(folder.records);
  ASSIGN_OR_RETURN(std::unique_ptr<rocksdb::DB> db,
                   writes ? OpenRecordsToWrite(folder.records) : OpenRecordsToRead(folder.records));
  if (writes) {
    ASSIGN_OR_RETURN(folder.last_write, OpenLastWrite(path));
  }
  std::unique_ptr<Database> database(new Database(std::move(folder), std::move(db), access));
  database->files_state_ = std::move(files_state);
  return database;
}

Database::Database(DatabaseFolder folder, std::unique_ptr<rocksdb::DB> db, Access access)
    : folder_(std::move(folder)), db_(std::move(db)), access_(access) {}

Database::~Database() {
  // Spares readers the replay of the log, which still holds everything if this fails.
  if (access_ == Access::kWrite) db_->Flush(rocksdb::FlushOptions()).PermitUncheckedError();
}

Database::Writes Database::WritesTo(const std::string& study) const {
  const std::scoped_lock lock(writes_mutex_);
  const auto found = writes_.find(study);
  return found == writes_.end() ? Writes() : found->second;
}

void Database::Count(const std::string& study, uint64_t Writes::* kind) {
  const std::scoped_lock lock(writes_mutex_);
  ++(writes_[study].*kind);
}

bool Database::IsOutdated() const {
  return access_ == Access::kRead && StateOfLogs(folder_.records) != files_state_;
}

absl::Status Database::Append(const v1::AppendRequest& request) {
  const std::scoped_lock lock(append_mutex_);
  return Write(request);
}

absl::StatusOr<v1::Publication> Database::Publish(v1::Publication publication) {
  const std::scoped_lock lock(append_mutex_);
  ASSIGN_OR_RETURN(const auto known,
                   PublicationsOf(RecordReader(*db_, folder_.records), publication.study()));
  std::set<std::string> names;
  for (const v1::Publication& other : known) {
    if (other.id() == publication.id()) return other;
    if (other.restored_id().empty()) names.insert(other.name());
  }
  if (names.contains(publication.name())) {
    return BadInput("study '{}' has a release '{}' already, and a name is never used again",
                    publication.study(), publication.name());
  }
  if (publication.restored_id().empty() && publication.name().empty()) {
    size_t number = names.size() + 1;
    while (names.contains(fmt::format("r{}", number))) ++number;
    publication.set_name(fmt::format("r{}", number));
  }
  // It must be the newest, though a merge brought records from a clock that runs ahead.
  publication.set_published_unix_us(
      std::max(NowUnixUs(), known.empty() ? 0 : known.front().published_unix_us() + 1));
  v1::AppendRequest request;
  *request.add_publications() = publication;
  RETURN_IF_ERROR(Write(request));
  return publication;
}

absl::Status Database::Write(const v1::AppendRequest& request) {
  const RecordReader reader(*db_, folder_.records);
  Appender appender(reader);
  for (const v1::Search& search : request.searches()) RETURN_IF_ERROR(appender.Add(search));
  for (const v1::LoggedTrial& trial : request.trials()) RETURN_IF_ERROR(appender.Add(trial));
  for (const v1::Verdict& verdict : request.verdicts()) RETURN_IF_ERROR(appender.Add(verdict));
  for (const v1::Application& application : request.applications()) {
    RETURN_IF_ERROR(appender.Add(application));
  }
  for (const v1::Publication& one : request.publications()) RETURN_IF_ERROR(appender.Add(one));
  rocksdb::WriteBatch batch = appender.Batch();
  RETURN_IF_ERROR(WriteSynced(*db_, folder_, batch));

  for (const v1::Search& one : request.searches()) Count(one.study().name(), &Writes::decisions);
  for (const v1::Verdict& one : request.verdicts()) Count(one.key().study(), &Writes::decisions);
  for (const v1::Publication& one : request.publications()) Count(one.study(), &Writes::decisions);
  for (const v1::LoggedTrial& one : request.trials()) {
    Count(one.trial().key().study(),
          OnlyTimes(one.trial()) ? &Writes::timings : &Writes::decisions);
  }
  return absl::OkStatus();
}

absl::Status Database::PutBlob(const std::string& hash, const std::string& content) {
  if (HashOf(content) != hash) return BadInput("a blob's content does not match its hash {}", hash);
  if (GetBlob(hash).ok()) return absl::OkStatus();
  rocksdb::WriteBatch batch;
  RETURN_IF_ERROR(FromRocks(batch.Put(keys::Blob(hash), content), folder_.records));
  const std::scoped_lock lock(append_mutex_);
  return WriteSynced(*db_, folder_, batch);
}

absl::StatusOr<std::string> Database::GetBlob(const std::string& hash) const {
  ASSIGN_OR_RETURN(auto content, RecordReader(*db_, folder_.records).Find(keys::Blob(hash)));
  if (!content) return NotFound("the database has no blob {}", hash);
  return *std::move(content);
}

absl::Status Database::ListStudies(const Visitor<v1::StudySummary>& visit) const {
  return RecordReader(*db_, folder_.records)
      .Scan<v1::StudySummary>(keys::Studies(), Holds::kRecords, visit);
}

absl::Status Database::ListSearches(const v1::ListSearchesRequest& request,
                                    const Visitor<v1::Search>& visit) const {
  uint32_t sent = 0;
  const auto visit_wanted = [&](v1::Search search) {
    return !IsWanted(search, request) || (visit(std::move(search)) && ++sent != request.limit());
  };
  return RecordReader(*db_, folder_.records)
      .Scan<v1::Search>(keys::Searches(request.study()), Holds::kRecords, visit_wanted);
}

absl::Status Database::ListKeys(const v1::ListKeysRequest& request,
                                const Visitor<v1::KeySummary>& visit) const {
  const std::string prefix = request.has_only_case()
                                 ? keys::KeysOfCase(request.study(), request.only_case().values())
                                 : keys::KeysOfStudy(request.study());
  return RecordReader(*db_, folder_.records).Scan<v1::KeySummary>(prefix, Holds::kRecords, visit);
}

absl::Status Database::ListTrials(const v1::ListTrialsRequest& request,
                                  const Visitor<v1::Trial>& visit) const {
  const RecordReader reader(*db_, folder_.records);
  const auto complete = [&](v1::Trial trial) -> absl::StatusOr<bool> {
    if (!request.with_samples()) return visit(std::move(trial));
    ASSIGN_OR_RETURN(v1::LoggedTrial logged, WithDetails(reader, trial));
    return visit(std::move(*logged.mutable_trial()));
  };
  RecordReader::Course course{.backwards = request.newest_first()};
  if (!request.after_id().empty()) {
    const std::string& study = request.has_key() ? request.key().study() : request.study();
    ASSIGN_OR_RETURN(const auto place, reader.Find(keys::TrialById(study, request.after_id())));
    if (!place) return NotFound("study '{}' has no trial '{}'", study, request.after_id());
    ASSIGN_OR_RETURN(auto last, reader.Get<v1::Trial>(*place));
    course.past = keys::TrialInOrder(last);
    if (request.has_key()) {
      *last.mutable_key() = request.key();
      course.past = keys::Trial(last);
    }
  }
  return request.has_key() ? reader.Scan<v1::Trial>(keys::Trials(request.key()), Holds::kRecords,
                                                    complete, course)
                           : reader.Scan<v1::Trial>(keys::TrialsInOrder(request.study()),
                                                    Holds::kKeys, complete, course);
}

absl::StatusOr<v1::LoggedTrial> Database::GetTrial(const v1::GetTrialRequest& request) const {
  const RecordReader reader(*db_, folder_.records);
  std::vector<v1::Trial> found;
  RETURN_IF_ERROR(reader.Scan<v1::Trial>(keys::TrialById(request.study(), request.id_prefix()),
                                         Holds::kKeys, [&](v1::Trial trial) {
                                           found.push_back(std::move(trial));
                                           return found.size() < 2;
                                         }));
  if (found.empty()) {
    return NotFound("study '{}' has no trial '{}'", request.study(), request.id_prefix());
  }
  if (found.size() > 1 && found[0].id() != request.id_prefix()) {
    return BadInput("several trials start with '{}', such as {} and {}", request.id_prefix(),
                    found[0].id(), found[1].id());
  }
  return WithDetails(reader, found[0]);
}

absl::StatusOr<v1::Leaders> Database::GetLeaders(const v1::GetLeadersRequest& request) const {
  const RecordReader reader(*db_, folder_.records);
  v1::Leaders leaders;
  if (const int limit = std::min(request.limit(), kMostLeaders); limit > 0) {
    RETURN_IF_ERROR(reader.Scan<v1::Standing>(keys::Ranks(request.key()), Holds::kKeys,
                                              [&](v1::Standing standing) {
                                                *leaders.add_standings() = std::move(standing);
                                                return leaders.standings_size() < limit;
                                              }));
  }
  RETURN_IF_ERROR(reader.Scan<v1::Verdict>(keys::Verdicts(request.key()), Holds::kRecords,
                                           [&](v1::Verdict verdict) {
                                             *leaders.mutable_verdict() = std::move(verdict);
                                             return false;
                                           }));
  if (!leaders.has_verdict()) return leaders;
  ASSIGN_OR_RETURN(const std::optional<std::string> winner,
                   reader.Find(keys::Standing(request.key(), leaders.verdict().winner())));
  if (winner) {
    ASSIGN_OR_RETURN(*leaders.mutable_winner_standing(), reader.Parse<v1::Standing>(winner));
  }
  return leaders;
}

absl::Status Database::ListStandings(const v1::Key& key, const Visitor<v1::Standing>& visit) const {
  return RecordReader(*db_, folder_.records)
      .Scan<v1::Standing>(keys::Standings(key), Holds::kRecords, visit);
}

absl::Status Database::ListVerdicts(const v1::Key& key, const Visitor<v1::Verdict>& visit) const {
  return RecordReader(*db_, folder_.records)
      .Scan<v1::Verdict>(keys::Verdicts(key), Holds::kRecords, visit);
}

absl::StatusOr<v1::FindWrongReply> Database::FindWrong(const v1::FindWrongRequest& request) const {
  const RecordReader reader(*db_, folder_.records);
  v1::FindWrongReply reply;
  reply.mutable_wrong()->Resize(request.configurations_size(), false);
  const auto look = [&](const v1::KeySummary& summary) -> absl::StatusOr<bool> {
    if (std::ranges::count(request.revisions(), summary.key().revision()) == 0) return true;
    for (int i = 0; i < request.configurations_size(); ++i) {
      ASSIGN_OR_RETURN(
          const std::optional<std::string> bytes,
          reader.Find(keys::Standing(summary.key(), request.configurations(i).values())));
      ASSIGN_OR_RETURN(const auto standing, reader.Parse<v1::Standing>(bytes.value_or("")));
      if (standing.failed_check()) reply.set_wrong(i, true);
    }
    return true;
  };
  RETURN_IF_ERROR(
      reader.Scan<v1::KeySummary>(keys::KeysOfStudy(request.study()), Holds::kRecords, look));
  return reply;
}

absl::Status Database::ListApplications(const std::string& study,
                                        const Visitor<v1::Application>& visit) const {
  return RecordReader(*db_, folder_.records)
      .Scan<v1::Application>(keys::Applications(study), Holds::kRecords, visit);
}

absl::Status Database::ListPublications(const std::string& study,
                                        const Visitor<v1::Publication>& visit) const {
  return RecordReader(*db_, folder_.records)
      .Scan<v1::Publication>(keys::Publications(study), Holds::kRecords, visit);
}

absl::Status Database::Dump(const Visitor<Blob>& visit_blob,
                            const Visitor<v1::AppendRequest>& visit_record) const {
  // The scans below pass over derived records, whose damage a backup should tell of too.
  RETURN_IF_ERROR(VerifyTables(*db_, folder_.records, std::numeric_limits<uint64_t>::max()));
  const RecordReader reader(*db_, folder_.records);
  RETURN_IF_ERROR(reader.ScanBytes(keys::Blobs(), [&](const auto& hash, const auto& content) {
    return visit_blob({hash, content});
  }));
  RETURN_IF_ERROR(
      reader.Scan<v1::Search>(keys::AllSearches(), Holds::kRecords, [&](v1::Search search) {
        v1::AppendRequest record;
        *record.add_searches() = std::move(search);
        return visit_record(std::move(record));
      }));
  RETURN_IF_ERROR(reader.Scan<v1::Trial>(
      keys::AllTrials(), Holds::kRecords, [&](const v1::Trial& trial) -> absl::StatusOr<bool> {
        v1::AppendRequest record;
        ASSIGN_OR_RETURN(*record.add_trials(), WithDetails(reader, trial));
        return visit_record(std::move(record));
      }));
  RETURN_IF_ERROR(reader.Scan<v1::Application>(
      keys::AllApplications(), Holds::kRecords, [&](v1::Application application) {
        v1::AppendRequest record;
        *record.add_applications() = std::move(application);
        return visit_record(std::move(record));
      }));
  RETURN_IF_ERROR(reader.Scan<v1::Publication>(
      keys::AllPublications(), Holds::kRecords, [&](v1::Publication publication) {
        v1::AppendRequest record;
        *record.add_publications() = std::move(publication);
        return visit_record(std::move(record));
      }));
  return reader.Scan<v1::Verdict>(keys::AllVerdicts(), Holds::kRecords, [&](v1::Verdict verdict) {
    v1::AppendRequest record;
    *record.add_verdicts() = std::move(verdict);
    return visit_record(std::move(record));
  });
}

}  // namespace tuner
