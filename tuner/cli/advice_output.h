// What `tuner advise` has gathered, and how it is printed.
#pragma once

#include <string>
#include <vector>

#include "tuner/advice/checklists.h"

namespace tuner {

// A profile, or the winner of one case on one device model.
struct AdviceSubject {
  // The rules' word that introduces it, such as "profile".
  std::string kind;
  // The facts that the word reads, which are also its keys in JSON.
  Values facts;
  // Tells its findings from those of other subjects.
  std::string label;
  std::vector<Finding> results;
};

struct GatheredAdvice {
  std::vector<AdviceSubject> subjects;
  // The source's paths as they were given. Empty without one.
  std::string source;
  std::vector<Checklist> checklists;
  std::vector<std::string> unparsed;
};

// Without `all`, the findings have each subject's top five, and the text a few places of each.
void PrintAdvice(const Rulebook& rules, const GatheredAdvice& advice, bool all);
void PrintAdviceAsJson(const GatheredAdvice& advice, bool all);

}  // namespace tuner
