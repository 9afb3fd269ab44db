#include "tuner/formats/import/cells.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/tables/csv_table.h"
#include "tuner/formats/import/glossary.h"
#include "tuner/formats/import/results.h"

namespace tuner {

std::string TextInCell(const std::string& cell) {
  const bool is_guarded = cell.starts_with('\'') && cell.find_first_of("=+-@\t\r") == 1;
  return cell.substr(is_guarded ? 1 : 0);
}

Value ValueInCell(const std::string& cell) {
  if (absl::EqualsIgnoreCase(cell, "true")) return true;
  if (absl::EqualsIgnoreCase(cell, "false")) return false;
  if ((cell.starts_with('[') && cell.ends_with(']')) ||
      (cell.starts_with('(') && cell.ends_with(')'))) {
    std::string items = cell.substr(1, cell.size() - 2);
    std::erase(items, ' ');
    if (items.ends_with(',')) items.pop_back();
    Value value = InferValue(items);
    if (const auto* only = std::get_if<int64_t>(&value)) return IntList{*only};
    if (std::holds_alternative<IntList>(value)) return value;
  }
  return InferValue(TextInCell(cell));
}

std::optional<bool> VerdictInCell(const std::string& cell) {
  constexpr const char* kYes =
      "true yes y ok pass passed success succeeded successful correct verified checked match right "
      "valid good done complete completed finished";
  // What a verdict is about, as in "Compare success".
  constexpr const char* kSubjects =
      "compare check precision accuracy result run test compile build all kernel";
  if (const std::optional<double> number = NumberIn(cell)) {
    return *number == 0 || *number == 1 ? std::optional(*number == 1) : std::nullopt;
  }
  if (cell == "×" || FailureNamedBy(cell)) return false;
  std::vector<std::string> words = EnglishWordsOf(cell);
  std::erase_if(words, [&](const std::string& word) { return IsAmong(word, kSubjects); });
  const auto all_among = [&](const char* list) {
    return !words.empty() &&
           std::ranges::all_of(words, [&](const std::string& word) { return IsAmong(word, list); });
  };
  if (all_among(kYes)) return true;
  return all_among("false no n") ? std::optional(false) : std::nullopt;
}

bool SaysItRanWell(const std::string& cell) {
  const std::vector<std::string> words = EnglishWordsOf(cell);
  if (AnyAmong(words, "no not")) return words.size() == 2 && AnyAmong(words, "error errors");
  // It remarks on a measured figure, so there was one. A whole number could be an error's code.
  if (static const RE2 figure(R"(\(\d+\.\d+\)$)"); RE2::PartialMatch(cell, figure)) return true;
  return VerdictInCell(cell) == true ||
         AnyAmong(words,
                  "bound best baseline measured accepted kept improved regressed faster slower");
}

bool SaysUnchecked(const std::string& cell) {
  const std::vector<std::string> words = EnglishWordsOf(cell);
  return AnyAmong(words, "skip skipped unchecked unverified untested") ||
         (AnyAmong(words, "no not") && AnyAmong(words, "check checked verified test tested"));
}

bool IsBlankCell(const std::string& cell) {
  static const std::set<std::string> kBlanks = {"",    "-",    "--",  "—",    "–",    "/",
                                                "?",   "na",   "n/a", "#n/a", "none", "null",
                                                "tbd", "todo", "无",  "待测"};
  return kBlanks.contains(absl::AsciiStrToLower(cell));
}

}  // namespace tuner
