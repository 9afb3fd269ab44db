// What the user says about a file to import. docs/import.md explains each flag.
#pragma once

#include <string>
#include <vector>

namespace tuner {

struct ImportOptions {
  std::string file;
  // New or existing.
  std::string study;
  // `name=value` pairs: the case, and parameters that the file lacks.
  std::string case_pairs;
  std::string parameter_pairs;
  std::string device_model;
  // Such as "ms"; needed where the file states none.
  std::string unit;

  // These name a table's columns, or another file's parameters. Empty ones are guessed.
  std::string time_column;
  std::vector<std::string> case_columns;
  std::vector<std::string> parameter_columns;
  std::vector<std::string> ignored_columns;
  // Each is OLD=NEW.
  std::vector<std::string> renames;
  // Cells of a status or a check that mean that all went well.
  std::vector<std::string> ok_words;
};

}  // namespace tuner
