#include "tuner/formats/import/naming.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <utility>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/formats/import/results.h"

namespace tuner {
namespace {

std::string AsName(const std::string& heading) {
  if (IsIdentifier(heading)) return heading;
  const absl::ByAnyChar signs(" \t\r\n_-+.,:;/\\#%*'\"()[]{}");
  return absl::StrJoin(absl::StrSplit(heading, signs, absl::SkipEmpty()), "_");
}

// Null if there is none. The same spelling goes before one that only folds alike.
NameMeaning* Find(NameMeanings& meanings, const std::string& wanted, bool by_heading_too) {
  const std::string folded = FoldedName(wanted);
  NameMeaning* alike = nullptr;
  for (auto& [heading, meaning] : meanings) {
    if (meaning.name == wanted || (by_heading_too && heading == wanted)) return &meaning;
    if (FoldedName(meaning.name) == folded || (by_heading_too && FoldedName(heading) == folded)) {
      alike = &meaning;
    }
  }
  return alike;
}

}  // namespace

std::vector<std::string> KnownStudy::ParameterNames() const {
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) names.push_back(parameter.name);
  return names;
}

std::vector<std::string> KnownStudy::CaseNames() const {
  Values all;
  for (const Values& values : cases) all.SetAll(values);
  return all.Names();
}

absl::StatusOr<NameMeanings> MeaningsOf(const std::vector<std::string>& headings,
                                        const ImportOptions& options, const KnownStudy& known) {
  NameMeanings meanings;
  for (const std::string& heading : headings) meanings[heading].name = AsName(heading);
  for (const std::string& heading : headings) {
    // `tuner trials --csv` writes a value whose name one of its own columns has as value.<name>.
    if (const auto value = meanings.find("value." + heading); value != meanings.end()) {
      value->second.name = std::exchange(meanings[heading].name, "trial_" + heading);
    }
  }
  const auto require = [&](const char* flag,
                           const std::string& name) -> absl::StatusOr<NameMeaning*> {
    if (NameMeaning* meaning = Find(meanings, name, /*by_heading_too=*/true)) return meaning;
    return BadInput("{} names '{}', but the file has {}", flag, name, QuotedNames(headings));
  };
  std::vector<std::pair<NameMeaning*, std::string>> renames;
  for (const std::string& rename : options.renames) {
    const size_t equals = rename.rfind('=');
    if (equals == std::string::npos) return BadInput("--rename takes OLD=NEW, not '{}'", rename);
    ASSIGN_OR_RETURN(NameMeaning* const meaning, require("--rename", rename.substr(0, equals)));
    renames.emplace_back(meaning, rename.substr(equals + 1));
  }
  for (const auto& [meaning, name] : renames) meaning->name = name;

  const auto adopt = [&](const std::vector<std::string>& names, NameUse use) {
    for (const std::string& name : names) {
      NameMeaning* meaning = Find(meanings, name, /*by_heading_too=*/false);
      if (meaning != nullptr &&
          (meaning->name == name || std::ranges::count(names, meaning->name) == 0)) {
        *meaning = {name, use};
      }
    }
  };
  adopt(known.ParameterNames(), NameUse::kParameter);
  adopt(known.CaseNames(), NameUse::kCase);
  ASSIGN_OR_RETURN(const Values asked_case, ParsePairsLike(options.case_pairs, known.CaseNames()));
  adopt(asked_case.Names(), NameUse::kCase);

  const auto ask = [&](const char* flag, const std::vector<std::string>& names, NameUse use) {
    for (const std::string& name : names) {
      if (name.empty()) continue;
      const absl::StatusOr<NameMeaning*> found = require(flag, name);
      if (!found.ok()) return found.status();
      NameMeaning& meaning = **found;
      if (meaning.is_asked && meaning.use != use) {
        return BadInput("{} names '{}', which another flag names too", flag, name);
      }
      meaning.use = use;
      meaning.is_asked = true;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ask("--time-column", {options.time_column}, NameUse::kTime));
  RETURN_IF_ERROR(ask("--case-columns", options.case_columns, NameUse::kCase));
  RETURN_IF_ERROR(ask("--parameters", options.parameter_columns, NameUse::kParameter));
  RETURN_IF_ERROR(ask("--ignore", options.ignored_columns, NameUse::kIgnored));
  return meanings;
}

absl::StatusOr<Values> ParsePairsLike(const std::string& pairs,
                                      const std::vector<std::string>& known) {
  ASSIGN_OR_RETURN(const Values typed, ParsePairs(ValidUtf8(pairs)));
  return SpeltLike(typed, known);
}

}  // namespace tuner
