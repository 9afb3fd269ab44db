// The section that sets other studies' kernels beside this one's, on the cases that they share.
#include <algorithm>

#include "tuner/report/sections.h"

namespace tuner {
namespace {

// Null unless the study has a time for the case.
const CaseRecord* TimedCase(const StudyRecord& study, const Values& values) {
  const auto found = std::ranges::find(study.cases, values, &CaseRecord::values);
  return found != study.cases.end() && TimeOfReading(found->after) ? &*found : nullptr;
}

const std::string& MethodOfResult(const CaseRecord& one) {
  return (one.after->typical != nullptr ? one.after->typical : one.answered->trials.back())
      ->timing_method();
}

}  // namespace

absl::Status ReportSections::SetBeside(const StudyRecord& other) {
  bool shares_case = false;
  for (const CaseRecord& one : study_->cases) {
    const CaseRecord* theirs = TimedCase(other, one.values);
    if (theirs == nullptr || !TimeOfReading(one.after)) continue;
    shares_case = true;
    if (MethodOfResult(one) == MethodOfResult(*theirs)) continue;
    return BadInput("'{}' is timed by {} and '{}' by {}; such times cannot be compared",
                    study_->name, MethodOfResult(one), other.name, MethodOfResult(*theirs));
  }
  if (!shares_case)
    return BadInput("'{}' and '{}' have no result for the same case", study_->name, other.name);
  others_.push_back(&other);
  return absl::OkStatus();
}

void ReportSections::AddOtherKernels(Document& document) const {
  if (others_.empty()) return;
  std::vector<const StudyRecord*> kernels = {study_};
  kernels.insert(kernels.end(), others_.begin(), others_.end());
  Document::Table table{.header = say_.Header({"column_case", "column_shape", "column_dtype"})};
  for (const StudyRecord* kernel : kernels)
    table.header.push_back(say_("column_kernel", {{"name", kernel->name}}));
  table.header.insert(table.header.end(), {say_("column_reference"), say_("column_fastest")});
  for (const CaseRecord& one : study_->cases) {
    std::vector<Prose>& row = table.rows.emplace_back(CaseCells(one));
    std::multimap<double, Prose> by_time;
    std::optional<double> reference_us = one.reference_us;
    for (const StudyRecord* kernel : kernels) {
      const CaseRecord* timed = TimedCase(*kernel, one.values);
      row.emplace_back(timed == nullptr ? kMissing : Decimals(timed->after->time_us));
      if (timed == nullptr) continue;
      const Prose doubt =
          timed->after->checked ? "" : say_("aside", {{"text", say_("mark_unverified")}});
      by_time.emplace(*timed->after->time_us, kernel->name + doubt);
      if (!reference_us) reference_us = timed->reference_us;
    }
    if (reference_us) by_time.emplace(*reference_us, say_("reference"));
    row.insert(row.end(),
               {Decimals(reference_us), by_time.empty() ? kMissing : by_time.begin()->second});
  }
  document.AddHeading(2, say_("heading_other_kernels"));
  document.Add(say_("other_kernels_meaning"));
  document.Add(std::move(table));
}

}  // namespace tuner
