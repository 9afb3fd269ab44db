// The layout of the database, format 1. A new table may join it, since earlier releases pass over
// one. Any other change needs a new format and a migration.
//
// A stored key is a table's letter and then the parts below. <study> ends in a zero byte. <key> is
// <study>, 16 bytes of the case's hash and 16 of the hash of revision, device model and toolchain.
// Numbers are 8 bytes, big-endian, so that they sort; ~time sorts the newest first.
//
//   records                                   derived from them, in the same write
//   r <study> ~time id    Search              s <study>                  StudySummary
//   t <key> time id       Trial, no samples   k <key>                    KeySummary
//   l <study> id          samples and log     i <study> id               the trial's `t` key
//   v <key> ~time id      Verdict             o <study> time id          the trial's `t` key
//   f hash                a blob              c <key> configuration      Standing
//   a <study> ~time id    Application         b <key> unchecked time_us configuration   its `c` key
//   p <study> ~time id    Publication
#pragma once

#include <string>
#include <vector>

#include "common/values/wire.h"
#include "tuner/v1/store.pb.h"

namespace tuner::keys {

// The keys of a table, or those that belong to one study, case or Key, share these prefixes.
std::string Studies();
std::string Blobs();
std::string AllSearches();
std::string AllTrials();
std::string AllVerdicts();
std::string AllApplications();
std::string AllPublications();
std::string Publications(const std::string& study);
std::string Applications(const std::string& study);
std::string Searches(const std::string& study);
std::string KeysOfStudy(const std::string& study);
std::string KeysOfCase(const std::string& study, const WireValues& case_values);
std::string TrialsInOrder(const std::string& study);
std::string Trials(const v1::Key& key);
std::string Verdicts(const v1::Key& key);
std::string Ranks(const v1::Key& key);
std::string Standings(const v1::Key& key);
// Whether it is in the left column above.
bool IsRecord(std::string_view key);
// One for each table but the blobs.
std::vector<std::string> EverythingOf(const std::string& study);

std::string Study(const std::string& study);
std::string Search(const v1::Search& search);
std::string Application(const v1::Application& application);
std::string Publication(const v1::Publication& publication);
std::string KeySummary(const v1::Key& key);
std::string Trial(const v1::Trial& trial);
std::string TrialInOrder(const v1::Trial& trial);
std::string TrialById(const std::string& study, const std::string& id);
std::string TrialDetails(const v1::Trial& trial);
std::string Verdict(const v1::Verdict& verdict);
std::string Standing(const v1::Key& key, const WireValues& configuration);
// Only for a standing that may be an answer.
std::string Rank(const v1::Key& key, const v1::Standing& standing);
std::string Blob(const std::string& hash);

}  // namespace tuner::keys
