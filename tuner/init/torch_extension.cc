// `tuner init torch-extension`: a wheel around a Catlass or Ascend C kernel.
#include <absl/strings/str_replace.h>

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
    return !path.starts_with(project.native()) ||
           Contains(path, R"((\A|/)(tests?|build|tools|examples|benchmarks?|docs|scripts)/)");
  });
  std::string module;
  if (!packages.empty()) {
    module = fs::path(std::ranges::min(packages, IsNearerTheRoot)).parent_path().filename();
  } else if (const auto bound = draft.whole_source().FindAll(R"(PYBIND11_MODULE\(\s*([a-z_]\w*))");
             !bound.empty()) {
    module = bound[0][1];
  }
  if (IsIdentifier(module)) return module;
  draft.ToDo("MODULE, and the import in timed.py: the name of your extension's package");
  return "my_extension";
}

// Of a repository's several wheels, the one that has the repository's name, or else the outermost.
fs::path MainProject(const CppDraft& draft, const std::vector<std::string>& files) {
  const std::string name = absl::StrReplaceAll(draft.folder().StudyName(), {{"-", "_"}});
  return fs::path(std::ranges::min(files, {},
                                   [&](const fs::path& file) {
                                     const fs::path folder = file.parent_path();
                                     return std::tuple(!folder.empty(), folder.filename() != name,
                                                       std::ranges::count(file.native(), '/'));
                                   }))
      .parent_path();
}

// Gives the folder of setup.py, with a slash after it unless it is the root.
std::string DraftWheel(CppDraft& draft) {
  const std::vector<std::string> files = draft.folder().AllFiles({"setup.py", "pyproject.toml"});
  if (files.empty()) {
    draft.ToDo("build: there is no setup.py or pyproject.toml; name what pip is to install");
    draft.Set("project", ".");
    return "";
  }
  const fs::path project = MainProject(draft, files);
  draft.Set("project", ShellWord(project.empty() ? "." : "./" + project.native()));
  if (draft.folder().Has("build.sh")) {
    draft.ToDo(
        "build: if build.sh compiles what setup.py packs, put it before pip, less any "
        "`pip install` of its own");
  }
  return project / "";
}

std::string OperatorOf(const fs::path& cases_file) {
  const std::string name = cases_file.filename();
  return name.substr(0, name.size() - kCasesEnding.size());
}

// An operator that the C++ gives to Python.
struct Binding {
  // Of `torch.ops`. Empty for one that pybind11 binds.
  std::string library;
  std::string name;
};

// These stand apart from the kernels, so `--only` does not narrow the search.
absl::StatusOr<std::vector<Binding>> FindBindings(const SourceFolder& folder) {
  std::vector<Binding> bindings;
  for (const std::string& path : folder.AllFiles({".cpp", ".cc", ".asc"})) {
    ASSIGN_OR_RETURN(const std::string text, folder.Read(path));
    if (text.find(".def(") == Code::npos && text.find("TORCH_LIBRARY") == Code::npos) continue;
    std::string library;
    for (const CodeMatch& match : FindAll(
             R"re(\bTORCH_LIBRARY(?:_FRAGMENT|_EXPAND)?\(\s*(?:CONCAT\((\w+),\s*(\w+)\)|(\w+)))re"
             R"re(|\.def\(\s*"(\w+))re",
             text)) {
      if (match[4].empty()) library = fmt::format("{}{}{}", match[1], match[2], match[3]);
      if (!match[4].empty() || !library.empty())
        bindings.push_back({library, std::string(match[4])});
    }
  }
  return bindings;
}

// The operator that the user names, or that a file of cases or the kernel's own path is named
// after.
std::string FindOperator(const CppDraft& draft, const InitTarget& target,
                         const std::vector<Binding>& bindings) {
  std::vector<std::string> paths = target.functions;
  for (const CppSource::File& file : draft.source().files()) paths.push_back(file.path);
  const std::vector<std::string> cases = draft.folder().Files({kCasesEnding});
  if (target.functions.empty() && !cases.empty()) return OperatorOf(cases[0]);
  for (const std::string& path : paths) {
    std::string longest;
    for (const Binding& binding : bindings) {
      const Code name = Code(binding.name).substr(binding.name.starts_with("npu_") ? 4 : 0);
      if (binding.name.size() > longest.size() && path.find(name) != Code::npos)
        longest = binding.name;
    }
    if (!longest.empty()) return longest;
  }
  const std::vector<std::string> all_cases = draft.folder().AllFiles({kCasesEnding});
  if (!all_cases.empty()) return OperatorOf(all_cases[0]);
  const auto is_named = [](const Binding& one) { return !one.name.empty(); };
  const bool is_alone = std::ranges::count_if(bindings, is_named) == 1;
  return is_alone ? std::ranges::find_if(bindings, is_named)->name : "";
}

void DraftCases(CppDraft& draft, const std::string& operation) {
  std::vector<std::string> files = draft.folder().AllFiles({kCasesEnding});
  std::erase_if(files, [&](auto& path) { return !operation.ends_with(OperatorOf(path)); });
  if (files.empty()) {
    return draft.ToDo("cases_file: a JSONL file of cases, from which timed.py makes the inputs");
  }
  if (files.size() > 1) draft.ToDo(fmt::format("cases_file: {} is one of several", files[0]));
  draft.Set("cases_file", files[0]);
}

// Those with the operator's name in their path, or else in their text, or else all.
std::vector<std::string> FindTests(const SourceFolder& folder, const std::string& operation) {
  std::vector<std::string> tests = folder.AllFiles({".py"});
  std::erase_if(tests,
                [](auto& path) { return !Contains(path, R"((\A|/)test_[^/]*\z|_test\.py\z)"); });
  const auto in_path = [&](const std::string& path) { return path.find(operation) != Code::npos; };
  const auto in_text = [&](const std::string& path) {
    return folder.Read(path).value_or("").find("." + operation + "(") != Code::npos;
  };
  if (std::ranges::any_of(tests, in_path)) {
    std::erase_if(tests, std::not_fn(in_path));
  } else if (std::ranges::any_of(tests, in_text)) {
    std::erase_if(tests, std::not_fn(in_text));
  }
  return tests;
}

absl::Status DraftTests(CppDraft& draft, const std::vector<std::string>& tests) {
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

// What the operator's tests compare it with: a function of their own, or one of PyTorch's.
Fields FindReference(const SourceFolder& folder, const std::vector<std::string>& tests,
                     const std::string& operation) {
  const std::string own =
      R"(^def ((?:\w+_)?(?:ref|reference|golden|naive|native|cpu|torch)(?:_\w+)?)\()";
  const std::string library =
      fmt::format(R"(\b(torch(?:\.nn\.functional)?|F)\.({}|matmul|mm|bmm|linear)\()",
                  LiteralPattern(operation));
  for (const std::string& path : tests) {
    const std::string text = folder.Read(path).value_or("");
    for (const CodeMatch& match : FindAll(own, text)) {
      if (match[1].starts_with("test")) continue;
      return {.texts = {{"reference", std::string(match[1])}, {"reference_file", path}}};
    }
    if (const std::vector<CodeMatch> calls = FindAll(library, text); !calls.empty()) {
      const Code module = calls[0][1] == "F" ? "torch.nn.functional" : calls[0][1];
      return {.texts = {{"reference", fmt::format("{}.{}", module, calls[0][2])}}};
    }
  }
  return {};
}

absl::Status DraftTimedFile(CppDraft& draft, const std::string& module, const Binding& binding,
                            Fields fields) {
  const std::string function = fmt::format(
      "{}.{}", binding.library.empty() ? module : "torch.ops." + binding.library, binding.name);
  const std::string reference = fields.texts["reference"];
  fields.texts["module"] = module;
  fields.texts["function"] = function;
  fields.texts["registered"] = binding.library;
  fields.texts["torch"] = reference.starts_with("torch.") ? "yes" : binding.library;
  ASSIGN_OR_RETURN(const std::string text, Render("torch-extension-timed", fields));
  if (draft.folder().Read("timed.py").value_or("") != text) draft.AddFile("timed.py", text);
  draft.ToDo(fmt::format("timed.py: see that {} takes a case's inputs in order", function));
  draft.ToDo(
      reference.empty()
          ? "timed.py: reference: the library's way to the same result, to be timed beside it"
          : fmt::format("timed.py: reference: see that {} takes them too", reference));
  return absl::OkStatus();
}

Binding BindingOf(const std::string& operation, const std::vector<Binding>& bindings) {
  const auto found = std::ranges::find(bindings, operation, &Binding::name);
  if (!operation.empty() && found != bindings.end()) return *found;
  return {bindings.empty() ? "" : bindings[0].library,
          IsIdentifier(operation) ? operation : "my_operator"};
}

}  // namespace

absl::StatusOr<Scaffold> InitTorchExtensionStudy(const SourceFolder& folder,
                                                 const InitTarget& target) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  RETURN_IF_ERROR(ChooseKernel(draft, target.functions));
  const bool catlass = HasCatlassTiles(draft.source());
  ASSIGN_OR_RETURN(const std::string model,
                   (catlass ? DraftCatlassSpace : DraftAscendCSpace)(draft));
  const std::string module = FindModule(draft, DraftWheel(draft));
  draft.Set("module", module);
  ASSIGN_OR_RETURN(const std::vector<Binding> bindings, FindBindings(folder));
  const std::string operation = FindOperator(draft, target, bindings);
  DraftCases(draft, operation);
  const std::vector<std::string> tests = FindTests(folder, operation);
  RETURN_IF_ERROR(DraftTests(draft, tests));
  RETURN_IF_ERROR(DraftTimedFile(draft, module, BindingOf(operation, bindings),
                                 FindReference(folder, tests, operation)));
  RETURN_IF_ERROR(draft.CopyShipped("torch-extension/tuner_extension.py"));
  return draft.Finish("torch-extension", model);
}

}  // namespace tuner
