#include "tuner/init/constants.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <bit>

namespace tuner {
namespace {

using Assignment = CppOutline::Assignment;

constexpr int64_t kMostBuffers = 8;
constexpr int64_t kLargestRatio = 4;
constexpr int64_t kMostCores = 64;
// The hardware's units are no larger, and its buffers no smaller.
constexpr int64_t kLargestUnit = 512;
constexpr int64_t kSmallestMemory = 64 << 10;

// These patterns are for names in snake case.
constexpr const char* kCoreCount =
    R"(\A((used?_?)?core_?(num|count)|block_?(dim|num)|num_?(blocks|cores))\z)";
constexpr const char* kBufferCount = R"(\A(host_)?(buf(fer)?_?(num|count)|num_?buffers)\z)";
constexpr const char* kTileLength = R"(\A(static_?|max_?|ub_?)?tile_?(length|len|size|elements)\z)";
constexpr const char* kTileCount = R"(\A(tile_?(num|count)|num_?tiles)\z)";
constexpr const char* kTileSide = R"(\A(block|tile|base)_?(size_?|base_?)?[mnk]\z)";
constexpr const char* kStages = R"(\A(num_?)?stages\z)";
constexpr const char* kCommonKnob =
    R"(\A((block|tile|chunk)(_?(size|length|len|dim|width|height|rows|cols|columns))?(_?[mnkxyz])?)"
    R"(|threads(_?per_?block)?|unroll(_?factor)?|vec(tor)?_?(size|width))\z)";
constexpr const char* kHardwareUnit =
    R"(align|repeat|fractal|c0|mask|byte|bit|cache_?line|blk|cube|stride|simd|warp|brcb|\Ablock\z|)"
    R"((\A|_)(rep|vl|reg|vreg|vec|vector|b8|b16|b32|fp16|fp32|half|float|int8|int32)(_|\z)|)"
    R"((per|one|data)_?block|block_?(size|len|num|elem))";
constexpr const char* kMemory =
    R"((\A|_)(ub|l1(ab|[ab])?|l2|l0(ab|[abc])?)(_|\z)|ubsize|workspace)";
constexpr const char* kLabel =
    R"((\A|_)(index|idx|flag|event|key|mode|type|offset|id|axis|dim_?\d|zero|one|two|three|four|eight|sixteen)(_|\z))";
constexpr const char* kProblemSize =
    R"(total|hidden|head|seq|batch|rank|vocab|group|quant|expert|top_?k|page|width|(\A|_)(dim|[mnkd])\z|\A.\z|default_.\z)";

// A number that could be tuned.
struct Setting {
  Code name;
  Code statement;
  // What an edit replaces, and its value.
  Code number;
  int64_t now = 0;
  // What the parameter's name gets, where the number is only a factor of the value.
  std::string suffix;
  // The function of a local name.
  Code scope;
};

struct Verdict {
  // Why it is left. Empty if it is tuned.
  std::string reason;
  // Empty to name the parameter after the constant.
  std::string parameter;
  std::set<int64_t> values;
};

// From an eighth of `now` to `most` times it.
std::set<int64_t> SizesAround(int64_t now, int64_t most) {
  std::set<int64_t> values;
  for (int64_t value = 1; value / most <= now; value *= 2) {
    if (value * 8 >= now && value <= std::max<int64_t>(now * 2, 32768)) values.insert(value);
  }
  // Such a number is often a multiple of another.
  if (!std::has_single_bit(static_cast<uint64_t>(now))) {
    for (const int64_t sixths : {2, 3, 4, 9, 12}) {
      if (now * sixths % 6 == 0) values.insert(now * sixths / 6);
    }
  }
  return values;
}

// That decides where the code is unclear.
bool SoundsLikeTile(const std::string& name) {
  return Contains(
      name,
      R"(tile|chunk|unroll|factor|single_?core|compute_?len|(\A|_)(base|basic|split|step)(_|\z)|)"
      R"(per_?(loop|core|iter|task|pass|time|round|thread)|block_?(size_)?[mnkq]v?\z)");
}

Verdict Left(std::string reason) { return {.reason = std::move(reason)}; }

// Decides one setting.
class Judge {
 public:
  Judge(const Setting& setting, Effects effects, Dialect dialect)
      : name_(SnakeCase(setting.name)),
        now_(setting.now),
        is_in_bytes_(setting.suffix == "_bytes"),
        effects_(std::move(effects)),
        dialect_(dialect) {}

  Verdict Decide() const {
    if (Is(kLabel) || SpellsItsValue()) return Left("it is an index, a label or a plain number");
    // A smaller problem would win, and pass a check that shrinks with it. But a count of cores also
    // sizes a table with an entry for each.
    if (Has(Effect::kSizesInput) && !Is(kCoreCount)) return Left("it is a size of the problem");
    if (dialect_ != Dialect::kOther) {
      if (std::optional<Verdict> verdict = AsAscendResource()) return *verdict;
    } else if (Is(kStages) || Is(kBufferCount)) {
      return {.values = {1, 2, 3, 4}};
    } else if (Is(kCommonKnob)) {
      return {.values = SizesAround(now_, 32)};
    } else if (Has(Effect::kUnrolls) || Has(Effect::kCountsThreads)) {
      return {.values = SizesAround(now_, 4)};
    }
    const std::string reason = WhyNoTile();
    return reason.empty() ? Verdict{.values = SizesAround(now_, 4)} : Left(reason);
  }

 private:
  bool Is(const std::string& pattern) const { return Contains(name_, pattern); }
  bool Has(Effect effect) const { return effects_.contains(effect); }

  // As RANK_16 and SIZE_32K do.
  bool SpellsItsValue() const {
    return Is(fmt::format(R"((\A|_|num|const|_d)({}|{}kb?)b?(_|\z))", now_, now_ >> 10));
  }

  std::optional<Verdict> AsAscendResource() const {
    if (dialect_ == Dialect::kAscendC && now_ <= kMostCores &&
        (Is(kCoreCount) ||
         (Has(Effect::kCountsBlocks) && !Has(Effect::kSizesData) && !Is(kProblemSize)))) {
      return Verdict{"", "block_dim", {1, 2, 4, 8, 16, 20, 24, 32, 40, 48, 56, 64}};
    }
    if (now_ <= kMostBuffers &&
        (Has(Effect::kCountsBuffers) || (Is(kBufferCount) && dialect_ == Dialect::kAscendC))) {
      if (Is("single")) return Left("it says that a queue has one buffer");
      if (Is("double|db")) return Verdict{.values = {1, 2}};
      return Verdict{"", Is(kBufferCount) ? "buffer_num" : "", {1, 2, 3, 4}};
    }
    if (Is(kTileLength)) return Verdict{"", "tile_length", SizesAround(now_, 32)};
    if (Is(kTileCount)) return Verdict{"", "tile_num", SizesAround(now_, 32)};
    if (Is(kTileSide)) return Verdict{.values = SizesAround(now_, 4)};
    if (now_ >= kSmallestMemory && Is(kMemory)) {
      if (Is("ub") && Has(Effect::kIsDivided)) {
        return Verdict{
            .values = {now_ / 2048 * 256, now_ / 1024 * 256, now_ / 512 * 256, now_ / 1024 * 768}};
      }
      return Left("it is the size of a memory");
    }
    // An instruction repeats 255 times at most, over 256 bytes.
    if ((now_ == 255 || (now_ == 256 && is_in_bytes_)) && !SoundsLikeTile(name_)) {
      return Left("it is a unit of the hardware");
    }
    const bool is_unit = Is("repeat|(\\A|_)rep_") || (now_ >= kMostBuffers && now_ <= kLargestUnit);
    if (is_unit && !Is(R"(tile(_|\z))") && Is(kHardwareUnit))
      return Left("it is a unit of the hardware");
    return std::nullopt;
  }

  // Empty if it has none but that of a tile.
  std::string OtherPurpose(bool divides_work) const {
    if (Has(Effect::kAligns) && now_ <= kLargestUnit && !Has(Effect::kStepsLoop)) {
      return "it is an alignment";
    }
    if (dialect_ != Dialect::kOther && Has(Effect::kIsCompared)) {
      return "it chooses among cases";
    }
    const bool is_problem =
        dialect_ == Dialect::kOther ? Is(R"(\A[mnk]\z|total)") : Is(kProblemSize);
    // A tile may size a workspace too.
    const bool is_surely_tile =
        Has(Effect::kStepsLoop) || (divides_work && Has(Effect::kSizesBuffer));
    if (is_problem || (Has(Effect::kSizesData) && !is_surely_tile)) {
      return "it is a size of the problem";
    }
    return "";
  }

  std::string WhyNoTile() const {
    // A factor of two is seldom a tile.
    const bool sounds_like_tile =
        SoundsLikeTile(name_) && (now_ > kLargestRatio || !Is("factor|split"));
    if (Is("(\\A|_)ratio|top_?k") && !Is("tile")) return "it is a size of the problem";
    const bool divides_work =
        Has(Effect::kStepsLoop) || Has(Effect::kSplitsWork) || Has(Effect::kIsTileArgument);
    if (std::string other = OtherPurpose(divides_work); !sounds_like_tile && !other.empty())
      return other;
    const bool is_large = now_ > kLargestRatio || (now_ > 2 && Has(Effect::kStepsLoop));
    if (divides_work && (is_large || sounds_like_tile || dialect_ == Dialect::kOther)) return "";
    const auto signs = std::ranges::count_if(effects_, [](Effect one) {
      return one >= Effect::kBoundsLoop && one <= Effect::kIsTemplateArgument;
    });
    if (sounds_like_tile && (signs > 0 || Has(Effect::kDivides))) return "";
    // Outside Ascend's kernels a bound and an array are as likely the problem's.
    if (signs > 1 && dialect_ != Dialect::kOther && now_ > kMostBuffers &&
        !Has(Effect::kIsDivided)) {
      return "";
    }
    if (Has(Effect::kBoundsLoop))
      return "it bounds a loop, and another value would skip or add work";
    if (Has(Effect::kSizesBuffer)) return "it sizes a buffer, but does not divide the work";
    return "init found no buffer, loop or tile that it sizes";
  }

  const std::string name_;
  const int64_t now_;
  const bool is_in_bytes_;
  const Effects effects_;
  const Dialect dialect_;
};

class ConstantTuner {
 public:
  ConstantTuner(CppDraft& draft, const ValueFlow& flow, Dialect dialect)
      : draft_(draft), source_(draft.source()), flow_(flow), dialect_(dialect) {}

  CppSource::Tuned Tune() {
    for (const CppSource::File& file : source_.files()) {
      for (const Assignment& one : source_.OutlineOf(file).assignments) ReadAssignment(one);
    }
    ReadArguments();
    std::vector<std::pair<const Setting*, Verdict>> verdicts;
    for (const Setting& setting : settings_) verdicts.emplace_back(&setting, Decide(setting));
    // The launch comes first in a study, and the buffers last.
    std::ranges::stable_sort(verdicts, {}, [](const auto& one) {
      return (one.second.parameter == "buffer_num") - (one.second.parameter == "block_dim");
    });
    for (const auto& [setting, verdict] : verdicts) {
      if (verdict.reason.empty()) {
        AddParameter(*setting, verdict);
      } else {
        Leave(setting->name, setting->number, verdict.reason);
      }
    }
    return tuned_;
  }

 private:
  // Once for each name and reason.
  void Leave(Code name, Code place, const std::string& reason) {
    if (left_.emplace(name, reason).second)
      draft_.Leave(source_.Where(place), std::string(name), reason);
  }

  static bool IsLiteral(Code value) {
    return !value.empty() && !Contains(value, R"(\b[A-Za-z_]|["'.{,]|\b\d+e)");
  }

  // Fills in the number that stands for the whole value, if there is one.
  bool FindNumber(Code value, Setting& setting) const {
    const auto factor = FindAll(R"(\A(\d+)[uUlL]*\s*([*/])\s*(sizeof\s*\([^()]*\)|\w+)\z)", value);
    if (IsLiteral(value)) {
      setting.number = value;
    } else if (!factor.empty() && factor[0][3].starts_with("sizeof")) {
      setting.number = factor[0][1];
      setting.suffix = factor[0][2] == "/" ? "_bytes" : "_elements";
    } else if (!factor.empty() && factor[0][2] == "*" && source_.ValueOf(value) &&
               Contains(SnakeCase(setting.name), kTileLength) &&
               !Contains(factor[0][3], "(?i)tile")) {
      setting.number = factor[0][1];
      setting.suffix = "_factor";
    } else {
      return false;
    }
    setting.now = source_.ValueOf(setting.number).value_or(0);
    return true;
  }

  // Whether the name gets no other value than this, but for a zero to start with, or a copy of it.
  bool IsSetOnce(const Setting& setting, Code value) const {
    const std::set<Code> copies = flow_.CopiesOf(setting.name);
    return std::ranges::all_of(flow_.Into(setting.name, setting.scope), [&](const auto* other) {
      return other->value == value || (other->value == "0" && setting.scope.empty()) ||
             (other->terms.size() == 1 && other->terms[0].part == Term::kWhole &&
              copies.contains(other->terms[0].name) && !Contains(other->value, R"([*/]|\(.*,)"));
    });
  }

  void ReadAssignment(const Assignment& one) {
    if (one.kind == Assignment::kUpdate || draft_.IsEdited(one.value)) return;
    const CppOutline::Function* function = source_.FunctionAt(one.name);
    Setting setting{.name = one.name, .statement = one.statement};
    const bool is_constant = one.kind == Assignment::kConstant;
    if (function != nullptr && one.kind != Assignment::kStore && !one.statement.starts_with('#')) {
      setting.scope = function->whole;
    }
    if (!FindNumber(one.value, setting)) {
      if (is_constant) LeaveOther(one, function == nullptr);
    } else if (is_constant || (setting.now > 1 && IsSetOnce(setting, one.value))) {
      settings_.push_back(setting);
    }
  }

  void LeaveOther(const Assignment& constant, bool is_global) {
    if (Contains(constant.value, R"(\A(true|false)\z)")) {
      Leave(constant.name, constant.name, "it is a switch, and no size");
    } else if (Contains(constant.value, R"(\A-?(\d*\.\d|\d+\.|\d+e))")) {
      Leave(constant.name, constant.name, "it is no whole number");
    } else if (!Contains(constant.value, R"(["{])") &&
               (is_global || HasWord(constant.statement, "constexpr") ||
                source_.ValueOf(constant.value))) {
      Leave(constant.name, constant.name, "it is computed from others, and follows them");
    }
  }

  // Numbers that are written straight into a launch, a setter or a template.
  void ReadArguments() {
    for (
        const CodeMatch& match : source_.FindAll(
            R"((\w+(?:<[^<>;]*>)?\s*<<<|SetBlockDim\(|ACLRT_LAUNCH_KERNEL\(\w+\)\()\s*(\d+)\s*[,)])")) {
      if (dialect_ == Dialect::kAscendC) AddArgument("blockDim", match[0], match[2]);
    }
    for (const Application& split : source_.Calls("SetFixSplit")) {
      const Code names[] = {"baseM", "baseN", "baseK"};
      for (size_t i = 0; i < std::min<size_t>(split.arguments.size(), 3); ++i) {
        if (IsNumber(split.arguments[i])) AddArgument(names[i], split.whole, split.arguments[i]);
      }
    }
    for (const ValueFlow::Flow& flow : flow_.flows()) {
      const bool is_setter = Contains(flow.statement, R"(\A[\w.>-]*\bset_\w+\()");
      if ((!flow.is_argument && !is_setter) || !IsLiteral(flow.value)) continue;
      const Setting setting{flow.name, flow.statement, flow.value,
                            source_.ValueOf(flow.value).value_or(0)};
      if (setting.now > 1 && IsSetOnce(setting, flow.value) && !draft_.IsEdited(flow.value) &&
          Decide(setting).reason.empty()) {
        settings_.push_back(setting);
      }
    }
  }

  void AddArgument(Code name, Code statement, Code number) {
    const Setting setting{name, statement, number, source_.ValueOf(number).value_or(0)};
    settings_.push_back(setting);
    arguments_.insert(number.data());
  }

  Verdict Decide(const Setting& setting) const {
    if (setting.now <= 0 || setting.now > std::numeric_limits<int32_t>::max()) {
      return Left("it is no size");
    }
    if (!arguments_.contains(setting.number.data())) {
      if (!flow_.IsRead(setting.name, setting.scope)) return Left("the kernel does not use it");
      if (draft_.IsReplaced(setting.name)) return Left("the tile that it stands in is tuned");
    }
    const Effects effects = flow_.EffectsOf(setting.name, setting.scope);
    Verdict verdict = Judge(setting, effects, dialect_).Decide();
    if (!verdict.reason.empty()) return verdict;
    if (std::ranges::any_of(settings_, [&](const Setting& other) {
          return other.name == setting.name && other.now != setting.now &&
                 &source_.FileOf(other.number) == &source_.FileOf(setting.number);
        })) {
      return Left("it has several values in this file");
    }
    if (verdict.parameter == "block_dim" && AsksForCores(source_)) {
      return Left("the code asks the platform for its cores");
    }
    if (setting.suffix == "_factor") verdict.values = SizesAround(setting.now, 4);
    return verdict;
  }

  // Sites of one name and value must agree, as a block dim and a core count do, or the host's and
  // the kernel's tile. So they share a parameter.
  void AddParameter(const Setting& setting, const Verdict& verdict) {
    const std::string stem =
        (verdict.parameter.empty() ? SnakeCase(setting.name) : verdict.parameter) + setting.suffix;
    const std::string name = draft_.SharedParameter(stem, verdict.values, setting.now);
    tuned_[std::string(setting.name)] = setting.suffix.empty() ? name : "";
    draft_.Found(setting.number, fmt::format("{} {}, as {}", setting.name, setting.now, name));
    draft_.Replace(setting.statement, setting.number, {.replacement = "${" + name + "}"});
  }

  CppDraft& draft_;
  const CppSource& source_;
  const ValueFlow& flow_;
  const Dialect dialect_;
  std::vector<Setting> settings_;
  // The numbers whose names are ours, and not the source's.
  std::set<const char*> arguments_;
  std::set<std::pair<Code, std::string>> left_;
  CppSource::Tuned tuned_;
};

}  // namespace

CppSource::Tuned TuneConstants(CppDraft& draft, const ValueFlow& flow, Dialect dialect) {
  return ConstantTuner(draft, flow, dialect).Tune();
}

std::string SnakeCase(Code name) {
  std::string snake;
  if (Contains(name, R"(\Ak[A-Z][A-Za-z])")) name.remove_prefix(1);
  name = name.substr(0, name.find_last_not_of('_') + 1);
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  for (size_t i = 0; i < name.size(); ++i) {
    const bool starts_word = i > 0 && absl::ascii_isupper(name[i]) && name[i - 1] != '_' &&
                             (absl::ascii_islower(name[i - 1]) ||
                              (i + 1 < name.size() && absl::ascii_islower(name[i + 1])));
    if (starts_word) snake += '_';
    snake += absl::ascii_tolower(name[i]);
  }
  return snake;
}

bool UsesCube(const CppSource& source) {
  return !source.FindAll(R"(\b(?i:m?mad)\b|\bMatmul\w*<|Position::[AB]1\b)").empty();
}

}  // namespace tuner
