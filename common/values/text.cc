#include "common/values/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

namespace tuner {

std::string ValidUtf8(std::string_view bytes) {
  using nlohmann::json;
  return json::parse(json(bytes).dump(-1, ' ', false, json::error_handler_t::replace));
}

std::string Printable(std::string_view text) {
  std::string line;
  for (const char c : text) {
    line += absl::ascii_iscntrl(c) ? absl::CEscape({&c, 1}) : std::string(1, c);
  }
  return line;
}

}  // namespace tuner
