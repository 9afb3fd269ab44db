// Making, passing on and reading absl::Status, with fmt for the messages.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

#define TUNER_CONCAT_INNER(a, b) a##b
#define TUNER_CONCAT(a, b) TUNER_CONCAT_INNER(a, b)

#define RETURN_IF_ERROR(expression)                                                        \
  do {                                                                                     \
    if (absl::Status tuner_status = (expression); !tuner_status.ok()) return tuner_status; \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TUNER_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                              \
  if (!result.ok()) return result.status();                \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
#define ASSIGN_OR_RETURN(target, expression) \
  TUNER_ASSIGN_OR_RETURN(TUNER_CONCAT(tuner_result_, __LINE__), target, expression)

namespace tuner {

template <typename... Args>
absl::Status Error(absl::StatusCode code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// The user's input is at fault: exit status 2.
template <typename... Args>
absl::Status BadInput(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kInvalidArgument, format, std::forward<Args>(args)...);
}

// There is nothing to answer with: exit status 1.
template <typename... Args>
absl::Status NotFound(fmt::format_string<Args...> format, Args&&... args) {
  return Error(absl::StatusCode::kNotFound, format, std::forward<Args>(args)...);
}

// "<what>: <errno's text>". A full disk or quota is kResourceExhausted.
absl::Status SystemError(int error_number, std::string_view what);

std::string MessageOf(const absl::Status& status);

// Puts "<context>: " before the message. An OK status stays OK.
absl::Status WithContext(const absl::Status& status, std::string_view context);

// Notes the field of the study that is at fault, as a path such as "parameters[2].range", so that
// whoever read the file can name the line. An OK status stays OK.
absl::Status AtField(absl::Status status, std::string_view field);

// The path given to AtField, or empty.
std::string FieldOf(const absl::Status& status);

}  // namespace tuner
