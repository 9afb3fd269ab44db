#include "common/text/text.h"
#include "tuner/workflows/answers.h"
#include "tuner/workflows/retiming.h"

namespace tuner {
namespace {

PortfolioSummary SummaryOf(const Catalogue& catalogue, const Portfolio& portfolio) {
  const size_t unserved = portfolio.steps[portfolio.members.size() - 1].unserved;
  return {catalogue.current.device_model(), portfolio,
          unserved == 0
              ? absl::OkStatus()
              : NotFound("{} of the cases are not served; try a larger --size", unserved)};
}

}  // namespace

absl::StatusOr<PortfolioSummary> MakePortfolio(const Context& context,
                                               const PortfolioRequest& request) {
  const std::string name = ValidUtf8(request.study);
  const std::string model = ValidUtf8(request.device_model);
  if (request.study_file.empty()) {
    ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
    ASSIGN_OR_RETURN(const Catalogue catalogue,
                     Catalogue::Read(*store, {name, model, nullptr, request.release}));
    ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
    ASSIGN_OR_RETURN(const auto cases,
                     SelectCases(StoredCases(catalogue, study, !request.cases.empty()),
                                 request.cases, "the study " + name));
    ASSIGN_OR_RETURN(const Portfolio portfolio,
                     ChoosePortfolio(catalogue, cases, {.size = request.size}));
    return SummaryOf(catalogue, portfolio);
  }
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(context, request.study_file, name));
  ASSIGN_OR_RETURN(const std::vector<StudyCase> cases, study->SelectCases(request.cases));
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kWrite, name));
  ASSIGN_OR_RETURN(GapFiller filler,
                   GapFiller::Begin(context, request.runners, *study, *store, model));
  ASSIGN_OR_RETURN(const Portfolio portfolio, filler.MeasuredPortfolio(cases, request.size));
  return SummaryOf(filler.catalogue(), portfolio);
}

}  // namespace tuner
