// The parameters of an HTTP request. Each is taken once, so that what is left over can be refused.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "common/status/status.h"

namespace tuner {

class HttpQuery {
 public:
  // What follows the `?`. Refuses a broken escape, and text that is not UTF-8.
  static absl::StatusOr<HttpQuery> Parse(const std::string& text);

  // These note what is wrong for Finish, and then give the default.
  std::optional<std::string> Optional(const std::string& name);
  std::string Text(const std::string& name) { return Optional(name).value_or(""); }
  std::string Required(const std::string& name);
  std::optional<size_t> Number(const std::string& name, size_t least, size_t most);
  // `name`, `name=1` and `name=true` are true.
  bool Flag(const std::string& name);
  std::vector<std::string> Repeated(const std::string& name);
  // All that were not taken, each as a `name=value` pair.
  std::vector<std::string> Rest();

  // The first fault, or else an error for a parameter that was not taken.
  absl::Status Finish() const;

 private:
  std::vector<std::pair<std::string, std::string>> parameters_;
  std::vector<std::string> known_;
  absl::Status fault_;
};

}  // namespace tuner
