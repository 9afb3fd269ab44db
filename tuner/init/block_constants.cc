// `tuner init ascend-c` and `tuner init command`, whose tuning sites are constants told by name.
#include <absl/strings/ascii.h>

#include <algorithm>

#include "tuner/init/cpp_draft.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

using Constant = CppSource::Constant;

// AtlasA2's, the smallest. The baseline runs, so a rule that it breaks there was misread.
constexpr int64_t kUbBytes = 196608;
constexpr int64_t kMostVectorCores = 64;

struct Role {
  // Empty to name the parameter after the constant.
  std::string parameter;
  // Matches the constants' names, in any letter case.
  std::string names;
  // Empty for powers of two around the present value.
  std::set<int64_t> values;
};

const Role kBlockDim = {
    "block_dim",
    "(?:(?:used?_?)?core_?(?:num|count)|block_?(?:dim|num)|num_?(?:blocks|cores))",
    {1, 2, 4, 8, 16, 20, 24, 32, 40, 48, 56, 64}};
const std::vector<Role> kAscendRoles = {
    kBlockDim,
    {"tile_length", "(?:static_?|max_?|ub_?)?tile_?(?:length|len|size|elements)"},
    {"tile_num", "(?:tile_?(?:num|count)|num_?tiles)"},
    {"buffer_num", "(?:buf(?:fer)?_?(?:num|count)|num_?buffers)", {1, 2, 3, 4}},
    {"", "(?:block|tile|base)_?(?:size_?|base_?)?[mnk]"},
};
const std::vector<Role> kAnyRoles = {
    {"",
     "(?:block|tile|chunk)(?:_?(?:size|length|len|dim|width|height|rows|cols|columns))?(?:_?["
     "mnkxyz])?"},
    {"", "(?:threads(?:_?per_?block)?|unroll(?:_?factor)?|vec(?:tor)?_?(?:size|width))"},
    {"", "(?:(?:num_?)?stages|buf(?:fer)?_?(?:num|count))", {1, 2, 3, 4}},
};

std::set<int64_t> PowersAround(int64_t now) {
  std::set<int64_t> values;
  for (int64_t value = 1; value / 32 <= now; value *= 2) {
    if (value * 8 >= now && value <= std::max<int64_t>(now * 2, 32768)) values.insert(value);
  }
  return values;
}

// kTileM becomes tile_m.
std::string SnakeCase(Code name) {
  std::string snake;
  if (Contains(name, R"(\Ak[A-Z])")) name.remove_prefix(1);
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1])) snake += '_';
    snake += absl::ascii_tolower(name[i]);
  }
  return snake;
}

// A launch's block dim may also be a variable, or a number in the launch itself.
std::vector<Constant> LaunchBlockDims(const CppSource& source) {
  std::vector<Constant> sites;
  const std::string pattern = fmt::format(
      R"(^[ \t]*((?:u?int\w*|size_t|auto)\s+((?i:{}))\s*=\s*(\d+\w*))\s*;)", kBlockDim.names);
  for (const CodeMatch& match : source.FindAll(pattern)) {
    const std::string assigned = fmt::format(R"(\b{}\s*[-+*/]?=[^=]|&{}\b)", match[2], match[2]);
    if (FindAll(assigned, source.FileOf(match[0]).code).size() > 1) continue;
    sites.push_back({match[1], match[2], match[3]});
  }
  for (const CodeMatch& match :
       source.FindAll(R"((\w+\s*<<<|SetBlockDim\(|ACLRT_LAUNCH_KERNEL\(\w+\)\()\s*(\d+)\s*[,)])")) {
    sites.push_back({match[0], match[1], match[2]});
  }
  return sites;
}

// Sites of one role that have one value must agree, as a block dim and a core count do, and so
// they share a parameter.
void TuneRole(CppDraft& draft, const Role& role, CppSource::Tuned& tuned) {
  const CppSource& source = draft.source();
  std::vector<Constant> sites = source.Constants("(?i:k?" + role.names + ")");
  if (role.parameter == kBlockDim.parameter) {
    std::ranges::copy(LaunchBlockDims(source), std::back_inserter(sites));
  }
  // One that is computed from others follows them.
  std::erase_if(sites, [](const Constant& site) { return Contains(site.value, R"(\b[A-Za-z_])"); });
  for (const Constant& site : sites) {
    const int64_t now = source.ValueOf(site.value).value_or(0);
    if (now <= 0 || now > std::numeric_limits<int32_t>::max()) continue;
    if (std::ranges::any_of(sites, [&](const Constant& other) {
          return other.name == site.name && other.value != site.value &&
                 &source.FileOf(other.name) == &source.FileOf(site.name);
        })) {
      draft.Leave(site.name, "it has several values in this file");
      continue;
    }
    const std::string stem = role.parameter.empty() ? SnakeCase(site.name) : role.parameter;
    std::string name = stem;
    const Value* known = nullptr;
    for (int i = 2; (known = draft.baseline().Find(name)) != nullptr && *known != Value(now); ++i) {
      name = fmt::format("{}_{}", stem, i);
    }
    if (known == nullptr) {
      draft.AddParameter(name, role.values.empty() ? PowersAround(now) : role.values, now);
    }
    tuned[std::string(site.name)] = name;
    draft.Found(site.name, fmt::format("{} {}, as {}", site.name, now, name));
    draft.Replace(site.statement, site.value, {.replacement = "${" + name + "}"});
  }
}

// Writes the rules that follow from the source, where the code as it stands obeys them.
class RuleWriter {
 public:
  RuleWriter(CppDraft& draft, const CppSource::Tuned& tuned)
      : draft_(draft), source_(draft.source()), tuned_(tuned), scope_(draft.baseline()) {
    scope_.SetAll({{"hw.ub_bytes", kUbBytes},
                   {"hw.vector_cores", kMostVectorCores},
                   {"hw.cube_cores", kMostVectorCores / 2}});
  }

  void Write() {
    const bool cube = !source_.FindAll(R"(\bMmad\b|\bMatmul\w*<|Position::[AB]1\b)").empty();
    if (const Value* now = scope_.Find("block_dim")) {
      // The host at hand may have fewer cores than the code asks for.
      Add(fmt::format("block_dim <= max(hw.{}_cores, {})", cube ? "cube" : "vector", ToText(*now)),
          "Blocks beyond the cores only wait their turn.");
    }
    WriteDivisions();
    if (cube || !WriteBuffers()) {
      draft_.ToDo("constraints: the buffers' sizes could not be read; an overflow costs a trial");
    }
  }

 private:
  bool IsTuned(const std::string& expression) const {
    return Contains(expression, "[a-z]") && !Calculate(expression);
  }

  bool Add(const std::string& rule, const std::string& why) {
    if (Calculate(rule, scope_) != 1) return false;
    if (IsTuned(rule) && rules_.insert(rule).second) draft_.Require(rule, why);
    return true;
  }

  void WriteDivisions() {
    for (const Constant& constant : source_.Constants(R"(\w+)")) {
      if (!Contains(constant.value, R"(\A\w+(\s*/\s*\w+)+\z)")) continue;
      const size_t slash = constant.value.find('/');
      const auto dividend = source_.Translate(constant.value.substr(0, slash), tuned_);
      if (!dividend || !source_.Translate(constant.value, tuned_)) continue;
      std::string divisor;
      for (const CodeMatch& name : FindAll(R"(/\s*(\w+))", constant.value)) {
        divisor += (divisor.empty() ? "" : " * ") + source_.Translate(name[1], tuned_).value_or("");
      }
      Add(fmt::format("{} % ({}) == 0", *dividend, divisor),
          fmt::format("{} leaves no remainder.", constant.name));
    }
  }

  bool WriteBuffers() {
    std::map<std::string, int> buffers;
    for (const Application& call : source_.Calls("InitBuffer")) {
      if (call.arguments.size() < 2) return false;
      const auto bytes = source_.Translate(call.arguments.back(), tuned_);
      const auto count =
          call.arguments.size() == 3 ? source_.Translate(call.arguments[1], tuned_) : "1";
      if (!bytes || !count) return false;
      Add(fmt::format("({}) % 32 == 0", *bytes), "Copies move whole blocks of 32 bytes.");
      ++buffers[fmt::format("({}) * ({})", *count, *bytes)];
    }
    std::string total;
    for (const auto& [bytes, count] : buffers) {
      total += fmt::format("{}{} * {}", total.empty() ? "" : " + ", count, bytes);
    }
    return Add(total + " <= hw.ub_bytes", "Every InitBuffer together fits the unified buffer.");
  }

  CppDraft& draft_;
  const CppSource& source_;
  const CppSource::Tuned& tuned_;
  Values scope_;
  std::set<std::string> rules_;
};

// Sets `pass_pattern` to the first text in the program or its scripts that sounds like a verdict.
absl::Status FindPassMarker(CppDraft& draft, const std::string& verifier) {
  const std::string marker =
      R"re((?i)["'][^"'\n]*?(\b(?:(?:test|check|compar|verif|case|result|accuracy|precision|complet))re"
      R"re([\w ]*?[ :]+(?:pass|success)\w*|passed\b)))re";
  std::vector<std::string> texts;
  if (!verifier.empty()) {
    ASSIGN_OR_RETURN(texts.emplace_back(), draft.folder().Read(verifier));
  }
  for (const CppSource::File& file : draft.source().files()) texts.push_back(file.code);
  for (const std::string& text : texts) {
    const std::vector<CodeMatch> found = FindAll(marker, text);
    if (found.empty()) continue;
    draft.Set("pass_pattern", LiteralPattern(found[0][1]));
    draft.ToDo(
        fmt::format("check: see that '{}' is printed for a right result alone", found[0][1]));
    return absl::OkStatus();
  }
  draft.ToDo("check: pass_pattern must match the line that your program prints when it is right");
  return absl::OkStatus();
}

// Ascend's samples make their inputs with one script, and judge the output with another.
absl::Status DraftCheck(CppDraft& draft) {
  std::string verifier;
  for (const std::string prefix : {"", "scripts/"}) {
    if (draft.folder().Has(prefix + "gen_data.py")) draft.Set("generator", prefix + "gen_data.py");
    if (draft.folder().Has(prefix + "verify_result.py")) verifier = prefix + "verify_result.py";
  }
  draft.Set("verifier", verifier);
  if (!verifier.empty()) draft.ToDo(fmt::format("check: the arguments of {}", verifier));
  if (!draft.source().FindAll(R"(\bargv\s*\[\s*[1-9])").empty()) {
    draft.ToDo("check and measure: the program's arguments, and `cases` for their values");
  }
  return FindPassMarker(draft, verifier);
}

void RedirectDevice(CppDraft& draft) {
  std::set<std::string> files;
  for (const Application& call : draft.source().Calls("(?:cuda|hip|aclrt)SetDevice")) {
    if (call.arguments.size() != 1 || !draft.source().ValueOf(call.arguments[0])) continue;
    draft.Found(call.whole, fmt::format("{}, which now takes $TUNER_DEVICE", call.whole));
    draft.Replace(call.whole, call.arguments[0],
                  {.replacement = R"(atoi(getenv("TUNER_DEVICE")))",
                   .tuning_only = "The trial runs on the device that is held for it."});
    if (files.insert(draft.source().FileOf(call.whole).path).second) {
      draft.Include(call.whole, "<stdlib.h>");
    }
  }
}

}  // namespace

absl::StatusOr<std::string> DraftAscendCSpace(CppDraft& draft) {
  CppSource::Tuned tuned;
  for (const Role& role : kAscendRoles) TuneRole(draft, role, tuned);
  if (tuned.empty()) {
    return BadInput(
        "found no constant such as BLOCK_DIM, TILE_LENGTH or BUFFER_NUM in {}; `tuner "
        "init command` writes a study to fill in",
        draft.folder().root().native());
  }
  RuleWriter(draft, tuned).Write();
  const auto is_tuned = [&](Code name) { return draft.baseline().Find(name) != nullptr; };
  if (is_tuned("block_dim") && is_tuned("tile_length") && is_tuned("buffer_num")) {
    draft.Set("estimate", "yes");
  }
  return "Ascend910B3";
}

absl::StatusOr<Scaffold> InitAscendCStudy(const SourceFolder& folder,
                                          const InitTarget& /*target*/) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  ASSIGN_OR_RETURN(const std::string model, DraftAscendCSpace(draft));
  RETURN_IF_ERROR(DraftAclHooks(draft));
  RETURN_IF_ERROR(DraftBuild(draft));
  RETURN_IF_ERROR(DraftCheck(draft));
  return draft.Finish("ascend-c", model);
}

absl::StatusOr<Scaffold> InitCommandStudy(const SourceFolder& folder, const InitTarget& target) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  CppSource::Tuned tuned;
  for (const Role& role : kAnyRoles) TuneRole(draft, role, tuned);
  if (tuned.empty()) {
    draft.AddParameter("block", PowersAround(16), 16);
    draft.ToDo("parameters and baseline: what to tune, and the values that it has now");
    draft.Set("placeholder", "yes");
  }
  draft.Set("device_kind", target.device_kind);
  RedirectDevice(draft);
  RETURN_IF_ERROR(DraftBuild(draft));
  draft.ToDo("check: a command that fails on a wrong result");
  draft.ToDo("measure: a command that prints lines time_us=<number>");
  return draft.Finish("command", DefaultModel(target.device_kind));
}

}  // namespace tuner
