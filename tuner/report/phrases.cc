#include "tuner/report/phrases.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/files/files.h"
#include "common/files/install_folders.h"

namespace tuner {

absl::StatusOr<std::string> ReadReportData(const std::string& name) {
  return ReadFile(FindInstallFolders().share / "resources/report" / name);
}

absl::StatusOr<Phrases> Phrases::Load(Language language) {
  ASSIGN_OR_RETURN(const std::string text, ReadReportData("texts.json"));
  Phrases phrases;
  phrases.language_ = language;
  try {
    const nlohmann::json texts = nlohmann::json::parse(text);
    for (const auto& [key, forms] : texts.items()) {
      phrases.texts_[key] = forms.at(language == Language::kChinese ? "zh" : "en");
    }
  } catch (const nlohmann::json::exception& error) {
    return BadInput("resources/report/texts.json: {}", error.what());
  }
  return phrases;
}

Prose Phrases::operator()(const std::string& key, const Blanks& blanks) const {
  const auto found = texts_.find(key);
  if (found == texts_.end()) return key;
  const std::string& text = found->second;
  Prose prose;
  bool in_code = false;
  const auto add = [&](const Prose& more) { prose += in_code ? Prose::Code(more.Text()) : more; };
  for (size_t at = 0; at < text.size();) {
    const auto blank = std::ranges::find_if(blanks, [&](const auto& one) {
      return std::string_view(text).substr(at).starts_with("{" + one.first + "}");
    });
    if (blank != blanks.end()) {
      add(blank->second);
      at += blank->first.size() + 2;
    } else if (text[at] == '`') {
      in_code = !in_code;
      ++at;
    } else {
      const size_t end = std::min(text.find_first_of("{`", at + 1), text.size());
      add(text.substr(at, end - at));
      at = end;
    }
  }
  return prose;
}

std::vector<Prose> Phrases::Header(const std::vector<std::string>& keys) const {
  std::vector<Prose> header;
  for (const std::string& key : keys) header.push_back((*this)(key));
  return header;
}

}  // namespace tuner
