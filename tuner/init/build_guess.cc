// How a folder's program is built, as far as its build files tell.
#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/init/cpp_draft.h"

namespace tuner {
namespace {

constexpr int kMostFoldersUp = 6;

std::string TextAt(const fs::path& path) { return ReadFile(path).value_or(""); }

bool IsProject(const std::string& cmake) { return Contains(cmake, R"((?i)^\s*project\s*\()"); }

// The folder of the CMake project that the user's folder is only a part of.
std::optional<fs::path> EnclosingProject(const SourceFolder& folder) {
  if (folder.Has("build.sh") || folder.Has("Makefile") || !folder.Has("CMakeLists.txt") ||
      IsProject(TextAt(folder.root() / "CMakeLists.txt"))) {
    return std::nullopt;
  }
  fs::path above = folder.root();
  for (int i = 0; i < kMostFoldersUp; ++i) {
    above = above.parent_path();
    if (IsProject(TextAt(above / "CMakeLists.txt"))) return above;
  }
  return std::nullopt;
}

// The executable that CMake makes of `file`, or else its last.
std::string CMakeTarget(const std::string& cmake, const fs::path& file) {
  const auto targets = FindAll(R"(^\s*add_executable\(\s*([\w.${}-]+)\s([^)]*))", cmake);
  if (targets.empty()) return "";
  const auto ours = std::ranges::find_if(
      targets, [&](const CodeMatch& one) { return HasWord(one[2], file.filename().native()); });
  std::string name(ours == targets.end() ? targets.back()[1] : (*ours)[1]);
  if (name.find('$') == std::string::npos) return name;
  // A loop over files names each program after its file.
  if (const auto variable = FindAll(R"(\A\$\{(\w+)\}\z)", name); !variable.empty()) {
    const auto set =
        FindAll(fmt::format(R"(\bset\(\s*{}\s+"?([\w.${{}}-]+))", variable[0][1]), cmake);
    if (!set.empty()) name = set.back()[1];
  }
  const auto parts = FindAll(R"(\A([\w.-]*)\$\{\w+\}([\w.-]*)\z)", name);
  if (parts.empty() || file.empty() || !Contains(cmake, "NAME_WE")) return "";
  return fmt::format("{}{}{}", parts[0][1], file.stem().native(), parts[0][2]);
}

void SetGuess(CppDraft& draft, const std::string& build, const std::string& program) {
  draft.Set("build", build);
  if (build.empty()) {
    draft.ToDo("build: the command that compiles your program");
  } else {
    draft.ToDo(fmt::format("build: `{}` is a guess; it must compile, and run nothing on the device",
                           build));
  }
  draft.Set("program", program);
  if (program.empty()) draft.ToDo("PROGRAM: the path of the program that the build makes");
}

void GuessCMake(CppDraft& draft, const fs::path& root) {
  // The nearest list to the program.
  fs::path folder = fs::path(draft.program_file()).parent_path();
  std::string target;
  for (;; folder = folder.parent_path()) {
    target = CMakeTarget(TextAt(draft.folder().root() / folder / "CMakeLists.txt"),
                         draft.program_file());
    if (!target.empty() || folder.empty()) break;
  }
  const bool takes_arch = HasWord(TextAt(root / "CMakeLists.txt"), "NPU_ARCH");
  if (takes_arch) draft.Set("by_arch", "yes");
  const fs::path program = draft.PathInStudy(folder / target);
  const bool is_part = program.has_parent_path() && !target.empty();
  SetGuess(draft,
           fmt::format("cmake -S . -B build{} && cmake --build build{}",
                       takes_arch ? " -DNPU_ARCH=dav-$npu_arch" : "",
                       is_part ? " --target " + target : ""),
           target.empty() ? "" : "./build/" + program.native());
}

// CANN's operator repositories build a package, which programs find through a variable.
bool GuessOperatorPackage(CppDraft& draft, const fs::path& root) {
  const auto& files = draft.source().files();
  const auto kernel =
      std::ranges::find_if(files, [](auto& file) { return Contains(file.path, "op_kernel/"); });
  if (kernel == files.end() || !Contains(TextAt(root / "build.sh"), "--ops=")) return false;
  const fs::path folder =
      draft.folder().root() / kernel->path.substr(0, kernel->path.find("op_kernel/"));
  draft.Set("package", "yes");
  draft.Set("build", fmt::format("bash build.sh --pkg --ops={} --soc=$SOC && ./build*/*.run "
                                 "--install-path=\"$PWD/tuner-opp\"",
                                 ShellWord(folder.parent_path().filename().native())));
  draft.ToDo(
      "PROGRAM: a script that calls the operator on your inputs, and compares with a golden "
      "result");
  return true;
}

std::string LastMatch(const CppDraft& draft, const std::string& file, const std::string& pattern) {
  const std::string text = draft.folder().Read(file).value_or("");
  const std::vector<CodeMatch> names = FindAll(pattern, text);
  return names.empty() ? "" : "./" + std::string(names.back()[1]);
}

}  // namespace

void FindProject(CppDraft& draft) {
  if (const std::optional<fs::path> root = EnclosingProject(draft.folder()))
    draft.SetSourceRoot(*root);
}

absl::Status DraftBuild(CppDraft& draft) {
  const SourceFolder& folder = draft.folder();
  std::vector<std::string> kernels = folder.Files({".asc"});
  if (draft.program_file().ends_with(".asc")) kernels = {draft.program_file()};
  if (draft.program_file().empty() && GuessOperatorPackage(draft, draft.source_root()))
    return absl::OkStatus();
  if (folder.Has("build.sh")) {
    SetGuess(draft, "bash build.sh",
             LastMatch(draft, "build.sh", R"(\s-o\s+([\w./-]*[\w-]{3})(?:\s|$))"));
  } else if (folder.Has("CMakeLists.txt")) {
    GuessCMake(draft, draft.source_root());
  } else if (folder.Has("Makefile")) {
    SetGuess(draft, "make -B", LastMatch(draft, "Makefile", R"(^(\w+):.*\.\w)"));
  } else if (kernels.size() == 1) {
    draft.Set("by_arch", "yes");
    draft.Set("build", fmt::format("bisheng {} -o program --npu-arch=dav-$npu_arch",
                                   ShellWord("./" + kernels[0])));
    draft.Set("program", "./program");
  } else {
    SetGuess(draft, "", "");
  }
  return absl::OkStatus();
}

}  // namespace tuner
