#include "tuner/formats/import/cells.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <set>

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
  static const std::set<std::string> kYes = {"1",
                                             "1.0",
                                             "true",
                                             "yes",
                                             "y",
                                             "ok",
                                             "pass",
                                             "passed",
                                             "success",
                                             "correct",
                                             "verified",
                                             "checked",
                                             "match",
                                             "right",
                                             "通过",
                                             "是",
                                             "✓",
                                             "✅",
                                             "compare success",
                                             "compare success."};
  static const std::set<std::string> kNo = {"0",      "0.0", "false", "no", "n",
                                            "不通过", "否",  "✗",     "❌"};
  const std::string word = absl::AsciiStrToLower(cell);
  if (kYes.contains(word)) return true;
  if (kNo.contains(word) || FailureNamedBy(cell)) return false;
  return std::nullopt;
}

bool IsBlankCell(const std::string& cell) {
  static const std::set<std::string> kBlanks = {"",   "-",   "--",   "—",    "–",    "/",   "?",
                                                "na", "n/a", "#n/a", "none", "null", "tbd", "todo"};
  return kBlanks.contains(absl::AsciiStrToLower(cell));
}

}  // namespace tuner
