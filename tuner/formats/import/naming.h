// What a file's names stand for, as far as the flags and an existing study settle it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/text/format.h"
#include "common/text/text.h"
#include "search/space/space.h"
#include "tuner/formats/import/options.h"

namespace tuner {

// What the database holds under the name. All is empty for a new study.
struct KnownStudy {
  // Whether a study file declared the parameters, and not only earlier imports.
  bool is_declared = false;
  std::vector<Parameter> parameters;
  std::vector<Values> cases;
  std::set<std::string> device_models;

  bool exists() const { return !parameters.empty(); }
  std::vector<std::string> ParameterNames() const;
  // Those of any case.
  std::vector<std::string> CaseNames() const;
};

enum class NameUse { kCase, kParameter, kTime, kIgnored };

struct NameMeaning {
  // After --rename, as the study spells it, and with '_' for blanks and signs.
  std::string name;
  std::optional<NameUse> use;
  // Whether a flag gave the use.
  bool is_asked = false;
};

// By the file's own names.
using NameMeanings = std::map<std::string, NameMeaning>;

// Refuses a flag that names something which the file lacks.
absl::StatusOr<NameMeanings> MeaningsOf(const std::vector<std::string>& headings,
                                        const ImportOptions& options, const KnownStudy& known);

// The pairs of --case or --set, with the names spelt as in `known`.
absl::StatusOr<Values> ParsePairsLike(const std::string& pairs,
                                      const std::vector<std::string>& known);

// For messages, which show more of a file's names than of other lists.
inline std::string QuotedNames(const std::vector<std::string>& names) { return Listed(names, 40); }

}  // namespace tuner
