#include "tuner/replay/recording.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <nlohmann/json.hpp>

namespace tuner {
namespace {

using Json = nlohmann::json;

// Older files write this time, in milliseconds, for a failure.
constexpr double kFailureTime = 1e20;

absl::StatusOr<std::string> Unpack(const fs::path& path) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) return SystemError(errno, "cannot open it");
  std::string text;
  std::vector<char> chunk(1 << 20);
  for (int count = 0; (count = gzread(file.get(), chunk.data(), chunk.size())) > 0;) {
    if (text.size() + count > kMaxRecordingBytes) {
      return BadInput("it unpacks to more than the limit of {} MiB", kMaxRecordingBytes >> 20);
    }
    text.append(chunk.data(), count);
  }
  int error = Z_OK;
  const std::string_view message = gzerror(file.get(), &error);
  if (error == Z_OK) return text;
  if (error == Z_BUF_ERROR) return BadInput("it is cut off: the gzip stream ends early");
  // zlib puts the path first.
  return BadInput("{}: {}", error == Z_ERRNO ? "cannot read it" : "the gzip stream is damaged",
                  message.substr(message.rfind(' ', message.rfind(": ") + 1) + 1));
}

// Python writes NaN and Infinity, which JSON lacks. They become 0, which is no valid time either.
void ZeroNonFinite(std::string& text) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && (text[i] == 'N' || text[i] == 'I')) {
      const std::string_view word = text[i] == 'N' ? "NaN" : "Infinity";
      if (text.compare(i, word.size(), word) != 0) continue;
      text.replace(i, word.size(), word.size(), ' ');
      text[i] = '0';
    }
  }
}

absl::StatusOr<Json> Parse(std::string text) {
  if (WithoutBom(text).find_first_not_of(" \t\r\n") == std::string::npos) {
    return BadInput("it is empty");
  }
  ZeroNonFinite(text);
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      return BadInput("it is cut off: the JSON ends early, after {} bytes", text.size());
    }
    const std::string_view what = error.what();
    return BadInput("it is not JSON: {}",
                    what.substr(0, what.find("; last read")).substr(what.find(' ') + 1));
  }
}

// Null if there is none.
const Json& Member(const Json& object, const std::string& name) {
  static const Json kNull;
  const auto found = object.find(name);
  return found == object.end() ? kNull : *found;
}

std::string TextOf(const Json& json) { return json.is_string() ? json.get<std::string>() : ""; }

std::optional<Value> ValueOf(const Json& json) {
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_string()) return json.get<std::string>();
  if (json.is_array() && std::ranges::all_of(json, &Json::is_number_integer)) {
    return json.get<IntList>();
  }
  return std::nullopt;
}

std::optional<double> Microseconds(const Json& milliseconds) {
  const double time = milliseconds.is_number() ? milliseconds.get<double>() : 0;
  return time > 0 && time < kFailureTime ? std::optional(time * 1000) : std::nullopt;
}

// Adds the value if it is new.
absl::StatusOr<uint32_t> Place(const Json& json, Parameter& parameter) {
  std::optional<Value> value = ValueOf(json);
  if (!value) {
    return BadInput("'{}' has no value that is a number, bool, text or list of ints",
                    parameter.name);
  }
  if (const auto index = parameter.IndexOf(*value)) return *index;
  parameter.values.push_back(*std::move(value));
  return parameter.values.size() - 1;
}

absl::StatusOr<std::vector<Parameter>> ParametersOf(const Json& file) {
  const Json& names = Member(file, "tune_params_keys");
  if (!names.is_array() || names.empty() || !std::ranges::all_of(names, &Json::is_string)) {
    return BadInput("it is not a Kernel Tuner cache: it has no list of names 'tune_params_keys'");
  }
  std::vector<Parameter> parameters;
  for (const Json& name : names) {
    Parameter parameter{.name = TextOf(name)};
    if (std::ranges::count(parameters, parameter.name, &Parameter::name) > 0) {
      return BadInput("'tune_params_keys' has '{}' twice", parameter.name);
    }
    const Json& values = Member(Member(file, "tune_params"), parameter.name);
    if (!values.is_array()) return BadInput("'tune_params' has no list for '{}'", parameter.name);
    for (const Json& value : values) {
      RETURN_IF_ERROR(WithContext(Place(value, parameter).status(), "'tune_params'"));
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

absl::StatusOr<Recording::Result> ResultOf(const Json& entry, std::vector<Parameter>& parameters) {
  const Json& time = Member(entry, "time");
  if (!time.is_number() && !time.is_string()) return BadInput("it has no 'time'");
  Recording::Result result{.time_us = Microseconds(time), .failure = TextOf(time)};
  for (Parameter& parameter : parameters) {
    ASSIGN_OR_RETURN(result.point.emplace_back(), Place(Member(entry, parameter.name), parameter));
  }
  for (const Json& sample : Member(entry, "times")) {
    if (const auto sample_us = Microseconds(sample)) result.samples_us.push_back(*sample_us);
  }
  return result;
}

absl::StatusOr<Recording> Read(const fs::path& path) {
  ASSIGN_OR_RETURN(std::string text, Unpack(path));
  ASSIGN_OR_RETURN(const Json file, Parse(std::move(text)));
  Recording recording{.device = TextOf(Member(file, "device_name")),
                      .kernel = TextOf(Member(file, "kernel_name"))};
  ASSIGN_OR_RETURN(recording.parameters, ParametersOf(file));
  std::optional<Value> size = ValueOf(Member(file, "problem_size"));
  if (size && std::holds_alternative<int64_t>(*size)) size = IntList{std::get<int64_t>(*size)};
  if (size && std::holds_alternative<IntList>(*size)) {
    recording.case_values.Set("problem_size", *size);
  }

  const Json& cache = Member(file, "cache");
  if (!cache.is_object() || cache.empty()) return BadInput("it has no results under 'cache'");
  for (auto entry = cache.begin(); entry != cache.end(); ++entry) {
    auto result = ResultOf(*entry, recording.parameters);
    if (!result.ok()) return WithContext(result.status(), "the entry '" + entry.key() + "'");
    recording.results.push_back(*std::move(result));
  }
  std::ranges::sort(recording.results, {}, &Recording::Result::point);
  if (std::ranges::adjacent_find(recording.results, {}, &Recording::Result::point) !=
      recording.results.end()) {
    return BadInput("two entries of 'cache' have the same configuration");
  }
  return recording;
}

}  // namespace

absl::StatusOr<Recording> ReadRecording(const fs::path& path) {
  absl::StatusOr<Recording> recording = Read(path);
  if (recording.ok()) return recording;
  return BadInput("{}: {}", path.string(), MessageOf(recording.status()));
}

}  // namespace tuner
