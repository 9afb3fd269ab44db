#include "tuner/catalogue/best.h"
#include "common/text/text.h"
#include "tuner/study/cases_file.h"
#include "tuner/workflows/answers.h"

namespace tuner {

absl::Status Best(
    const Context& context, const BestOptions& options,
    const std::function<void(const Values&, const absl::StatusOr<Answer>&)>& on_answer) {
  BestQuery query{.study = ValidUtf8(options.study),
                  .device_model = ValidUtf8(options.device_model),
                  .top = options.top,
                  .exact = options.exact,
                  .release = options.release};
  RETURN_IF_ERROR(query.SetCase(options.case_values));
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(context, options.study_file, query.study));
  query.on_disk = study.get();
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  if (options.cases_file.empty()) {
    const absl::StatusOr<Answer> answer = FindBest(*store, query);
    if (answer.ok()) on_answer(query.case_values, answer);
    return answer.status();
  }
  ASSIGN_OR_RETURN(const std::vector<Values> cases, ReadAskedCases(options.cases_file));
  RETURN_IF_ERROR(RequireStudy(*store, query.study));
  absl::Status worst;
  size_t unanswered = 0;
  for (const Values& one : cases) {
    query.case_values = one;
    const absl::StatusOr<Answer> answer = FindBest(*store, query);
    const absl::Status& status = answer.status();
    if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status)) RETURN_IF_ERROR(status);
    on_answer(one, answer);
    if (answer.ok()) continue;
    if (!absl::IsInvalidArgument(worst)) worst = status;
    ++unanswered;
  }
  return worst.ok()
             ? worst
             : Error(worst.code(), "{} of {} cases have no answer", unanswered, cases.size());
}

}  // namespace tuner
