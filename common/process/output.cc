#include "common/process/output.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

namespace tuner {
namespace {

constexpr size_t kHeadBytes = CappedLog::kMaxBytes / 2;
constexpr size_t kGapNoteBytes = 64;
constexpr size_t kLongLineBytes = 256 << 10;

std::string_view Last(std::string_view text, size_t count) {
  return text.substr(text.size() - std::min(count, text.size()));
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

}  // namespace tuner
