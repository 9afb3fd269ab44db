#include "tuner/source/edits.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <variant>

#include "search/expression/expression.h"
#include "tuner/source/saved_text.h"

namespace tuner {
namespace {

constexpr const char* kAfterRewrite = ". After a rewrite, run `tuner init --refresh`";

// Of a replacement: literal text, a capture group's number, or a value.
using Piece = std::variant<std::string, int, Expression>;
// A match and its capture groups, as views into the text.
using Match = std::vector<re2::StringPiece>;

absl::StatusOr<std::unique_ptr<RE2>> CompilePattern(const std::string& pattern) {
  RE2::Options options(RE2::Quiet);
  // Byte by byte, since comments in real sources are not always UTF-8.
  options.set_encoding(RE2::Options::EncodingLatin1);
  auto compiled = std::make_unique<RE2>("(?m)" + pattern, options);
  if (!compiled->ok()) return BadInput("bad pattern '{}': {}", pattern, compiled->error());
  return compiled;
}

absl::StatusOr<std::vector<Piece>> ParseReplacement(std::string_view text, int groups) {
  std::vector<Piece> pieces;
  while (!text.empty()) {
    size_t length = 2;
    if (text.starts_with("${")) {
      length = text.find('}') + 1;
      if (length == 0) return BadInput("'{}' lacks its closing brace", text);
      ASSIGN_OR_RETURN(pieces.emplace_back(), Expression::Parse(text.substr(2, length - 3)));
    } else if (text.starts_with("$$") || text.starts_with(R"(\\)")) {
      pieces.emplace_back(std::string(1, text[0]));
    } else if (text.size() > 1 && text[0] == '\\' && absl::ascii_isdigit(text[1])) {
      if (text[1] - '0' > groups) return BadInput("the pattern has no group {}", text[1]);
      pieces.emplace_back(text[1] - '0');
    } else if (static_cast<unsigned char>(text[0]) < '\t') {
      return BadInput(R"(write a capture group as \\{0}: in quotes, \{0} is a control character)",
                      static_cast<int>(text[0]));
    } else {
      length = 1;
      pieces.emplace_back(std::string(1, text[0]));
    }
    text.remove_prefix(length);
  }
  return pieces;
}

std::string Spell(const Value& value, v1::Edit::Spelling spelling) {
  const auto* truth = std::get_if<bool>(&value);
  const auto* list = std::get_if<IntList>(&value);
  if (truth != nullptr && spelling == v1::Edit::PYTHON) return *truth ? "True" : "False";
  if (list == nullptr || spelling == v1::Edit::PLAIN) return ToText(value);
  const std::string items = absl::StrJoin(*list, ", ");
  return spelling == v1::Edit::PYTHON ? "[" + items + "]" : "{" + items + "}";
}

std::vector<Match> FindAll(const RE2& pattern, const std::string& text, size_t from, size_t to) {
  std::vector<Match> matches;
  Match match(pattern.NumberOfCapturingGroups() + 1);
  while (from <= to && pattern.Match(text, from, to, RE2::UNANCHORED, match.data(), match.size())) {
    matches.push_back(match);
    from = match[0].end() - text.data() + (match[0].empty() ? 1 : 0);
  }
  return matches;
}

// "nothing", or "3 times (lines 4, 9, 12)".
std::string DescribeMatches(const std::vector<Match>& matches, const std::string& text) {
  if (matches.empty()) return "nothing";
  constexpr size_t kLinesShown = 8;
  std::vector<ptrdiff_t> lines;
  for (size_t i = 0; i < std::min(matches.size(), kLinesShown); ++i) {
    lines.push_back(1 + std::count(text.data(), matches[i][0].data(), '\n'));
  }
  if (matches.size() == 1) return fmt::format("once (line {})", lines[0]);
  return fmt::format("{} times (lines {}{})", matches.size(), absl::StrJoin(lines, ", "),
                     matches.size() > kLinesShown ? ", ..." : "");
}

}  // namespace

class Edits::Edit {
 public:
  Edit(const v1::Edit& proto, int index)
      : proto_(proto), index_(index), path_(fs::path(proto.file()).lexically_normal()) {}

  const std::string& path() const { return path_; }
  bool tuning_only() const { return proto_.tuning_only(); }

  absl::Status At(const absl::Status& status, std::string_view field) const {
    return AtField(status, fmt::format("edits[{}].{}", index_, field));
  }

  absl::Status Compile() {
    if (proto_.pattern().empty()) return At(BadInput("an edit needs a pattern"), "pattern");
    if (proto_.has_count() && proto_.count() == 0) {
      return At(BadInput("must be at least 1: an edit that matches nothing would change no trial"),
                "count");
    }
    RETURN_IF_ERROR(Keep(CompilePattern(proto_.pattern()), pattern_, "pattern"));
    if (!proto_.region().after().empty()) {
      RETURN_IF_ERROR(Keep(CompilePattern(proto_.region().after()), after_, "region.after"));
    }
    if (!proto_.region().before().empty()) {
      RETURN_IF_ERROR(Keep(CompilePattern(proto_.region().before()), before_, "region.before"));
    }
    if (!proto_.when().empty()) {
      RETURN_IF_ERROR(Keep(Expression::Parse(proto_.when()), when_, "when"));
    }
    return Keep(ParseReplacement(proto_.replacement(), pattern_->NumberOfCapturingGroups()),
                pieces_, "replacement");
  }

  // Each with the field that holds it.
  std::vector<std::pair<Expression, std::string_view>> Expressions() const {
    std::vector<std::pair<Expression, std::string_view>> found;
    if (when_) found.emplace_back(*when_, "when");
    for (const Piece& piece : pieces_) {
      if (const auto* value = std::get_if<Expression>(&piece)) {
        found.emplace_back(*value, "replacement");
      }
    }
    return found;
  }

  absl::Status Apply(const Values& scope, std::string& text) const {
    if (when_) {
      const absl::StatusOr<bool> holds = when_->Holds(scope);
      if (!holds.value_or(false)) return At(holds.status(), "when");
    }
    ASSIGN_OR_RETURN(const std::vector<Match> matches, Matches(text));
    std::string edited;
    const char* copied_to = text.data();
    for (const Match& match : matches) {
      edited.append(copied_to, match[0].data());
      copied_to = match[0].end();
      RETURN_IF_ERROR(At(AppendReplacement(match, scope, edited), "replacement"));
    }
    text = edited.append(text, copied_to - text.data());
    return absl::OkStatus();
  }

 private:
  template <typename Parsed, typename Member>
  absl::Status Keep(absl::StatusOr<Parsed> parsed, Member& member, std::string_view field) const {
    if (!parsed.ok()) return At(parsed.status(), field);
    member = *std::move(parsed);
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Match>> Matches(const std::string& text) const {
    size_t from = 0;
    size_t to = text.size();
    if (after_) {
      const std::vector<Match> starts = FindAll(*after_, text, from, to);
      if (starts.size() != 1) {
        return At(BadInput("'{}' matches {} in {}, but must match once{}", proto_.region().after(),
                           DescribeMatches(starts, text), path_, kAfterRewrite),
                  "region.after");
      }
      from = starts[0][0].end() - text.data();
    }
    if (before_) {
      const std::vector<Match> ends = FindAll(*before_, text, from, to);
      if (ends.empty()) {
        return At(BadInput("'{}' matches nothing in {} after the region's start{}",
                           proto_.region().before(), path_, kAfterRewrite),
                  "region.before");
      }
      to = ends[0][0].data() - text.data();
    }
    std::vector<Match> matches = FindAll(*pattern_, text, from, to);
    if (matches.size() == (proto_.has_count() ? proto_.count() : 1)) return matches;
    return At(BadInput("'{}' matches {} in {}, but must match {}{}{}", proto_.pattern(),
                       DescribeMatches(matches, text), path_,
                       proto_.count() > 1 ? fmt::format("{} times", proto_.count()) : "once",
                       matches.empty() ? "" : "; give a region, or another count", kAfterRewrite),
              "pattern");
  }

  absl::Status AppendReplacement(const Match& match, const Values& scope, std::string& out) const {
    for (const Piece& piece : pieces_) {
      if (const auto* literal = std::get_if<std::string>(&piece)) {
        out += *literal;
      } else if (const int* group = std::get_if<int>(&piece)) {
        out += match[*group].as_string();
      } else {
        ASSIGN_OR_RETURN(const Value value, std::get<Expression>(piece).Evaluate(scope));
        out += Spell(value, proto_.spelling());
      }
    }
    return absl::OkStatus();
  }

  v1::Edit proto_;
  int index_;
  std::string path_;
  std::unique_ptr<RE2> pattern_;
  std::unique_ptr<RE2> after_;
  std::unique_ptr<RE2> before_;
  std::optional<Expression> when_;
  std::vector<Piece> pieces_;
};

absl::StatusOr<Edits> Edits::Create(const v1::Study& study, const SourceTree& source) {
  Edits edits;
  ASSIGN_OR_RETURN(edits.patches_, Patches::Create(study, source));
  edits.originals_ = edits.patches_->originals();
  for (int index = 0; index < study.edits_size(); ++index) {
    auto edit = std::make_shared<Edit>(study.edits(index), index);
    if (!edits.originals_.contains(edit->path())) {
      absl::StatusOr<std::string> text = source.ReadText(edit->path());
      if (!text.ok())
        return edit->At(BadInput("{}{}", MessageOf(text.status()), kAfterRewrite), "file");
      edits.originals_[edit->path()] = *std::move(text);
    }
    RETURN_IF_ERROR(edit->Compile());
    edits.edits_.push_back(std::move(edit));
  }
  return edits;
}

std::vector<std::string> Edits::Inputs() const {
  std::vector<std::string> contents = patches_->saved_diffs();
  for (const auto& [path, text] : originals_) contents.push_back(text);
  return contents;
}

std::vector<std::string> Edits::Names() const {
  std::vector<std::string> names;
  for (const auto& edit : edits_) {
    for (const auto& [expression, field] : edit->Expressions()) {
      names.insert(names.end(), expression.names().begin(), expression.names().end());
    }
  }
  return names;
}

absl::Status Edits::CheckNames(const std::vector<std::string>& known) const {
  for (const auto& edit : edits_) {
    for (const auto& [expression, field] : edit->Expressions()) {
      RETURN_IF_ERROR(edit->At(expression.CheckNames(known), field));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<FileTexts> Edits::Apply(const Values& scope, Which which) const {
  ASSIGN_OR_RETURN(FileTexts files,
                   patches_->Apply(which == Which::kTuningOnly ? Values() : scope));
  files.insert(originals_.begin(), originals_.end());
  for (auto& [path, saved] : files) {
    SavedText file(saved);
    for (const auto& edit : edits_) {
      const Which excluded_by = edit->tuning_only() ? Which::kShipped : Which::kTuningOnly;
      if (edit->path() != path || which == excluded_by) continue;
      RETURN_IF_ERROR(edit->Apply(scope, file.text));
    }
    saved = file.Saved();
  }
  return files;
}

}  // namespace tuner
