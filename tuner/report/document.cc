#include "tuner/report/document.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/time/time.h>

#include <algorithm>
#include <cmath>

#include "common/text/format.h"
#include "common/text/text.h"
#include "tuner/source/generated.h"

namespace tuner {
namespace {

// One long cell must not pad every row.
constexpr size_t kWidestPadding = 40;

bool StartsCharacter(char byte) { return (byte & 0xC0) != 0x80; }

// Escapes only what could be markup where it stands, since people read the file itself too.
std::string EscapeMarkdown(const std::string& text) {
  std::string escaped;
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = text[i + 1];
    const bool in_word = i > 0 && absl::ascii_isalnum(text[i - 1]) && absl::ascii_isalnum(next);
    const bool ends_link = next == '(' || next == '[' || next == ':';
    if (std::string_view("\\`*|~$").find(text[i]) != std::string_view::npos ||
        (text[i] == '_' && !in_word) || (text[i] == ']' && ends_link)) {
      escaped += '\\';
    }
    escaped += text[i];
  }
  return absl::StrReplaceAll(escaped, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

// More backticks than `text` has in a row.
std::string Fence(const std::string& text, size_t least) {
  std::string fence(least, '`');
  while (text.find(fence) != std::string::npos) fence += fence;
  return fence;
}

// Stars between a full stop and a letter close nothing, and Chinese puts no space there.
std::string Bold(const std::string& text) {
  constexpr std::string_view kStop = "。";
  const size_t end = text.size() - (text.ends_with(kStop) ? kStop.size() : 0);
  return "**" + EscapeMarkdown(text.substr(0, end)) + "**" + text.substr(end);
}

std::string Inline(const Prose& prose, bool in_table = false) {
  std::string line;
  for (const auto& [style, text] : prose.spans()) {
    switch (style) {
      case Prose::Style::kPlain:
        line += EscapeMarkdown(text);
        break;
      case Prose::Style::kAlarm:
        line += Bold(text);
        break;
      case Prose::Style::kLink:
        line += fmt::format("[{}]({})", EscapeMarkdown(text), text);
        break;
      case Prose::Style::kCode:
        const std::string fence = Fence(text, 1);
        line += fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "",
                            in_table ? absl::StrReplaceAll(text, {{"|", "\\|"}}) : text);
    }
  }
  return line;
}

// What starts a line could also start a heading or a list.
std::string Line(const Prose& prose) {
  std::string line(absl::StripLeadingAsciiWhitespace(Inline(prose)));
  const size_t digits = line.find_first_not_of("0123456789");
  const size_t mark = digits == 0 ? line.find_first_of("#+-") : line.find_first_of(".)");
  if (mark != std::string::npos && mark == digits && !absl::ascii_isdigit(line[mark + 1])) {
    line.insert(mark, "\\");
  }
  return line + "\n";
}

std::string Markdown(const Prose& paragraph) { return Line(paragraph); }

std::string Markdown(const Document::Heading& heading) {
  return std::string(heading.level, '#') + " " + Inline(heading.text) + "\n";
}

std::string Markdown(const Document::Bullets& bullets) {
  std::string text;
  for (const Prose& item : bullets.items) text += "- " + Line(item);
  return text;
}

std::string Markdown(const Document::Table& table) {
  std::vector<std::vector<std::string>> lines;
  std::vector<size_t> widths(table.header.size(), 3);
  const auto add = [&](const std::vector<Prose>& row) {
    lines.emplace_back();
    for (size_t i = 0; i < widths.size(); ++i) {
      const size_t width = DisplayWidth(lines.back().emplace_back(Inline(row[i], true)));
      if (width <= kWidestPadding) widths[i] = std::max(widths[i], width);
    }
  };
  add(table.header);
  std::ranges::for_each(table.rows, add);
  std::vector<bool> to_right;
  std::vector<std::string> rule;
  for (size_t i = 0; i < widths.size(); ++i) {
    to_right.push_back(table.HoldsNumbers(i));
    rule.push_back(std::string(widths[i] - 1, '-') + (to_right[i] ? ':' : '-'));
  }
  lines.insert(lines.begin() + 1, rule);
  std::string text;
  for (const std::vector<std::string>& cells : lines) {
    for (size_t i = 0; i < cells.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], DisplayWidth(cells[i])), ' ');
      text += "| " + (to_right[i] ? padding + cells[i] : cells[i] + padding) + " ";
    }
    text += "|\n";
  }
  return text;
}

std::string Markdown(const Document::Diff& diff) {
  return fmt::format("{0}diff\n{1}{2}{0}\n", Fence(diff.text, 3), diff.text,
                     diff.text.ends_with('\n') ? "" : "\n");
}

std::string Markdown(const Document::Charts& /*charts*/) { return ""; }

}  // namespace

Prose::Prose(const std::string& text, Style style) {
  const bool is_ascii = std::ranges::all_of(text, absl::ascii_isascii);
  if (!text.empty()) spans_.push_back({style, Printable(is_ascii ? text : ValidUtf8(text))});
}

Prose Prose::Join(const std::vector<Prose>& parts, const Prose& separator) {
  Prose joined;
  for (const Prose& part : parts) {
    if (!joined.empty() && !part.empty()) joined += separator;
    joined += part;
  }
  return joined;
}

// Plain neighbours become one span, so that what is escaped is judged with what follows it.
Prose& Prose::operator+=(const Prose& more) {
  for (const Span& span : more.spans_) {
    if (!empty() && span.style == spans_.back().style && span.style != Style::kLink) {
      spans_.back().text += span.text;
    } else {
      spans_.push_back(span);
    }
  }
  return *this;
}

std::string Prose::Text() const {
  std::string text;
  for (const Span& span : spans_) text += span.text;
  return text;
}

bool Document::Table::HoldsNumbers(size_t column) const {
  return std::ranges::all_of(rows, [&](const std::vector<Prose>& row) {
    const std::string text = row[column].Text();
    return text == kMissing || text.find_first_not_of("0123456789.+-%e> ") == std::string::npos;
  });
}

std::string Decimals(std::optional<double> number) {
  if (!number) return kMissing;
  const bool fits = *number >= 0.01 && *number < 1e15;
  return fits ? fmt::format("{:.3f}", *number) : fmt::format("{:.3g}", *number);
}

std::string InWords(std::optional<double> time_us) {
  return time_us ? FormatTime(*time_us) : kMissing;
}

std::string PercentChange(std::optional<double> before, std::optional<double> after) {
  if (before && before == after) return "0.0%";
  if (!before || !after || *before == 0) return kMissing;
  return fmt::format("{:+.1f}%", 100 * (*after - *before) / std::abs(*before));
}

std::string Significant(std::optional<double> number) {
  if (!number) return kMissing;
  const bool is_large = std::abs(*number) >= 1e4 && std::abs(*number) < 1e15;
  return is_large ? fmt::format("{:.0f}", *number) : fmt::format("{:.5g}", *number);
}

std::string DateAndTime(int64_t unix_us) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMicros(unix_us), absl::UTCTimeZone());
}

std::string Clipped(const std::string& text, size_t characters) {
  size_t seen = 0;
  size_t last = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    if (!StartsCharacter(text[i])) continue;
    if (++seen > characters) return text.substr(0, last) + "…";
    last = i;
  }
  return text;
}

std::string ToMarkdown(const Document& document) {
  std::string text = Markdown(Document::Heading{1, document.title});
  for (const Document::Block& block : document.blocks) {
    const std::string more = std::visit([](const auto& one) { return Markdown(one); }, block);
    if (!more.empty()) text += "\n" + more;
  }
  return text;
}

std::string ToMarkedMarkdown(const Document& document) {
  return std::string(kReportMark) + "\n" + ToMarkdown(document);
}

}  // namespace tuner
