// A study's constraints as calls of the functions in resources/export/arithmetic.*, which have the
// same names in both languages. A failed evaluation is a value there, so nothing needs to be lazy.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "search/space/study_formulas.h"

namespace tuner {

struct CodeDialect {
  std::function<std::string(const Value&)> literal;
  // Of the code of some values, the code of one argument that holds them all.
  std::function<std::string(const std::vector<std::string>&)> several;
  // By name, the code of each of the case's values and of each parameter.
  std::map<std::string, std::string> case_values;
  std::map<std::string, std::string> parameters;
};

struct ConstraintStatement {
  // The variable that `code` defines; empty where `code` is a constraint, which must be true.
  std::string variable;
  std::string code;
  // What the study wrote; empty for a part of a long expression.
  std::string source;
};

// Only the constraints that depend on the case, since a stored choice has met the others.
absl::StatusOr<std::vector<ConstraintStatement>> WriteConstraints(const StudyFormulas& formulas,
                                                                  const CodeDialect& dialect);

}  // namespace tuner
