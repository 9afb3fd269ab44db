// The sections that `tuner report` and the team files are made of. Each Add method appends one.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/values/wire.h"
#include "tuner/report/case_analysis.h"
#include "tuner/report/phrases.h"

namespace tuner {

// The store and the study must outlive it.
class ReportSections {
 public:
  // The most cases that get a section of their own, unless some are chosen.
  static constexpr size_t kMostInDetail = 32;

  // `selectors` choose the cases that get a section of their own, as `search --case` does.
  static absl::StatusOr<ReportSections> Create(const StoreClient& store, const StudyRecord& study,
                                               Language language,
                                               const std::vector<std::string>& selectors);

  const StudyRecord& study() const { return *study_; }
  const Phrases& phrases() const { return say_; }
  // What was found in the result of a case, the greatest expected gain first.
  std::vector<Finding> FindingsOf(const CaseRecord& one) const;

  // The whole of `tuner report`. Charts and the table of trials are for a page alone.
  Document WholeReport(bool as_page) const;

  // conclusion.cc.
  void AddConclusion(Document& document) const;

  // Over all cases: summary_sections.cc.
  void AddSetup(Document& document) const;
  void AddReference(Document& document, CaseSide side) const;
  void AddBeforeAndAfter(Document& document) const;

  // other_kernels.cc. The study must outlive this. Refuses one that cannot be compared.
  absl::Status SetBeside(const StudyRecord& other);
  void AddOtherKernels(Document& document) const;

  // The rounds of `tuner judge`, if there are any: rewrite_sections.cc.
  void AddRewrites(Document& document, bool as_page) const;
  void AddEachRewrite(Document& document) const;
  Prose DecisionOnRewrite(const v1::Round& round) const;
  // Its number, label, verdict and reason.
  Prose DescribeRewrite(const v1::Round& round) const;

  // Over all trials: trial_tables.cc.
  void AddFailures(Document& document, bool as_page) const;
  void AddTrials(Document& document) const;

  // A section for each case in detail: case_sections.cc.
  void AddBaselines(Document& document) const;
  void AddCases(Document& document, bool as_page) const;

  // "case_003", or its values.
  Prose NameOfCase(const CaseRecord& one) const;
  // "tile_m: 64 → 128", or "tile_m=128" where `from` lacks it, with the description of a patch that
  // is switched on.
  Prose DescribeChange(const Values& from, const Values& to) const;
  Prose DescribeFinding(const Finding& finding) const;
  Prose DescribeFasterTry(const CaseRecord& one, const FasterTry& faster) const;
  // How its result stands against its baseline, and what must be known before trusting it.
  Prose VerdictOf(const CaseRecord& one) const;
  // How to get the reference timed.
  Prose MissingReference() const;

 private:
  struct Detail {
    const CaseRecord* record = nullptr;
    std::vector<Finding> findings_before;
    std::optional<Importance> importance;
    absl::StatusOr<std::string> code_change = "";
  };

  struct Rewrite {
    const v1::Round* round = nullptr;
    // The accepted round that it was judged against.
    const v1::Round* against = nullptr;
    absl::StatusOr<std::string> diff = "";
    // In the profile of its first case.
    std::vector<Finding> bottlenecks;
  };

  ReportSections() = default;

  absl::Status ReadRewrites(const StoreClient& store, const Rulebook& rules);
  Prose ConcludeRewrites() const;
  void AddCasesOfRewrite(Document& document, const v1::Round& round) const;
  void AddProfileOfRewrite(Document& document, const Rewrite& rewrite) const;
  // The metrics that say most, and else all. `after` may be null.
  Document::Table MetricsTable(const v1::Trial* before, const v1::Trial* after) const;
  // `if_empty` is the key of what to say instead.
  void AddDiff(Document& document, const absl::StatusOr<std::string>& diff,
               const char* if_empty) const;

  Prose ConcludeGain() const;
  Prose ConcludeRegressions() const;
  Prose ConcludeReference(CaseSide side) const;
  Prose ConcludeSearch() const;
  Prose ConcludeRecheck() const;
  std::vector<Prose> Caveats() const;

  Prose DescribeSchedule() const;
  // Empty unless the report has several timing methods.
  Prose DescribeMethod(const CaseRecord& one) const;
  Prose MissingBaseline() const;
  void AddRatios(Document& document, CaseSide side) const;
  void AddRecheck(Document& document) const;

  void AddCaseHeading(Document& document, const CaseRecord& one) const;
  void AddLeftOut(Document& document) const;
  void AddConfigurations(Document& document, const CaseRecord& one) const;
  void AddSteps(Document& document, const CaseRecord& one) const;
  void AddSearchCharts(Document& document, const Detail& detail) const;
  void AddImportance(Document& document, const Detail& detail, bool as_page) const;
  void AddMetrics(Document& document, const CaseRecord& one, bool with_after, bool as_page) const;
  void AddBottlenecks(Document& document, const CaseRecord& one, CaseSide side,
                      const std::vector<Finding>& findings) const;
  void AddCode(Document& document, const Detail& detail) const;

  const StudyRecord* study_ = nullptr;
  std::vector<const StudyRecord*> others_;
  Phrases say_;
  // Those of the figures.
  std::set<std::string> timing_methods_;
  // By the case's index.
  std::vector<std::vector<Finding>> findings_after_;
  std::vector<Detail> details_;
  std::vector<Rewrite> rewrites_;
  absl::StatusOr<std::string> whole_diff_ = "";
  // A successful trial of the first result, with its samples and its log.
  v1::Trial example_;
  std::string example_log_;
};

// Its time, "> time" if it was cut short, or else missing.
std::string TimeOfTrial(const v1::Trial& trial);
// The share of the time that was saved.
std::string GainOf(std::optional<double> before_us, std::optional<double> after_us);
std::string OrMissing(const std::string& text);
// Its name or number, its shape and its dtype.
std::vector<Prose> CaseCells(const CaseRecord& one);
// A cell for each of `parameters`.
void AppendValues(const WireValues& values, const std::vector<std::string>& parameters,
                  std::vector<Prose>& row);
// The first digits of a revision or a trial's id, which commands take for the whole.
std::string ShortId(const std::string& id);

}  // namespace tuner
