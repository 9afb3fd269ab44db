#include "tuner/advice/rulebook.h"

#include <absl/strings/str_join.h>
#include <fnmatch.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>

#include "common/files/install_folders.h"
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "search/expression/expression.h"
#include "tuner/advice/rules.pb.h"

namespace tuner {
namespace {

namespace pb = google::protobuf;

constexpr size_t kMaxRuleBytes = 4 << 20;
constexpr const char* kShippedFiles[] = {"words.pb", "measurements.pb", "triton.pb",
                                         "pypto.pb", "ascend-c.pb",     "catlass.pb"};

struct ParseErrors : pb::io::ErrorCollector {
  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    all.push_back(fmt::format("{}: {}", line + 1, message));
  }

  std::vector<std::string> all;
};

const RE2& Placeholder() {
  static const RE2 pattern(R"(((?s:.*?))\$\{([^}]*)\})");
  return pattern;
}

absl::Status CheckText(const advice::Text& text) {
  for (re2::StringPiece rest : {text.en(), text.zh()}) {
    for (std::string expression; RE2::Consume(&rest, Placeholder(), nullptr, &expression);) {
      RETURN_IF_ERROR(WithContext(Expression::Parse(expression).status(), "${" + expression + "}"));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckRule(const advice::Rule& rule) {
  if (!RE2::FullMatch(rule.id(), R"([\w.-]+)")) {
    return BadInput("its id must be letters, digits, '.', '_' and '-'");
  }
  if (rule.title().en().empty() || rule.advice().en().empty()) {
    return BadInput("there is no such rule to change, and a new one needs title.en and advice.en");
  }
  if (rule.checklist() == advice::Rule::NONE && (rule.when().empty() || !rule.pattern().empty())) {
    return BadInput("it needs `when` for measurements, or a `checklist` for source");
  }
  for (const auto& [field, text] : {std::pair("when", rule.when()),
                                    {"clear_when", rule.clear_when()},
                                    {"applies", rule.applies()},
                                    {"gain", rule.gain()}}) {
    if (!text.empty()) RETURN_IF_ERROR(WithContext(Expression::Parse(text).status(), field));
  }
  for (const advice::Rule::Derived& derived : rule.derived()) {
    RETURN_IF_ERROR(WithContext(Expression::Parse(derived.expression()).status(), derived.name()));
  }
  for (const advice::Text* text : {&rule.title(), &rule.advice(), &rule.evidence()}) {
    RETURN_IF_ERROR(CheckText(*text));
  }
  if (const RE2 doubt(rule.doubt(), RE2::Quiet); !doubt.ok())
    return BadInput("doubt: {}", doubt.error());
  if (const RE2 lines(rule.lines(), RE2::Quiet); !lines.ok())
    return BadInput("lines: {}", lines.error());
  const RE2 pattern(rule.pattern(), RE2::Quiet);
  return pattern.ok() ? absl::OkStatus() : BadInput("pattern: {}", pattern.error());
}

absl::StatusOr<std::string> MergedLimits(const std::string& known, const std::string& given) {
  ASSIGN_OR_RETURN(Values limits, ParsePairs(known));
  ASSIGN_OR_RETURN(const Values changes, ParsePairs(given));
  for (const auto& [name, value] : changes) {
    const Value* before = limits.Find(name);
    if (before != nullptr && AsNumber(*before) && !AsNumber(value)) {
      return BadInput("the limit {} must be a number, not '{}'", name, ToText(value));
    }
  }
  limits.SetAll(changes);
  return FormatPairs(limits);
}

// A limit that nothing reads is most likely a misspelt one, which would quietly change nothing.
absl::Status CheckNewLimits(const advice::Rule& before, const advice::Rule& after) {
  ASSIGN_OR_RETURN(const Values known, ParsePairs(before.limits()));
  ASSIGN_OR_RETURN(const Values all, ParsePairs(after.limits()));
  std::string readers = absl::StrJoin({after.when(), after.clear_when(), after.gain()}, " ");
  for (const advice::Rule::Derived& derived : after.derived())
    readers += " " + derived.expression();
  for (const std::string& name : all.Names()) {
    if (known.Find(name) == nullptr && !RE2::PartialMatch(readers, R"(\b)" + name + R"(\b)")) {
      return BadInput("it reads no limit '{}'; it has '{}'", name, before.limits());
    }
  }
  return absl::OkStatus();
}

absl::Status AddRule(const advice::Rule& given, advice::RuleFile& book) {
  auto& rules = *book.mutable_rules();
  const auto known = std::ranges::find(rules, given.id(), &advice::Rule::id);
  advice::Rule& rule = known == rules.end() ? *rules.Add() : *known;
  const advice::Rule before = rule;
  if (!given.parameters().empty()) rule.clear_parameters();
  rule.MergeFrom(given);
  ASSIGN_OR_RETURN(*rule.mutable_limits(), MergedLimits(before.limits(), given.limits()));
  if (!before.id().empty()) RETURN_IF_ERROR(CheckNewLimits(before, rule));
  return CheckRule(rule);
}

absl::Status AddFile(const fs::path& path, advice::RuleFile& book) {
  const absl::StatusOr<std::string> content = ReadFile(path, kMaxRuleBytes);
  if (!content.ok()) return BadInput("cannot read the rules {}", MessageOf(content.status()));
  const std::string text(WithoutBom(*content));
  if (ValidUtf8(text) != text) return BadInput("{}: save the file as UTF-8", path.native());
  advice::RuleFile file;
  ParseErrors errors;
  pb::TextFormat::ParseInfoTree places;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.WriteLocationsTo(&places);
  if (!parser.ParseFromString(text, &file)) return BadInput("{}:{}", path.native(), errors.all[0]);

  const absl::StatusOr<std::string> limits = MergedLimits(book.limits(), file.limits());
  RETURN_IF_ERROR(WithContext(limits.status(), path.native()));
  book.set_limits(*limits);
  for (const auto& [name, word] : file.words()) {
    RETURN_IF_ERROR(WithContext(CheckText(word), fmt::format("{}: {}", path.native(), name)));
    (*book.mutable_words())[name].MergeFrom(word);
  }
  const pb::FieldDescriptor* field = advice::RuleFile::descriptor()->FindFieldByName("rules");
  for (int i = 0; i < file.rules_size(); ++i) {
    const int line = std::max(0, places.GetLocation(field, i).line) + 1;
    RETURN_IF_ERROR(
        WithContext(AddRule(file.rules(i), book),
                    fmt::format("{}:{}: rule '{}'", path.native(), line, file.rules(i).id())));
  }
  return absl::OkStatus();
}

std::string Shown(const Value& value) {
  const double* real = std::get_if<double>(&value);
  if (real == nullptr) return ToText(value);
  return std::abs(*real) < 100 ? fmt::format("{:.3g}", *real)
                               : fmt::format("{}", std::round(*real * 10) / 10);
}

}  // namespace

std::optional<Value> EvaluateRule(const std::string& expression, const Values& scope) {
  const absl::StatusOr<Expression> parsed = Expression::Parse(expression);
  if (!parsed.ok()) return std::nullopt;
  const absl::StatusOr<Value> value = parsed->Evaluate(scope);
  return value.ok() ? std::optional(*value) : std::nullopt;
}

absl::StatusOr<Rulebook> Rulebook::Load(Language language, const std::vector<fs::path>& own) {
  auto file = std::make_shared<advice::RuleFile>();
  for (const char* name : kShippedFiles) {
    RETURN_IF_ERROR(AddFile(FindInstallFolders().share / "resources/advice" / name, *file));
  }
  for (const fs::path& path : own) RETURN_IF_ERROR(AddFile(path, *file));
  auto& rules = *file->mutable_rules();
  rules.erase(std::remove_if(rules.begin(), rules.end(), std::mem_fn(&advice::Rule::off)),
              rules.end());
  Rulebook book;
  book.language_ = language;
  book.file_ = std::move(file);
  return book;
}

std::vector<std::string> Rulebook::RuleIds() const {
  std::vector<std::string> ids;
  for (const advice::Rule& rule : file_->rules()) ids.push_back(rule.id());
  return ids;
}

Values Rulebook::LimitsOf(const advice::Rule& rule) const {
  Values limits = *ParsePairs(file_->limits());
  limits.SetAll(*ParsePairs(rule.limits()));
  return limits;
}

std::string Rulebook::Fill(const advice::Text& text, const Values& scope) const {
  re2::StringPiece rest =
      language_ == Language::kChinese && !text.zh().empty() ? text.zh() : text.en();
  std::string filled;
  for (std::string before, expression; RE2::Consume(&rest, Placeholder(), &before, &expression);) {
    filled += before + Shown(EvaluateRule(expression, scope).value_or(std::string("?")));
  }
  return filled.append(rest.data(), rest.size());
}

std::string Rulebook::Word(const std::string& name, const Values& scope) const {
  const auto word = file_->words().find(name);
  return word == file_->words().end() ? name : Fill(word->second, scope);
}

std::string Rulebook::HowToTest(const Finding& finding, bool in_study) const {
  const Values scope = {{"names", absl::StrJoin(finding.parameters, Word("comma"))},
                        {"patch", finding.patch}};
  std::vector<std::string> ways;
  if (!finding.parameters.empty()) ways.push_back(Word(in_study ? "vary" : "add_parameter", scope));
  if (!finding.patch.empty()) ways.push_back(Word(ways.empty() ? "add_patch" : "or_patch", scope));
  return absl::StrJoin(ways, Word("space"));
}

Finding Rulebook::Describe(const advice::Rule& rule, RuleStatus status, const Values& scope,
                           const std::vector<std::string>& parameters) const {
  Finding finding{.rule = rule.id(),
                  .status = status,
                  .title = Fill(rule.title(), scope),
                  .evidence = Fill(rule.evidence(), scope),
                  .advice = Fill(rule.advice(), scope),
                  .patch = rule.patch()};
  const std::optional<Value> gain = EvaluateRule(rule.gain(), scope);
  finding.gain_percent = std::clamp(gain ? AsNumber(*gain).value_or(0) : 0, 0.0, 100.0);
  std::ranges::copy_if(parameters, std::back_inserter(finding.parameters), [&](const auto& name) {
    return std::ranges::any_of(rule.parameters(), [&](const std::string& glob) {
      return fnmatch(glob.c_str(), name.c_str(), FNM_CASEFOLD) == 0;
    });
  });
  const bool in_study = !finding.parameters.empty();
  if (!in_study) {
    std::ranges::copy_if(rule.parameters(), std::back_inserter(finding.parameters), IsIdentifier);
  }
  finding.test = HowToTest(finding, in_study);
  return finding;
}

}  // namespace tuner
