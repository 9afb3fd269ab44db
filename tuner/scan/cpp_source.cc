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

// 0 if `rest` starts with none.
size_t CommentLength(Code rest) {
  if (rest.starts_with("/*")) {
    const size_t end = rest.find("*/", 2);
    return end == Code::npos ? 0 : end + 2;
  }
  if (!rest.starts_with("//")) return 0;
  size_t end = rest.find('\n');
  while (end != Code::npos && rest[end - 1] == '\\') end = rest.find('\n', end + 1);
  return std::min(end, rest.size());
}

std::string WithoutComments(const std::string& text, bool keep_strings = true) {
  std::string code = text;
  const Code all = text;
  for (size_t at = 0; (at = all.find_first_of("/\"'", at)) != Code::npos;) {
    const Code rest = all.substr(at);
    const char before = at > 0 ? all[at - 1] : ' ';
    size_t length = CommentLength(rest);
    Blank(rest.substr(0, length), text.data(), code);
    // A quote after a digit parts the thousands of a number.
    if (rest[0] == '"' || (rest[0] == '\'' && !absl::ascii_isxdigit(before))) {
      length = LiteralLength(rest, before == 'R');
      if (!keep_strings && length > 2) Blank(rest.substr(1, length - 2), text.data(), code);
    }
    at += std::max<size_t>(length, 1);
  }
  if (!Contains(code, R"(#[ \t]*if[ \t]+0)")) return code;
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

// Finds the files that #include lines name. Of several, the one nearest to the including file.
class HeaderFinder {
 public:
  void Add(const std::string& path) { by_name_.emplace(path.substr(path.rfind('/') + 1), path); }

  std::vector<std::string> IncludedBy(const CppSource::File& file) const {
    std::vector<std::string> included;
    for (const CodeMatch& line : FindAll(R"(^[ \t]*#[ \t]*include[ \t]*["<](.+)[">])", file.code)) {
      std::string nearest = Nearest(file.path, line[1]);
      if (!nearest.empty()) included.push_back(std::move(nearest));
    }
    return included;
  }

 private:
  std::string Nearest(const std::string& from, Code written) const {
    const std::string beside = (fs::path(from).parent_path() / written).lexically_normal();
    while (written.starts_with("../")) written.remove_prefix(3);
    const std::string ending = fmt::format("/{}", written);
    std::string nearest;
    ptrdiff_t most_shared = -1;
    for (auto [at, end] = by_name_.equal_range(ending.substr(ending.rfind('/') + 1)); at != end;
         ++at) {
      const std::string& path = at->second;
      if (path == beside) return path;
      const ptrdiff_t shared = std::ranges::mismatch(path, from).in1 - path.begin();
      if (shared <= most_shared || !("/" + path).ends_with(ending)) continue;
      most_shared = shared;
      nearest = path;
    }
    return nearest;
  }

  std::multimap<std::string, std::string> by_name_;
};

std::optional<std::string> TranslateOperator(Code token) {
  static const std::map<Code, std::string> operators = {
      {"/", " // "},  {"*", " * "},   {"+", " + "},   {"-", " - "},   {"%", " % "}, {"&&", " and "},
      {"||", " or "}, {"!", "not "},  {"==", " == "}, {"!=", " != "}, {"(", "("},   {")", ")"},
      {"<", " < "},   {"<=", " <= "}, {">", " > "},   {">=", " >= "}};
  const auto found = operators.find(token);
  return found == operators.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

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
  const std::vector<std::string_view> endings = {".c",   ".cc",  ".cpp", ".cxx", ".h",
                                                 ".hpp", ".asc", ".cce", ".cu",  ".cuh"};
  HeaderFinder headers;
  const std::vector<std::string> all = folder.AllFiles(endings);
  std::vector<std::string> waiting = folder.Files(endings);
  const bool is_narrowed = waiting.size() < all.size();
  for (const std::string& path : all) headers.Add(path);
  std::set<std::string> seen;
  CppSource source;
  while (!waiting.empty()) {
    const std::string path = std::move(waiting.back());
    waiting.pop_back();
    if (path.ends_with("tuner_hooks.h") || !seen.insert(path).second) continue;
    if (std::ranges::any_of(library, [&](auto& start) { return path.starts_with(start); }))
      continue;
    ASSIGN_OR_RETURN(const std::string text, folder.Read(path));
    const File& file = source.files_.emplace_back(path, text, WithoutComments(text));
    if (is_narrowed) std::ranges::copy(headers.IncludedBy(file), std::back_inserter(waiting));
  }
  std::ranges::sort(source.files_, {}, &File::path);
  return source;
}

CppSource CppSource::WithoutStrings(const std::map<std::string, std::string>& texts) {
  CppSource source;
  for (const auto& [path, text] : texts) {
    source.files_.push_back({path, text, WithoutComments(text, /*keep_strings=*/false)});
  }
  return source;
}

CppSource CppSource::Part(const std::set<std::string>& paths,
                          const std::vector<Code>& left_out) const {
  CppSource part;
  for (const File& file : files_) {
    if (!paths.contains(file.path)) continue;
    File& copy = part.files_.emplace_back(file);
    for (const Code piece : left_out) {
      if (Encloses(file.code, piece)) Blank(piece, file.code.data(), copy.code);
    }
  }
  return part;
}

std::set<std::string> CppSource::WithIncluded(std::set<std::string> paths) const {
  HeaderFinder headers;
  for (const File& file : files_) headers.Add(file.path);
  for (std::vector<std::string> waiting(paths.begin(), paths.end()); !waiting.empty();) {
    const File* file = Find(waiting.back());
    waiting.pop_back();
    if (file == nullptr) continue;
    for (const std::string& path : headers.IncludedBy(*file)) {
      if (paths.insert(path).second) waiting.push_back(path);
    }
  }
  return paths;
}

const CppSource::File* CppSource::Find(const std::string& path) const {
  const auto found = std::ranges::lower_bound(files_, path, {}, &File::path);
  return found != files_.end() && found->path == path ? &*found : nullptr;
}

const CppSource::File& CppSource::FileOf(Code code) const {
  if (files_by_address_.empty()) {
    for (const File& file : files_) files_by_address_[file.code.data()] = &file;
  }
  auto found = files_by_address_.upper_bound(code.data());
  if (found == files_by_address_.begin() || !Encloses((--found)->second->code, code)) std::abort();
  return *found->second;
}

const CppOutline& CppSource::OutlineOf(const File& file) const {
  return outlines_.try_emplace(&file, file.code).first->second;
}

const CppOutline::Function* CppSource::FunctionAt(Code code) const {
  return OutlineOf(FileOf(code)).FunctionAt(code);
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

std::vector<CppSource::Constant> CppSource::Constants() const {
  std::vector<Constant> constants;
  for (const File& file : files_) {
    for (const CppOutline::Assignment& one : OutlineOf(file).assignments) {
      if (one.kind == CppOutline::Assignment::kConstant) {
        constants.push_back({one.statement, one.name, one.value});
      }
    }
  }
  return constants;
}

void CppSource::Index() const {
  if (std::exchange(indexed_, true)) return;
  for (const Constant& constant : Constants()) constants_.emplace(constant.name, constant);
  for (const CodeMatch& alias : FindAll(R"(\busing\s+(\w+)\s*=\s*([\w:]+)\s*;)")) {
    aliases_.emplace(alias[1], alias[2]);
  }
}

std::optional<CppSource::Constant> CppSource::ConstantNamed(Code name) const {
  Index();
  std::vector<Constant> found;
  for (auto [at, end] = constants_.equal_range(name); at != end; ++at) found.push_back(at->second);
  const auto is_beside = [&](const Constant& one) { return &FileOf(one.name) == &FileOf(name); };
  if (std::ranges::any_of(found, is_beside)) std::erase_if(found, std::not_fn(is_beside));
  // Each branch of a function may have its own.
  const CppOutline::Function* function = found.size() > 1 ? FunctionAt(name) : nullptr;
  const auto is_before = [&](const Constant& one) {
    return function != nullptr && Encloses({function->whole.begin(), name.end()}, one.name);
  };
  const auto nearest = std::find_if(found.rbegin(), found.rend(), is_before);
  if (nearest != found.rend()) return *nearest;
  if (found.empty() ||
      std::ranges::any_of(found, [&](auto& one) { return one.value != found[0].value; })) {
    return std::nullopt;
  }
  return found[0];
}

Code CppSource::Resolve(Code type) const {
  Index();
  for (int step = 0; step < kMaxSteps && IsIdentifier(type); ++step) {
    const auto [first, end] = aliases_.equal_range(type);
    if (first == end) break;
    const auto beside = std::find_if(
        first, end, [&](const auto& alias) { return &FileOf(alias.second) == &FileOf(type); });
    type = (beside == end ? first : beside)->second;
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
                             R"(|(?:\w+::)*(\w+)|&&|\|\||[!=<>]=|<<|>>|\S)";
  std::string translated;
  for (const CodeMatch& token : tuner::FindAll(tokens, expression)) {
    std::optional<std::string> piece;
    if (!token[1].empty()) {
      piece = std::to_string(std::strtoll(std::string(token[1]).c_str(), nullptr, 0));
    } else if (!token[2].empty()) {
      if (tuned.contains(kUnknownBytes)) piece = tuned.at(kUnknownBytes);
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
  if (const auto parameter = tuned.find(name); parameter != tuned.end()) {
    return parameter->second.empty() ? std::nullopt : std::optional(parameter->second);
  }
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
