#include "tuner/advice/catlass_checks.h"

#include <algorithm>
#include <cmath>

#include "tuner/scan/catlass_code.h"

namespace tuner {
namespace {

constexpr double kL1Bytes = 512 << 10;
constexpr double kA2L0cBytes = 128 << 10;
constexpr double kAscend950L0cBytes = 256 << 10;
constexpr int kSumBytes = 4;
constexpr int kUsualStages = 2;

// Judges one file.
class CatlassCheck {
 public:
  CatlassCheck(const CppSource& source, const CppSource::File& file, const RuleLimits& limits,
               CheckedSource& checked)
      : source_(source), file_(file), limits_(limits), checked_(checked) {
    for (const char* rule : {"C1", "C2", "C3", "C4", "C5", "C6", "C7"}) checked.sites[rule];
    checked.kernel_code[file.path] = file.code;
  }

  void CheckTile(const TileAlias& tile) {
    if (!Contains(tile.name, "L1|UB")) return;
    const std::optional<Element> element = ElementOf(source_, file_.code, "A");
    const bool is_plain = tile.IsConstant() && !tile.is_undecided && tile.sides.size() >= 2 &&
                          !Contains(tile.statement, "Conv|Fmap|Filter");
    if (!is_plain) {
      for (const char* rule : {"C1", "C2", "C3"}) Note(rule, tile.name, false);
      return;
    }
    const auto side = [&](size_t axis) {
      return static_cast<double>(tile.sides[axis].value_or(0));
    };
    // Where the type is not known, a finding must hold for the narrowest and the widest.
    const double least_bytes = element ? element->bits / 8.0 : 1;
    const double most_bytes = element ? element->bits / 8.0 : 4;
    const auto judge = [&](const char* rule, const auto& has_symptom) {
      const bool narrow = has_symptom(least_bytes);
      const bool wide = has_symptom(most_bytes);
      if (narrow || wide) Note(rule, tile.name, narrow && wide);
    };
    judge("C3", [&](double bytes) {
      return std::fmod(side(tile.sides.size() - 1) * bytes, Limit("C3", "alignment")) != 0;
    });
    // Attention's tiles are bound to its heads and pages, and a GEMV has no sums to keep.
    if (tile.MatmulLevel() != 1 || std::ranges::any_of(policies_, &PolicyAlias::IsForAttention))
      return;
    const double l0c = Contains(file_.code, "Ascend950") ? kAscend950L0cBytes : kA2L0cBytes;
    if (side(0) * side(1) * kSumBytes < Limit("C1", "least") * l0c) Note("C1", tile.name, true);
    judge("C2", [&](double bytes) {
      return (side(0) + side(1)) * side(2) * bytes * kUsualStages < Limit("C2", "least") * kL1Bytes;
    });
  }

  void CheckPolicies() {
    for (const PolicyAlias& alias : policies_) {
      if (alias.policy.BareName() == "MmadAtlasA2Pingpong" &&
          Contains(file_.code, R"(BasicMatmul\s*<)")) {
        Note("C5", alias.type, true);
      }
      if (alias.roles.empty() && !alias.policy.arguments.empty()) Note("C4", alias.type, false);
      for (size_t i = 0; i < alias.roles.size(); ++i) CheckArgument(alias, i);
    }
  }

  void CheckSwizzles() {
    const auto swizzles = FindAll(R"(IdentityBlockSwizzle<\s*(\w*)\s*,?\s*(\w*))", file_.code);
    for (const CodeMatch& swizzle : swizzles) {
      if (swizzle[1].empty() || source_.ValueOf(swizzle[1]) == 1) {
        Note("C7", swizzle[0], true);
      } else if (std::ranges::all_of(swizzles,
                                     [&](auto& other) { return other[2] == swizzle[2]; })) {
        Note("C7", swizzle[0], false);
      }
    }
  }

 private:
  void CheckArgument(const PolicyAlias& alias, size_t place) {
    const std::string& role = alias.roles[place];
    const bool is_given = place < alias.policy.arguments.size();
    const std::optional<int64_t> value =
        is_given ? source_.ValueOf(alias.policy.arguments[place]) : 0;
    const std::optional<Element> element = ElementOf(source_, file_.code, "A");
    // Whole numbers cannot have the unit flag, and a full load keeps A in one stage.
    if (role == "unit_flag" && !(element && Contains(element->type, "int"))) {
      if (value.value_or(0) == 0) Note("C4", alias.type, value.has_value());
    } else if (role == "shuffle_k") {
      if (value.value_or(0) == 0) Note("C5", alias.type, value.has_value());
    } else if (is_given && role.ends_with("stages") && role != "l0c_stages" &&
               !alias.policy.name.ends_with("FullLoadA") && value.value_or(1) == 1) {
      Note("C6", alias.type, value.has_value());
    }
  }

  double Limit(const std::string& rule, const std::string& name) const {
    const Value* value = limits_.contains(rule) ? limits_.at(rule).Find(name) : nullptr;
    return value == nullptr ? 1 : AsNumber(*value).value_or(1);
  }

  void Note(const std::string& rule, Code where, bool sure) {
    const int line = 1 + static_cast<int>(std::count(file_.code.data(), where.data(), '\n'));
    checked_.sites[rule].push_back({{file_.path, line}, sure});
  }

  const CppSource& source_;
  const CppSource::File& file_;
  const RuleLimits& limits_;
  CheckedSource& checked_;
  const std::vector<PolicyAlias> policies_ = PolicyAliases(file_.code);
};

}  // namespace

CheckedSource CheckCatlass(const std::map<std::string, std::string>& texts,
                           const RuleLimits& limits) {
  CheckedSource checked;
  for (const auto& [path, text] : texts) {
    if (!HasTileAlias(text)) continue;
    const CppSource source = CppSource::WithoutStrings({{path, text}});
    const std::vector<TileAlias> tiles = TileAliases(source);
    if (tiles.empty()) continue;
    CatlassCheck check(source, source.files()[0], limits, checked);
    for (const TileAlias& tile : tiles) check.CheckTile(tile);
    check.CheckPolicies();
    check.CheckSwizzles();
  }
  return checked;
}

}  // namespace tuner
