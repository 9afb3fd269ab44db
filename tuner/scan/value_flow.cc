#include "tuner/scan/value_flow.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

namespace tuner {
namespace {

using Parts = std::set<Term::Part>;

const Parts kUnchanged = {Term::kWhole};
const Parts kMultiplied = {Term::kWhole, Term::kFactor};
const Parts kScaled = {Term::kWhole, Term::kFactor, Term::kDividend};
const Parts kGrowing = {Term::kWhole, Term::kFactor, Term::kDividend, Term::kAddend};
const Parts kAnyPart = {Term::kWhole,   Term::kFactor,    Term::kDividend, Term::kAddend,
                        Term::kDivisor, Term::kAlignment, Term::kOther};

// How much of the code after a test is searched for a refusal.
constexpr size_t kRefusalBytes = 80;

template <class Map>
auto ValuesAt(const Map& map, Code key) {
  const auto [first, end] = map.equal_range(key);
  return std::ranges::subrange(first, end) | std::views::values;
}

bool IsInScope(Code scope, Code code) { return scope.empty() || Encloses(scope, code); }

// The names from which a size is followed depend on how directly it must act.
bool NeedsTheValueItself(Effect effect) {
  return effect != Effect::kSizesBuffer && effect != Effect::kSizesCopy &&
         effect != Effect::kSizesData;
}

}  // namespace

ValueFlow::ValueFlow(const CppSource& source) : source_(source) {
  for (const CppSource::File& file : source.files()) {
    const CppOutline& outline = source.OutlineOf(file);
    for (const auto& one : outline.functions) parameters_.emplace(one.name, &one.parameters);
    for (const auto& one : outline.templates)
      template_parameters_.emplace(one.name, &one.parameters);
  }
  for (const CppSource::File& file : source.files()) {
    const CppOutline& outline = source.OutlineOf(file);
    std::set<const char*> written;
    for (const CppOutline::Assignment& one : outline.assignments) {
      const bool is_update = one.kind == CppOutline::Assignment::kUpdate;
      AddFlow(one.name, is_update ? Code() : one.value, one.statement);
      if (!is_update) written.insert(one.name.data());
    }
    for (const CppOutline::Call& call : outline.calls) ReadCall(call);
    ReadOtherUses(outline);
    const Tokens tokens(file.code);
    for (size_t at = 0; at < tokens.size(); ++at) {
      const Code word = tokens[at];
      if (!IsWord(word) || written.contains(word.data()) || word.starts_with("set_")) continue;
      reads_.emplace(FieldName(word), word);
      if (tokens[at - 1] == "==" || tokens[at - 1] == "!=" || tokens[at - 1] == "case") {
        uses_.emplace(word, Use{Effect::kIsCompared, {word, Term::kWhole}});
      }
    }
  }
  ReadQuotients();
}

void ValueFlow::AddFlow(Code name, Code value, Code statement, bool is_argument) {
  flows_into_.emplace(name, flows_.size());
  std::vector<Term> terms = TermsOf(value);
  for (const Term& term : terms) {
    flows_from_.emplace(term.name, std::pair(term, flows_.size()));
    if (term.part == Term::kAlignment) uses_.emplace(term.name, Use{Effect::kAligns, term});
  }
  flows_.push_back({name, value, statement, std::move(terms), is_argument});
}

void ValueFlow::AddUse(Effect effect, Code expression, const Parts& parts) {
  for (const Term& term : TermsOf(expression)) {
    if (parts.contains(term.part)) uses_.emplace(term.name, Use{effect, term});
    if (term.part == Term::kAlignment) uses_.emplace(term.name, Use{Effect::kAligns, term});
  }
}

void ValueFlow::ReadArguments(const CppOutline::Call& call, const std::vector<Code>& parameters,
                              const std::vector<Code>& arguments) {
  for (size_t i = 0; i < std::min(parameters.size(), arguments.size()); ++i) {
    const Code parameter = DeclaredName(parameters[i]);
    if (!IsWord(parameter) || arguments[i].empty()) continue;
    AddFlow(parameter, arguments[i], call.whole, /*is_argument=*/true);
    const bool is_output =
        parameters[i].find('&') != Code::npos && !HasWord(parameters[i], "const");
    if (is_output) AddFlow(DeclaredName(arguments[i]), parameter, call.whole);
  }
}

void ValueFlow::ReadCall(const CppOutline::Call& call) {
  static const RE2 arithmetic(R"((?i)\w*(min|max|ceil|div|align|round)\w*)");
  // What such helpers do is known by their names, and their parameters would mix all callers.
  const bool is_helper = call.arguments.size() <= 2 && RE2::FullMatch(call.name, arithmetic);
  if (!is_helper) {
    std::set<std::vector<Code>> overloads;
    for (const auto* one : ValuesAt(parameters_, call.name)) {
      if (one->size() >= call.arguments.size()) overloads.insert(*one);
    }
    for (const auto& parameters : overloads) ReadArguments(call, parameters, call.arguments);
    for (const auto* one : ValuesAt(template_parameters_, call.name)) {
      ReadArguments(call, *one, call.options);
    }
  }
  // A setter of the tiling, or a member in a constructor's list.
  if (call.arguments.size() == 1 && (call.name.starts_with("set_") || call.name.ends_with('_'))) {
    AddFlow(FieldName(call.name), call.arguments[0], call.whole);
  }
  for (size_t i = 0; i < std::min<size_t>(call.launch.size(), 2); ++i) {
    AddUse(i == 0 ? Effect::kCountsBlocks : Effect::kCountsThreads, call.launch[i], kUnchanged);
    if (i == 0) AddUse(Effect::kSplitsWork, call.launch[i], {Term::kDivisor});
  }
  ReadLibraryCall(call);
}

void ValueFlow::ReadLibraryCall(const CppOutline::Call& call) {
  static const RE2 allocates(
      R"((acl\w*|cuda|hip|_mm_)?[mMc]alloc\w*|GmAlloc|aligned_alloc|posix_memalign|SetGlobalBuffer|resize)");
  static const RE2 transfers(R"((aclrt|cuda|hip)Memcpy(Async)?|ReadFile|WriteFile)");
  static const RE2 tiles(R"(\w*Shape|SetFixSplit|Int)");
  const std::vector<Code>& arguments = call.arguments;
  const Code name = call.name;
  const auto use_all = [&](Effect effect, const std::vector<Code>& list, const Parts& parts) {
    for (const Code one : list) AddUse(effect, one, parts);
  };
  if (name == "InitBuffer" && arguments.size() >= 2) {
    AddUse(Effect::kSizesBuffer, arguments.back(), kGrowing);
    AddUse(Effect::kDividesBuffer, arguments.back(), {Term::kDivisor});
    if (arguments.size() == 3) AddUse(Effect::kCountsBuffers, arguments[1], kUnchanged);
  } else if (name == "SetBlockDim" && !arguments.empty()) {
    AddUse(Effect::kCountsBlocks, arguments[0], kUnchanged);
  } else if (name == "EXEC_KERNEL_CMD" && arguments.size() > 1) {
    AddUse(Effect::kCountsBlocks, arguments[1], kUnchanged);
  } else if (name.starts_with("DataCopy") && arguments.size() == 3) {
    AddUse(Effect::kSizesCopy, arguments[2], kMultiplied);
  } else if (RE2::FullMatch(name, transfers)) {
    use_all(Effect::kSizesInput, arguments, kMultiplied);
  } else if (RE2::FullMatch(name, allocates)) {
    use_all(Effect::kSizesData, arguments, kMultiplied);
  } else if (RE2::FullMatch(name, tiles)) {
    use_all(Effect::kIsTileArgument, name == "SetFixSplit" ? arguments : call.options, kUnchanged);
  } else if (name == "min" || name == "Min" || name == "MIN") {
    // As in `min(TILE, n - done)`.
    const auto is_rest = [](Code one) { return Contains(one, R"([\w)]\s*-\s*[A-Za-z(])"); };
    if (std::ranges::any_of(arguments, is_rest)) use_all(Effect::kStepsLoop, arguments, kUnchanged);
  } else if (name == "tie" || name == "GetCoreMemSize" || name == "swap") {
    for (const Code one : arguments) AddFlow(DeclaredName(one), {}, call.whole);
  } else if (!template_parameters_.contains(name)) {
    use_all(Effect::kIsTemplateArgument, call.options, kUnchanged);
  }
}

void ValueFlow::ReadOtherUses(const CppOutline& outline) {
  for (const CppOutline::Loop& loop : outline.loops) {
    AddUse(Effect::kBoundsLoop, loop.bound, {Term::kWhole, Term::kAddend});
    AddUse(Effect::kSplitsWork, loop.bound, {Term::kDivisor});
    for (const Term& term : TermsOf(loop.step)) {
      // A step that is also in the bound is a row's length.
      if (!kMultiplied.contains(term.part) || HasWord(loop.bound, term.name)) continue;
      uses_.emplace(term.name, Use{Effect::kStepsLoop, term});
    }
  }
  for (const CppOutline::Extent& extent : outline.extents) {
    const CppOutline::Function* function = outline.FunctionAt(extent.size);
    const bool is_shared = HasWord(extent.statement, "__shared__");
    const bool is_data = !is_shared && (function == nullptr || function->name == "main");
    AddUse(is_data ? Effect::kSizesData : Effect::kSizesBuffer, extent.size, kGrowing);
    if (is_shared) AddUse(Effect::kIsTileArgument, extent.size, kGrowing);
  }
  for (const Code pragma : outline.pragmas) {
    for (const CodeMatch& count : FindAll(R"(unroll(?:_count)?[\s(]+(\w+))", pragma)) {
      AddUse(Effect::kUnrolls, count[1], kUnchanged);
    }
  }
}

// A divisor has its effect through the quotient.
void ValueFlow::ReadQuotients() {
  const std::set<Code> counts =
      Upstream({Effect::kBoundsLoop, Effect::kCountsBlocks}, {Term::kWhole, Term::kAddend});
  const std::set<Code> sizes = Upstream({Effect::kSizesBuffer}, kScaled);
  for (const Flow& flow : flows_) {
    for (const Term& term : flow.terms) {
      if (term.part == Term::kDividend) uses_.emplace(term.name, Use{Effect::kIsDivided, term});
      if (term.part != Term::kDivisor) continue;
      uses_.emplace(term.name, Use{Effect::kDivides, term});
      if (sizes.contains(flow.name)) {
        uses_.emplace(term.name, Use{Effect::kDividesBuffer, term});
      } else if (counts.contains(flow.name)) {
        uses_.emplace(term.name, Use{Effect::kSplitsWork, term});
      }
    }
  }
}

std::set<Code> ValueFlow::Upstream(const Effects& effects, const Parts& parts) const {
  std::set<Code> names;
  for (const auto& [name, use] : uses_) {
    if (effects.contains(use.effect)) names.insert(name);
  }
  for (std::vector<Code> waiting(names.begin(), names.end()); !waiting.empty();) {
    const Code name = waiting.back();
    waiting.pop_back();
    for (const size_t flow : ValuesAt(flows_into_, name)) {
      for (const Term& term : flows_[flow].terms) {
        if (parts.contains(term.part) && names.insert(term.name).second)
          waiting.push_back(term.name);
      }
    }
  }
  return names;
}

std::set<Code> ValueFlow::Reached(Code name, Code scope, const Parts& parts) const {
  std::set<Code> names;
  for (std::vector<std::pair<Code, Code>> waiting = {{name, scope}}; !waiting.empty();) {
    const auto [from, within] = waiting.back();
    waiting.pop_back();
    for (const auto& [term, flow] : ValuesAt(flows_from_, from)) {
      if (!parts.contains(term.part) || !IsInScope(within, term.name)) continue;
      if (names.insert(flows_[flow].name).second) waiting.emplace_back(flows_[flow].name, Code());
    }
  }
  return names;
}

std::vector<const ValueFlow::Flow*> ValueFlow::Into(Code name, Code scope) const {
  std::vector<const Flow*> found;
  for (const size_t flow : ValuesAt(flows_into_, name)) {
    if (IsInScope(scope, flows_[flow].name)) found.push_back(&flows_[flow]);
  }
  return found;
}

bool ValueFlow::IsRead(Code name, Code scope) const {
  return std::ranges::any_of(ValuesAt(reads_, name),
                             [&](Code read) { return IsInScope(scope, read); });
}

// A wrong answer here would lose a tile, so a name in a function is followed only there.
bool ValueFlow::SizesInput(Code name, Code scope) const {
  std::set<size_t> followed;
  for (std::vector<std::pair<Code, Code>> waiting = {{name, scope}}; !waiting.empty();) {
    const auto [from, within] = waiting.back();
    waiting.pop_back();
    for (const Use& use : ValuesAt(uses_, from)) {
      if (use.effect == Effect::kSizesInput && IsInScope(within, use.term.name)) return true;
    }
    for (const auto& [term, flow] : ValuesAt(flows_from_, from)) {
      if (!kMultiplied.contains(term.part) || !IsInScope(within, term.name)) continue;
      if (!followed.insert(flow).second || flows_[flow].name.empty()) continue;
      const CppOutline::Function* function = source_.FunctionAt(flows_[flow].name);
      waiting.emplace_back(flows_[flow].name, function == nullptr ? Code() : function->whole);
    }
  }
  return false;
}

Effects ValueFlow::EffectsOf(Code name, Code scope) const {
  Effects effects;
  for (const Use& use : ValuesAt(uses_, name)) {
    if (IsInScope(scope, use.term.name)) effects.insert(use.effect);
  }
  if (SizesInput(name, scope)) effects.insert(Effect::kSizesInput);
  const std::set<Code> copies = Reached(name, scope, kUnchanged);
  for (const Code other : Reached(name, scope, kScaled)) {
    for (const Use& use : ValuesAt(uses_, other)) {
      // What speaks against a constant must be said of the constant itself.
      if (use.effect > Effect::kSizesData) continue;
      if (copies.contains(other) || !NeedsTheValueItself(use.effect)) effects.insert(use.effect);
    }
  }
  return effects;
}

std::set<Code> ValueFlow::CopiesOf(Code name) const {
  std::set<Code> copies = Reached(name, {}, kUnchanged);
  copies.insert(name);
  return copies;
}

std::set<Code> ValueFlow::Downstream(Code name) const { return Reached(name, {}, kAnyPart); }

bool ValueFlow::Matters(Code name) const {
  for (const Code copy : CopiesOf(name)) {
    for (const auto& [term, flow] : ValuesAt(flows_from_, copy)) {
      if (term.part != Term::kWhole && !flows_[flow].is_argument) return true;
    }
    for (const Use& use : ValuesAt(uses_, copy)) {
      if (use.effect < Effect::kSizesData) return true;
    }
    for (const Code read : ValuesAt(reads_, copy)) {
      const Code file = source_.FileOf(read).code;
      const Code before = Code(file.begin(), read.begin());
      const Code line = before.substr(before.rfind('\n') + 1);
      const Code after = Code(read.end(), file.end()).substr(0, kRefusalBytes);
      if (Contains(line, R"(\b(if|while)\s*\()") &&
          !Contains(after, R"(\A[^;]*(throw|LOG|FAILED|[Ee]rror|return\s+(false|-1)))")) {
        return true;
      }
    }
  }
  return false;
}

bool ValueFlow::StepsThrough(Code part, Code whole) const {
  const std::set<Code> bounds = CopiesOf(whole);
  for (const CppSource::File& file : source_.files()) {
    for (const CppOutline::Loop& loop : source_.OutlineOf(file).loops) {
      if (loop.step == part && bounds.contains(loop.bound)) return true;
    }
  }
  return false;
}

}  // namespace tuner
