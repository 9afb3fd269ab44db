#include "tuner/init/study_text.h"

#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include "common/files/hash.h"
#include "search/expression/expression.h"

namespace tuner {
namespace {

constexpr size_t kMarkDigits = 6;
constexpr const char* kGapPattern = R"((?:\s|#[^\n]*\n)*)";
constexpr const char* kQuotedPattern = R"("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')";

RE2::Options ByteByByte() { return {RE2::Latin1}; }

// Moves past a value: quoted texts in a row, a word, or all up to the closing bracket.
void SkipValue(re2::StringPiece& rest) {
  static const RE2 texts(fmt::format("(?:{0})(?:{1}(?:{0}))*", kQuotedPattern, kGapPattern),
                         ByteByByte());
  static const RE2 word(R"([\w.+-]+)");
  static const RE2 token(fmt::format(R"({}|#[^\n]*|([{{\[<])|([}}\]>])|(?s:.))", kQuotedPattern),
                         ByteByByte());
  if (RE2::Consume(&rest, texts) || RE2::Consume(&rest, word)) return;
  int depth = 0;
  for (std::string opens, closes; RE2::Consume(&rest, token, &opens, &closes);) {
    depth += static_cast<int>(!opens.empty()) - static_cast<int>(!closes.empty());
    if (depth == 0) return;
  }
}

}  // namespace

std::string MarkOf(const std::string& content) { return HashOf(content).substr(0, kMarkDigits); }

StudyText::StudyText(const std::string& text) {
  static const RE2 start(fmt::format(R"(({0})(\w+){0}:?{0})", kGapPattern), ByteByByte());
  static const RE2 ending(R"([ \t]*[,;]?(?:[ \t]*(?:#[^\n]*)?\n)?)", ByteByByte());
  re2::StringPiece unread(text);
  StudyStatement next;
  for (const char* from = unread.data(); RE2::Consume(&unread, start, &next.lead, &next.field);
       from = unread.data()) {
    SkipValue(unread);
    RE2::Consume(&unread, ending);
    next.text.assign(from + next.lead.size(), unread.data());
    google::protobuf::TextFormat::ParseFromString(next.text, &next.content);
    statements.push_back(next);
  }
  rest = unread.as_string();
}

std::string StudyText::Joined() const {
  std::string text;
  for (const StudyStatement& statement : statements) text += statement.lead + statement.text;
  return text + rest;
}

std::string StudyStatement::Name() const {
  if (content.parameters_size() == 1) return content.parameters(0).name();
  return content.derived_size() == 1 ? content.derived(0).name() : "";
}

std::set<std::string> StudyStatement::Reads() const {
  std::vector<std::string> expressions(content.constraints().begin(), content.constraints().end());
  for (const v1::Derived& derived : content.derived()) expressions.push_back(derived.expression());
  if (content.has_estimate()) expressions.push_back(content.estimate().expression());
  for (const v1::Edit& edit : content.edits()) {
    if (!edit.when().empty()) expressions.push_back(edit.when());
    re2::StringPiece unread(edit.replacement());
    for (std::string value; RE2::FindAndConsume(&unread, R"(\$(?:\$|\{([^}]*)\}))", &value);) {
      if (!value.empty()) expressions.push_back(value);
    }
  }
  std::set<std::string> names;
  for (const std::string& text : expressions) {
    if (const auto parsed = Expression::Parse(text); parsed.ok())
      names.insert(parsed->names().begin(), parsed->names().end());
  }
  return names;
}

std::string StudyStatement::Mark() const { return MarkOf(content.SerializeAsString()); }

std::string StudyStatement::InnerComments() const {
  static const RE2 comment(fmt::format(R"({}|(#[^\n]*))", kQuotedPattern), ByteByByte());
  std::string lines;
  re2::StringPiece unread(text);
  for (std::string found; RE2::FindAndConsume(&unread, comment, &found);) {
    if (!found.empty()) lines += found + "\n";
  }
  return lines;
}

}  // namespace tuner
