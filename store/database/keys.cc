#include "store/database/keys.h"

#include <absl/strings/escaping.h>

#include <bit>

#include "common/files/hash.h"
#include "common/records/standing.h"

namespace tuner::keys {
namespace {

constexpr size_t kHashBytes = 16;

std::string Shortened(const std::string& hash) {
  return absl::HexStringToBytes(hash).substr(0, kHashBytes);
}

std::string Sortable(uint64_t number) {
  std::string bytes;
  for (int shift = 56; shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift);
  return bytes;
}

std::string NewestFirst(int64_t unix_us) { return Sortable(~static_cast<uint64_t>(unix_us)); }

std::string ValuesPart(const WireValues& values) {
  return Shortened(HashOf(FromWire(values).Identity()));
}

std::string InStudy(char table, const std::string& study) { return table + study + '\0'; }

std::string InKey(char table, const v1::Key& key) {
  Hasher hasher;
  hasher.AddField(key.revision()).AddField(key.device_model()).AddField(key.toolchain());
  return InStudy(table, key.study()) + ValuesPart(key.case_values()) + Shortened(hasher.Finish());
}

}  // namespace

std::string Studies() { return "s"; }
std::string Blobs() { return "f"; }
std::string AllSearches() { return "r"; }
std::string AllTrials() { return "t"; }
std::string AllVerdicts() { return "v"; }
std::string AllApplications() { return "a"; }
std::string AllPublications() { return "p"; }
std::string Publications(const std::string& study) { return InStudy('p', study); }
std::string Applications(const std::string& study) { return InStudy('a', study); }
std::string Searches(const std::string& study) { return InStudy('r', study); }
std::string KeysOfStudy(const std::string& study) { return InStudy('k', study); }
std::string KeysOfCase(const std::string& study, const WireValues& case_values) {
  return KeysOfStudy(study) + ValuesPart(case_values);
}
std::string TrialsInOrder(const std::string& study) { return InStudy('o', study); }
std::string Trials(const v1::Key& key) { return InKey('t', key); }
std::string Verdicts(const v1::Key& key) { return InKey('v', key); }
std::string Ranks(const v1::Key& key) { return InKey('b', key); }
std::string Standings(const v1::Key& key) { return InKey('c', key); }

bool IsRecord(std::string_view key) { return key.find_first_of("rtlvfap") == 0; }

std::vector<std::string> EverythingOf(const std::string& study) {
  std::vector<std::string> prefixes;
  for (const char table : std::string_view("rtlvapskiocb"))
    prefixes.push_back(InStudy(table, study));
  return prefixes;
}

std::string Study(const std::string& study) { return InStudy('s', study); }

std::string Search(const v1::Search& search) {
  return Searches(search.study().name()) + NewestFirst(search.started_unix_us()) + search.id();
}

std::string Application(const v1::Application& application) {
  return Applications(application.study()) + NewestFirst(application.finished_unix_us()) +
         application.id();
}

std::string Publication(const v1::Publication& publication) {
  return Publications(publication.study()) + NewestFirst(publication.published_unix_us()) +
         publication.id();
}

std::string KeySummary(const v1::Key& key) { return InKey('k', key); }

std::string Trial(const v1::Trial& trial) {
  return Trials(trial.key()) + Sortable(trial.finished_unix_us()) + trial.id();
}

std::string TrialInOrder(const v1::Trial& trial) {
  return TrialsInOrder(trial.key().study()) + Sortable(trial.finished_unix_us()) + trial.id();
}

std::string TrialById(const std::string& study, const std::string& id) {
  return InStudy('i', study) + id;
}

std::string TrialDetails(const v1::Trial& trial) {
  return InStudy('l', trial.key().study()) + trial.id();
}

std::string Verdict(const v1::Verdict& verdict) {
  return Verdicts(verdict.key()) + NewestFirst(verdict.finished_unix_us()) + verdict.id();
}

std::string Standing(const v1::Key& key, const WireValues& configuration) {
  return Standings(key) + ValuesPart(configuration);
}

std::string Rank(const v1::Key& key, const v1::Standing& standing) {
  // Positive doubles sort as their bits do.
  return Ranks(key) + (standing.checked() ? '0' : '1') +
         Sortable(std::bit_cast<uint64_t>(TimeOf(standing))) + ValuesPart(standing.configuration());
}

std::string Blob(const std::string& hash) { return Blobs() + hash; }

}  // namespace tuner::keys
