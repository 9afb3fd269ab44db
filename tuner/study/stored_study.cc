#include "tuner/study/stored_study.h"

#include <algorithm>

#include "common/values/wire.h"
#include "search/space/parameters.h"
#include "search/space/study_formulas.h"
#include "tuner/study/settings.h"

namespace tuner {

absl::StatusOr<StoredStudy> StoredStudy::Read(const v1::Search& search) {
  StoredStudy study{.settings = WithDefaults(search.study())};
  ASSIGN_OR_RETURN(study.hardware, HardwareOf(study.settings, FromWire(search.hardware())));
  ASSIGN_OR_RETURN(study.parameters, ReadParameters(study.settings));
  ASSIGN_OR_RETURN(study.cases, ReadWrittenCases(study.settings));
  // This fails where every case has a baseline of its own and the study has none.
  const StudyCase plain = PlainCase(study.settings).value_or(StudyCase());
  if (study.cases.empty()) study.cases.push_back(plain);
  if (const auto typed = ToConfiguration(study.parameters, plain.baseline.value_or(Values()));
      typed.ok() && plain.baseline) {
    study.baseline = *typed;
  }
  return study;
}

const StudyCase* StoredStudy::FindCase(const Values& case_values) const {
  const auto found = std::ranges::find_if(cases, [&](const StudyCase& one) {
    return one.values.size() == case_values.size() && one.values.Includes(case_values);
  });
  return found == cases.end() ? nullptr : &*found;
}

std::optional<Values> StoredStudy::BaselineOf(const Values& case_values) const {
  const StudyCase* listed = FindCase(case_values);
  if (listed == nullptr || !listed->baseline) return baseline;
  const absl::StatusOr<Values> typed = ToConfiguration(parameters, *listed->baseline);
  return typed.ok() ? std::optional(*typed) : std::nullopt;
}

}  // namespace tuner
