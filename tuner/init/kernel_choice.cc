// Narrows a folder to the one kernel that a study times, with its host code.
#include <absl/strings/str_join.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "tuner/init/cpp_draft.h"
#include "tuner/scan/catlass_code.h"

namespace tuner {
namespace {

using File = CppSource::File;
using Function = CppOutline::Function;
using Paths = std::set<std::string>;
using Functions = std::set<const Function*>;

constexpr size_t kNamesListed = 8;
// More code than this is no single kernel's, and names alone no longer tell its values apart.
constexpr size_t kMostCodeBytes = 2 << 20;

template <class Names>
std::string SomeOf(const Names& names) {
  std::vector<std::string> first(names.begin(), names.end());
  if (first.size() > kNamesListed) {
    first.resize(kNamesListed);
    first.emplace_back("...");
  }
  return absl::StrJoin(first, ", ");
}

bool IsHeader(const std::string& path) { return Contains(path, R"(\.(h|hpp|cuh)\z)"); }

// A macro completes the name of a kernel such as `add_##TYPE`.
bool IsCompletedByMacro(const Function& function) {
  return function.whole.substr(function.name.size()).starts_with("##");
}

std::string ShownName(const Function& function) {
  return std::string(function.name.substr(0, function.name.find_last_not_of('_') + 1));
}

bool IsNamed(const Function& function, Code name) {
  return function.name == name ||
         (IsCompletedByMacro(function) &&
          (name.starts_with(function.name) || name == ShownName(function)));
}

// The name as a word, or as a macro for launching spells it.
bool Mentions(Code code, const Function& function) {
  if (!IsCompletedByMacro(function)) return HasWord(code, function.name);
  return code.find(function.name) != Code::npos;
}

// Who calls whom, by name. A macro counts as a function.
class CallGraph {
 public:
  CallGraph(const CppSource& source, const Paths& paths) {
    std::multimap<Code, const Function*> named;
    for (const File& file : source.files()) {
      if (!paths.contains(file.path)) continue;
      for (const Function& function : source.OutlineOf(file).functions) {
        named.emplace(function.name, &function);
        all_.push_back(&function);
      }
    }
    for (const Function* caller : all_) {
      const Tokens tokens(caller->body);
      std::set<Code> words;
      for (size_t at = 0; at < tokens.size(); ++at) {
        if (IsWord(tokens[at])) words.insert(tokens[at]);
      }
      for (const Code word : words) {
        const auto [first, end] = named.equal_range(word);
        AddCallees(source, caller, std::ranges::subrange(first, end) | std::views::values);
      }
    }
    for (const Function* kernel : all_) {
      if (!IsCompletedByMacro(*kernel)) continue;
      for (const Function* caller : all_) {
        if (!caller->is_on_device && Mentions(caller->body, *kernel)) Add(caller, kernel);
      }
    }
  }

  const std::vector<const Function*>& all() const { return all_; }
  // Each with the functions that are given.
  Functions Below(const Functions& functions) const { return Follow(callees_, functions); }
  Functions Above(const Functions& functions) const { return Follow(callers_, functions); }

 private:
  using Edges = std::multimap<const Function*, const Function*>;

  // A function in the caller's own file hides those of its name in other source files.
  template <class Range>
  void AddCallees(const CppSource& source, const Function* caller, const Range& callees) {
    const Code own = source.FileOf(caller->name).code;
    const auto is_own = [&](const Function* one) { return Encloses(own, one->name); };
    const bool hides = std::ranges::any_of(callees, is_own);
    for (const Function* callee : callees) {
      if (!hides || is_own(callee) || IsHeader(source.FileOf(callee->name).path))
        Add(caller, callee);
    }
  }

  void Add(const Function* caller, const Function* callee) {
    // A kernel's name may come again as that of a member.
    if (caller->is_on_device && !callee->is_macro && (callee->is_kernel || !callee->is_on_device)) {
      return;
    }
    callees_.emplace(caller, callee);
    callers_.emplace(callee, caller);
  }

  static Functions Follow(const Edges& edges, Functions reached) {
    for (std::vector<const Function*> waiting(reached.begin(), reached.end()); !waiting.empty();) {
      const Function* next = waiting.back();
      waiting.pop_back();
      for (auto [at, end] = edges.equal_range(next); at != end; ++at) {
        if (reached.insert(at->second).second) waiting.push_back(at->second);
      }
    }
    return reached;
  }

  std::vector<const Function*> all_;
  Edges callees_;
  Edges callers_;
};

class KernelChooser {
 public:
  KernelChooser(CppDraft& draft, const std::vector<std::string>& names)
      : draft_(draft), source_(draft.whole_source()), names_(names) {}

  absl::Status Choose() {
    RETURN_IF_ERROR(FindNamed());
    ASSIGN_OR_RETURN(Paths paths, FilesOfProgram());
    std::vector<const Function*> kernels = KernelsIn(paths.empty() ? AllPaths() : paths);
    // The kernels of a Catlass program are one operator's, for each type and shape.
    if (names_.empty() && !paths.empty() && HasTiles(paths)) kernels.clear();
    ASSIGN_OR_RETURN(const Functions chosen, ChooseAmong(kernels, paths));
    Paths folders;
    for (const Function* kernel : chosen) folders.insert(FolderOf(PathOf(kernel)));
    if (paths.empty() && folders.size() > std::max<size_t>(names_.size(), 1)) {
      return BadInput("the kernel {} is in several folders: {}. Name one with --only",
                      ShownName(**chosen.begin()), SomeOf(folders));
    }
    if (paths.empty()) paths = FilesOfKernels(chosen, kernels);
    Functions others(kernels.begin(), kernels.end());
    std::erase_if(others, [&](const Function* one) { return chosen.contains(one); });
    const std::vector<Code> left_out = others.empty() || chosen.empty()
                                           ? std::vector<Code>()
                                           : CodeOfOthers(paths, chosen, others);
    return Narrow(paths, left_out);
  }

  absl::Status ChooseFunctions() {
    RETURN_IF_ERROR(FindNamed());
    if (named_.empty())
      return Narrow(names_.empty() ? AllPaths() : source_.WithIncluded(homes_), {});
    // Its callers, and whatever of the same folders it may call.
    Paths near;
    for (const File& file : source_.files()) {
      const auto is_near = [&](const Function* one) {
        return FolderOf(PathOf(one)) == FolderOf(file.path) || Mentions(file.code, *one);
      };
      if (std::ranges::any_of(named_, is_near)) near.insert(file.path);
    }
    const CallGraph graph(source_, source_.WithIncluded(near));
    Functions live = graph.Below(named_);
    live.merge(graph.Above(named_));
    Paths paths;
    std::vector<Code> left_out;
    for (const Function* one : graph.all()) {
      if (live.contains(one) || HasWord(one->body, "cudaSetDevice")) {
        paths.insert(PathOf(one));
      } else if (!one->is_macro) {
        left_out.push_back(one->body);
      }
    }
    return Narrow(source_.WithIncluded(paths), left_out);
  }

 private:
  absl::Status Narrow(const Paths& paths, const std::vector<Code>& left_out) {
    size_t bytes = 0;
    for (const File& file : source_.files())
      bytes += paths.contains(file.path) ? file.code.size() : 0;
    if (bytes > kMostCodeBytes) {
      return BadInput(
          "{} has {} files of code, too much for one study. Name the kernel with "
          "--function, or its files with --only",
          draft_.folder().root().native(), paths.size());
    }
    draft_.Narrow(source_.Part(paths, left_out));
    return absl::OkStatus();
  }

  const std::string& PathOf(const Function* function) const {
    return source_.FileOf(function->name).path;
  }

  Paths AllPaths() const {
    Paths paths;
    for (const File& file : source_.files()) paths.insert(file.path);
    return paths;
  }

  // The folder that holds op_host and op_kernel, if the file is below one of them.
  static std::optional<std::string> OperatorFolder(const std::string& path) {
    const auto found = FindAll(R"(\A(|.*?/)op_(?:host|kernel)/)", path);
    return found.empty() ? std::nullopt : std::optional<std::string>(found[0][1]);
  }

  static std::string FolderOf(const std::string& path) {
    return OperatorFolder(path).value_or(path.substr(0, path.rfind('/') + 1));
  }

  // Only the files that hold the word are parsed.
  template <class Test>
  std::vector<const Function*> FunctionsIn(const Paths& paths, Code word, const Test& test) const {
    std::vector<const Function*> found;
    for (const File& file : source_.files()) {
      if (!paths.contains(file.path) || file.code.find(word) == Code::npos) continue;
      for (const Function& function : source_.OutlineOf(file).functions) {
        if (test(function)) found.push_back(&function);
      }
    }
    return found;
  }

  std::vector<const Function*> KernelsIn(const Paths& paths) const {
    std::vector<const Function*> kernels;
    for (const Code mark : {"__global__", "CATLASS_GLOBAL"}) {
      for (const Function* one : FunctionsIn(paths, mark, [](auto& f) { return f.is_kernel; })) {
        if (std::ranges::count(kernels, one) == 0) kernels.push_back(one);
      }
    }
    return kernels;
  }

  bool HasTiles(const Paths& paths) const {
    return std::ranges::any_of(source_.files(), [&](const File& file) {
      return paths.contains(file.path) && HasTileAlias(file.code);
    });
  }

  // A name is that of a function or a type, or else of a file or an operator's folder.
  absl::Status FindNamed() {
    const Paths all = AllPaths();
    for (const std::string& name : names_) {
      const Code stem = Code(name).substr(0, name.rfind('_'));
      const auto found = FunctionsIn(all, stem, [&](auto& one) { return IsNamed(one, name); });
      named_.insert(found.begin(), found.end());
      Paths homes;
      for (const Function* one : found) homes.insert(PathOf(one));
      const std::string type =
          fmt::format(R"(\b(class|struct|using)\s+{}\s*[=:{{])", LiteralPattern(name));
      for (const File& file : source_.files()) {
        if (!found.empty()) break;
        if ((HasWord(file.code, name) && Contains(file.code, type)) ||
            fs::path(file.path).stem() == name ||
            ("/" + FolderOf(file.path)).ends_with("/" + name + "/")) {
          homes.insert(file.path);
        }
      }
      if (homes.empty()) {
        const std::set<std::string> known = NamesOf(KernelsIn(all));
        return BadInput("--function {}: no function, class or file in {} has that name{}{}", name,
                        draft_.folder().root().native(), known.empty() ? "" : "; the kernels are ",
                        SomeOf(known));
      }
      homes_.merge(homes);
    }
    return absl::OkStatus();
  }

  template <class List>
  static std::set<std::string> NamesOf(const List& functions) {
    std::set<std::string> names;
    for (const Function* one : functions) names.insert(ShownName(*one));
    return names;
  }

  bool HoldsNamed(const Paths& paths) const {
    return names_.empty() ||
           std::ranges::any_of(homes_, [&](const auto& home) { return paths.contains(home); });
  }

  // Of the program that has its kernel in its own text or headers. Empty if there is none.
  absl::StatusOr<Paths> FilesOfProgram() {
    const Paths all = AllPaths();
    const auto mains = FunctionsIn(all, " main(", [](auto& one) { return one.name == "main"; });
    std::map<std::string, Paths> programs;
    for (const Function* main : mains) {
      Paths paths = source_.WithIncluded({PathOf(main)});
      if (HoldsNamed(paths) && (HasTiles(paths) || !KernelsIn(paths).empty())) {
        programs[PathOf(main)] = std::move(paths);
      }
    }
    if (programs.empty()) return Paths();
    Paths names;
    for (const auto& [path, paths] : programs) names.insert(path);
    if (FolderOf(*names.begin()) != FolderOf(*names.rbegin())) {
      return BadInput(
          "{} programs have kernels, and a study tunes one: {}. Name its folder, or "
          "name it with --only or --function",
          names.size(), SomeOf(names));
    }
    // Numbered files are the steps of an optimisation.
    const bool numbered = IsNumber(fs::path(*names.begin()).filename().native());
    const std::string chosen = numbered ? *names.rbegin() : *names.begin();
    draft_.SetProgramFile(chosen);
    if (names.erase(chosen); !names.empty()) {
      draft_.ToDo(fmt::format("the study is for {}; --only names another program: {}", chosen,
                              SomeOf(names)));
    }
    // What is linked in stands beside it.
    Paths paths = programs[chosen];
    for (const std::string& path : all) {
      const auto is_here = [&](const Function* main) { return PathOf(main) == path; };
      if (!IsHeader(path) && path.starts_with(FolderOf(chosen)) &&
          std::ranges::none_of(mains, is_here) && KernelsIn({path}).empty()) {
        paths.insert(path);
      }
    }
    return source_.WithIncluded(paths);
  }

  // Through a launcher in the kernel's own file, or as `npu_<kernel>` is.
  bool IsStartedByNamed(const Function& kernel) const {
    for (const Function& one : source_.OutlineOf(source_.FileOf(kernel.name)).functions) {
      if (one.is_on_device || one.is_macro || !Mentions(one.body, kernel)) continue;
      if (std::ranges::any_of(named_, [&](auto* named) { return Mentions(named->body, one); }))
        return true;
    }
    return std::ranges::count(names_, "npu_" + ShownName(kernel)) > 0;
  }

  // Those that are named, or else launch, use or stand beside what is.
  std::vector<const Function*> NamedKernels(const std::vector<const Function*>& kernels) const {
    const auto in_homes = [&](const auto& test) { return std::ranges::any_of(homes_, test); };
    const std::function<bool(const Function*)> tests[] = {
        [&](const Function* kernel) { return named_.contains(kernel); },
        [&](const Function* kernel) {
          return std::ranges::any_of(named_,
                                     [&](auto* one) { return Mentions(one->body, *kernel); }) ||
                 std::ranges::any_of(names_,
                                     [&](auto& name) { return HasWord(kernel->body, name); });
        },
        [&](const Function* kernel) { return homes_.contains(PathOf(kernel)); },
        [&](const Function* kernel) { return IsStartedByNamed(*kernel); },
        [&](const Function* kernel) {
          return in_homes([&](auto& home) { return FolderOf(home) == FolderOf(PathOf(kernel)); });
        }};
    std::vector<const Function*> found;
    for (const auto& test : tests) {
      if (found.empty()) std::ranges::copy_if(kernels, std::back_inserter(found), test);
    }
    return found;
  }

  absl::StatusOr<Functions> ChooseAmong(const std::vector<const Function*>& kernels,
                                        const Paths& program) {
    if (!names_.empty()) {
      const std::vector<const Function*> found = NamedKernels(kernels);
      if (found.empty() && !kernels.empty() && !HasTiles(source_.WithIncluded(homes_))) {
        return BadInput("--function {}: init found no kernel launch in it; the kernels are {}",
                        absl::StrJoin(names_, ", "), SomeOf(NamesOf(kernels)));
      }
      if (NamesOf(found).size() == 1) draft_.Set("kernel", ShownName(*found[0]));
      return Functions(found.begin(), found.end());
    }
    if (kernels.empty()) return Functions();
    std::set<std::string> names = NamesOf(kernels);
    const auto is_apart = [&](const Function* one) {
      return FolderOf(PathOf(one)) != FolderOf(PathOf(kernels[0]));
    };
    if (names.size() > 1 && program.empty() && std::ranges::any_of(kernels, is_apart)) {
      return BadInput("there are {} kernels, and a study tunes one: {}. Name it with --function",
                      names.size(), SomeOf(names));
    }
    const std::string name = ShownName(*kernels[0]);
    if (names.erase(name); !names.empty()) {
      draft_.Set("kernel", name);
      draft_.ToDo(fmt::format("the study is for the kernel {}; --function names another: {}", name,
                              SomeOf(names)));
    }
    Functions chosen;
    std::ranges::copy_if(kernels, std::inserter(chosen, chosen.end()),
                         [&](const Function* one) { return ShownName(*one) == name; });
    return chosen;
  }

  Paths FilesOfKernels(const Functions& chosen, const std::vector<const Function*>& kernels) {
    if (chosen.empty()) return names_.empty() ? AllPaths() : source_.WithIncluded(homes_);
    const std::optional<std::string> folder = OperatorFolder(PathOf(*chosen.begin()));
    if (!folder && chosen.size() == kernels.size()) return AllPaths();
    Paths paths;
    for (const Function* kernel : chosen) paths.insert(PathOf(kernel));
    // The files that launch it, and those that call these.
    std::vector<const Function*> wanted(chosen.begin(), chosen.end());
    for (const int round : {0, 1}) {
      std::vector<const Function*> callers;
      for (const Function* callee : wanted) {
        std::ranges::copy(FunctionsIn(AllPaths(), callee->name,
                                      [&](const Function& one) {
                                        return !one.is_on_device && !one.is_macro &&
                                               Mentions(one.body, *callee);
                                      }),
                          std::back_inserter(callers));
      }
      for (const Function* caller : callers) paths.insert(PathOf(caller));
      if (round == 0) std::erase_if(callers, [](auto* one) { return one->name == "main"; });
      wanted = callers;
    }
    const bool has_folder_alone =
        folder && std::ranges::none_of(kernels, [&](const Function* one) {
          return OperatorFolder(PathOf(one)) == folder && !paths.contains(PathOf(one));
        });
    for (const std::string& path : AllPaths()) {
      if (!folder || !path.starts_with(*folder + "op_host/") || IsHeader(path)) continue;
      const auto is_there = [&](auto& one) { return one.starts_with(*folder + "op_host/"); };
      // Where nothing launches it by name, CANN does, after the operator's tiling.
      if (has_folder_alone || std::ranges::none_of(paths, is_there)) tiling_.insert(path);
    }
    paths.insert(tiling_.begin(), tiling_.end());
    return source_.WithIncluded(paths);
  }

  // The functions that the chosen kernels and their launchers need.
  static Functions Needed(const CallGraph& graph, const Functions& chosen,
                          const Functions& others) {
    Functions launchers = graph.Above(chosen);
    Functions needed = launchers;
    const Functions theirs = graph.Above(others);
    // What calls or registers every operator says nothing of ours.
    std::erase_if(launchers, [&](const Function* one) {
      const auto launches = [&](const Function* kernel) { return Mentions(one->body, *kernel); };
      return Contains(one->name, "TORCH_LIBRARY|PYBIND11") ||
             (theirs.contains(one) && std::ranges::none_of(chosen, launches));
    });
    needed.merge(graph.Below(launchers));
    return needed;
  }

  // The bodies of the functions that serve other kernels. Takes their files out of `paths`.
  std::vector<Code> CodeOfOthers(Paths& paths, const Functions& chosen, const Functions& others) {
    Paths graphed = paths;
    Paths own = tiling_;
    for (const Function* one : chosen) own.insert(PathOf(one));
    own = source_.WithIncluded(own);
    // Their launchers may share a file with ours.
    for (const Function* one : others) {
      if (FolderOf(PathOf(one)) == FolderOf(PathOf(*chosen.begin()))) graphed.insert(PathOf(one));
    }
    const CallGraph graph(source_, graphed);
    // CANN calls the operator's host code. A header that all operators share holds others' too.
    Functions entries;
    for (const Function* one : graph.all()) {
      const bool is_ours = FolderOf(PathOf(one)) == FolderOf(PathOf(*chosen.begin()));
      if (own.contains(PathOf(one)) && (is_ours || one->is_on_device)) entries.insert(one);
    }
    Functions needed = Needed(graph, chosen, others);
    needed.merge(graph.Below(entries));
    Functions ours = graph.Below(chosen);
    ours.merge(graph.Above(chosen));
    Functions theirs = graph.Below(others);
    theirs.merge(graph.Above(others));
    std::vector<Code> bodies;
    std::map<std::string, bool> has_live;
    for (const Function* one : graph.all()) {
      if (one->is_macro) continue;
      const bool is_live = ours.contains(one) || one->name == "main" ||
                           (!theirs.contains(one) && needed.contains(one));
      has_live[PathOf(one)] |= is_live;
      if (!is_live) bodies.push_back(one->body);
    }
    for (const auto& [path, is_live] : has_live) {
      if (!is_live && !own.contains(path) && FolderOf(path) != FolderOf(*own.begin()))
        paths.erase(path);
    }
    return bodies;
  }

  CppDraft& draft_;
  const CppSource& source_;
  const std::vector<std::string>& names_;
  // The functions that the names stand for, and the files that hold whatever they stand for.
  Functions named_;
  Paths homes_;
  Paths tiling_;
};

}  // namespace

absl::Status ChooseKernel(CppDraft& draft, const std::vector<std::string>& names) {
  return KernelChooser(draft, names).Choose();
}

absl::Status ChooseFunctions(CppDraft& draft, const std::vector<std::string>& names) {
  return KernelChooser(draft, names).ChooseFunctions();
}

}  // namespace tuner
