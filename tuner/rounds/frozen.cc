#include "tuner/rounds/frozen.h"

#include <absl/strings/str_join.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "common/text/path_glob.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

using Differencer = google::protobuf::util::MessageDifferencer;

// The build, the space and the edits belong to the rewrite.
constexpr std::array kFrozenFields = {
    "name",     "setup",  "variables",        "prepare",      "check",
    "measure",  "worker", "outcome_patterns", "confirmation", "case_slowdown_limit",
    "reference"};

v1::Study WithoutDeadlines(v1::Study study) {
  if (study.has_prepare()) study.mutable_prepare()->clear_timeout_seconds();
  if (study.has_worker()) study.mutable_worker()->clear_timeout_seconds();
  if (study.has_reference()) study.mutable_reference()->clear_timeout_seconds();
  study.mutable_check()->clear_timeout_seconds();
  study.mutable_measure()->clear_timeout_seconds();
  return study;
}

bool HasSameCases(const Study& scanned, const v1::Round& original) {
  return std::cmp_equal(scanned.cases.size(), original.cases_size()) &&
         std::ranges::all_of(scanned.cases, [&](const StudyCase& one) {
           const v1::Round::Case* first = FindCase(original, one.values);
           return first != nullptr && first->line() == one.line &&
                  first->weight() == (one.regression_only ? 0 : one.weight);
         });
}

std::vector<std::string> ChangedFields(const Study& scanned, const v1::Round& original) {
  const v1::Study before = WithoutDeadlines(WithDefaults(original.study()));
  v1::Study now = WithoutDeadlines(scanned.settings);
  // It decides no verdict, so one may be added for the report.
  if (!before.has_reference()) now.clear_reference();
  std::vector<std::string> changed;
  for (const char* name : kFrozenFields) {
    const std::vector fields = {v1::Study::descriptor()->FindFieldByName(name)};
    if (!Differencer().CompareWithFields(before, now, fields, fields)) changed.emplace_back(name);
  }
  if (!HasSameCases(scanned, original)) changed.emplace_back("cases");
  const auto is_gone = [&](const std::string& glob) {
    return std::ranges::count(now.frozen(), glob) == 0;
  };
  if (std::ranges::any_of(before.frozen(), is_gone)) changed.emplace_back("frozen");
  return changed;
}

v1::Tree FrozenPart(const v1::Tree& tree, const PathGlobs& frozen) {
  v1::Tree part;
  for (const v1::FileEntry& entry : tree.entries()) {
    if (frozen.Match(entry.path())) *part.add_entries() = entry;
  }
  return part;
}

}  // namespace

absl::Status RequireFrozenFiles(const Study& scanned) {
  for (int i = 0; i < scanned.settings.frozen_size(); ++i) {
    const std::string& glob = scanned.settings.frozen(i);
    const PathGlobs frozen({glob}, PathGlobs::Syntax::kSourceRules);
    if (!FrozenPart(scanned.source.tree(), frozen).entries().empty()) continue;
    return scanned.file.Locate(AtField(BadInput("'{}' matches no file of the source", glob),
                                       fmt::format("frozen[{}]", i)));
  }
  return absl::OkStatus();
}

absl::Status RequireSameJudging(const StoreClient& store, const Study& scanned,
                                const v1::Round& original) {
  const auto& globs = scanned.settings.frozen();
  const PathGlobs frozen({globs.begin(), globs.end()}, PathGlobs::Syntax::kSourceRules);
  ASSIGN_OR_RETURN(const SourceTree first, SourceOf(store, original));
  std::vector<std::string> changes =
      ChangesBetween(FrozenPart(first.tree(), frozen), FrozenPart(scanned.source.tree(), frozen));
  for (std::string& change : changes) change += ", which is frozen";
  for (const v1::Edit& edit : scanned.settings.edits()) {
    const auto is_same = [&](const v1::Edit& old) { return Differencer::Equals(old, edit); };
    if (frozen.Match(fs::path(edit.file()).lexically_normal()) &&
        std::ranges::none_of(original.study().edits(), is_same)) {
      changes.push_back(fmt::format("has a new edit of {}, which is frozen", edit.file()));
    }
  }
  for (const std::string& field : ChangedFields(scanned, original))
    changes.push_back(fmt::format("changed the study's `{}`", field));
  if (changes.empty()) return absl::OkStatus();
  return BadInput(
      "{}: a round may not change how it is judged, but this one {}. Undo that, or begin a new "
      "original with --restart",
      scanned.file.path().native(), absl::StrJoin(changes, "; "));
}

}  // namespace tuner
