// Catlass's tiles but for a plain matmul's, and its swizzles.
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "tuner/init/catlass.h"
#include "tuner/init/constants.h"

namespace tuner {
namespace {

// The cube's sides are multiples of it.
constexpr int64_t kFractal = 16;

// A kind of tile is told by "<alias> <shape>" and by its number of sides.
struct TileKind {
  const char* pattern;
  const char* axes;
};
constexpr TileKind kTileKinds[] = {
    {"ConvCore", "batches depths channels pixels"},
    {"ConvFmapL1", "m kd cin1"},
    {"ConvFilterL1", "kd cin1 cout"},
    {"ConvL0", "m k n"},
    {"Fmap", "ho wo cin1"},
    {"Filter", "cout cin1"},
    {"MatrixShape", "rows columns"},
    {"", "m n"},
    {"", "m n k"},
};

std::vector<std::string> AxesOf(const TileAlias& tile) {
  const std::string both = fmt::format("{} {}", tile.name, tile.shape.name);
  for (const auto& [pattern, names] : kTileKinds) {
    std::vector<std::string> axes = absl::StrSplit(names, ' ');
    if (axes.size() == tile.sides.size() && Contains(both, pattern)) return axes;
  }
  std::vector<std::string> axes;
  for (size_t i = 0; i < tile.sides.size(); ++i) axes.push_back(std::to_string(i));
  return axes;
}

std::set<int64_t> SidesAround(int64_t now) {
  const int64_t step = now % kFractal == 0 ? kFractal : 1;
  std::set<int64_t> sides = {now + step, now + 2 * step};
  if (now > 2 * kFractal) sides.clear();
  for (const int64_t quarters : {1, 2, 3, 6, 8, 16}) {
    if (now * quarters % (4 * step) == 0) sides.insert(now * quarters / 4);
  }
  return sides;
}

class TileWriter {
 public:
  explicit TileWriter(CppDraft& draft) : draft_(draft), source_(draft.source()) {}

  void Write(const std::vector<TileAlias>& tiles) {
    for (const TileAlias& tile : tiles) {
      const auto first = std::ranges::find_if(tiles, [&](const TileAlias& other) {
        return other.name == tile.name && &source_.FileOf(other.name) == &source_.FileOf(tile.name);
      });
      if (first->type != tile.type) {
        draft_.Leave(tile.name, "an earlier tile of this name, which is tuned, has other sides");
      } else if (std::ranges::none_of(tile.sides, [](auto side) { return side.has_value(); })) {
        draft_.Leave(tile.name, "it is computed from others, and follows them");
      } else {
        Tune(tile);
      }
    }
    for (const auto& [stem, sides] : sides_) WriteRules(stem, sides);
  }

 private:
  // By axis, a parameter or a number.
  using Sides = std::map<std::string, std::string>;

  // "l1_qk" for L1TileShapeQK.
  static std::string StemOf(const TileAlias& tile) {
    std::vector<std::string> words = absl::StrSplit(SnakeCase(tile.name), '_', absl::SkipEmpty());
    std::erase_if(words, [](auto& word) { return word == "tile" || word == "shape"; });
    return words.empty() ? "tile" : absl::StrJoin(words, "_");
  }

  // Why a side has no effect on the time, if Catlass's blocks are known to give it none.
  std::string WhyIdle(const TileAlias& tile, const std::string& axis) const {
    if (tile.shape.BareName() == "Conv2dL0Shape" && axis == "m")
      return "the kernel does not use it";
    const Code code = source_.FileOf(tile.name).code;
    const bool has_fixed_blocks = Contains(code, "MmadAtlasA2(FA|A?MLA)") ||
                                  (Contains(code, "MmadFAI") && Contains(code, "AtlasA2"));
    return has_fixed_blocks && axis != "k"
               ? "it only reserves L1; the blocks' rows and columns are the code's own"
               : "";
  }

  void Tune(const TileAlias& tile) {
    const std::vector<std::string> axes = AxesOf(tile);
    const std::string stem = StemOf(tile);
    std::vector<std::string> spelt;
    std::vector<std::string> names;
    Sides sides;
    for (size_t i = 0; i < axes.size(); ++i) {
      const Code bare = BareSide(tile.shape.arguments[i]);
      spelt.push_back(LiteralReplacement(bare));
      const std::string idle = tile.sides[i] > 0 ? WhyIdle(tile, axes[i]) : "it is no constant";
      if (!idle.empty()) {
        if (tile.sides[i]) sides[axes[i]] = std::to_string(*tile.sides[i]);
        draft_.Leave(source_.Where(tile.name), fmt::format("{}'s {}", tile.name, axes[i]), idle);
        continue;
      }
      const std::string name =
          draft_.SharedParameter(stem + "_" + axes[i], SidesAround(*tile.sides[i]), *tile.sides[i]);
      names.push_back(fmt::format("{} {}", name, *tile.sides[i]));
      sides[axes[i]] = name;
      // Other code may count on the constant.
      if (const auto constant = source_.ConstantNamed(bare)) {
        draft_.Replace(constant->statement, constant->value, {.replacement = "${" + name + "}"});
      } else {
        spelt.back() = "${" + name + "}";
      }
    }
    if (names.empty()) return;
    draft_.Found(tile.name, fmt::format("{}, as {}", tile.name, absl::StrJoin(names, ", ")));
    if (tile.is_undecided) {
      draft_.ToDo(source_.Where(tile.type) +
                  ": the tile depends on a condition; its last choice is tuned");
    }
    draft_.Replace(tile.statement, tile.shape.whole,
                   {.replacement = SpellShape(tile.shape, spelt)});
    sides_.try_emplace(stem, sides);
    bits_ = std::max(
        bits_, ElementOf(source_, source_.FileOf(tile.name).code, "A").value_or(Element{}).bits);
    if (tile.shape.BareName() == "MatrixShape" && tile.IsConstant()) {
      draft_.RequireIfObeyed(fmt::format("{} * {} <= {}", sides["rows"], sides["columns"],
                                         *tile.sides[0] * *tile.sides[1]),
                             "The epilogue's tile is known to fit at its present size.");
    }
  }

  // Each `{axis}` in the rule is that side. Nothing is written if the tile lacks one.
  void Require(const Sides& sides, std::string rule, const std::string& why) {
    for (const auto& [axis, value] : sides) absl::StrReplaceAll({{"{" + axis + "}", value}}, &rule);
    absl::StrReplaceAll({{"{bytes}", std::to_string(bits_ == 0 ? 2 : std::max(bits_ / 8, 1))}},
                        &rule);
    if (rule.find('{') == std::string::npos) draft_.RequireIfObeyed(rule, why);
  }

  void WriteRules(const std::string& stem, Sides sides) {
    const bool is_convolution = sides_.contains("fmap_l1");
    if (stem == "ub") {
      Require(sides, "{m} * {n} * {bytes} <= 65536 and max({m}, {n}) * {bytes} <= 8192",
              "The GEMV block's parts of the unified buffer, in two stages.");
    } else if (stem == "filter_l1" && is_convolution) {
      for (const auto& [axis, value] : sides_["fmap_l1"]) sides["fmap_" + axis] = value;
      if (!sides.contains("kd")) {
        Require(sides, "{cin1} % {fmap_cin1} == 0",
                "The filter's channels are whole tiles of the map's.");
      }
      Require(sides, "{fmap_ho} * {fmap_wo} * {cout} * {bytes} <= hw.l0c_bytes",
              "The result fits L0C.");
    } else if (stem.starts_with("l1")) {
      Require(sides, "({m} + {n}) * {k} * {bytes} * 2 <= hw.l1_bytes", "Two stages fit L1.");
      if (!sides.contains("k"))
        Require(sides, "{m} * {n} * {bytes} * 2 <= hw.l1_bytes", "Two stages fit L1.");
      // The L0 tile is then the L1 tile.
      if (!sides_.contains("l0" + stem.substr(2))) WriteL0Rules(sides);
    } else if (stem.starts_with("l0")) {
      WriteL0Rules(sides);
      const auto l1 = sides_.find("l1" + stem.substr(2));
      if (l1 != sides_.end()) WriteNesting(sides, l1->second);
    }
  }

  void WriteL0Rules(const Sides& sides) {
    if (!sides.contains("k"))
      Require(sides, "{m} * {n} * {bytes} * 2 <= hw.l0b_bytes", "Two stages fit L0B.");
    Require(sides, "{m} * {k} * {bytes} * 2 <= hw.l0a_bytes", "Two stages fit L0A.");
    Require(sides, "{n} * {k} * {bytes} * 2 <= hw.l0b_bytes", "Two stages fit L0B.");
    if (sides.contains("k")) Require(sides, "{m} * {n} * 4 <= hw.l0c_bytes", "The sums fit L0C.");
  }

  // Most blocks cut their L1 tile along its last side alone.
  void WriteNesting(const Sides& l0, const Sides& l1) {
    const std::string last = l0.contains("k") ? "k" : "n";
    for (const auto& [axis, inner] : l0) {
      if (!l1.contains(axis)) continue;
      if (axis == last || !draft_.RequireIfObeyed(fmt::format("{} == {}", inner, l1.at(axis)),
                                                  "Both levels have this side alike.")) {
        draft_.RequireIfObeyed(fmt::format("{} <= {}", inner, l1.at(axis)),
                               "The L0 tile is a part of the L1 tile.");
      }
    }
  }

  CppDraft& draft_;
  const CppSource& source_;
  // By the start of their parameters' names.
  std::map<std::string, Sides> sides_;
  // Of an element. 0 if it is not known.
  int bits_ = 0;
};

}  // namespace

void DraftTiles(CppDraft& draft, const std::vector<TileAlias>& tiles) {
  TileWriter(draft).Write(tiles);
}

std::string SpellShape(const Application& shape, const std::vector<std::string>& sides) {
  // TLA has names such as _128 for a few numbers only.
  const Code scope = shape.name.substr(0, shape.name.size() - shape.BareName().size());
  const std::string open = shape.BareName() == "Shape" ? fmt::format("{}Int<", scope) : "";
  const std::string close = open.empty() ? "" : ">";
  return fmt::format("{}<{}{}{}>", shape.name, open, absl::StrJoin(sides, close + ", " + open),
                     close);
}

void DraftSwizzle(CppDraft& draft, Code code) {
  const CppSource& source = draft.source();
  const std::string start = R"(IdentityBlockSwizzle<)";
  std::vector<std::array<int64_t, 2>> sites;
  for (const CodeMatch& match : FindAll(R"(\w*)" + start + "[^<>]*>", code)) {
    const std::optional<Application> swizzle = ReadApplication(match[0]);
    if (!swizzle || swizzle->arguments.size() > 2) return;
    std::array<int64_t, 2>& site = sites.emplace_back(std::array<int64_t, 2>{1, 0});
    for (size_t i = 0; i < swizzle->arguments.size(); ++i) {
      site[i] = source.ValueOf(swizzle->arguments[i]).value_or(-1);
      if (site[i] >= 0) continue;
      return draft.ToDo(source.Where(match[0]) + ": the swizzle is no constant, and not tuned");
    }
    draft.Found(match[0], fmt::format("swizzle offset {}, direction {}", site[0], site[1]));
  }
  if (sites.empty()) return;
  draft.AddParameter("swizzle_offset", {1, 2, 3, 4, 5, 6, 8}, sites[0][0]);
  if (std::ranges::any_of(sites, [&](auto& site) { return site[0] != sites[0][0]; })) {
    draft.ToDo("the swizzles' offsets differ; `baseline` lists the first");
  }
  DraftEdit both{.replacement = R"(\1${swizzle_offset}, ${swizzle_direction}>)"};
  if (std::ranges::all_of(sites, [&](auto& site) { return site[1] == sites[0][1]; })) {
    draft.AddParameter("swizzle_direction", {0, 1}, sites[0][1]);
  } else {
    draft.AddParameter("swizzle_direction", {0, 1}, -1);
    draft.Set("direction_by_shape", "yes");
    draft.EditAll(code, "(" + start + ")[^<>,]*",
                  {.replacement = R"(\1${swizzle_offset})", .when = "swizzle_direction < 0"});
    both.when = "swizzle_direction >= 0";
  }
  draft.EditAll(code, "(" + start + ")[^<>]*>", both);
}

}  // namespace tuner
