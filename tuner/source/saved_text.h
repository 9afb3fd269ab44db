#pragma once

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <string>
#include <utility>

#include "common/files/files.h"

namespace tuner {

// Patterns and patches see a file without its BOM and with plain newlines; it gets both back
// afterwards. A file of mixed line ends is left as it is.
class SavedText {
 public:
  explicit SavedText(const std::string& original = "")
      : text(WithoutBom(original)), bom_(original.substr(0, original.size() - text.size())) {
    std::string plain = absl::StrReplaceAll(text, {{"\r\n", "\n"}});
    const size_t returns = text.size() - plain.size();
    crlf_ = returns > 0 && std::cmp_equal(returns, std::ranges::count(plain, '\n'));
    if (crlf_) text = std::move(plain);
  }

  std::string Saved() const {
    return bom_ + (crlf_ ? absl::StrReplaceAll(text, {{"\n", "\r\n"}}) : text);
  }

  std::string text;

 private:
  std::string bom_;
  bool crlf_ = false;
};

}  // namespace tuner
