// Spaces for the tests of search/.
#pragma once

#include <string>

#include "common/values/pairs.h"
#include "search/space/space.h"
#include "tests/support/support.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

inline absl::StatusOr<std::shared_ptr<const Space>> TryMakeSpace(const std::string& study,
                                                                 const std::string& case_pairs = "",
                                                                 const std::string& hardware = "") {
  return Space::Create(FromText<v1::Study>(study), Unwrap(ParsePairs(case_pairs)),
                       Unwrap(ParsePairs(hardware)));
}

inline std::shared_ptr<const Space> MakeSpace(const std::string& study,
                                              const std::string& case_pairs = "",
                                              const std::string& hardware = "") {
  return Unwrap(TryMakeSpace(study, case_pairs, hardware));
}

// A parameter from 1 to `max` for each letter.
inline std::string Ranges(std::string_view letters, int max) {
  std::string study;
  for (const char letter : letters) {
    study += fmt::format("parameters {{ name: '{}' range {{ min: 1 max: {} }} }}\n", letter, max);
  }
  return study;
}

// 10^12 combinations, tied into one group.
inline std::string HugeStudy() {
  return Ranges("abcdef", 100) + "constraints: ['a * b <= 2000', 'b + c + d < 200', 'd != e + f']";
}

}  // namespace tuner
