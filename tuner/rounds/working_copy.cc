#include "tuner/rounds/working_copy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <re2/re2.h>
#include <unistd.h>

#include "common/files/hash.h"
#include "common/process/file_lock.h"
#include "common/records/stamps.h"
#include "tuner/source/generated.h"

namespace tuner {
namespace {

constexpr const char* kListHeading =
    "# The rounds of this working copy, by their hashes in the database. See `tuner rounds`.\n";

}  // namespace

fs::path RoundsFileOf(const fs::path& study_file) { return fs::path(study_file) += kRoundsSuffix; }

absl::StatusOr<WorkingCopy> WorkingCopy::Open(const StoreClient& store, const fs::path& study_file,
                                              Use use) {
  WorkingCopy copy;
  copy.store_ = &store;
  copy.study_file_ = study_file;
  if (use != Use::kRead) {
    ASSIGN_OR_RETURN(copy.list_, OpenFile(RoundsFileOf(study_file), O_RDWR | O_CREAT | O_APPEND));
    if (!TryLock(copy.list_, LockMode::kExclusive)) {
      return BadInput("another `tuner judge` or `tuner rollback` is at work on {}",
                      study_file.native());
    }
  }
  RETURN_IF_ERROR(copy.ReadList(use));
  return copy;
}

absl::Status WorkingCopy::ReadList(Use use) {
  const fs::path file = RoundsFileOf(study_file_);
  ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
  lead_ = text.empty() ? kListHeading : text.ends_with('\n') ? "" : "\n";
  // Only the rounds since the last original are needed.
  absl::Status gap;
  int number = 0;
  const std::vector<std::string> lines = absl::StrSplit(std::string(WithoutBom(text)), '\n');
  for (const std::string& line : lines) {
    const std::string place = fmt::format("{}:{}", file.native(), ++number);
    const std::string hash =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, line.find('#'))));
    if (hash.empty()) continue;
    if (!RE2::FullMatch(hash, "[0-9a-f]{64}")) {
      gap.Update(BadInput("{}: this is not the hash of a round; remove the line", place));
      continue;
    }
    absl::StatusOr<v1::Round> round = ReadRound(*store_, hash);
    if (absl::IsNotFound(round.status())) {
      gap.Update(
          BadInput("{}: this round is not in the database. Name the one that has it with --db, or "
                   "begin anew with `tuner judge --restart`",
                   place));
      continue;
    }
    RETURN_IF_ERROR(round.status());
    if (round->verdict() == v1::ROUND_ORIGINAL) gap = absl::OkStatus();
    history_.all.push_back(*std::move(round));
    last_hash_ = hash;
  }
  return use == Use::kRestart ? absl::OkStatus() : gap;
}

absl::Status WorkingCopy::StoreFiles(const SourceTree& source,
                                     const std::vector<fs::path>& own_files,
                                     v1::Round& round) const {
  std::set<std::string> stored;
  if (!history_.all.empty()) {
    ASSIGN_OR_RETURN(const SourceTree last, SourceOf(*store_, history_.all.back()));
    for (std::string& hash : last.Hashes()) stored.insert(std::move(hash));
  }
  for (const std::string& hash : source.Hashes()) {
    if (stored.contains(hash)) continue;
    ASSIGN_OR_RETURN(const std::string content, source.ReadBlob(hash));
    RETURN_IF_ERROR(store_->PutBlob(content));
  }
  round.set_tree_hash(source.tree_hash());
  for (const fs::path& file : own_files) {
    ASSIGN_OR_RETURN(const std::string content, ReadFile(file));
    RETURN_IF_ERROR(store_->PutBlob(content));
    v1::FileEntry& entry = *round.add_study_files();
    entry.set_path(file.lexically_proximate(study_file_.parent_path()));
    entry.set_hash(HashOf(content));
  }
  return absl::OkStatus();
}

absl::Status WorkingCopy::Add(v1::Round& round, v1::Search search) {
  round.set_number(history_.NextNumber(round.verdict() != v1::ROUND_UNJUDGED));
  round.set_previous_hash(last_hash_);
  round.set_finished_unix_us(NowUnixUs());
  const std::string blob = round.SerializeAsString();
  const std::string hash = HashOf(blob);
  RETURN_IF_ERROR(store_->PutBlob(blob));

  search.set_id(NewId());
  search.set_purpose(v1::PURPOSE_JUDGE);
  search.set_started_unix_us(round.finished_unix_us());
  search.set_tree_hash(round.tree_hash());
  search.set_part_of_round(true);
  search.set_round_hash(hash);
  search.set_round_verdict(round.verdict());
  for (const v1::FileEntry& file : round.study_files()) search.add_kept_hashes(file.hash());
  v1::AppendRequest request;
  *request.add_searches() = std::move(search);
  RETURN_IF_ERROR(store_->Append(request));

  // One short write, so that a kill leaves all of the line or none.
  const fs::path file = RoundsFileOf(study_file_);
  RETURN_IF_ERROR(WriteAll(
      list_, fmt::format("{}{}  # {} {}\n", lead_, hash, round.number(), NameOf(round.verdict())),
      file));
  if (fsync(list_.get()) != 0) return SystemError(errno, file.native());
  lead_.clear();
  last_hash_ = hash;
  history_.all.push_back(round);
  return absl::OkStatus();
}

}  // namespace tuner
