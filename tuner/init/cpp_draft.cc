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

struct BuildGuess {
  std::string command;
  // The file that says what is built, and a pattern for the program's name in it.
  std::string file;
  std::string program_pattern;
  std::string program_folder;
};

std::optional<BuildGuess> GuessBuild(const SourceFolder& folder) {
  const std::string output = R"(\s-o\s+([\w./-]*[\w-]{3})(?:\s|$))";
  if (folder.Has("build.sh")) return BuildGuess{"bash build.sh", "build.sh", output, "./"};
  if (folder.Has("CMakeLists.txt")) {
    return BuildGuess{"cmake -S . -B build && cmake --build build", "CMakeLists.txt",
                      R"(^\s*add_executable\(\s*([\w.-]+)\s)", "./build/"};
  }
  if (folder.Has("Makefile")) return BuildGuess{"make -B", "Makefile", R"(^(\w+):.*\.\w)", "./"};
  return std::nullopt;
}

}  // namespace

CppDraft::CppDraft(const SourceFolder& folder, const CppSource& source)
    : Draft(folder.StudyName()), folder_(folder), source_(source) {}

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
  const CppSource::File& file = source_.FileOf(site);
  Edit(file.path, file.text, pattern, edit);
}

void CppDraft::Replace(Code statement, Code part, DraftEdit edit) {
  const CppSource::File& file = source_.FileOf(part);
  const Code text = file.text;
  const size_t start = statement.data() - file.code.data();
  const size_t at = part.data() - file.code.data();
  const size_t line = text.find_first_not_of(" \t", text.substr(0, start).rfind('\n') + 1);
  // From the start of the line, which passes over copies in comments, unless another edit could
  // change that.
  const bool anchored = !Contains(text.substr(line, start - line), "[;,=(<]");
  const size_t from = anchored ? line : start;
  const std::string pattern = fmt::format(
      "{}{}){}{}", anchored ? R"(^(\s*)" : "(", LoosePattern(text.substr(from, at - from)),
      LoosePattern(text.substr(at, part.size())), absl::ascii_isalnum(part.back()) ? R"(\b)" : "");
  edit.replacement.insert(0, R"(\1)");
  EditAll(part, pattern, edit);
}

void CppDraft::Include(Code first_use, const std::string& header) {
  const Code before(source_.FileOf(first_use).code.data(), first_use.begin());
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
  path_prefix_ = folder_.root().lexically_relative(root);
  Set("source_dir", root.lexically_relative(folder_.root()));
}

absl::Status DraftBuild(CppDraft& draft) {
  const std::vector<std::string> kernels = draft.folder().Files({".asc"});
  std::string program;
  if (const std::optional<BuildGuess> guess = GuessBuild(draft.folder())) {
    ASSIGN_OR_RETURN(const std::string text, draft.folder().Read(guess->file));
    const std::vector<CodeMatch> names = FindAll(guess->program_pattern, text);
    if (!names.empty()) program = guess->program_folder + std::string(names.back()[1]);
    draft.Set("build", guess->command);
    draft.ToDo(fmt::format("build: `{}` is a guess; it must compile, and run nothing on the device",
                           guess->command));
  } else if (kernels.size() == 1) {
    program = "./program";
    draft.Set("build", fmt::format("bisheng {} -o program --npu-arch=dav-2201",
                                   ShellWord("./" + kernels[0])));
    draft.ToDo("build: it compiles for A2 and A3; Ascend950 takes --npu-arch=dav-3510");
  } else {
    draft.ToDo("build: the command that compiles your program");
  }
  draft.Set("program", program);
  if (program.empty()) draft.ToDo("PROGRAM: the path of the program that the build makes");
  return absl::OkStatus();
}

}  // namespace tuner
