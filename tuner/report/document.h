// A report before it has a format. Text stays text until Markdown or HTML is written from it.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/status/status.h"

namespace tuner {

// One line of text with its styles. Control characters become escapes.
class Prose {
 public:
  enum class Style { kPlain, kCode, kAlarm, kLink };

  struct Span {
    Style style = Style::kPlain;
    // A link's is the name of a file beside the report.
    std::string text;
  };

  Prose() = default;
  // NOLINTBEGIN(google-explicit-constructor): any text is prose.
  Prose(const std::string& text, Style style = Style::kPlain);
  Prose(const char* text) : Prose(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  static Prose Code(const std::string& text) { return {text, Style::kCode}; }
  static Prose Link(const std::string& file) { return {file, Style::kLink}; }
  // For what the reader must not miss.
  static Prose Alarm(const Prose& prose) { return {prose.Text(), Style::kAlarm}; }
  // Leaves out the parts that are empty.
  static Prose Join(const std::vector<Prose>& parts, const Prose& separator);

  Prose& operator+=(const Prose& more);
  friend Prose operator+(Prose prose, const Prose& more) { return prose += more; }

  const std::vector<Span>& spans() const { return spans_; }
  bool empty() const { return spans_.empty(); }
  std::string Text() const;

 private:
  std::vector<Span> spans_;
};

struct Document {
  struct Heading {
    // The title's is 1.
    int level = 2;
    Prose text;
  };
  struct Bullets {
    std::vector<Prose> items;
  };
  struct Table {
    std::vector<Prose> header;
    // Each as long as the header.
    std::vector<std::vector<Prose>> rows;
    // In HTML, a script sorts and filters it.
    bool interactive = false;

    bool HoldsNumbers(size_t column) const;
  };
  struct Diff {
    std::string text;
  };
  struct Chart {
    Prose caption;
    std::string svg;
  };
  // Side by side, and in HTML alone.
  struct Charts {
    std::vector<Chart> charts;
    bool small = false;
  };
  using Block = std::variant<Prose, Heading, Bullets, Table, Diff, Charts>;

  void Add(Block block) { blocks.push_back(std::move(block)); }
  void AddHeading(int level, Prose text) { Add(Heading{level, std::move(text)}); }

  Prose title;
  std::vector<Block> blocks;
};

// Stands for what was not measured.
inline constexpr const char* kMissing = "—";

// Microseconds and ratios, with three decimals: "48.610".
std::string Decimals(std::optional<double> number);
// A time in a sentence, as the terminal has it: "79.72 ms".
std::string InWords(std::optional<double> time_us);
// From before to after: "+12.5%". Missing if either is, or if `before` is 0.
std::string PercentChange(std::optional<double> before, std::optional<double> after);
// A metric, with five significant digits.
std::string Significant(std::optional<double> number);
// UTC: "2026-03-01 09:30:00".
std::string DateAndTime(int64_t unix_us);
// At most so many characters, the last an ellipsis if some were cut.
std::string Clipped(const std::string& text, size_t characters);

// GitHub's flavour, with tables whose columns line up in a terminal too.
std::string ToMarkdown(const Document& document);
// The same, with the mark that keeps a file out of a study's source.
std::string ToMarkedMarkdown(const Document& document);

}  // namespace tuner
