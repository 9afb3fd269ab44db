#include "tuner/study/study.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "common/status/suggest.h"
#include "common/text/format.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/study/cases_file.h"
#include "tuner/study/lookalikes.h"
#include "tuner/study/revision.h"
#include "tuner/study/settings.h"

namespace tuner {
namespace {

absl::StatusOr<Values> ReadPairs(const std::string& text, const std::string& field) {
  if (text.find('\0') != std::string::npos) return AtField(BadInput("holds a zero byte"), field);
  absl::StatusOr<Values> values = ParsePairs(text);
  if (!values.ok()) return AtField(values.status(), field);
  return values;
}

absl::Status RefuseLookalikes(const v1::Study& study) {
  absl::Status status;
  const auto refuse = [&](const std::optional<Lookalike>& found, const std::string& field) {
    if (found) status.Update(AtField(BadInput("{}", found->complaint), field));
  };
  for (int i = 0; i < study.constraints_size(); ++i) {
    refuse(FindLookalikeInCode(study.constraints(i)), fmt::format("constraints[{}]", i));
  }
  for (int i = 0; i < study.derived_size(); ++i) {
    refuse(FindLookalikeInCode(study.derived(i).expression()), fmt::format("derived[{}]", i));
  }
  refuse(FindLookalikeInCode(study.estimate().expression()), "estimate");
  refuse(FindLookalikeInPairs(study.baseline()), "baseline");
  refuse(FindLookalikeInPairs(study.hardware()), "hardware");
  for (int i = 0; i < study.cases_size(); ++i) {
    refuse(FindLookalikeInPairs(study.cases(i).values()), fmt::format("cases[{}].values", i));
    refuse(FindLookalikeInPairs(study.cases(i).baseline()), fmt::format("cases[{}].baseline", i));
  }
  return status;
}

absl::Status CheckValueNames(const v1::Study& study, const Values& values) {
  for (const auto& [name, value] : values) RETURN_IF_ERROR(CheckValueName(study, name));
  return absl::OkStatus();
}

absl::StatusOr<StudyCase> ReadCase(const v1::Study& study, const v1::Case& written, int index) {
  const std::string field = fmt::format("cases[{}]", index);
  StudyCase read{.index = index,
                 .place_in_file = index,
                 .name = written.name(),
                 .weight = written.has_weight() ? written.weight() : 1,
                 .regression_only = written.regression_only()};
  ASSIGN_OR_RETURN(read.values, ReadPairs(written.values(), field + ".values"));
  RETURN_IF_ERROR(AtField(CheckValueNames(study, read.values), field + ".values"));
  read.line = written.line().empty() ? FormatPairs(read.values) : written.line();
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

// `plain` is a case with nothing of its own. Benchmarks repeat a shape at will, so a line with the
// values of an earlier case is that case.
absl::Status AddCasesOfFile(const v1::Study& study, const fs::path& path, StudyCase plain,
                            std::vector<StudyCase>& cases) {
  ASSIGN_OR_RETURN(const std::vector<CaseLine> lines, ReadCasesFile(path));
  if (cases.size() + lines.size() > kMaxCases) {
    return BadInput("{} passes the limit of {} cases", path.native(), kMaxCases);
  }
  std::set<std::string> identities;
  for (const StudyCase& known : cases) identities.insert(known.values.Identity());
  for (const CaseLine& line : lines) {
    RETURN_IF_ERROR(WithContext(CheckValueNames(study, line.values),
                                fmt::format("{}:{}", path.native(), line.number)));
    if (identities.insert(line.values.Identity()).second) {
      plain.index = static_cast<int>(cases.size());
      plain.name = fmt::format("case_{:03}", plain.place_in_file);
      plain.line = line.text;
      plain.values = line.values;
      cases.push_back(plain);
    }
    ++plain.place_in_file;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StudyCase>> ReadCases(const v1::Study& study, const fs::path& folder) {
  ASSIGN_OR_RETURN(std::vector<StudyCase> cases, ReadWrittenCases(study));
  if (!study.cases_file().empty()) {
    ASSIGN_OR_RETURN(const StudyCase plain, PlainCase(study));
    RETURN_IF_ERROR(
        AtField(AddCasesOfFile(study, folder / study.cases_file(), plain, cases), "cases_file"));
  } else if (cases.empty()) {
    ASSIGN_OR_RETURN(cases.emplace_back(), PlainCase(study));
  }
  if (std::ranges::all_of(cases, &StudyCase::regression_only)) {
    return AtField(BadInput("every case is regression_only, so there is nothing to tune"), "cases");
  }
  return cases;
}

absl::Status ReadCasesAndSource(Study& study) {
  study.settings = WithDefaults(study.file.proto());
  RETURN_IF_ERROR(RefuseLookalikes(study.settings));
  RETURN_IF_ERROR(CheckSettings(study.settings));
  RETURN_IF_ERROR(ReadPairs(study.settings.hardware(), "hardware").status());
  const fs::path folder = study.file.path().parent_path();
  ASSIGN_OR_RETURN(study.cases, ReadCases(study.settings, folder));
  absl::StatusOr<SourceTree> source = SourceTree::Scan(folder / study.settings.source_dir(),
                                                       study.settings.source(), study.OwnFiles());
  RETURN_IF_ERROR(AtField(source.status(), "source_dir"));
  study.source = *std::move(source);
  return absl::OkStatus();
}

}  // namespace

std::string StudyCase::Label() const { return name.empty() ? FormatPairs(values) : name; }

absl::StatusOr<std::vector<StudyCase>> ReadWrittenCases(const v1::Study& study) {
  std::vector<StudyCase> cases;
  std::set<std::string> names;
  std::set<std::string> identities;
  for (int index = 0; index < study.cases_size(); ++index) {
    ASSIGN_OR_RETURN(StudyCase read, ReadCase(study, study.cases(index), index));
    const std::string field = fmt::format("cases[{}]", index);
    if (!identities.insert(read.values.Identity()).second) {
      return AtField(BadInput("duplicate case '{}'", FormatPairs(read.values)), field);
    }
    if (!read.name.empty() && !names.insert(read.name).second) {
      return AtField(BadInput("duplicate case name '{}'", read.name), field + ".name");
    }
    cases.push_back(std::move(read));
  }
  return cases;
}

absl::StatusOr<StudyCase> PlainCase(const v1::Study& study) { return ReadCase(study, {}, 0); }

absl::StatusOr<std::unique_ptr<const Study>> Study::Load(const fs::path& path,
                                                         const Unapplier& unapply) {
  ASSIGN_OR_RETURN(Study study, Scan(path));
  if (unapply) RETURN_IF_ERROR(study.file.Locate(unapply(study.settings, study.source)));
  return std::move(study).Finish();
}

absl::StatusOr<Study> Study::Scan(const fs::path& path) {
  Study study;
  ASSIGN_OR_RETURN(study.file, StudyFile::Read(path));
  RETURN_IF_ERROR(study.file.Locate(ReadCasesAndSource(study)));
  return study;
}

absl::StatusOr<std::unique_ptr<const Study>> Study::Finish() && {
  absl::StatusOr<Edits> made = Edits::Create(settings, source);
  RETURN_IF_ERROR(file.Locate(made.status()));
  edits = *std::move(made);
  revision = RevisionOf(settings, source.tree());
  return std::make_unique<const Study>(std::move(*this));
}

std::vector<fs::path> Study::OwnFiles() const {
  if (settings.cases_file().empty()) return {file.path()};
  return {file.path(), file.path().parent_path() / settings.cases_file()};
}

std::string Study::SourceFolder() const {
  std::error_code ignored;
  return ValidUtf8(fs::canonical(source.root(), ignored).native());
}

v1::Study Study::SelfContained() const {
  v1::Study whole = file.proto();
  whole.set_source_dir(SourceFolder());
  if (whole.cases_file().empty()) return whole;
  for (size_t i = whole.cases_size(); i < cases.size(); ++i) {
    v1::Case& added = *whole.add_cases();
    added.set_name(cases[i].name);
    added.set_values(FormatPairs(cases[i].values));
  }
  return whole;
}

absl::StatusOr<CaseFilter> CaseFilter::Parse(const std::vector<std::string>& selectors,
                                             const std::vector<StudyCase>& named) {
  CaseFilter filter;
  for (const std::string& selector : selectors) {
    const auto found = std::ranges::find(named, selector, &StudyCase::name);
    if (!selector.empty() && found != named.end()) {
      filter.whole_cases_.push_back(found->values);
    } else {
      ASSIGN_OR_RETURN(filter.some_pairs_.emplace_back(), ParsePairs(selector));
    }
  }
  return filter;
}

bool CaseFilter::Passes(const Values& case_values) const {
  return (whole_cases_.empty() && some_pairs_.empty()) ||
         std::ranges::count(whole_cases_, case_values) > 0 ||
         std::ranges::any_of(some_pairs_,
                             [&](const Values& pairs) { return case_values.Includes(pairs); });
}

absl::StatusOr<std::vector<StudyCase>> SelectCases(const std::vector<StudyCase>& cases,
                                                   const std::vector<std::string>& selectors,
                                                   const std::string& owner) {
  const auto select = [&](const std::vector<std::string>& some) {
    const absl::StatusOr<CaseFilter> filter = CaseFilter::Parse(some, cases);
    std::vector<StudyCase> selected;
    std::ranges::copy_if(cases, std::back_inserter(selected), [&](const StudyCase& one) {
      return filter.ok() && filter->Passes(one.values);
    });
    return selected;
  };
  for (const std::string& selector : selectors) {
    if (!select({selector}).empty()) continue;
    const std::vector<std::string> labels = LabelsOf(cases);
    return BadInput("{} has no case '{}'; it has {}{}", owner, selector, Listed(labels),
                    DidYouMean(selector, labels));
  }
  return select(selectors);
}

std::vector<std::string> LabelsOf(const std::vector<StudyCase>& cases) {
  std::vector<std::string> labels;
  std::ranges::transform(cases, std::back_inserter(labels), &StudyCase::Label);
  return labels;
}

}  // namespace tuner
