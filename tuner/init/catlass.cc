// `tuner init catlass`. The hardware's rules are in resources/init/catlass-space.mustache.
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "common/values/pairs.h"
#include "tuner/init/cpp_draft.h"
#include "tuner/init/kinds.h"

namespace tuner {
namespace {

constexpr size_t kFilesListed = 5;
constexpr const char* kKernelHeader = R"((catlass/gemm/kernel/basic_matmul)(?:_preload)?(\.hpp))";

// The template arguments of the policies whose rules we know, from dispatch_policy.hpp.
const std::map<Code, std::string>& PolicyArguments() {
  static const std::string async =
      "- l1_stages l0a_stages l0b_stages l0c_stages unit_flag shuffle_k";
  static const std::map<Code, std::string> policies = {
      {"MmadAtlasA2Pingpong", "unit_flag"},
      {"MmadAtlasA2PingpongBias", "unit_flag"},
      {"MmadAtlasA2Preload", "unit_flag shuffle_k"},
      {"MmadAtlasA2Streamk", "unit_flag shuffle_k"},
      {"MmadAtlasA2Small", "stages unit_flag shuffle_k"},
      {"MmadAtlasA2PreloadAsync", async},
      {"MmadAtlasA2PreloadAsyncWithCallback", async},
      {"MmadPingpong", "- unit_flag - l0c_stages - l1a_stages l1b_stages l0a_stages l0b_stages"},
  };
  return policies;
}

// Each match holds the alias's name and its type.
std::string AliasPattern(const std::string& names) {
  return fmt::format(R"(\busing\s+({})\s*=\s*([^;]*[^;\s])\s*;)", names);
}

std::string TilePattern(int level) {
  return AliasPattern(fmt::format("L{}_?(?:Tile_?)?Shape", level));
}

struct Tile {
  std::array<int64_t, 3> sides;
  // The shape, and what is replaced: the shape, or a whole conditional that could go either way.
  Application shape;
  Code part;
};

class CatlassReader {
 public:
  CatlassReader(CppDraft& draft, Code code) : draft_(draft), source_(draft.source()), code_(code) {}

  absl::Status Read() {
    ASSIGN_OR_RETURN(const auto l1, ReadTiles(1, "tile_k"));
    ASSIGN_OR_RETURN(const auto l0, ReadTiles(0, "l0_k"));
    if (l0[0] != l1[0] || l0[1] != l1[1]) {
      draft_.ToDo(
          "the L0 tile's M and N differ from the L1 tile's, and candidates make them equal");
    }
    const std::set<int64_t> sides = {16,  32,  48,  64,  80,  96,  112, 128, 144, 160, 176, 192,
                                     208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512};
    draft_.AddParameter("tile_m", sides, l1[0]);
    draft_.AddParameter("tile_n", sides, l1[1]);
    draft_.AddParameter("tile_k", {64, 128, 192, 256, 384, 512, 768, 1024}, l1[2]);
    draft_.AddParameter("l0_k", {16, 32, 48, 64, 96, 128, 256}, l0[2]);
    ReadSwizzle();
    ReadElement("A", "a_bytes");
    ReadElement("B", "b_bytes");
    ReadPolicy();
    for (const auto& [name, count] : stages_) draft_.Set(name, count);
    if (Contains(code_, R"(Kernel::(Padding)?SplitkMatmul)")) draft_.Set("split_k", "yes");
    return absl::OkStatus();
  }

 private:
  std::optional<int64_t> Side(Code side) const {
    const auto wrapped = FindAll(R"(\A(?:\w+::)*(?:_(\d+)|Int<([^<>]*)>)\z)", side);
    return source_.ValueOf(wrapped.empty() ? side : wrapped[0][wrapped[0][1].empty() ? 2 : 1]);
  }

  std::optional<Tile> ReadTile(Code type) {
    const std::optional<Application> read = ReadApplication(type);
    if (!read || read->arguments.size() != 3) return std::nullopt;
    if (read->BareName() == "conditional_t" || read->BareName() == "conditional") {
      const std::optional<int64_t> condition = source_.ValueOf(read->arguments[0]);
      std::optional<Tile> tile = ReadTile(read->arguments[condition.value_or(0) != 0 ? 1 : 2]);
      if (!tile || condition) return tile;
      draft_.ToDo(source_.Where(type) +
                  ": the tile depends on a condition; `baseline` lists the last choice");
      tile->part = type;
      return tile;
    }
    Tile tile{.shape = *read, .part = read->whole};
    for (size_t axis = 0; axis < tile.sides.size(); ++axis) {
      const std::optional<int64_t> side = Side(read->arguments[axis]);
      if (!side) return std::nullopt;
      tile.sides[axis] = *side;
    }
    return tile;
  }

  static std::string SpellTile(const Application& shape, const std::string& depth) {
    // TLA has names such as _128 for a few numbers only.
    const Code scope = shape.name.substr(0, shape.name.size() - shape.BareName().size());
    const std::string open = shape.BareName() == "Shape" ? fmt::format("{}Int<", scope) : "";
    return fmt::format("{0}<{1}${{tile_m}}{2}, {1}${{tile_n}}{2}, {1}${{{3}}}{2}>", shape.name,
                       open, open.empty() ? "" : ">", depth);
  }

  absl::StatusOr<std::array<int64_t, 3>> ReadTiles(int level, const std::string& depth) {
    const std::vector<CodeMatch> aliases = FindAll(TilePattern(level), code_);
    if (aliases.empty()) {
      return BadInput("{} has no `using L{}TileShape = ...;`", source_.FileOf(code_).path, level);
    }
    std::vector<Tile> tiles;
    for (const CodeMatch& alias : aliases) {
      const std::optional<Tile> tile = ReadTile(alias[2]);
      if (!tile) {
        return BadInput("{}: {} is not three numbers or constants, as in GemmShape<128, 256, 64>",
                        source_.Where(alias[0]), alias[1]);
      }
      draft_.Found(alias[0], fmt::format("{} {}", alias[1], absl::StrJoin(tile->sides, " x ")));
      tiles.push_back(*tile);
    }
    const bool alike =
        std::ranges::all_of(aliases, [&](auto& one) { return one[2] == aliases[0][2]; });
    for (size_t i = 0; i < tiles.size(); ++i) {
      const std::string spelt = SpellTile(tiles[alike ? i : 0].shape, depth);
      if (alike) {
        draft_.Replace(aliases[i][0], tiles[i].part, {.replacement = spelt});
        continue;
      }
      // By their values, one edit could match what another has just written.
      draft_.EditAll(code_, fmt::format(R"((\busing\s+{}\s*=\s*)[^;]*)", aliases[i][1]),
                     {.replacement = R"(\1)" + spelt});
      if (tiles[i].sides == tiles[0].sides) continue;
      draft_.ToDo(source_.Where(aliases[i][0]) + ": a second tile; `baseline` lists the first");
    }
    return tiles[0].sides;
  }

  void ReadSwizzle() {
    const std::string start = R"(IdentityBlockSwizzle<)";
    std::vector<std::array<int64_t, 2>> sites;
    for (const CodeMatch& match : FindAll(R"(\w*)" + start + "[^<>]*>", code_)) {
      const std::optional<Application> swizzle = ReadApplication(match[0]);
      if (!swizzle || swizzle->arguments.size() > 2) return;
      std::array<int64_t, 2>& site = sites.emplace_back(std::array<int64_t, 2>{1, 0});
      for (size_t i = 0; i < swizzle->arguments.size(); ++i) {
        site[i] = source_.ValueOf(swizzle->arguments[i]).value_or(-1);
        if (site[i] >= 0) continue;
        return draft_.ToDo(source_.Where(match[0]) + ": the swizzle is no constant, and not tuned");
      }
      draft_.Found(match[0], fmt::format("swizzle offset {}, direction {}", site[0], site[1]));
    }
    if (sites.empty()) return;
    draft_.AddParameter("swizzle_offset", {1, 2, 3, 4, 5, 6, 8}, sites[0][0]);
    if (std::ranges::any_of(sites, [&](auto& site) { return site[0] != sites[0][0]; })) {
      draft_.ToDo("the swizzles' offsets differ; `baseline` lists the first");
    }
    DraftEdit both{.replacement = R"(\1${swizzle_offset}, ${swizzle_direction}>)"};
    if (std::ranges::all_of(sites, [&](auto& site) { return site[1] == sites[0][1]; })) {
      draft_.AddParameter("swizzle_direction", {0, 1}, sites[0][1]);
    } else {
      draft_.AddParameter("swizzle_direction", {0, 1}, -1);
      draft_.Set("direction_by_shape", "yes");
      draft_.EditAll(code_, "(" + start + ")[^<>,]*",
                     {.replacement = R"(\1${swizzle_offset})", .when = "swizzle_direction < 0"});
      both.when = "swizzle_direction >= 0";
    }
    draft_.EditAll(code_, "(" + start + ")[^<>]*>", both);
  }

  void ReadElement(const std::string& operand, const std::string& field) {
    const std::string pattern = fmt::format(
        R"(\busing\s+(?:{0}Type\s*=\s*[\w:]*GemmType<|Element{0}\s*=)\s*([\w:]+)\s*[,;])", operand);
    for (const CodeMatch& match : FindAll(pattern, code_)) {
      const std::optional<int> bytes = source_.BytesOf(match[1]);
      if (!bytes) continue;
      if (source_.Resolve(match[1]) == "int8_t") draft_.Set("int8", "yes");
      return draft_.Set(field, std::to_string(*bytes));
    }
    draft_.Set(field, "2");
    draft_.ToDo(fmt::format("{}: the size of {}'s elements is taken to be 2", field, operand));
  }

  // Makes an argument of the policy a parameter. Gives what stands in its place.
  std::string TuneArgument(const std::string& role, Code argument, int64_t now) {
    if (role.ends_with("stages")) {
      draft_.AddParameter(role, {2, 4}, now);
      stages_[role] = role;
    } else {
      draft_.Set(role, "yes");
      draft_.SetBaseline(role, now != 0);
    }
    std::string value = "${" + role + "}";
    const std::optional<CppSource::Constant> constant = source_.ConstantNamed(argument);
    if (!constant) return value;
    draft_.Replace(constant->statement, constant->value, {.replacement = value});
    return std::string(argument);
  }

  void SetStages(const std::string& role, int64_t count) {
    // "stages" is every buffer's but L0C's, and "l1_stages" both of L1's.
    const std::string level = role.substr(0, role.find('_'));
    for (auto& [name, value] : stages_) {
      if (role == "stages" ? name != "l0c_stages" : name.starts_with(level)) {
        value = std::to_string(count);
      }
    }
  }

  void ReadPolicy() {
    std::vector<CodeMatch> aliases = FindAll(AliasPattern(R"(\w*Policy)"), code_);
    // An epilogue has a policy too.
    std::erase_if(aliases, [](const CodeMatch& alias) { return !Contains(alias[2], "Mmad"); });
    const auto differs = [&](const CodeMatch& alias) { return alias[2] != aliases[0][2]; };
    const auto policy = aliases.empty() ? std::nullopt : ReadApplication(aliases[0][2]);
    if (!policy || !PolicyArguments().contains(policy->BareName()) ||
        std::ranges::any_of(aliases, differs)) {
      return draft_.ToDo("the policy is not tuned, and the constraints assume Pingpong's stages");
    }
    draft_.Found(aliases[0][0], fmt::format("policy {}", policy->BareName()));
    if (policy->BareName().ends_with("Bias")) draft_.Set("bias", "yes");
    if (policy->BareName().ends_with("Small")) draft_.Set("small", "yes");
    if (policy->BareName() == "MmadPingpong") draft_.Set("tla", "yes");
    const std::vector<std::string> arguments = TuneArguments(*policy);
    if (SwitchPolicy(aliases, *policy, arguments)) return;
    if (std::ranges::equal(arguments, policy->arguments)) return;
    const std::string spelt = fmt::format("{}<{}>", policy->name, absl::StrJoin(arguments, ", "));
    for (const CodeMatch& alias : aliases)
      draft_.Replace(alias[0], alias[2], {.replacement = spelt});
  }

  std::vector<std::string> TuneArguments(const Application& policy) {
    const std::vector<std::string> roles =
        absl::StrSplit(PolicyArguments().at(policy.BareName()), ' ');
    const bool async = Contains(policy.name, "Async");
    std::vector<std::string> spelt;
    for (size_t i = 0; i < roles.size(); ++i) {
      const std::string& role = roles[i];
      const bool is_flag = role == "unit_flag" || role == "shuffle_k";
      const bool given = i < policy.arguments.size();
      if (!given && !is_flag) break;
      const Code argument = given ? policy.arguments[i] : "";
      const std::optional<int64_t> now = given ? source_.ValueOf(argument) : 0;
      if (now && (is_flag || (async && Contains(role, "l0[ab]")))) {
        spelt.push_back(TuneArgument(role, argument, *now));
        continue;
      }
      spelt.push_back(LiteralReplacement(argument));
      if (role == "-") continue;
      if (now) SetStages(role, *now);
      if (!now) draft_.ToDo(fmt::format("{}: {} is no constant", source_.Where(argument), role));
    }
    return spelt;
  }

  // BasicMatmul and BasicMatmulPreload take the same arguments, so the policy, the kernel class
  // and its header can change together. No other pair can.
  bool SwitchPolicy(const std::vector<CodeMatch>& aliases, const Application& policy,
                    std::vector<std::string> arguments) {
    const bool preload = policy.BareName() == "MmadAtlasA2Preload";
    const std::string kernel = R"((Kernel::BasicMatmul)(?:Preload)?(\s*<))";
    if ((!preload && policy.BareName() != "MmadAtlasA2Pingpong") || !Contains(code_, kernel) ||
        !Contains(code_, kKernelHeader) || draft_.baseline().Find("unit_flag") == nullptr) {
      return false;
    }
    draft_.Found(FindAll(kernel, code_)[0][0], "the kernel class, which changes with the policy");
    if (!preload) arguments.push_back(TuneArgument("shuffle_k", "", 0));
    draft_.Set("policy", "yes");
    draft_.SetBaseline("policy", std::string(preload ? "preload" : "pingpong"));
    const Code scope = policy.name.substr(0, policy.name.size() - policy.BareName().size());
    for (const CodeMatch& alias : aliases) {
      draft_.Replace(alias[0], alias[2],
                     {.replacement = fmt::format("{}MmadAtlasA2Pingpong<{}>", scope, arguments[0]),
                      .when = "policy == 'pingpong'"});
      draft_.Replace(alias[0], alias[2],
                     {.replacement = fmt::format("{}MmadAtlasA2Preload<{}, {}>", scope,
                                                 arguments[0], arguments[1]),
                      .when = "policy == 'preload'"});
    }
    const std::string other = preload ? "policy == 'pingpong'" : "policy == 'preload'";
    draft_.EditAll(code_, kernel, {preload ? R"(\1\2)" : R"(\1Preload\2)", other});
    draft_.EditAll(code_, kKernelHeader, {preload ? R"(\1\2)" : R"(\1_preload\2)", other});
    return true;
  }

  CppDraft& draft_;
  const CppSource& source_;
  // The file that holds the tiles.
  Code code_;
  // Each is a number or a parameter.
  std::map<std::string, std::string> stages_ = {{"l1a_stages", "2"},
                                                {"l1b_stages", "2"},
                                                {"l0a_stages", "2"},
                                                {"l0b_stages", "2"},
                                                {"l0c_stages", "1"}};
};

// The checkout of Catlass that holds `folder`, if one does.
std::optional<fs::path> FindCheckout(fs::path folder) {
  for (std::error_code ignored; folder.has_relative_path(); folder = folder.parent_path()) {
    if (fs::exists(folder / "include/catlass/catlass.hpp", ignored) &&
        fs::exists(folder / "scripts/build.sh", ignored)) {
      return folder;
    }
  }
  return std::nullopt;
}

// The target of the example that holds the tiles, or empty if they are in no example.
std::string ExampleTarget(const CppDraft& draft) {
  const std::vector<CodeMatch> tiles = draft.source().FindAll(TilePattern(1));
  if (tiles.empty()) return "";
  const fs::path file = draft.source().FileOf(tiles[0][0]).path;
  const std::string text = draft.folder().Read(file.parent_path() / "CMakeLists.txt").value_or("");
  const auto targets = FindAll(R"(^\s*catlass_example_add_executable\(\s*([\w.-]+))", text);
  return targets.empty() ? "" : std::string(targets[0][1]);
}

}  // namespace

bool HasCatlassTiles(const CppSource& source) { return !source.FindAll(TilePattern(1)).empty(); }

absl::StatusOr<std::string> DraftCatlassSpace(CppDraft& draft) {
  std::vector<std::string> paths;
  Code code;
  for (const CppSource::File& file : draft.source().files()) {
    if (!Contains(file.code, TilePattern(1))) continue;
    paths.push_back(file.path);
    code = file.code;
  }
  if (paths.empty()) {
    return BadInput(
        "no file in {} has `using L1TileShape = ...;`; for other code try `tuner init "
        "ascend-c` or `tuner init command`",
        draft.folder().root().native());
  }
  if (const size_t count = paths.size(); count > 1) {
    paths.resize(std::min(count, kFilesListed));
    return BadInput(
        "{} files have tiles, and a study tunes one: {}{}. Name its folder, or name it "
        "and its host code with --only",
        count, absl::StrJoin(paths, ", "), count > kFilesListed ? ", ..." : "");
  }
  RETURN_IF_ERROR(CatlassReader(draft, code).Read());
  return Contains(code, R"(Arch::Ascend950)") ? "Ascend950PR_9589" : "Ascend910B3";
}

absl::StatusOr<Scaffold> InitCatlassStudy(const SourceFolder& folder,
                                          const InitTarget& /*target*/) {
  ASSIGN_OR_RETURN(const CppSource source, CppSource::Read(folder));
  CppDraft draft(folder, source);
  const std::string target = ExampleTarget(draft);
  const std::optional<fs::path> checkout = FindCheckout(folder.root());
  const bool is_example = checkout && !target.empty();
  if (is_example) draft.SetSourceRoot(*checkout);
  ASSIGN_OR_RETURN(const std::string model, DraftCatlassSpace(draft));
  RETURN_IF_ERROR(DraftAclHooks(draft));
  if (is_example) {
    const char* arch = model.starts_with("Ascend950") ? "-DCATLASS_ARCH=3510 " : "";
    draft.Set("build", fmt::format("bash scripts/build.sh {}{}", arch, target));
    draft.Set("program", "./output/bin/" + target);
    draft.Set("example", "yes");
  } else {
    RETURN_IF_ERROR(DraftBuild(draft));
  }
  draft.ToDo("cases: your shapes, in place of the example");
  if (source.FindAll(R"(\bGemmOptions\b)").empty()) {
    draft.ToDo(
        "check and measure: they pass `m n k device`; change that to what your program takes");
  }
  if (source.FindAll("Compare success").empty()) {
    draft.ToDo("check: pass_pattern must match the line that your program prints when it is right");
  }
  return draft.Finish("catlass", model);
}

}  // namespace tuner
