// The characters that word processors, web pages and Chinese input methods put in place of plain
// quotes, signs and blanks.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tuner {

struct Lookalike {
  // From 1.
  int line = 0;
  // Says what it is, and what to type instead.
  std::string complaint;
};

// The first character beyond ASCII that is outside quotes and comments, or a curly quote that ends
// a quoted text.
std::optional<Lookalike> FindLookalikeInCode(std::string_view text);

// A value may be any text, so only a blank, a quote or a `=` counts.
std::optional<Lookalike> FindLookalikeInPairs(std::string_view text);

}  // namespace tuner
