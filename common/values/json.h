// Values as JSON.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include "common/values/value.h"

namespace tuner {

using Json = nlohmann::ordered_json;

template <typename Held>
Json OrNull(const std::optional<Held>& value) {
  return value ? Json(*value) : Json();
}

inline Json TimeOrNull(double time_us) { return time_us > 0 ? Json(time_us) : Json(); }

inline Json ToJson(const Values& values) {
  Json json = Json::object();
  for (const auto& [name, value] : values) {
    json[name] = std::visit([](const auto& held) { return Json(held); }, value);
  }
  return json;
}

}  // namespace tuner
