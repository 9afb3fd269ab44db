// Reading users' C++ just far enough to find its tuning sites. Nothing is preprocessed.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/values/value.h"
#include "tuner/scan/source_folder.h"

namespace tuner {

// A piece of a CppSource's code. It knows its place by its address, and lives as long as the
// source.
using Code = std::string_view;
// A match, then its capture groups.
using CodeMatch = std::vector<Code>;

// Without the white space at its ends.
Code Trimmed(Code code);

// Every match of an RE2 pattern, in which `^` and `$` match at each line.
std::vector<CodeMatch> FindAll(const std::string& pattern, Code code);
bool Contains(Code code, const std::string& pattern);

// `a::b<x, y>` or `f(x, y)`.
struct Application {
  // With its namespaces, and without `typename`.
  Code name;
  std::vector<Code> arguments;
  Code whole;

  // The name without its namespaces.
  Code BareName() const { return name.substr(name.rfind(':') + 1); }
};
// The one that `code` starts with, if it does.
std::optional<Application> ReadApplication(Code code);

class CppSource {
 public:
  struct File {
    std::string path;
    std::string text;
    // The text with its comments and `#if 0` blocks turned to spaces.
    std::string code;
  };
  struct Constant {
    Code statement;
    Code name;
    Code value;
  };
  // The study's parameter for each C++ constant that is tuned.
  using Tuned = std::map<std::string, std::string, std::less<>>;

  // The folder's C, C++, CUDA and Ascend C files, less any copy of Catlass itself.
  static absl::StatusOr<CppSource> Read(const SourceFolder& folder);
  // These texts, by path. Their `code` has blanks for the contents of strings too.
  static CppSource WithoutStrings(const std::map<std::string, std::string>& texts);

  const std::vector<File>& files() const { return files_; }
  const File& FileOf(Code code) const;
  // "<file>:<line>".
  std::string Where(Code code) const;

  std::vector<CodeMatch> FindAll(const std::string& pattern) const;
  // Calls of the functions whose whole names match.
  std::vector<Application> Calls(const std::string& names) const;

  // The definitions of the `const`, `constexpr` and `#define` names that match.
  std::vector<Constant> Constants(const std::string& names) const;
  // The definition that `name` refers to. Nothing if there is none, or several that differ.
  std::optional<Constant> ConstantNamed(Code name) const;
  // A type without its namespaces, after following aliases.
  Code Resolve(Code type) const;
  // Of an element type.
  std::optional<int> BytesOf(Code type) const;

  // A constant expression in the study's language, with the constants that are not tuned written
  // out. Nothing if it depends on anything else.
  std::optional<std::string> Translate(Code expression, const Tuned& tuned = {}) const;
  // Of a constant expression; a bool is 0 or 1.
  std::optional<int64_t> ValueOf(Code expression) const;

 private:
  std::optional<std::string> Translate(Code expression, const Tuned& tuned, int& steps_left) const;
  std::optional<std::string> TranslateName(Code name, const Tuned& tuned, int& steps_left) const;

  std::vector<File> files_;
};

// Of an expression in the study's language; a bool is 0 or 1.
std::optional<int64_t> Calculate(const std::string& expression, const Values& scope = {});

}  // namespace tuner
