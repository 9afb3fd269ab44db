#include "tuner/answers/best.h"

#include <absl/strings/match.h>

#include <algorithm>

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

// With the stored spelling of each name that differs from one only in letter case.
Values Respelt(const Catalogue& catalogue, const Values& asked) {
  const Values& stored = catalogue.cases.front().values;
  Values respelt;
  for (const auto& [name, value] : asked) {
    const auto meant = std::ranges::find_if(stored, [&name = name](const Values::Entry& one) {
      return absl::EqualsIgnoreCase(one.name, name);
    });
    const bool is_slip =
        stored.Find(name) == nullptr && meant != stored.end() && asked.Find(meant->name) == nullptr;
    respelt.Set(is_slip ? meant->name : name, value);
  }
  return respelt;
}

}  // namespace

absl::StatusOr<Answer> FindBest(const StoreClient& store, const BestQuery& query) {
  if (query.top == 0 || query.top > kMostTop) return BadInput("top must be from 1 to {}", kMostTop);
  const Catalogue::Query scope{query.study, query.device_model, query.on_disk};
  if (query.case_name.empty()) {
    ASSIGN_OR_RETURN(const auto own, Catalogue::ReadCase(store, scope, query.case_values));
    if (own) return ExactAnswer(*own, own->cases.front(), query.top);
  }
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(store, scope));
  Values asked = Respelt(catalogue, query.case_values);
  if (!query.case_name.empty()) {
    ASSIGN_OR_RETURN(asked, NamedCase(catalogue, query));
  } else if (asked.empty() && catalogue.cases.size() == 1) {
    asked = catalogue.cases.front().values;
  }
  if (const Catalogue::Case* tuned = catalogue.Find(asked))
    return ExactAnswer(catalogue, *tuned, query.top);
  RETURN_IF_ERROR(catalogue.RequireKnownNames(asked));
  if (!query.exact) return InferredAnswer(catalogue, asked, query.top);
  return NotFound("study '{}' was not tuned for '{}'; it has {}", query.study, FormatPairs(asked),
                  catalogue.ListedCases());
}

}  // namespace tuner
