// What `--json` prints for the things that several commands show. Released keys never change.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "common/values/value.h"
#include "search/selection/answer.h"
#include "tuner/v1/trial.pb.h"

namespace tuner {

using Json = nlohmann::ordered_json;

template <typename Held>
Json OrNull(const std::optional<Held>& value) {
  return value ? Json(*value) : Json();
}

Json TimeOrNull(double time_us);
Json ToJson(const Values& values);
Json ToJson(const v1::Trial& trial);
Json ToJson(const Choice& choice);

// On one line of stdout.
void PrintJson(const Json& json);

}  // namespace tuner
