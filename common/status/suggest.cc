#include "common/status/suggest.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace tuner {
namespace {

constexpr size_t kMostSuggestions = 3;
constexpr size_t kLongestCompared = 200;

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string Folded(std::string_view name) {
  return absl::AsciiStrToLower(std::string(name.substr(0, kLongestCompared)));
}

}  // namespace

std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known) {
  const std::string wanted = Folded(typed);
  const size_t allowed = wanted.size() < 4 ? 1 : std::max<size_t>(2, wanted.size() / 3);
  std::vector<std::pair<size_t, std::string>> near;
  for (const std::string& name : known) {
    const std::string folded = Folded(name);
    const size_t distance = EditDistance(wanted, folded);
    const bool contained = wanted.size() >= 4 && folded.find(wanted) != std::string::npos;
    const bool jumbled = std::ranges::is_permutation(wanted, folded);
    if (distance <= allowed || contained || jumbled) near.emplace_back(distance, name);
  }
  if (near.empty()) return "";
  std::ranges::sort(near);
  std::string text = "; did you mean ";
  for (size_t i = 0; i < std::min(near.size(), kMostSuggestions); ++i) {
    text += (i == 0 ? "'" : " or '") + near[i].second + "'";
  }
  return text + "?";
}

}  // namespace tuner
