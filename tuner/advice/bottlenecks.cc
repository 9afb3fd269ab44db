#include "tuner/advice/bottlenecks.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "tuner/advice/rules.pb.h"

namespace tuner {
namespace {

constexpr size_t kTasksNamed = 3;
constexpr const char* kPipes[] = {"cube", "vec", "scalar", "mte1", "mte2", "mte3", "fixpipe"};

struct CoreKind {
  std::string name;
  std::string prefix;
  // The other kind's prefix.
  std::string other;
  // The path by which it loads.
  std::string path;
};

const std::vector<CoreKind>& CoreKinds() {
  static const std::vector<CoreKind> kinds = {{"cube", "aic_", "aiv_", "gm_to_l1"},
                                              {"vector", "aiv_", "aic_", "gm_to_ub"}};
  return kinds;
}

// "aic_total_hit_rate(%)" is aic_total_hit_rate_percent, and "aic_time(us)" aic_time_us.
std::string NameInRules(const std::string& metric) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(metric), {{"(%)", "_percent"},
                                                             {"(", "_"},
                                                             {")", ""},
                                                             {"/", "_per_"},
                                                             {"aic_mac_", "aic_cube_"},
                                                             {"aicore_time", "aic_time"}});
}

std::optional<double> NumberNamed(const Values& scope, const std::string& name) {
  const Value* value = scope.Find(name);
  return value == nullptr ? std::nullopt : AsNumber(*value);
}

// How long the busiest core of a kind works.
std::optional<double> BusiestUs(const Values& call, const CoreKind& kind) {
  const std::optional<double> most = NumberNamed(call, kind.prefix + "time_max_us");
  return most ? most : NumberNamed(call, kind.prefix + "time_us");
}

// Whether msprof's pipe metrics are there, or could be.
bool ConcernsMsprof(const Observed& observed) {
  if (observed.format == "swimlane" || observed.format == "msprof_simulator") return false;
  return !observed.format.empty() || observed.hardware.Find("ub_bytes") != nullptr ||
         observed.metrics.contains("aic_mte2_ratio") || observed.metrics.contains("aiv_mte2_ratio");
}

Values CallScope(const Rulebook& rules, const Observed& observed) {
  Values scope = {{"format", observed.format}, {"one_kernel", observed.one_kernel}};
  scope.Set("msprof", ConcernsMsprof(observed));
  if (observed.time_us > 0) scope.Set("time_us", observed.time_us);
  for (const auto& [name, value] : observed.metrics) scope.Set(NameInRules(name), value);
  for (const auto& [name, value] : observed.hardware) scope.Set("hw." + name, value);
  for (const auto& [name, value] : observed.study_values) scope.Set("study." + name, value);
  for (const CoreKind& kind : CoreKinds()) {
    if (const std::optional<double> busiest_us = BusiestUs(scope, kind)) {
      const double so_far_us = NumberNamed(scope, "busiest_core_us").value_or(0);
      scope.Set("busiest_core_us", std::max(so_far_us, *busiest_us));
    }
  }
  std::vector<std::string> tasks;
  for (const auto& [name, core, duration_us] : observed.longest_tasks) {
    if (tasks.empty()) scope.Set("longest_task_us", duration_us);
    if (tasks.size() == kTasksNamed) break;
    tasks.push_back(rules.Word("task", {{"name", name}, {"core", core}, {"time_us", duration_us}}));
  }
  if (!tasks.empty()) scope.Set("longest_tasks", absl::StrJoin(tasks, rules.Word("comma")));
  return scope;
}

// The share of a kind's time in which a pipe works.
std::optional<double> PipeRatio(const Values& call, const CoreKind& kind, const std::string& pipe) {
  const auto number = [&](const std::string& name) {
    return NumberNamed(call, kind.prefix + name);
  };
  const double own_us = number("time_us").value_or(0);
  // The scalar unit's time includes its waits. These two count only the instructions that it
  // issues.
  const std::optional<double> single_us = number(pipe + "_single_time_us");
  const std::optional<double> dual_us = number(pipe + "_dual_time_us");
  if (single_us && dual_us && own_us > 0) return (*single_us + *dual_us) / own_us;
  // A mix kernel's ratios are shares of the whole task, so idle cores would hide a busy pipe.
  const bool is_mix = NumberNamed(call, "mix_block_dim").value_or(0) > 0;
  const std::optional<double> pipe_us = number(pipe + "_time_us");
  return is_mix && pipe_us && own_us > 0 ? *pipe_us / own_us : number(pipe + "_ratio");
}

// The largest ratio among the pipes that cannot be merely waiting.
double WorkRatio(const Values& call, const CoreKind& kind) {
  const bool counts_issues = call.Find(kind.prefix + "scalar_single_time_us") != nullptr;
  double largest = 0;
  for (const std::string pipe : kPipes) {
    if (pipe == "scalar" && !counts_issues) continue;
    largest = std::max(largest, PipeRatio(call, kind, pipe).value_or(0));
  }
  return largest;
}

// The share of one kernel's time that the other kind of core needs, however fast this kind gets.
double ShareOfOtherKind(const Values& call, const CoreKind& kind) {
  const CoreKind& other = *std::ranges::find(CoreKinds(), kind.other, &CoreKind::prefix);
  const double busiest_us = NumberNamed(call, "busiest_core_us").value_or(0);
  if (busiest_us <= 0 || *call.Find("one_kernel") != Value(true)) return 0;
  const double other_us = NumberNamed(call, other.prefix + "time_us").value_or(0);
  return std::min(1.0, WorkRatio(call, other) * other_us / busiest_us);
}

void AddPipes(const CoreKind& kind, Values& scope) {
  std::vector<double> ratios;
  for (const std::string pipe : kPipes) {
    if (const std::optional<double> ratio = PipeRatio(scope, kind, pipe)) {
      scope.Set("core." + pipe + "_ratio", *ratio);
      ratios.push_back(*ratio);
    }
  }
  if (ratios.size() > 1) {
    std::ranges::sort(ratios, std::greater());
    scope.Set("core.largest_ratio", ratios[0]);
    scope.Set("core.second_ratio", ratios[1]);
  }
  if (const auto usage = NumberNamed(scope, kind.path + "_bw_usage_rate_percent")) {
    scope.Set("core.load_bw_usage_rate_percent", *usage);
  }
}

// Nothing if no core of the kind ran, or they were nearly idle beside the other kind, or only
// waited for it.
std::optional<Values> CoreScope(const Values& call, const CoreKind& kind) {
  const double idle_weight = NumberNamed(call, "idle_weight").value_or(0);
  Values scope = call;
  for (const auto& [name, value] : call) {
    if (name.starts_with(kind.prefix)) scope.Set("core." + name.substr(kind.prefix.size()), value);
  }
  if (scope.size() == call.size()) return std::nullopt;
  const double busiest_us = NumberNamed(call, "busiest_core_us").value_or(0);
  const std::optional<double> own_us = BusiestUs(call, kind);
  const double weight = own_us && busiest_us > 0 ? *own_us / busiest_us : 1;
  if (weight < idle_weight) return std::nullopt;
  const double other_share = ShareOfOtherKind(call, kind);
  const double busy_share = NumberNamed(call, "busy_share").value_or(1);
  if (other_share > busy_share && WorkRatio(call, kind) < idle_weight) return std::nullopt;
  scope.Set("core.most_gain_percent", 100 * (1 - other_share));
  scope.Set("core.kind", kind.name);
  scope.Set("core.weight", weight);
  scope.Set("core.other_time_max_us", NumberNamed(call, kind.other + "time_max_us").value_or(0));
  AddPipes(kind, scope);
  return scope;
}

std::vector<Values> ScopesOf(const advice::Rule& rule, const Values& call, const Rulebook& rules,
                             const Observed& observed) {
  Values common = call;
  common.SetAll(rules.LimitsOf(rule));
  if (rule.each() == advice::Rule::CALL) return {common};
  std::vector<Values> scopes;
  if (rule.each() == advice::Rule::EDGE) {
    for (const Observed::Edge& edge : observed.edges) {
      scopes.emplace_back(common).SetAll({{"edge.parameter", edge.parameter},
                                          {"edge.value", edge.value},
                                          {"edge.beyond", edge.beyond},
                                          {"edge.is_greatest", edge.is_greatest},
                                          {"edge.rival_us", edge.rival_us}});
    }
    return scopes;
  }
  for (const CoreKind& kind : CoreKinds()) {
    if (auto scope = CoreScope(common, kind)) {
      scope->Set("core.name", rules.Word(kind.name + "_cores"));
      scopes.push_back(*std::move(scope));
    }
  }
  // With no metrics at all, the rule is still to be reported as not measured.
  if (scopes.empty()) scopes.emplace_back(common).Set("core.name", rules.Word("cores"));
  return scopes;
}

std::optional<bool> Truth(const std::string& expression, const Values& scope) {
  const std::optional<Value> value = EvaluateRule(expression, scope);
  const std::optional<double> number = value ? AsNumber(*value) : std::nullopt;
  return number ? std::optional(*number != 0) : std::nullopt;
}

RuleStatus Decide(const advice::Rule& rule, const Values& scope) {
  const std::optional<bool> holds = Truth(rule.when(), scope);
  if (holds.value_or(false)) return RuleStatus::kFound;
  if (!rule.clear_when().empty() && Truth(rule.clear_when(), scope).value_or(false)) {
    return RuleStatus::kClear;
  }
  if (!holds) return RuleStatus::kUnmeasured;
  return rule.clear_when().empty() ? RuleStatus::kClear : RuleStatus::kByHand;
}

}  // namespace

std::vector<Finding> JudgeMeasurements(const Rulebook& rules, const Observed& observed) {
  const Values call = CallScope(rules, observed);
  std::vector<Finding> findings;
  for (const advice::Rule& rule : rules.file().rules()) {
    if (rule.when().empty()) continue;
    for (Values& scope : ScopesOf(rule, call, rules, observed)) {
      for (const advice::Rule::Derived& derived : rule.derived()) {
        if (const auto value = EvaluateRule(derived.expression(), scope)) {
          scope.Set(derived.name(), *value);
        }
      }
      if (!rule.applies().empty() && !Truth(rule.applies(), scope).value_or(false)) continue;
      Finding finding = rules.Describe(rule, Decide(rule, scope), scope, observed.parameters);
      if (const std::optional<double> most = NumberNamed(scope, "core.most_gain_percent")) {
        finding.gain_percent = std::min(finding.gain_percent, *most);
      }
      if (finding.status == RuleStatus::kUnmeasured) {
        finding.evidence.clear();
        finding.test = rule.measure();
      } else if (const Value* parameter = scope.Find("edge.parameter")) {
        finding.parameters = {ToText(*parameter)};
        finding.test = rules.Word("try_beyond", scope);
      }
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

std::optional<double> ShareOfPipe(const Observed& observed, const std::string& pipe) {
  Values call;
  for (const auto& [name, value] : observed.metrics) call.Set(NameInRules(name), value);
  std::optional<double> share;
  for (const CoreKind& kind : CoreKinds()) share = std::max(share, PipeRatio(call, kind, pipe));
  return share;
}

std::vector<Finding> RankFindings(std::vector<Finding> findings) {
  std::erase_if(findings, [](const Finding& one) { return one.status != RuleStatus::kFound; });
  std::ranges::stable_sort(findings, std::greater(), &Finding::gain_percent);
  return findings;
}

std::vector<Finding> TopBottlenecks(const Rulebook& rules, const Observed& observed) {
  std::vector<Finding> findings = RankFindings(JudgeMeasurements(rules, observed));
  findings.resize(std::min(findings.size(), kBottlenecksShown));
  return findings;
}

}  // namespace tuner
