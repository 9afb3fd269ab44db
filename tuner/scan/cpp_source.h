// Reading users' C++ just far enough to find its tuning sites. Nothing is preprocessed.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/values/value.h"
#include "tuner/scan/cpp_outline.h"
#include "tuner/scan/source_folder.h"

namespace tuner {

// A match, then its capture groups.
using CodeMatch = std::vector<Code>;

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
  // The study's parameter for each C++ constant that is tuned. Empty where it is only a factor.
  using Tuned = std::map<std::string, std::string, std::less<>>;

  // In a Tuned, the bytes of a type that is not known.
  static constexpr const char* kUnknownBytes = "sizeof";

  CppSource(CppSource&&) = default;
  CppSource& operator=(CppSource&&) = default;

  // The folder's C, C++, CUDA and Ascend C files with the headers there that they include, less any
  // copy of Catlass itself.
  static absl::StatusOr<CppSource> Read(const SourceFolder& folder);
  // These texts, by path. Their `code` has blanks for the contents of strings too.
  static CppSource WithoutStrings(const std::map<std::string, std::string>& texts);

  // These files alone, with blanks in their `code` for the pieces that are `left_out`.
  CppSource Part(const std::set<std::string>& paths, const std::vector<Code>& left_out = {}) const;
  // With the files that they include, directly or not.
  std::set<std::string> WithIncluded(std::set<std::string> paths) const;

  // Sorted by path.
  const std::vector<File>& files() const { return files_; }
  const File& FileOf(Code code) const;
  const CppOutline& OutlineOf(const File& file) const;
  // Null outside functions.
  const CppOutline::Function* FunctionAt(Code code) const;
  // "<file>:<line>".
  std::string Where(Code code) const;

  std::vector<CodeMatch> FindAll(const std::string& pattern) const;
  // Calls of the functions whose whole names match.
  std::vector<Application> Calls(const std::string& names) const;

  // The definitions of `const`, `constexpr` and `#define` names, in the order of the text.
  std::vector<Constant> Constants() const;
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
  CppSource() = default;
  const File* Find(const std::string& path) const;
  void Index() const;
  std::optional<std::string> Translate(Code expression, const Tuned& tuned, int& steps_left) const;
  std::optional<std::string> TranslateName(Code name, const Tuned& tuned, int& steps_left) const;

  std::vector<File> files_;
  // Each is made when it is first needed.
  mutable std::map<const char*, const File*> files_by_address_;
  mutable std::map<const File*, CppOutline> outlines_;
  mutable bool indexed_ = false;
  mutable std::multimap<Code, Constant> constants_;
  mutable std::multimap<Code, Code> aliases_;
};

// Of an expression in the study's language; a bool is 0 or 1.
std::optional<int64_t> Calculate(const std::string& expression, const Values& scope = {});

}  // namespace tuner
