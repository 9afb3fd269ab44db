// `name=value` pairs: the one syntax for baselines, cases and queries.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/status/status.h"
#include "common/values/value.h"

namespace tuner {

// Reads `m=16 dtype=fp16 note='two words'`, with a shell's quotes and backslashes. A quoted value
// that would print differently as a number, such as '1.10', stays text. A repeated name is refused.
absl::StatusOr<Values> ParsePairs(std::string_view text);

// Reads command-line arguments. Each holds several pairs, or one whose quotes the shell took off.
absl::StatusOr<Values> ParsePairArguments(const std::vector<std::string>& arguments);

// With each name spelt as the known one that differs only in letter case, blanks or signs.
Values SpeltLike(const Values& typed, const std::vector<std::string>& known);

// What ParsePairs reads back, and a shell too.
std::string FormatPairs(const Values& values);

// `text` as one word of a shell, quoted only if it must be.
std::string ShellWord(std::string_view text);

}  // namespace tuner
