#include "tuner/catalogue/best.h"

#include "common/values/pairs.h"

namespace tuner {
namespace {

absl::StatusOr<Values> NamedCase(const Catalogue& catalogue, const BestQuery& query) {
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(catalogue.current));
  std::vector<std::string> names;
  for (const StudyCase& one : study.cases) {
    if (one.name == query.case_name) return one.values;
    if (!one.name.empty()) names.push_back(one.name);
  }
  return BadInput("study '{}' has no case named '{}'; it has {}", query.study, query.case_name,
                  names.empty() ? catalogue.ListedCases() : Listed(names));
}

absl::Status CheckTop(const BestQuery& query) {
  if (query.top == 0 || query.top > kMostTop) return BadInput("top must be from 1 to {}", kMostTop);
  return absl::OkStatus();
}

}  // namespace

absl::Status BestQuery::SetCase(const std::vector<std::string>& words) {
  if (words.size() == 1 && words[0].find('=') == std::string::npos) {
    case_name = words[0];
  } else {
    ASSIGN_OR_RETURN(case_values, ParsePairArguments(words));
  }
  return absl::OkStatus();
}

absl::StatusOr<Answer> FindBest(const StoreClient& store, const BestQuery& query) {
  RETURN_IF_ERROR(CheckTop(query));
  const Catalogue::Query scope = query.Scope();
  if (query.case_name.empty()) {
    ASSIGN_OR_RETURN(const auto own, Catalogue::ReadCase(store, scope, query.case_values));
    if (own) return ExactAnswer(*own, own->cases.front(), query.top);
  }
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(store, scope));
  Inference inference(catalogue);
  return FindBest(catalogue, inference, query);
}

absl::StatusOr<Answer> FindBest(const Catalogue& catalogue, Inference& inference,
                                const BestQuery& query) {
  RETURN_IF_ERROR(CheckTop(query));
  Values asked = SpeltLike(query.case_values, catalogue.cases.front().values.Names());
  if (!query.case_name.empty()) {
    ASSIGN_OR_RETURN(asked, NamedCase(catalogue, query));
  } else if (asked.empty() && catalogue.cases.size() == 1) {
    asked = catalogue.cases.front().values;
  }
  if (const Catalogue::Case* tuned = catalogue.Find(asked))
    return ExactAnswer(catalogue, *tuned, query.top);
  RETURN_IF_ERROR(catalogue.RequireKnownNames(asked));
  if (!query.exact) return inference.Infer(asked, query.top);
  return NotFound("study '{}' was not tuned for '{}'; it has {}", query.study, FormatPairs(asked),
                  catalogue.ListedCases());
}

}  // namespace tuner
