#include "tuner/study/stored_rounds.h"

#include <absl/strings/ascii.h>

#include "common/files/hash.h"

namespace tuner {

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
