// The words of reports, from resources/report/texts.json.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tuner/advice/language.h"
#include "tuner/report/document.h"

namespace tuner {

class Phrases {
 public:
  using Blanks = std::vector<std::pair<std::string, Prose>>;

  static absl::StatusOr<Phrases> Load(Language language);

  Language language() const { return language_; }
  // The text with each {name} filled in, and what it has between backticks as code. A key that the
  // file lacks stands for itself.
  Prose operator()(const std::string& key, const Blanks& blanks = {}) const;
  // The text of each key, as a table's header.
  std::vector<Prose> Header(const std::vector<std::string>& keys) const;

 private:
  Language language_ = Language::kEnglish;
  std::map<std::string, std::string> texts_;
};

// A file of resources/report.
absl::StatusOr<std::string> ReadReportData(const std::string& name);

}  // namespace tuner
