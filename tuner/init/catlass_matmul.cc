// A plain Catlass matmul: its two tiles, its swizzle and its policy.
#include <absl/strings/str_join.h>

#include <algorithm>

#include "tuner/init/catlass.h"

namespace tuner {
namespace {

constexpr const char* kKernelHeader = R"((catlass/gemm/kernel/basic_matmul)(?:_preload)?(\.hpp))";

class MatmulWriter {
 public:
  MatmulWriter(CppDraft& draft, Code code) : draft_(draft), source_(draft.source()), code_(code) {}

  void Write(const std::vector<TileAlias>& l1, const std::vector<TileAlias>& l0) {
    const auto side = [](const std::vector<TileAlias>& tiles, int axis) {
      return tiles[0].sides[axis].value_or(0);
    };
    const std::set<int64_t> sides = {16,  32,  48,  64,  80,  96,  112, 128, 144, 160, 176, 192,
                                     208, 224, 240, 256, 288, 320, 352, 384, 416, 448, 480, 512};
    draft_.Set("matmul", "yes");
    draft_.Set("a_depth", "tile_k");
    draft_.AddParameter("tile_m", sides, side(l1, 0));
    draft_.AddParameter("tile_n", sides, side(l1, 1));
    draft_.AddParameter("tile_k", {64, 128, 192, 256, 384, 512, 768, 1024}, side(l1, 2));
    // Few policies let the levels differ in M and N.
    const bool apart = side(l0, 0) != side(l1, 0) || side(l0, 1) != side(l1, 1);
    const std::vector<std::string> inner = {apart ? "l0_m" : "tile_m", apart ? "l0_n" : "tile_n",
                                            "l0_k"};
    for (const int axis : {0, 1}) {
      if (apart) draft_.AddParameter(inner[axis], {16, 32, 64, 96, 128, 192, 256}, side(l0, axis));
      draft_.Set(axis == 0 ? "l0_m" : "l0_n", inner[axis]);
    }
    draft_.Set("levels_apart", apart ? "yes" : "");
    draft_.AddParameter("l0_k", {16, 32, 48, 64, 96, 128, 256}, side(l0, 2));
    EditTiles(l1, {"tile_m", "tile_n", "tile_k"});
    EditTiles(l0, inner);
    DraftSwizzle(draft_, code_);
    ReadElement("A", "a_bytes");
    ReadElement("B", "b_bytes");
    ReadPolicy();
    MatchVendorMatmul();
    for (const auto& [name, count] : stages_) draft_.Set(name, count);
    if (stages_["l0c_stages"] != "1") draft_.Set("several_l0c_stages", "yes");
    if (Contains(code_, R"(Kernel::(Padding)?SplitkMatmul)")) draft_.Set("split_k", "yes");
  }

 private:
  void EditTiles(const std::vector<TileAlias>& tiles, std::vector<std::string> sides) {
    for (std::string& name : sides) name = fmt::format("${{{}}}", name);
    const bool alike =
        std::ranges::all_of(tiles, [&](auto& one) { return one.type == tiles[0].type; });
    for (const TileAlias& tile : tiles) {
      draft_.Found(tile.statement,
                   fmt::format("{} {} x {} x {}", tile.name, tile.sides[0].value_or(0),
                               tile.sides[1].value_or(0), tile.sides[2].value_or(0)));
      if (tile.is_undecided) {
        draft_.ToDo(source_.Where(tile.type) +
                    ": the tile depends on a condition; `baseline` lists the last choice");
      }
      for (const Code side : tile.shape.arguments) draft_.NoteReplaced(BareSide(side));
      const std::string spelt = SpellShape(tiles[0].shape, sides);
      if (alike) {
        draft_.Replace(tile.statement, tile.is_undecided ? tile.type : tile.shape.whole,
                       {.replacement = spelt});
        continue;
      }
      // By their values, one edit could match what another has just written.
      draft_.EditAll(code_, fmt::format(R"((\busing\s+{}\s*=\s*)[^;]*Shape\s*<[^;]*)", tile.name),
                     {.replacement = R"(\1)" + spelt});
      if (tile.sides == tiles[0].sides) continue;
      draft_.ToDo(source_.Where(tile.statement) + ": a second tile; `baseline` lists the first");
    }
  }

  void ReadElement(const std::string& operand, const std::string& field) {
    const std::optional<Element> element = ElementOf(source_, code_, operand);
    draft_.Set(field, fmt::format("{}", element ? element->bits / 8.0 : 2));
    if (element && element->type.starts_with("int")) draft_.Set("int8", "yes");
    if (element) return;
    draft_.ToDo(fmt::format("{}: the size of {}'s elements is taken to be 2", field, operand));
  }

  // The arguments of resources/vendor/matmul.cpp, if that does the same work as this kernel.
  void MatchVendorMatmul() {
    const std::optional<Element> a = ElementOf(source_, code_, "A");
    const std::optional<Element> b = ElementOf(source_, code_, "B");
    const bool is_plain = Contains(
        code_,
        R"(Kernel::(Basic|Small|Optimized|Padding|(Padding)?S(plit|tream)k)Matmul(Preload|Tla)?\b)");
    if (!is_plain || !a || !b || a->type != b->type ||
        !Contains(a->type, R"(^(half|bfloat16_t|float)$)") || Contains(code_, "layout::(zN|nZ)"))
      return;
    const auto order = [&](char operand) {
      const std::string pattern = fmt::format(R"(Layout(Tag)?{}\s*=[^;]*ColumnMajor)", operand);
      return Contains(code_, pattern) ? 'c' : 'r';
    };
    draft_.Set("vendor_matmul", fmt::format("{} {}{}", a->type, order('A'), order('B')));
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
    const std::vector<PolicyAlias> aliases = PolicyAliases(code_);
    const auto differs = [&](const PolicyAlias& alias) { return alias.type != aliases[0].type; };
    if (aliases.empty() || aliases[0].roles.empty() || std::ranges::any_of(aliases, differs)) {
      return draft_.ToDo("the policy is not tuned, and the constraints assume Pingpong's stages");
    }
    const Application& policy = aliases[0].policy;
    draft_.Found(aliases[0].statement, fmt::format("policy {}", policy.BareName()));
    if (policy.name.ends_with("Bias")) draft_.Set("bias", "yes");
    if (policy.name.ends_with("Small")) draft_.Set("small", "yes");
    if (policy.name.ends_with("FullLoadA")) {
      draft_.Set("full_load", "yes");
      SetStages("l1a_stages", 1);
    }
    if (!Contains(policy.name, "AtlasA2")) draft_.Set("tla", "yes");
    const std::vector<std::string> arguments = TuneArguments(policy, aliases[0].roles);
    if (SwitchPolicy(aliases, policy, arguments)) return;
    if (std::ranges::equal(arguments, policy.arguments)) return;
    const std::string spelt = fmt::format("{}<{}>", policy.name, absl::StrJoin(arguments, ", "));
    for (const PolicyAlias& alias : aliases) {
      draft_.Replace(alias.statement, alias.type, {.replacement = spelt});
    }
  }

  std::vector<std::string> TuneArguments(const Application& policy,
                                         const std::vector<std::string>& roles) {
    // Another branch of the code may have other stages.
    const bool async = Contains(policy.name, "Async") && PolicyAliases(code_).size() == 1;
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
  bool SwitchPolicy(const std::vector<PolicyAlias>& aliases, const Application& policy,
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
    for (const PolicyAlias& alias : aliases) {
      draft_.Replace(alias.statement, alias.type,
                     {.replacement = fmt::format("{}MmadAtlasA2Pingpong<{}>", scope, arguments[0]),
                      .when = "policy == 'pingpong'"});
      draft_.Replace(alias.statement, alias.type,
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

}  // namespace

void DraftMatmul(CppDraft& draft, const std::vector<TileAlias>& l1,
                 const std::vector<TileAlias>& l0) {
  MatmulWriter(draft, draft.source().FileOf(l1[0].name).code).Write(l1, l0);
}

}  // namespace tuner
