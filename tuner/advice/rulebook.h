// The rules of advice: those in resources/advice, and over them a team's own.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/files/files.h"
#include "common/values/value.h"
#include "tuner/advice/finding.h"
#include "tuner/advice/language.h"

namespace tuner {

namespace advice {
class Rule;
class RuleFile;
class Text;
}  // namespace advice

// Immutable, and cheap to copy.
class Rulebook {
 public:
  // Later files win. Errors name the file and the line.
  static absl::StatusOr<Rulebook> Load(Language language, const std::vector<fs::path>& own = {});

  // In the order of the files, less the rules that are off. Needs "tuner/advice/rules.pb.h".
  const advice::RuleFile& file() const { return *file_; }
  std::vector<std::string> RuleIds() const;
  Values LimitsOf(const advice::Rule& rule) const;

  // One of the file's `words`, filled in from `scope`.
  std::string Word(const std::string& name, const Values& scope = {}) const;

  // The rule's texts and gain for `scope`, which holds its limits. `parameters` are the study's.
  Finding Describe(const advice::Rule& rule, RuleStatus status, const Values& scope,
                   const std::vector<std::string>& parameters) const;
  // The sentence that names the finding's parameters and patch.
  std::string HowToTest(const Finding& finding, bool in_study) const;

 private:
  std::string Fill(const advice::Text& text, const Values& scope) const;

  Language language_ = Language::kEnglish;
  std::shared_ptr<const advice::RuleFile> file_;
};

// An expression of a rule. Nothing if it reads a name that `scope` lacks, or divides by zero.
std::optional<Value> EvaluateRule(const std::string& expression, const Values& scope);

}  // namespace tuner
