#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tuner {

// "; did you mean 'a' or 'b'?" for up to three names that are a slip away from `typed`, nearest
// first. Empty if none is.
std::string DidYouMean(std::string_view typed, const std::vector<std::string>& known);

}  // namespace tuner
