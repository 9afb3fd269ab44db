// What every kind of `tuner init` reads and gives. A kind is a function from a SourceFolder to a
// Scaffold; it writes nothing itself.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "common/files/files.h"
#include "tuner/scan/source_folder.h"

namespace tuner {

// What the user has named.
struct InitTarget {
  // The functions or kernels to tune. Empty to let the kind choose.
  std::vector<std::string> functions;
  // "npu", "gpu" or "cpu". Empty to go by the code.
  std::string device_kind;
  // Empty unless the user named a model.
  std::string device_model;
  // The kind of this host's own device, if the user named none. It decides where the code does not.
  std::string host_kind;
};

// The model on which a study for this kind of device is checked. Empty for this host's CPU.
std::string DefaultModel(const std::string& device_kind);

// A constant that was seen and is not tuned.
struct LeftConstant {
  // "<file>:<line>".
  std::string place;
  std::string name;
  std::string reason;

  bool operator==(const LeftConstant&) const = default;
};

struct Scaffold {
  // Content by path, relative to the folder. The study is "config.pb".
  std::map<std::string, std::string> files;
  // A line for each tuning site: "<file>:<line>: <what>".
  std::vector<std::string> found;
  std::vector<LeftConstant> left;
  // A line for each thing that the user must still fill in or look over.
  std::vector<std::string> to_do;
  // The model on which the study is checked. Empty for this host's CPU.
  std::string device_model;
};

// What a template is filled in with. A text that is empty counts as false in a section.
struct Fields {
  std::map<std::string, std::string> texts;
  std::map<std::string, std::vector<Fields>> lists;

  bool operator==(const Fields&) const = default;
};

// Fills in resources/init/<name>.mustache, whose partials are the other files there. `{{field}}` is
// escaped for a quoted string of the text format, and so stays on its line in a comment too;
// `{{{field}}}` is not.
absl::StatusOr<std::string> Render(const std::string& name, const Fields& fields);

// For a text between double quotes in a study.
std::string EscapeForTextFormat(const std::string& text);

// An RE2 pattern that matches `text` alone.
std::string LiteralPattern(std::string_view text);
// An edit's replacement that writes `text` as it is.
std::string LiteralReplacement(std::string_view text);

}  // namespace tuner
