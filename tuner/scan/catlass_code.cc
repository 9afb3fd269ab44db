#include "tuner/scan/catlass_code.h"

#include <absl/strings/str_split.h>

#include <algorithm>

namespace tuner {
namespace {

// Each match holds the alias's name and its type.
constexpr const char* kTileAlias =
    R"(\busing\s+(\w*(?:Tile\w*Shape|L[01]_?Shape)\w*)\s*=\s*([^;]*Shape\s*<[^;]*[^;\s])\s*;)";
constexpr const char* kPolicyAlias = R"(\busing\s+(\w*Policy\w*)\s*=\s*([^;]*[^;\s])\s*;)";

// From dispatch_policy.hpp.
Code RolesOf(Code policy) {
  constexpr Code kAsync = "- l1_stages l0a_stages l0b_stages l0c_stages unit_flag shuffle_k";
  constexpr Code kTla = "- unit_flag - l0c_stages - l1a_stages l1b_stages l0a_stages l0b_stages";
  static const std::map<Code, Code> roles = {
      {"MmadAtlasA2Pingpong", "unit_flag"},
      {"MmadAtlasA2PingpongBias", "unit_flag"},
      {"MmadAtlasA2PingPongWithPrologue", "unit_flag"},
      {"MmadAtlasA2FullLoadA", "unit_flag"},
      {"MmadAtlasA2Preload", "unit_flag shuffle_k"},
      {"MmadAtlasA2Streamk", "unit_flag shuffle_k"},
      {"GemmAtlasA2", "unit_flag shuffle_k -"},
      {"MmadAtlasA2Small", "stages unit_flag shuffle_k"},
      {"MmadAtlasA2SingleCoreSplitk", "l1a_stages l1b_stages l0c_stages unit_flag"},
      {"MmadAtlasA2PreloadAsync", kAsync},
      {"MmadAtlasA2PreloadAsyncWithCallback", kAsync},
      {"MmadAtlasA2W4A4MatmulPerTokenPerChannelDequant", kAsync},
      {"MmadPingpongTlaV2", "- unit_flag"},
      {"MmadPingpong", kTla},
      {"MmadPingpongMutex", kTla},
      {"MmadDequant", kTla},
      {"MmadMx", kTla},
      {"MmadAscend950FullLoadA", kTla},
      {"MmadFullLoadA",
       "- unit_flag shuffle_k - l0c_stages - l1a_stages l1b_stages l0a_stages l0b_stages"},
      {"ConvAtlasA2Pingpong", "l1a_stages l1b_stages l0a_stages l0b_stages l0c_stages unit_flag"},
  };
  const auto found = roles.find(policy);
  return found == roles.end() ? "" : found->second;
}

bool ReadShape(const CppSource& source, Code type, TileAlias& tile) {
  const std::optional<Application> read = ReadApplication(type);
  if (!read) return false;
  if (read->BareName() == "conditional_t" || read->BareName() == "conditional") {
    if (read->arguments.size() != 3) return false;
    const std::optional<int64_t> condition = source.ValueOf(read->arguments[0]);
    tile.is_undecided |= !condition;
    return ReadShape(source, read->arguments[condition.value_or(0) != 0 ? 1 : 2], tile);
  }
  tile.shape = *read;
  for (const Code side : read->arguments) tile.sides.push_back(source.ValueOf(BareSide(side)));
  return read->BareName().ends_with("Shape") && !tile.sides.empty();
}

}  // namespace

bool TileAlias::IsConstant() const {
  return std::ranges::all_of(sides, &std::optional<int64_t>::has_value);
}

std::optional<int> TileAlias::MatmulLevel() const {
  if (sides.size() != 3 || !Contains(name, R"(\AL[01]_?(Tile_?)?Shape\z)") ||
      !Contains(shape.BareName(), R"(\A(Gemm)?Shape\z)")) {
    return std::nullopt;
  }
  return name[1] - '0';
}

bool HasTileAlias(Code code) { return Contains(code, kTileAlias); }

std::vector<TileAlias> TileAliases(const CppSource& source) {
  std::vector<TileAlias> tiles;
  for (const CodeMatch& alias : source.FindAll(kTileAlias)) {
    TileAlias tile{.statement = alias[0], .name = alias[1], .type = alias[2]};
    if (ReadShape(source, tile.type, tile)) tiles.push_back(std::move(tile));
  }
  return tiles;
}

Code BareSide(Code side) {
  const auto wrapped = FindAll(R"(\A(?:\w+::)*(?:_(\d+)|Int<([^<>]*)>)\z)", side);
  return wrapped.empty() ? side : Trimmed(wrapped[0][wrapped[0][1].empty() ? 2 : 1]);
}

bool PolicyAlias::IsForAttention() const { return Contains(policy.name, "FA|MLA|Attention|QK|PV"); }

std::vector<PolicyAlias> PolicyAliases(Code code) {
  std::vector<PolicyAlias> policies;
  for (const CodeMatch& alias : FindAll(kPolicyAlias, code)) {
    // An epilogue has a policy too.
    if (!Contains(alias[2], R"(\A[\w:]*\b(Mmad|Gem[mv]|Conv|Sparse)\w+\s*(<|\z))")) continue;
    const Application policy =
        ReadApplication(alias[2]).value_or(Application{alias[2], {}, alias[2]});
    policies.push_back(
        {alias[0], alias[2], policy,
         absl::StrSplit(std::string(RolesOf(policy.BareName())), ' ', absl::SkipEmpty())});
  }
  return policies;
}

std::optional<Element> ElementOf(const CppSource& source, Code code, const std::string& operand) {
  const std::string pattern = fmt::format(
      R"(\busing\s+(?:{0}Type\s*=\s*[\w:]*GemmType<|Element{0}\s*=)\s*([\w:]+)\s*[,;])", operand);
  for (const CodeMatch& match : FindAll(pattern, code)) {
    const Code type = source.Resolve(match[1]);
    if (Contains(type, R"(\A(int4|float4|fp4))")) return Element{type, 4};
    if (const std::optional<int> bytes = source.BytesOf(match[1])) return Element{type, *bytes * 8};
  }
  return std::nullopt;
}

}  // namespace tuner
