// Reading a study as binary, text or JSON, and pointing errors back into it.
#pragma once

#include <memory>
#include <string>

#include "common/files/files.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

class StudyFile {
 public:
  // Tells the three forms apart by content. Errors name the file, and the line where there is one.
  static absl::StatusOr<StudyFile> Read(const fs::path& path);

  const fs::path& path() const { return path_; }
  const v1::Study& proto() const { return proto_; }

  // The same file, as if it held `proto`. Errors then name no line.
  StudyFile Holding(v1::Study proto) const;

  // An error about the study as bad input: "<file>:<line>: <field>: <cause>", with as much of that
  // as is known. An OK status stays OK.
  absl::Status Locate(const absl::Status& status) const;

 private:
  struct Lines;

  absl::Status ParseText(const std::string& text);
  // From 1, or 0 if unknown.
  int LineOf(const std::string& field) const;

  fs::path path_;
  v1::Study proto_;
  // Null unless the file is in text format.
  std::shared_ptr<Lines> lines_;
};

}  // namespace tuner
