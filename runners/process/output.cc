#include "runners/process/output.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>

namespace tuner {
namespace {

constexpr size_t kHeadBytes = CappedLog::kMaxBytes / 2;
constexpr size_t kGapNoteBytes = 64;
constexpr size_t kLongLineBytes = 256 << 10;
constexpr size_t kOneLineBytes = 400;

std::string_view Last(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
}

// The length of the terminal's control sequence that `text` starts with, or 0.
size_t ControlSequenceLength(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const size_t letter = text.find_first_not_of("0123456789;?", 2);
  return letter == std::string_view::npos ? text.size() : letter + 1;
}

}  // namespace

void CappedLog::Add(std::string_view bytes) {
  total_bytes_ += bytes.size();
  const size_t for_head = std::min(bytes.size(), kHeadBytes - head_.size());
  head_ += bytes.substr(0, for_head);
  tail_ += Last(bytes.substr(for_head), kHeadBytes);
  if (tail_.size() > kMaxBytes) tail_.erase(0, tail_.size() - kHeadBytes);
}

std::string CappedLog::Text() const {
  if (total_bytes_ <= kMaxBytes) return head_ + tail_;
  const std::string_view tail = Last(tail_, kHeadBytes - kGapNoteBytes);
  return fmt::format("{}\n[{} bytes left out]\n{}", head_,
                     total_bytes_ - head_.size() - tail.size(), tail);
}

void LineSplitter::Add(std::string_view bytes) {
  const size_t first_end = bytes.find('\n');
  if (first_end != std::string_view::npos) {
    pending_ += bytes.substr(0, first_end);
    EndPendingLine();
    const size_t last_end = bytes.rfind('\n');
    if (last_end > first_end) {
      const std::string_view lines = bytes.substr(first_end + 1, last_end - first_end);
      if (lines.find('\r') == std::string_view::npos) {
        on_lines_({lines.substr(0, lines.size() - 1)});
      } else {
        std::string plain = absl::StrReplaceAll({lines.data(), lines.size()}, {{"\r\n", "\n"}});
        plain.pop_back();
        on_lines_({plain});
      }
    }
    bytes.remove_prefix(last_end + 1);
  }
  pending_ += bytes;
  if (pending_.size() > kLongLineBytes) {
    on_lines_({.text = pending_, .starts_line = pending_starts_line_, .ends_line = false});
    pending_.erase(0, pending_.size() - kOverlapBytes);
    pending_starts_line_ = false;
  }
}

void LineSplitter::Finish(bool interrupted) {
  if (pending_.empty()) return;
  if (!interrupted) return EndPendingLine();
  // Readers take a part's last byte for context alone.
  pending_ += ' ';
  on_lines_({.text = pending_, .starts_line = pending_starts_line_, .ends_line = false});
}

void LineSplitter::EndPendingLine() {
  if (pending_.ends_with('\r')) pending_.pop_back();
  on_lines_({.text = pending_, .starts_line = pending_starts_line_});
  pending_.clear();
  pending_starts_line_ = true;
}

std::string OneLine(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  std::string line;
  while (!bytes.empty() && line.size() < kOneLineBytes) {
    size_t length = ControlSequenceLength(bytes);
    if (length == 0) {
      const char* next = bytes.data();
      const utf::code_point point = utf::utf_traits<char>::decode(next, next + bytes.size());
      const bool valid = point != utf::illegal && point != utf::incomplete;
      length = valid ? next - bytes.data() : 1;
      if (!valid) {
        line += "\uFFFD";
      } else if (point > ' ' && (point < 0x7f || point > 0x9f)) {
        line += bytes.substr(0, length);
      } else if (!line.empty() && !line.ends_with(' ')) {
        line += ' ';
      }
    }
    bytes.remove_prefix(length);
  }
  absl::StripTrailingAsciiWhitespace(&line);
  return bytes.empty() ? line : line + "...";
}

}  // namespace tuner
