// A document as one HTML file that needs nothing else.
#pragma once

#include <string>

#include "tuner/report/phrases.h"

namespace tuner {

// Safe between tags and in a quoted attribute, of HTML and of SVG.
std::string EscapeHtml(const std::string& text);

// Fills in resources/report/page.html, with the style and the script beside it.
absl::StatusOr<std::string> ToHtml(const Document& document, const Phrases& say);

}  // namespace tuner
