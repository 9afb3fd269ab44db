#include "tuner/scan/cpp_source.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "search/expression/expression.h"

namespace tuner {
namespace {

// Ends the following of constants and aliases that refer to each other.
constexpr int kMaxSteps = 100;
constexpr size_t kPatternsKept = 200;
constexpr std::string_view kCatlassHeader = "include/catlass/catlass.hpp";

// Compiling costs far more than matching a few words. Valid until the next call.
const RE2& Compiled(const std::string& pattern) {
  thread_local std::map<std::string, RE2> compiled;
  if (compiled.size() >= kPatternsKept) compiled.clear();
  return compiled.try_emplace(pattern, "(?m)" + pattern, RE2::Latin1).first->second;
}

void Blank(Code part, const char* text, std::string& code) {
  const auto start = code.begin() + (part.data() - text);
  std::replace_if(start, start + part.size(), [](char c) { return c != '\n'; }, ' ');
}

std::string WithoutComments(const std::string& text, bool keep_strings = true) {
  std::string code = text;
  // Literals are matched too, so that a "//" in one starts no comment.
  const std::string pattern = R"re((//(?:\\\n|.)*|/\*(?s:.*?)\*/)|\bR"\w*\((?s:.*?)\)\w*")re"
                              R"re(|"(?:\\(?s:.)|[^"\\\n])*"|'(?:\\.|[^'\\\n])')re";
  for (const CodeMatch& match : FindAll(pattern, text)) {
    if (!match[1].empty()) {
      Blank(match[1], text.data(), code);
    } else if (!keep_strings) {
      const size_t quote = match[0].find_first_of("\"'");
      Blank(match[0].substr(quote + 1, match[0].size() - quote - 2), text.data(), code);
    }
  }
  int dead_depth = 0;
  const char* dead_from = nullptr;
  for (const CodeMatch& line : FindAll(R"(^[ \t]*#[ \t]*(if|el|endif)([ \t]+0[ \t]*$)?)", code)) {
    if (dead_depth == 0) {
      if (line[1] != "if" || line[2].empty()) continue;
      dead_depth = 1;
      dead_from = line[0].end();
    } else if (line[1] == "if") {
      ++dead_depth;
    } else if (line[1] == "endif" || dead_depth == 1) {
      if (--dead_depth == 0) Blank({dead_from, line[0].begin()}, code.data(), code);
    }
  }
  return code;
}

// The folders of Catlass's own code: its headers, and the whole of a copy inside the user's folder.
std::vector<std::string> CatlassFolders(const SourceFolder& folder) {
  std::vector<std::string> folders;
  for (const std::string& path : folder.AllFiles({kCatlassHeader})) {
    const std::string root = path.substr(0, path.size() - kCatlassHeader.size());
    folders.push_back(root.empty() ? "include/" : root);
  }
  return folders;
}

std::optional<std::string> TranslateOperator(Code token) {
  static const std::map<Code, std::string> operators = {
      {"/", " // "},  {"*", " * "},  {"+", " + "},   {"-", " - "},   {"%", " % "}, {"&&", " and "},
      {"||", " or "}, {"!", "not "}, {"==", " == "}, {"!=", " != "}, {"(", "("},   {")", ")"}};
  const auto found = operators.find(token);
  return found == operators.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Code Trimmed(Code code) {
  while (!code.empty() && absl::ascii_isspace(code.front())) code.remove_prefix(1);
  while (!code.empty() && absl::ascii_isspace(code.back())) code.remove_suffix(1);
  return code;
}

std::vector<CodeMatch> FindAll(const std::string& pattern, Code code) {
  const RE2& compiled = Compiled(pattern);
  std::vector<re2::StringPiece> groups(compiled.NumberOfCapturingGroups() + 1);
  std::vector<CodeMatch> matches;
  size_t from = 0;
  while (from <= code.size() &&
         compiled.Match(code, from, code.size(), RE2::UNANCHORED, groups.data(), groups.size())) {
    CodeMatch& match = matches.emplace_back();
    for (const re2::StringPiece& group : groups) match.emplace_back(group.data(), group.size());
    from = groups[0].end() - code.data() + (groups[0].empty() ? 1 : 0);
  }
  return matches;
}

bool Contains(Code code, const std::string& pattern) {
  return RE2::PartialMatch(code, Compiled(pattern));
}

std::optional<Application> ReadApplication(Code code) {
  const auto heads = FindAll(R"(\A\s*((?:typename\s+)?([\w:]+))\s*([<(]))", code);
  if (heads.empty()) return std::nullopt;
  Application read{.name = heads[0][2]};
  const bool angled = heads[0][3] == "<";
  int brackets = 0;
  int angles = 0;
  const char* start = heads[0][3].end();
  for (const char* at = start; at != code.end(); ++at) {
    const bool outermost = brackets == 0 && angles == 0;
    const bool closes = outermost && *at == (angled ? '>' : ')');
    if (closes || (outermost && *at == ',')) {
      const Code argument = Trimmed({start, at});
      if (!argument.empty()) read.arguments.push_back(argument);
      start = at + 1;
    }
    if (closes) {
      read.whole = {heads[0][1].begin(), at + 1};
      return read;
    }
    brackets += Code("([{").find(*at) != Code::npos;
    brackets -= Code(")]}").find(*at) != Code::npos;
    if (angled && brackets == 0) angles += (*at == '<') - (*at == '>');
  }
  return std::nullopt;
}

absl::StatusOr<CppSource> CppSource::Read(const SourceFolder& folder) {
  const std::vector<std::string> library = CatlassFolders(folder);
  CppSource source;
  for (const std::string& path :
       folder.Files({".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".asc", ".cce", ".cu", ".cuh"})) {
    if (path.ends_with("tuner_hooks.h")) continue;
    if (std::ranges::any_of(library, [&](auto& start) { return path.starts_with(start); }))
      continue;
    ASSIGN_OR_RETURN(const std::string text, folder.Read(path));
    source.files_.push_back({path, text, WithoutComments(text)});
  }
  return source;
}

CppSource CppSource::WithoutStrings(const std::map<std::string, std::string>& texts) {
  CppSource source;
  for (const auto& [path, text] : texts) {
    source.files_.push_back({path, text, WithoutComments(text, /*keep_strings=*/false)});
  }
  return source;
}

const CppSource::File& CppSource::FileOf(Code code) const {
  for (const File& file : files_) {
    const std::less_equal<> ordered;
    if (ordered(file.code.data(), code.data()) && ordered(code.end(), Code(file.code).end())) {
      return file;
    }
  }
  std::abort();
}

std::string CppSource::Where(Code code) const {
  const File& file = FileOf(code);
  return fmt::format("{}:{}", file.path, 1 + std::count(file.code.data(), code.begin(), '\n'));
}

std::vector<CodeMatch> CppSource::FindAll(const std::string& pattern) const {
  std::vector<CodeMatch> matches;
  for (const File& file : files_) {
    std::ranges::move(tuner::FindAll(pattern, file.code), std::back_inserter(matches));
  }
  return matches;
}

std::vector<Application> CppSource::Calls(const std::string& names) const {
  std::vector<Application> calls;
  for (const CodeMatch& match : FindAll(R"(\b(?:)" + names + R"()\s*\()")) {
    const auto call = ReadApplication({match[0].begin(), Code(FileOf(match[0]).code).end()});
    if (call) calls.push_back(*call);
  }
  return calls;
}

std::vector<CppSource::Constant> CppSource::Constants(const std::string& names) const {
  const std::string pattern =
      fmt::format(R"(\bconst(?:expr)?\s[\w:\s]*?\b({0})\s*[={{]\s*([^;{{}},]*[^;{{}},\s]))"
                  R"(|#[ \t]*define[ \t]+({0})[ \t]+(.*\S))",
                  names);
  std::vector<Constant> constants;
  for (const CodeMatch& match : FindAll(pattern)) {
    const size_t name = match[1].empty() ? 3 : 1;
    constants.push_back({match[0], match[name], match[name + 1]});
  }
  return constants;
}

std::optional<CppSource::Constant> CppSource::ConstantNamed(Code name) const {
  if (!IsIdentifier(name)) return std::nullopt;
  std::vector<Constant> found = Constants(std::string(name));
  const auto is_beside = [&](const Constant& one) { return &FileOf(one.name) == &FileOf(name); };
  if (std::ranges::any_of(found, is_beside)) std::erase_if(found, std::not_fn(is_beside));
  if (found.empty() ||
      std::ranges::any_of(found, [&](auto& one) { return one.value != found[0].value; })) {
    return std::nullopt;
  }
  return found[0];
}

Code CppSource::Resolve(Code type) const {
  for (int step = 0; step < kMaxSteps && IsIdentifier(type); ++step) {
    const std::string pattern = fmt::format(R"(\busing\s+{}\s*=\s*([\w:]+)\s*;)", type);
    auto aliases = tuner::FindAll(pattern, FileOf(type).code);
    if (aliases.empty()) aliases = FindAll(pattern);
    if (aliases.empty()) break;
    type = aliases[0][1];
  }
  return type.substr(type.rfind(':') + 1);
}

std::optional<int> CppSource::BytesOf(Code type) const {
  const Code name = Resolve(type);
  if (Contains(name, R"(\A(u?int8_t|char|(float8|fp8|hifloat8)\w*)\z)")) return 1;
  if (Contains(name, R"(\A(half|fp16_t|float16_t|bfloat16(_t)?|u?int16_t)\z)")) return 2;
  if (Contains(name, R"(\A(float|int|u?int32_t)\z)")) return 4;
  if (Contains(name, R"(\A(double|u?int64_t)\z)")) return 8;
  return std::nullopt;
}

std::optional<std::string> CppSource::Translate(Code expression, const Tuned& tuned) const {
  int steps_left = kMaxSteps;
  return Translate(expression, tuned, steps_left);
}

std::optional<std::string> CppSource::Translate(Code expression, const Tuned& tuned,
                                                int& steps_left) const {
  const std::string tokens = R"((\d\w*)|sizeof\s*\(\s*([\w:]+)\s*\))"
                             R"(|(?:std::)?is_same_v<\s*([\w:]+)\s*,\s*([\w:]+)\s*>)"
                             R"(|(?:\w+::)*(\w+)|&&|\|\||[!=]=|\S)";
  std::string translated;
  for (const CodeMatch& token : tuner::FindAll(tokens, expression)) {
    std::optional<std::string> piece;
    if (!token[1].empty()) {
      piece = std::to_string(std::strtoll(std::string(token[1]).c_str(), nullptr, 0));
    } else if (!token[2].empty()) {
      if (const auto bytes = BytesOf(token[2])) piece = std::to_string(*bytes);
    } else if (!token[3].empty()) {
      // A template's parameter could stand for any type.
      const auto is_known = [&](Code type) { return Resolve(type) != type || BytesOf(type); };
      if (is_known(token[3]) && is_known(token[4])) {
        piece = Resolve(token[3]) == Resolve(token[4]) ? "True" : "False";
      }
    } else {
      piece = token[5].empty() ? TranslateOperator(token[0])
                               : TranslateName(token[5], tuned, steps_left);
    }
    if (!piece) return std::nullopt;
    translated += *piece;
  }
  return translated;
}

std::optional<std::string> CppSource::TranslateName(Code name, const Tuned& tuned,
                                                    int& steps_left) const {
  if (name == "true" || name == "false") return name == "true" ? "True" : "False";
  if (const auto parameter = tuned.find(name); parameter != tuned.end()) return parameter->second;
  const std::optional<Constant> constant = ConstantNamed(name);
  if (!constant || --steps_left < 0) return std::nullopt;
  const auto value = Translate(constant->value, tuned, steps_left);
  return value && value->find(' ') != std::string::npos ? "(" + *value + ")" : value;
}

std::optional<int64_t> CppSource::ValueOf(Code expression) const {
  return Calculate(Translate(expression).value_or(""));
}

std::optional<int64_t> Calculate(const std::string& expression, const Values& scope) {
  const absl::StatusOr<Expression> parsed = Expression::Parse(expression);
  if (!parsed.ok()) return std::nullopt;
  const absl::StatusOr<Value> value = parsed->Evaluate(scope);
  if (!value.ok()) return std::nullopt;
  if (const bool* truth = std::get_if<bool>(&*value)) return *truth;
  const int64_t* number = std::get_if<int64_t>(&*value);
  return number == nullptr ? std::nullopt : std::optional(*number);
}

}  // namespace tuner
