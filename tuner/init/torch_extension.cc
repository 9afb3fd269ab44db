// `tuner init torch-extension`: a wheel round a Catlass or Ascend C kernel.
#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/init/cpp_draft.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

constexpr std::string_view kCasesEnding = "_perf_cases.jsonl";

bool IsNearerTheRoot(const std::string& a, const std::string& b) {
  return std::ranges::count(a, '/') < std::ranges::count(b, '/');
}

// The name that Python imports the extension by.
std::string FindModule(CppDraft& draft, const fs::path& project) {
  std::vector<std::string> packages = draft.folder().AllFiles({"/__init__.py"});
  std::erase_if(packages, [&](const std::string& path) {
    return !path.starts_with(project.native()) || Contains(path, R"((\A|/)(tests?|build)/)");
  });
  std::string module;
  if (!packages.empty()) {
    module = fs::path(std::ranges::min(packages, IsNearerTheRoot)).parent_path().filename();
  } else if (const auto bound = draft.source().FindAll(R"(PYBIND11_MODULE\(\s*([a-z_]\w*))");
             !bound.empty()) {
    module = bound[0][1];
  }
  if (IsIdentifier(module)) return module;
  draft.ToDo("MODULE, and the import in timed.py: the name of your extension's package");
  return "my_extension";
}

// Gives the folder of setup.py, with a slash after it unless it is the root.
std::string DraftWheel(CppDraft& draft) {
  const std::vector<std::string> files = draft.folder().AllFiles({"setup.py", "pyproject.toml"});
  if (files.empty()) {
    draft.ToDo("build: there is no setup.py or pyproject.toml; name what pip is to install");
    draft.Set("project", ".");
    return "";
  }
  const fs::path project = fs::path(std::ranges::min(files, IsNearerTheRoot)).parent_path();
  draft.Set("project", ShellWord(project.empty() ? "." : "./" + project.native()));
  if (draft.folder().Has("build.sh")) {
    draft.ToDo(
        "build: if build.sh compiles what setup.py packs, put it before pip, less any "
        "`pip install` of its own");
  }
  return project / "";
}

// Gives the operator's name, if the file of cases tells it.
std::string DraftCases(CppDraft& draft) {
  std::vector<std::string> files = draft.folder().Files({kCasesEnding});
  if (files.empty()) files = draft.folder().AllFiles({kCasesEnding});
  if (files.empty()) {
    draft.ToDo("cases_file: a JSONL file of cases, from which timed.py makes the inputs");
    return "";
  }
  if (files.size() > 1) draft.ToDo(fmt::format("cases_file: {} is one of several", files[0]));
  draft.Set("cases_file", files[0]);
  const std::string name = fs::path(files[0]).filename();
  return name.substr(0, name.size() - kCasesEnding.size());
}

absl::Status DraftTests(CppDraft& draft, const std::string& operation) {
  std::vector<std::string> tests = draft.folder().AllFiles({".py"});
  std::erase_if(tests,
                [](auto& path) { return !Contains(path, R"((\A|/)test_[^/]*\z|_test\.py\z)"); });
  const auto is_ours = [&](const std::string& path) { return path.find(operation) != Code::npos; };
  if (std::ranges::any_of(tests, is_ours)) std::erase_if(tests, std::not_fn(is_ours));
  if (tests.empty()) draft.ToDo("check: your tests; no test_*.py was found");
  std::string words;
  for (const std::string& path : tests) {
    words += " " + ShellWord("./" + path);
    ASSIGN_OR_RETURN(const std::string text, draft.folder().Read(path));
    const std::string device = R"(__import__("os").environ["TUNER_DEVICE"])";
    for (const auto& [pattern, replacement] :
         {std::pair<std::string, std::string>{R"(f?["']npu:\d+["'])",
                                              R"(("npu:" + )" + device + ")"},
          {R"((\.set_device\(|\.npu\()\d+\))", R"(\1int()" + device + "))"}}) {
      if (!Contains(text, pattern)) continue;
      draft.Edit(path, text, pattern,
                 {.replacement = replacement,
                  .tuning_only = "The tests run on the device that is held for them."});
    }
  }
  draft.Set("tests", words);
  return absl::OkStatus();
}

absl::Status DraftTimedFunction(CppDraft& draft, const std::string& module, std::string operation) {
  if (!IsIdentifier(operation)) operation = "my_operator";
  const auto libraries = draft.source().FindAll(R"(\bTORCH_LIBRARY(?:_FRAGMENT)?\(\s*(\w+))");
  const std::string scope =
      libraries.empty() ? module : fmt::format("torch.ops.{}", libraries[0][1]);
  const Fields fields{.texts = {{"module", module},
                                {"function", scope + "." + operation},
                                {"registered", libraries.empty() ? "" : "yes"}}};
  ASSIGN_OR_RETURN(const std::string text, Render("torch-extension-timed", fields));
  if (draft.folder().Read("timed.py").value_or("") != text) draft.AddFile("timed.py", text);
  draft.ToDo(
      fmt::format("timed.py: see that {}.{} takes a case's inputs in order", scope, operation));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Scaffold> InitTorchExtensionStudy(const SourceFolder& folder,
                                                 const InitTarget& /*target*/) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  const bool catlass = HasCatlassTiles(source);
  ASSIGN_OR_RETURN(const std::string model,
                   (catlass ? DraftCatlassSpace : DraftAscendCSpace)(draft));
  draft.Set("round_catlass", catlass ? "yes" : "");
  const std::string module = FindModule(draft, DraftWheel(draft));
  draft.Set("module", module);
  const std::string operation = DraftCases(draft);
  RETURN_IF_ERROR(DraftTests(draft, operation));
  RETURN_IF_ERROR(DraftTimedFunction(draft, module, operation));
  RETURN_IF_ERROR(draft.CopyShipped("torch-extension/tuner_extension.py"));
  return draft.Finish("torch-extension", model);
}

}  // namespace tuner
