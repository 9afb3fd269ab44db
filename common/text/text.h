// Making outside text safe to store and to show, and comparing names as people write them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tuner {

// With each byte that is not UTF-8 replaced, as protobuf's strings require.
std::string ValidUtf8(std::string_view bytes);

// With control characters spelt as escapes, so that it stays on one line and moves no cursor.
std::string Printable(std::string_view text);

// Valid UTF-8 of about `most_bytes` at most. It ends in "..." if it was cut.
std::string Abridged(std::string_view text, size_t most_bytes);

// Any bytes as one short line of valid UTF-8, without colour codes or control characters.
std::string OneLine(std::string_view bytes);

// Its columns in a terminal, where a Chinese character takes two.
size_t DisplayWidth(std::string_view text);

// In lower case, split at blanks, signs and capitals: "tileM (us)" is tile, m, us.
std::vector<std::string> WordsOf(std::string_view text);

// Its words with nothing between them, so that "Tile M" equals "tile_m".
std::string FoldedName(std::string_view name);

}  // namespace tuner
