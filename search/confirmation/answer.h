// The best known configuration under one key.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/values/value.h"
#include "tuner/v1/store.pb.h"

namespace tuner {

struct Choice {
  Values configuration;
  double time_us = 0;
  // Whether it passed a check.
  bool verified = false;
  // The confirmation that chose it, if one did.
  std::optional<v1::Verdict> verdict;
};

// The newest verdict's winner unless it has failed since, and otherwise the best standing. Never
// one whose Identity() is in `ruled_out`.
std::optional<Choice> ChooseAnswer(const v1::Leaders& leaders,
                                   const std::set<std::string>& ruled_out = {});

}  // namespace tuner
