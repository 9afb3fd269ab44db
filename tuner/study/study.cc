#include "tuner/study/study.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/values/pairs.h"
#include "tuner/study/revision.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

constexpr size_t kCasesListed = 10;

absl::StatusOr<Values> ReadPairs(const std::string& text, const std::string& field) {
  if (text.find('\0') != std::string::npos) return AtField(BadInput("holds a zero byte"), field);
  absl::StatusOr<Values> values = ParsePairs(text);
  if (!values.ok()) return AtField(values.status(), field);
  return values;
}

absl::StatusOr<StudyCase> ReadCase(const v1::Study& study, int index) {
  const v1::Case& written = study.cases(index);
  const std::string field = fmt::format("cases[{}]", index);
  StudyCase read{
      .index = index, .name = written.name(), .regression_only = written.regression_only()};
  ASSIGN_OR_RETURN(read.values, ReadPairs(written.values(), field + ".values"));
  for (const auto& [name, value] : read.values) {
    RETURN_IF_ERROR(AtField(CheckValueName(study, name), field + ".values"));
  }
  if (written.has_weight() && !(std::isfinite(written.weight()) && written.weight() > 0)) {
    return AtField(BadInput("must be above 0, not {}", written.weight()), field + ".weight");
  }
  ASSIGN_OR_RETURN(Values baseline, ReadPairs(study.baseline(), "baseline"));
  ASSIGN_OR_RETURN(const Values own, ReadPairs(written.baseline(), field + ".baseline"));
  baseline.SetAll(own);
  if (!baseline.empty()) read.baseline = baseline;
  if (study.baseline_as_is() && baseline.empty()) {
    return AtField(BadInput("needs `baseline` to list the values that the source has"),
                   "baseline_as_is");
  }
  return read;
}

absl::StatusOr<std::vector<StudyCase>> ReadCases(v1::Study study) {
  if (study.cases().empty()) study.add_cases();
  std::vector<StudyCase> cases;
  std::set<std::string> names;
  std::set<std::string> identities;
  for (int index = 0; index < study.cases_size(); ++index) {
    ASSIGN_OR_RETURN(cases.emplace_back(), ReadCase(study, index));
  }
  for (const StudyCase& read : cases) {
    const std::string field = fmt::format("cases[{}]", read.index);
    if (!identities.insert(read.values.Identity()).second) {
      return AtField(BadInput("duplicate case '{}'", FormatPairs(read.values)), field);
    }
    if (!read.name.empty() && !names.insert(read.name).second) {
      return AtField(BadInput("duplicate case name '{}'", read.name), field + ".name");
    }
  }
  if (std::ranges::all_of(cases, &StudyCase::regression_only)) {
    return AtField(BadInput("every case is regression_only, so there is nothing to tune"), "cases");
  }
  return cases;
}

absl::Status Complete(Study& study) {
  study.settings = WithDefaults(study.file.proto());
  RETURN_IF_ERROR(CheckSettings(study.settings));
  RETURN_IF_ERROR(ReadPairs(study.settings.hardware(), "hardware").status());
  ASSIGN_OR_RETURN(study.cases, ReadCases(study.settings));
  const fs::path& path = study.file.path();
  absl::StatusOr<SourceTree> source =
      SourceTree::Scan(fs::path(".") / path.parent_path() / study.settings.source_dir(),
                       study.settings.source(), {path});
  RETURN_IF_ERROR(AtField(source.status(), "source_dir"));
  study.source = *std::move(source);
  ASSIGN_OR_RETURN(study.edits, Edits::Create(study.settings, study.source));
  study.revision = RevisionOf(study.settings, study.source.tree());
  return absl::OkStatus();
}

bool Matches(const StudyCase& candidate, const std::string& selector) {
  if (!candidate.name.empty() && candidate.name == selector) return true;
  const absl::StatusOr<Values> wanted = ParsePairs(selector);
  return wanted.ok() && candidate.values.Includes(*wanted);
}

}  // namespace

std::string StudyCase::Label() const { return name.empty() ? FormatPairs(values) : name; }

absl::StatusOr<std::unique_ptr<const Study>> Study::Load(const fs::path& path) {
  auto study = std::make_unique<Study>();
  ASSIGN_OR_RETURN(study->file, StudyFile::Read(path));
  RETURN_IF_ERROR(study->file.Locate(Complete(*study)));
  return study;
}

absl::StatusOr<std::vector<StudyCase>> Study::SelectCases(
    const std::vector<std::string>& selectors) const {
  for (const std::string& selector : selectors) {
    if (std::ranges::any_of(cases, [&](const auto& one) { return Matches(one, selector); })) {
      continue;
    }
    std::vector<std::string> labels;
    for (size_t i = 0; i < std::min(cases.size(), kCasesListed); ++i) {
      labels.push_back(cases[i].Label());
    }
    return BadInput("{} has no case '{}'; it has '{}'{}", file.path().native(), selector,
                    absl::StrJoin(labels, "', '"), cases.size() > kCasesListed ? " and more" : "");
  }
  std::vector<StudyCase> selected;
  std::ranges::copy_if(cases, std::back_inserter(selected), [&](const StudyCase& one) {
    return selectors.empty() ||
           std::ranges::any_of(selectors, [&](const auto& text) { return Matches(one, text); });
  });
  return selected;
}

}  // namespace tuner
