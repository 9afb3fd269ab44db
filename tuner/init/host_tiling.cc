// The tiling that an Ascend C operator's host works out when it runs. Its fields depend on each
// other, so the study changes what they are computed from, and the host's own code does the rest.
#include <absl/strings/str_join.h>

#include <algorithm>

#include "tuner/init/constants.h"

namespace tuner {
namespace {

using Call = CppOutline::Call;

// No chip has more, so a limit of so many leaves the code as it is.
constexpr int64_t kAllVectorCores = 64;
constexpr int64_t kAllCubeCores = 32;
constexpr size_t kFieldsListed = 6;

// The statement that holds a call, from the call to its semicolon.
Code ToSemicolon(const CppSource& source, Code call) {
  const Code rest(call.begin(), Code(source.FileOf(call).code).end());
  return rest.substr(0, rest.find(';', call.size()) + 1);
}

struct CoreQuery {
  const Call* call;
  // The variable that gets the answer. Empty if the call gives it.
  Code answer;
  bool is_for_cube;
};

template <class Visit>
void ForEachHostCall(const CppSource& source, const Visit& visit) {
  for (const CppSource::File& file : source.files()) {
    const CppOutline& outline = source.OutlineOf(file);
    for (const Call& call : outline.calls) {
      const CppOutline::Function* function = outline.FunctionAt(call.name);
      if (function != nullptr && !function->is_on_device) visit(call);
    }
  }
}

std::vector<CoreQuery> CoreQueries(const CppSource& source) {
  std::vector<CoreQuery> queries;
  ForEachHostCall(source, [&](const Call& call) {
    if (call.name == "GetCoreNumAiv" || call.name == "GetCoreNumAic" || call.name == "GetCoreNum") {
      if (call.whole.size() == call.name.size() + 2 || !call.arguments.empty()) return;
      queries.push_back(
          {&call,
           {},
           call.name == "GetCoreNumAic" || (call.name == "GetCoreNum" && UsesCube(source))});
    } else if (call.name.starts_with("acl") && call.arguments.size() == 3 &&
               call.arguments[1].ends_with("CORE_NUM") && call.arguments[2].starts_with('&')) {
      queries.push_back(
          {&call, call.arguments[2].substr(1), !Contains(call.arguments[1], "VECTOR")});
    }
  });
  return queries;
}

class HostTiling {
 public:
  HostTiling(CppDraft& draft, const ValueFlow& flow, const CppSource::Tuned& tuned)
      : draft_(draft), source_(draft.source()), flow_(flow) {
    for (const auto& [name, parameter] : tuned) covered_.merge(flow.Downstream(name));
  }

  void Tune() {
    LimitCores();
    ShareBuffer();
    // Loops and tests that search for a tile which fits leave no trace in the flow of values.
    if (draft_.baseline().Find("ub_percent") == nullptr) DivideOtherTiles();
  }

 private:
  // The variable that a call's result goes to, if it goes to one.
  Code Receiver(Code call) const {
    for (const ValueFlow::Flow& one : flow_.flows()) {
      if (!one.value.empty() && Encloses(one.value, call)) return one.name;
    }
    return {};
  }

  // The question stays in the code, so that the answer still follows the chip.
  void LimitCores() {
    std::vector<CoreQuery> queries = CoreQueries(source_);
    const auto matters = [&](const CoreQuery& query) {
      const Code name =
          query.answer.empty() ? Receiver(query.call->whole) : DeclaredName(query.answer);
      return name.empty() || flow_.Matters(name);
    };
    if (std::ranges::none_of(queries, matters)) {
      for (const CoreQuery& query : queries)
        draft_.Leave(query.call->name, "nothing is computed from it");
      return;
    }
    const bool by_cube =
        std::ranges::any_of(queries,
                            [&](const CoreQuery& query) {
                              return query.is_for_cube && matters(query) && UsesCube(source_);
                            }) ||
        std::ranges::all_of(queries, &CoreQuery::is_for_cube);
    const int64_t all = by_cube ? kAllCubeCores : kAllVectorCores;
    draft_.AddParameter("core_limit",
                        by_cube ? std::set<int64_t>{2, 4, 8, 12, 16, 20, 24, 28}
                                : std::set<int64_t>{4, 8, 16, 20, 24, 32, 40, 48, 56},
                        all);
    draft_.Require(fmt::format("core_limit < hw.{}_cores or core_limit == {}",
                               by_cube ? "cube" : "vector", all),
                   fmt::format("{} is no limit.", all));
    const std::string when = fmt::format("core_limit < {}", all);
    for (const auto& [call, answer, is_for_cube] : queries) {
      // A cube core has two vector cores.
      const char* limit = is_for_cube == by_cube ? "${core_limit}"
                          : by_cube              ? "${core_limit * 2}"
                                                 : "${core_limit // 2}";
      const std::string asked = LiteralReplacement(answer.empty() ? call->whole : answer);
      const std::string limited = fmt::format("{0} < {1} ? {0} : {1}", asked, limit);
      draft_.Found(call->name, "the cores that the platform reports, at most core_limit");
      if (answer.empty()) {
        draft_.Replace(call->whole, call->whole, {"(" + limited + ")", when});
      } else {
        Append(call->whole, fmt::format("{} = {};", asked, limited), when);
      }
    }
  }

  void Append(Code call, const std::string& statement, const std::string& when) {
    const Code whole = ToSemicolon(source_, call);
    draft_.Replace(whole, whole.substr(whole.size() - 1), {"; " + statement, when});
  }

  void ShareBuffer() {
    ForEachHostCall(source_, [&](const Call& call) {
      if (call.name != "GetCoreMemSize" || call.arguments.size() != 2) return;
      const Code name = DeclaredName(call.arguments[1]);
      if (name.empty()) return;
      if (!call.arguments[0].ends_with("UB"))
        return draft_.Leave(name, "it is the size of a cube's buffer");
      if (!flow_.Matters(name)) return draft_.Leave(name, "no tile is computed from it");
      draft_.SharedParameter("ub_percent", {6, 12, 25, 37, 50, 62, 75, 87}, 100);
      std::set<Code> fields = flow_.Downstream(name);
      covered_.insert(fields.begin(), fields.end());
      draft_.Found(call.name,
                   "the unified buffer that the tiling may fill, as ub_percent" + Listed(fields));
      Append(call.whole,
             fmt::format("{0} = {0} * ${{ub_percent}} / 100 / 256 * 256;",
                         LiteralReplacement(call.arguments[1])),
             "ub_percent < 100");
    });
  }

  // Those of the names that the host sets and that size the kernel's buffers or steps.
  std::string Listed(const std::set<Code>& names) const {
    std::vector<std::string> tiles;
    for (const Code name : names) {
      if (tiles.size() == kFieldsListed) break;
      if (std::ranges::none_of(flow_.Into(name), [&](auto* one) { return IsOnHost(*one); }))
        continue;
      const Effects effects = flow_.EffectsOf(name);
      if (effects.contains(Effect::kSizesBuffer)) tiles.emplace_back(name);
    }
    return tiles.empty() ? "" : "; it sets " + absl::StrJoin(tiles, ", ");
  }

  bool IsOnHost(const ValueFlow::Flow& one) const {
    const CppOutline::Function* function = source_.FunctionAt(one.statement);
    return function != nullptr && !function->is_on_device && !function->is_macro;
  }

  // A tile that follows from the problem alone. The kernel steps by it, so it takes a smaller one.
  void DivideOtherTiles() {
    for (const ValueFlow::Flow& one : flow_.flows()) {
      const std::string snake = SnakeCase(one.name);
      if (one.is_argument || one.terms.empty() || covered_.contains(one.name) ||
          !Contains(snake, "tile|chunk|factor|per_?loop") || Contains(snake, R"((num|count)\z)") ||
          !IsOnHost(one) || source_.ValueOf(one.value)) {
        continue;
      }
      const Effects effects = flow_.EffectsOf(one.name);
      if (!effects.contains(Effect::kSizesBuffer)) continue;
      const std::set<Code> copies = flow_.CopiesOf(one.name);
      const auto is_copy = [&](const ValueFlow::Flow* other) {
        return other->value == "0" ||
               (other->terms.size() == 1 && other->terms[0].part == Term::kWhole &&
                copies.contains(other->terms[0].name));
      };
      if (is_copy(&one)) continue;
      const auto into = flow_.Into(one.name);
      if (!effects.contains(Effect::kStepsLoop) && !effects.contains(Effect::kSplitsWork)) {
        draft_.Leave(one.name, "the host computes it, and init found no work that it divides");
      } else if (std::ranges::count_if(into, std::not_fn(is_copy)) > 1) {
        draft_.Leave(one.name, "the host computes it in several places");
      } else {
        const std::string name = draft_.SharedParameter(snake + "_divisor", {2, 4, 8, 16}, 1);
        draft_.Found(one.name,
                     fmt::format("{}, which the host computes, divided by {}", one.name, name));
        draft_.Replace(
            one.statement, one.value,
            {fmt::format("(({0}) + ${{{1} - 1}}) / ${{{1}}}", LiteralReplacement(one.value), name),
             name + " > 1"});
        covered_.merge(flow_.Downstream(one.name));
      }
    }
  }

  CppDraft& draft_;
  const CppSource& source_;
  const ValueFlow& flow_;
  // The names that a parameter changes already.
  std::set<Code> covered_;
};

}  // namespace

bool AsksForCores(const CppSource& source) { return !CoreQueries(source).empty(); }

void TuneHostTiling(CppDraft& draft, const ValueFlow& flow, const CppSource::Tuned& tuned) {
  HostTiling(draft, flow, tuned).Tune();
}

}  // namespace tuner
