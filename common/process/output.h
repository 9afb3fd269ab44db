// Taking in a command's output in bounded memory.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace tuner {

// The start and the end of a stream.
class CappedLog {
 public:
  static constexpr size_t kMaxBytes = 64 << 10;

  void Add(std::string_view bytes);
  // At most kMaxBytes. A line in the middle says how much is left out.
  std::string Text() const;

 private:
  std::string head_;
  std::string tail_;
  uint64_t total_bytes_ = 0;
};

// One or more whole lines, with "\n" between them and none after the last; or a part of one line.
// Lines come in batches because a call for each would cost minutes on a gigabyte of short ones.
struct Lines {
  std::string_view text;
  bool starts_line = true;
  bool ends_line = true;

  bool whole() const { return starts_line && ends_line; }
};

// Cuts one stream into lines, which may end in LF or CRLF. A very long line comes in parts that
// overlap by kOverlapBytes, so that any text shorter than that lies within one of them.
class LineSplitter {
 public:
  static constexpr size_t kOverlapBytes = 16 << 10;

  explicit LineSplitter(std::function<void(const Lines&)> on_lines)
      : on_lines_(std::move(on_lines)) {}

  void Add(std::string_view bytes);
  // Passes on a last line that has no newline; as a part only, if the writer was `interrupted`.
  void Finish(bool interrupted);

 private:
  void EndPendingLine();

  std::function<void(const Lines&)> on_lines_;
  std::string pending_;
  bool pending_starts_line_ = true;
};

}  // namespace tuner
