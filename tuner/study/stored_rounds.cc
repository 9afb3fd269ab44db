#include "tuner/study/stored_rounds.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/files/hash.h"
#include "common/values/wire.h"
#include "tuner/source/diff.h"

namespace tuner {
namespace {

constexpr uint64_t kLargestFileInDiff = 1 << 20;

// By path.
absl::StatusOr<std::map<std::string, v1::FileEntry>> FilesOf(const StoreClient& store,
                                                             const v1::Round& round) {
  ASSIGN_OR_RETURN(const SourceTree source, SourceOf(store, round));
  std::map<std::string, v1::FileEntry> files;
  for (const auto* entries : {&source.tree().entries(), &round.study_files()}) {
    for (const v1::FileEntry& entry : *entries) {
      if (entry.has_hash()) files.emplace(entry.path(), entry);
    }
  }
  return files;
}

// Those of `own` that `other` lacks or has otherwise.
absl::StatusOr<FileTexts> TextsThatDiffer(const StoreClient& store,
                                          const std::map<std::string, v1::FileEntry>& own,
                                          const std::map<std::string, v1::FileEntry>& other) {
  FileTexts texts;
  for (const auto& [path, entry] : own) {
    if (other.contains(path) && other.at(path).hash() == entry.hash()) continue;
    std::string& text = texts[path];
    if (entry.size_bytes() <= kLargestFileInDiff) {
      ASSIGN_OR_RETURN(text, store.GetBlob(entry.hash()));
    }
    if (entry.size_bytes() > kLargestFileInDiff || text.find('\0') != std::string::npos)
      text = fmt::format("(SHA-256 {})\n", entry.hash());
  }
  return texts;
}

}  // namespace

std::string NameOf(v1::RoundVerdict verdict) {
  const std::string& name = v1::RoundVerdict_Name(verdict);
  return absl::AsciiStrToLower(name.substr(name.find('_') + 1));
}

bool IsAccepted(v1::RoundVerdict verdict) {
  return verdict == v1::ROUND_ORIGINAL || verdict == v1::ROUND_KEEP;
}

std::string NameOf(const v1::Round& round) {
  return (round.verdict() == v1::ROUND_UNJUDGED ? "unjudged-" : "") +
         std::to_string(round.number());
}

absl::StatusOr<std::string> ReadVerifiedBlob(const StoreClient& store, const std::string& hash) {
  ASSIGN_OR_RETURN(std::string content, store.GetBlob(hash));
  if (HashOf(content) == hash) return content;
  return absl::DataLossError("the database gave other content for the blob " + hash);
}

absl::StatusOr<v1::Round> ReadRound(const StoreClient& store, const std::string& hash) {
  ASSIGN_OR_RETURN(const std::string blob, ReadVerifiedBlob(store, hash));
  v1::Round round;
  if (round.ParseFromString(blob) && !round.tree_hash().empty()) return round;
  return NotFound("the blob {} is no round", hash);
}

absl::StatusOr<SourceTree> SourceOf(const StoreClient& store, const v1::Round& round) {
  ASSIGN_OR_RETURN(const std::string blob, ReadVerifiedBlob(store, round.tree_hash()));
  v1::Tree tree;
  if (!tree.ParseFromString(blob)) return absl::DataLossError("a stored list of files is damaged");
  return SourceTree::Stored(
      std::move(tree), [&store](const std::string& hash) { return ReadVerifiedBlob(store, hash); });
}

const v1::Round::Case* FindCase(const v1::Round& round, const Values& case_values) {
  const auto found = std::ranges::find(round.cases(), case_values, [](const v1::Round::Case& one) {
    return FromWire(one.values());
  });
  return found == round.cases().end() ? nullptr : &*found;
}

absl::StatusOr<std::string> DiffOfRounds(const StoreClient& store, const v1::Round& before,
                                         const v1::Round& after) {
  ASSIGN_OR_RETURN(const auto old_files, FilesOf(store, before));
  ASSIGN_OR_RETURN(const auto new_files, FilesOf(store, after));
  ASSIGN_OR_RETURN(const FileTexts old_texts, TextsThatDiffer(store, old_files, new_files));
  ASSIGN_OR_RETURN(const FileTexts new_texts, TextsThatDiffer(store, new_files, old_files));
  return UnifiedDiff(old_texts, new_texts);
}

absl::StatusOr<RoundHistory> RoundHistory::Newest(const StoreClient& store,
                                                  const std::string& study,
                                                  const std::string& device_model) {
  ASSIGN_OR_RETURN(const auto records,
                   store.ListSearches(study, device_model, {v1::PURPOSE_JUDGE}));
  const auto newest = std::ranges::find_if(
      records, [](const v1::Search& one) { return one.round_verdict() != v1::ROUND_UNJUDGED; });
  RoundHistory history;
  for (std::string hash = newest == records.end() ? "" : newest->round_hash(); !hash.empty();) {
    absl::StatusOr<v1::Round> round = ReadRound(store, hash);
    // A repaired database may have lost it.
    if (absl::IsNotFound(round.status())) break;
    RETURN_IF_ERROR(round.status());
    hash = round->verdict() == v1::ROUND_ORIGINAL ? "" : round->previous_hash();
    history.all.push_back(*std::move(round));
  }
  std::ranges::reverse(history.all);
  return history;
}

std::vector<const v1::Round*> RoundHistory::SinceOriginal() const {
  std::vector<const v1::Round*> rounds;
  for (const v1::Round& round : all) {
    if (round.verdict() == v1::ROUND_ORIGINAL) {
      rounds = {&round};
    } else if (!rounds.empty() && round.verdict() != v1::ROUND_UNJUDGED) {
      rounds.push_back(&round);
    }
  }
  return rounds;
}

const v1::Round* RoundHistory::Original() const {
  const std::vector<const v1::Round*> rounds = SinceOriginal();
  return rounds.empty() ? nullptr : rounds.front();
}

const v1::Round* RoundHistory::Accepted() const {
  const v1::Round* accepted = nullptr;
  for (const v1::Round* round : SinceOriginal()) {
    if (IsAccepted(round->verdict())) accepted = round;
  }
  return accepted;
}

const v1::Round* RoundHistory::AcceptedBefore(const v1::Round& round) const {
  const v1::Round* accepted = nullptr;
  for (const v1::Round* earlier : SinceOriginal()) {
    if (earlier == &round) break;
    if (IsAccepted(earlier->verdict())) accepted = earlier;
  }
  return accepted;
}

uint32_t RoundHistory::NextNumber(bool judged) const {
  uint32_t next = judged ? 0 : 1;
  for (const v1::Round& round : all) {
    if (judged == (round.verdict() != v1::ROUND_UNJUDGED)) next = round.number() + 1;
  }
  return next;
}

int RoundHistory::RoundsWithoutGain() const {
  int count = 0;
  for (const v1::Round* round : SinceOriginal()) {
    count = round->gained() || round->verdict() == v1::ROUND_ORIGINAL ? 0 : count + 1;
  }
  return count;
}

double RoundHistory::SpeedupSinceGain() const {
  double speedup = 1;
  for (const v1::Round* round : SinceOriginal()) {
    if (round->verdict() != v1::ROUND_KEEP) continue;
    speedup = round->gained() ? 1 : speedup * round->speedup().ratio();
  }
  return speedup;
}

}  // namespace tuner
