#include "tuner/init/cpp_draft.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "common/files/install_folders.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

// Like LiteralPattern, but short where the text is broken over lines.
std::string LoosePattern(Code text) {
  std::string pattern;
  for (const CodeMatch& piece : FindAll(R"((\s*\n\s*|[ \t]{2,})|.)", text)) {
    pattern += piece[1].empty() ? LiteralPattern(piece[0]) : R"(\s+)";
  }
  return pattern;
}

// The same, for text whose numbers other edits may have changed.
std::string PatternWithAnyNumbers(Code text) {
  std::string pattern;
  const char* done = text.begin();
  for (const CodeMatch& number : FindAll(R"(\b(\d\w*(?: ?\* ?\d\w*)*),)", text)) {
    pattern += LoosePattern({done, number[1].begin()}) + R"([\w *]+)";
    done = number[1].end();
  }
  return pattern + LoosePattern({done, text.end()});
}

}  // namespace

CppDraft::CppDraft(const SourceFolder& folder, const CppSource& source)
    : Draft(folder.StudyName()), folder_(folder), whole_(source), source_root_(folder.root()) {}

bool CppDraft::RequireIfObeyed(const std::string& rule, const std::string& why) {
  Values scope = baseline();
  scope.SetAll({{"hw.ub_bytes", int64_t{is_for_950_ ? 253952 : 196608}},
                {"hw.l0c_bytes", int64_t{is_for_950_ ? 262144 : 131072}},
                {"hw.l1_bytes", int64_t{524288}},
                {"hw.l0a_bytes", int64_t{65536}},
                {"hw.l0b_bytes", int64_t{65536}},
                {"hw.vector_cores", int64_t{64}},
                {"hw.cube_cores", int64_t{32}}});
  if (Calculate(rule, scope) != 1) return false;
  const bool is_tuned =
      std::ranges::any_of(baseline(), [&](auto& one) { return HasWord(rule, one.name); });
  if (is_tuned && rules_.insert(rule).second) Require(rule, why);
  return true;
}

std::string CppDraft::SharedParameter(const std::string& stem, const std::set<int64_t>& values,
                                      int64_t now) {
  // A case has such names as m and n, and expressions have their own words.
  std::string name =
      Contains(stem, R"(\A(.|min|max|abs|and|or|not|if|else|in|blocks)\z)") ? stem + "_size" : stem;
  const Value* known = nullptr;
  for (int i = 2; (known = baseline().Find(name)) != nullptr && *known != Value(now); ++i) {
    name = fmt::format("{}_{}", stem, i);
  }
  if (known == nullptr) AddParameter(name, values, now);
  return name;
}

bool CppDraft::IsEdited(Code code) const {
  return std::ranges::any_of(edited_, [&](Code part) { return Encloses(part, code); });
}

absl::Status CppDraft::CopyShipped(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(FindInstallFolders().share / "configs" / path));
  if (folder_.Read(path.filename()).value_or("") != text) AddFile(path.filename(), text);
  return absl::OkStatus();
}

void CppDraft::Edit(const std::string& path, Code text, const std::string& pattern,
                    const DraftEdit& edit) {
  AddEdit(path_prefix_ / path, pattern, FindAll(pattern, text).size(), edit);
}

void CppDraft::EditAll(Code site, const std::string& pattern, const DraftEdit& edit) {
  const CppSource::File& file = source().FileOf(site);
  Edit(file.path, file.text, pattern, edit);
}

void CppDraft::Replace(Code statement, Code part, DraftEdit edit) {
  const CppSource::File& file = source().FileOf(part);
  const Code text = file.text;
  const size_t start = statement.data() - file.code.data();
  const size_t at = part.data() - file.code.data();
  const size_t line = text.find_first_not_of(" \t", text.substr(0, start).rfind('\n') + 1);
  // From the start of the line, which passes over copies in comments, unless another edit could
  // change that.
  const bool anchored = at > start && !Contains(text.substr(line, start - line), "[;,=(<]");
  const size_t from = anchored ? line : start;
  const std::string rest = fmt::format(
      "{}){}{}", PatternWithAnyNumbers(text.substr(from, at - from)),
      LoosePattern(text.substr(at, part.size())), absl::ascii_isalnum(part.back()) ? R"(\b)" : "");
  std::string pattern = (anchored ? R"(^(\s*)" : IsWord(statement) ? R"((\b)" : "(") + rest;
  // Another kernel's code may have the same statement.
  const auto is_left_out = [&](const CodeMatch& match) {
    return file.code[match[0].end() - 1 - text.begin()] == ' ';
  };
  const CppOutline::Function* function = source().FunctionAt(part);
  if (function != nullptr && std::ranges::any_of(FindAll(pattern, text), is_left_out)) {
    const std::string within =
        fmt::format(R"((\b{}\s*\([^;{{]*\{{(?s:.*?){})", LiteralPattern(function->name), rest);
    const std::vector<CodeMatch> found = FindAll(within, text);
    if (found.size() == 1 && found[0][0].end() == text.begin() + at + part.size()) pattern = within;
  }
  edit.replacement.insert(0, R"(\1)");
  EditAll(part, pattern, edit);
  edited_.push_back(part);
}

void CppDraft::Include(Code first_use, const std::string& header) {
  const Code before(source().FileOf(first_use).code.data(), first_use.begin());
  // The last of the least conditional ones. Catlass's kernel header may be edited itself.
  std::string pattern = R"(\A)";
  int depth = 0;
  int least_depth = std::numeric_limits<int>::max();
  for (const CodeMatch& line :
       FindAll(R"(^[ \t]*#[ \t]*(?:(if)|(endif)|include[ \t]*[<"].*[>"]))", before)) {
    depth += line[2].empty() - line[1].empty();
    if (!line[1].empty() || !line[2].empty() || Contains(line[0], "gemm/kernel/")) continue;
    if (depth > least_depth) continue;
    least_depth = depth;
    pattern = "^" + LoosePattern(line[0]);
  }
  const std::string include = LiteralReplacement("#include " + header);
  EditAll(first_use, pattern,
          {.replacement = pattern[0] == '^' ? "\\0\n" + include : include + "\n",
           .tuning_only = "Declares what the tuning-only edits use."});
}

void CppDraft::SetSourceRoot(const fs::path& root) {
  if (root == folder_.root()) return;
  source_root_ = root;
  path_prefix_ = folder_.root().lexically_relative(root);
  Set("source_dir", root.lexically_relative(folder_.root()));
}

}  // namespace tuner
