// Runs the checks on each kernel, and has those that read the host's code too.
#include "tuner/advice/ascend_checks.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

namespace tuner {
namespace {

using Texts = std::map<std::string, std::string>;

constexpr int64_t kUbBytes[] = {192 << 10, 248 << 10, 256 << 10};
constexpr int64_t kLeastUbBytes = 128 << 10;

constexpr char kInclude[] = R"re(^[ \t]*#[ \t]*include[ \t]*"(.*?)")re";
// CANN's own headers, and those that only describe a tiling.
constexpr char kHeaderWithoutKernels[] =
    R"(kernel_(operator|log|type|tpipe|tensor|\w*intf)|\A(lib|\w+_api|register)/|acl|tiling|platform)";

// The name of the kernel and its blockDim come before the arguments.
constexpr size_t kLaunchSettings = 2;

std::vector<Code> BlockDims(const CppSource& source) {
  std::vector<Code> dims;
  for (const CodeMatch& match : source.FindAll(R"(<<<\s*([^,>]*[^,>\s]))"))
    dims.push_back(match[1]);
  for (const Application& call : source.Calls("SetBlockDim|EXEC_KERNEL_CMD")) {
    const size_t place = call.name == "SetBlockDim" ? 0 : 1;
    if (place < call.arguments.size()) dims.push_back(call.arguments[place]);
  }
  return dims;
}

void CheckBlockDim(const AscendCheck& check) {
  const CppSource& source = check.kernel.source();
  for (const Code dim : BlockDims(source)) {
    if (const std::optional<int64_t> blocks = check.kernel.Number(dim)) {
      check.Note(dim, !check.Lists("core_counts", *blocks));
      continue;
    }
    std::vector<Code> values = {dim};
    if (IsIdentifier(dim)) {
      values.clear();
      for (const CodeMatch& match : source.FindAll(fmt::format(R"(\b{}\s*=([^=][^;]*);)", dim))) {
        values.push_back(match[1]);
      }
    }
    if (values.size() != 1 || !Contains(values[0], R"(GetCoreNum\w*\(\)\)?\s*\z)"))
      check.Doubt(dim);
  }
}

void CheckLaunchArguments(const AscendCheck& check) {
  for (const CodeMatch& match :
       check.kernel.source().FindAll(R"((define\s+)?\bEXEC_KERNEL_CMD\s*(\())")) {
    if (!match[1].empty()) continue;
    const Code file = check.kernel.source().FileOf(match[2]).code;
    const std::vector<Code> arguments = ArgumentsAt({match[2].begin(), file.end()});
    for (size_t i = kLaunchSettings; i < arguments.size(); ++i) {
      const bool is_named = Contains(arguments[i], R"(\A\*?[A-Za-z_](\w|\.|->|::|\[\w+\])*\z)");
      if (!is_named || Contains(arguments[i], R"(\A(true|false|nullptr)\z)")) {
        check.Note(arguments[i], true);
      }
    }
  }
}

void CheckLiteralHardware(const AscendCheck& check) {
  const CppSource& source = check.kernel.source();
  for (
      const CodeMatch& match : source.FindAll(
          R"((?:\b(\w+)\s*=|#[ \t]*define[ \t]+(\w+)[ \t])[ \t]*(\(?\d[\w \t*+()-]*?)[ \t]*(?:;|$))")) {
    const Code name = match[1].empty() ? match[2] : match[1];
    if (Contains(match[3], R"(\b[A-Za-z_])")) continue;
    const int64_t value = source.ValueOf(match[3]).value_or(0);
    const bool counts_cores = check.Lists("core_counts", value);
    const bool names_cores =
        Contains(name, R"((?i)(core|ai[cv])s?_?(num|count|cnt)|num_?(of_?)?(ai[cv]?_?)?cores?)") &&
        !Contains(name, "(?i)score|per|max|min");
    const bool names_ub = Contains(name, R"((?i)(\A|_|max|total)ub_?(total_?|max_?)?(size|bytes))");
    if ((names_cores && value > 2) || (names_ub && value >= kLeastUbBytes)) {
      check.Note(name, true);
    } else if (counts_cores || std::ranges::count(kUbBytes, value) > 0) {
      check.Note(name, counts_cores && Contains(name, "(?i)block_?(dim|num)|num_?blocks"));
    }
  }
  for (const Code dim : BlockDims(source)) {
    if (absl::ascii_isdigit(dim[0]) &&
        check.Lists("core_counts", source.ValueOf(dim).value_or(0))) {
      check.Note(dim, true);
    }
  }
}

// Nothing if several files could be meant.
std::optional<std::string> Included(const Texts& texts, const std::string& from, Code name) {
  const std::string beside = (fs::path(from).parent_path() / name).lexically_normal();
  if (texts.contains(beside)) return beside;
  std::vector<std::string> found;
  for (const auto& [path, text] : texts) {
    if (("/" + path).ends_with("/" + std::string(name))) found.push_back(path);
  }
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

// Each file that none includes, with all that it includes.
std::vector<Texts> Units(const Texts& texts) {
  std::map<std::string, std::vector<std::string>> includes;
  std::set<std::string> included;
  for (const auto& [path, text] : texts) {
    for (const CodeMatch& match : FindAll(kInclude, text)) {
      if (const std::optional<std::string> other = Included(texts, path, match[1])) {
        includes[path].push_back(*other);
        included.insert(*other);
      }
    }
  }
  std::vector<Texts> units;
  std::set<std::string> covered;
  // The second pass takes files that only include each other.
  for (const std::set<std::string>* skipped : {&included, &covered}) {
    for (const auto& [root, text] : texts) {
      if (skipped->contains(root)) continue;
      Texts& unit = units.emplace_back();
      for (std::vector<std::string> pending = {root}; !pending.empty();) {
        const std::string path = std::move(pending.back());
        pending.pop_back();
        covered.insert(path);
        if (unit.emplace(path, texts.at(path)).second) {
          std::ranges::copy(includes[path], std::back_inserter(pending));
        }
      }
    }
  }
  return units;
}

// Where device code includes a header that was not given, which might hold anything.
std::vector<Code> UnseenHeaders(const AscendKernel& kernel, const Texts& texts) {
  std::vector<Code> lines;
  for (const CppSource::File& file : kernel.source().files()) {
    if (!MentionsDeviceCode(file.code)) continue;
    for (const CodeMatch& match : FindAll(kInclude, file.code)) {
      // The code has blanks for the name.
      const Code name = Code(file.text).substr(match[1].data() - file.code.data(), match[1].size());
      if (!Included(texts, file.path, name) && !Contains(name, kHeaderWithoutKernels)) {
        lines.push_back(match[1]);
      }
    }
  }
  return lines;
}

void AddKernelCode(const AscendKernel& kernel, CheckedSource& checked) {
  for (const AscendKernel::Function& function : kernel.functions()) {
    const CppSource::File& file = kernel.source().FileOf(function.body);
    const auto [kept, is_new] = checked.kernel_code.emplace(file.path, file.code);
    if (is_new) std::ranges::replace_if(kept->second, [](char c) { return c != '\n'; }, ' ');
    const Code whole(function.name.begin(), function.body.end());
    kept->second.replace(whole.data() - file.code.data(), whole.size(), whole);
  }
}

}  // namespace

double AscendCheck::Limit(const std::string& name) const {
  return AsNumber(*limits_.Find(name)).value_or(0);
}

bool AscendCheck::Lists(const std::string& name, int64_t number) const {
  const Value& limit = *limits_.Find(name);
  const IntList* list = std::get_if<IntList>(&limit);
  return list == nullptr ? AsNumber(limit) == number : std::ranges::count(*list, number) > 0;
}

void AscendCheck::Note(Code where, bool sure) const {
  const CppSource::File& file = kernel.source().FileOf(where);
  const int line = 1 + static_cast<int>(std::count(file.code.data(), where.data(), '\n'));
  sites_.push_back({{file.path, line}, sure});
}

CheckedSource CheckAscendC(const Texts& texts, const RuleLimits& limits, Texts& unparsed) {
  CheckedSource checked;
  if (std::ranges::none_of(texts, [](auto& file) { return MentionsDeviceCode(file.second); })) {
    return checked;
  }
  AscendChecks checks = {
      {"A1.1", CheckBlockDim}, {"N2", CheckLaunchArguments}, {"N7", CheckLiteralHardware}};
  checks.merge(MovementChecks());
  checks.merge(ComputeChecks());
  std::erase_if(checks, [&](const auto& check) { return !limits.contains(check.first); });
  bool launches = false;
  for (const Texts& unit : Units(texts)) {
    const AscendKernel kernel(unit);
    unparsed.insert(kernel.unparsed().begin(), kernel.unparsed().end());
    AddKernelCode(kernel, checked);
    launches |= !BlockDims(kernel.source()).empty();
    const std::vector<Code> unseen = UnseenHeaders(kernel, texts);
    for (const auto& [rule, run] : checks) {
      const AscendCheck check(kernel, limits.at(rule), checked.sites[rule]);
      run(check);
      for (const Code header : unseen) check.Doubt(header);
    }
  }
  // The host's code is elsewhere.
  for (const char* rule : {"A1.1", "N2", "N7"}) {
    if (!launches) checked.sites[rule].push_back({.sure = false});
  }
  return checked;
}

}  // namespace tuner
