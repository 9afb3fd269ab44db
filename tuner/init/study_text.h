// A study file cut into its top-level fields, so that some can change while all else stays as the
// user wrote it.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tuner/v1/study.pb.h"

namespace tuner {

struct StudyStatement {
  // A parameter's or a derived value's. Empty for other fields.
  std::string Name() const;
  // The names that its expressions read.
  std::set<std::string> Reads() const;
  // Equal for equal content, however it is written.
  std::string Mark() const;
  // The comments within `text`, each on a line.
  std::string InnerComments() const;

  // The blank lines and comments before it.
  std::string lead;
  // With the rest of its last line, unless another field is there.
  std::string text;
  std::string field;
  // Holds this field alone.
  v1::Study content;
};

struct StudyText {
  // `text` is a valid study in the text format, with plain newlines.
  explicit StudyText(const std::string& text);
  std::string Joined() const;

  std::vector<StudyStatement> statements;
  // What follows the last.
  std::string rest;
};

// Six hex digits.
std::string MarkOf(const std::string& content);

}  // namespace tuner
