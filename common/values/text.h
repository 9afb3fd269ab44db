// Making outside text safe to store and to show.
#pragma once

#include <string>
#include <string_view>

namespace tuner {

// With each byte that is not UTF-8 replaced, as protobuf's strings require.
std::string ValidUtf8(std::string_view bytes);

// With control characters spelt as escapes, so that it stays on one line and moves no cursor.
std::string Printable(std::string_view text);

}  // namespace tuner
