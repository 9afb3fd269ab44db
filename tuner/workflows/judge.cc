#include <algorithm>

#include "common/text/text.h"
#include "common/values/wire.h"
#include "tuner/advice/on_rounds.h"
#include "tuner/rounds/conclusion.h"
#include "tuner/rounds/frozen.h"
#include "tuner/rounds/working_copy.h"
#include "tuner/workflows/heartbeat.h"
#include "tuner/workflows/rounds.h"

namespace tuner {
namespace {

constexpr size_t kFindingsInVerdict = 3;

// One call of `tuner judge`, once the files are known to be fit for it.
class RoundJudge {
 public:
  RoundJudge(const Context& context, const JudgeOptions& options, const StoreClient& store,
             const Study& scanned, RoundHistory history)
      : context_(context),
        options_(options),
        store_(store),
        scanned_(scanned),
        history_(std::move(history)) {}

  // Fills in `round`, and stores its trials and answers, but not the round itself.
  absl::StatusOr<DuelResult> Run(Runners runners, v1::Round& round) {
    const v1::Device device = ChooseDevice(runners);
    const Values hardware = FromWire(device.hardware());
    ASSIGN_OR_RETURN(const Contender rewrite, Contender::OnDisk(store_, scanned_, hardware));
    DuelOptions duel = DuelOf(rewrite, device);
    std::optional<Contender> accepted;
    std::optional<Contender> original;
    if (const v1::Round* last = history_.Accepted()) {
      ASSIGN_OR_RETURN(accepted, Contender::OfRound(store_, scanned_, *last, hardware));
      duel.accepted = &*accepted;
      duel.limits = LimitsOf(*history_.Original());
      duel.tuned = rewrite.Inherit(*last);
      duel.tuned_may_be_stale = last->revision() != rewrite.study->revision;
    }
    if (history_.Accepted() != history_.Original()) {
      ASSIGN_OR_RETURN(original,
                       Contender::OfRound(store_, scanned_, *history_.Original(), hardware));
      duel.original = &*original;
    }

    absl::Status tuning;
    if (options_.tune) {
      RETURN_IF_ERROR(rewrite.stale_edits);
      tuning = Tune(runners, duel);
      if (!absl::IsInvalidArgument(tuning)) RETURN_IF_ERROR(tuning);
      // If the rewrite itself is at fault, that is a verdict.
      duel.only_checks = !tuning.ok();
      // The end of a search closes its runners.
      runners = {};
      ASSIGN_OR_RETURN(runners, ConnectRunners(context_, options_.runners, scanned_));
    } else if (!rewrite.stale_edits.ok()) {
      context_.notify("the source runs as it stands, but cannot be tuned: " +
                      MessageOf(rewrite.stale_edits));
    }
    ASSIGN_OR_RETURN(DuelResult result, RunDuel(runners, store_, duel));
    if (result.failure_log.empty()) RETURN_IF_ERROR(tuning);
    ConcludeRound(duel, result, history_, round);
    if (IsAccepted(round.verdict())) RETURN_IF_ERROR(StoreAnswers(store_, rewrite, result));
    return result;
  }

 private:
  v1::Device ChooseDevice(const Runners& runners) const {
    const v1::Round* accepted = history_.Accepted();
    for (const auto& [runner, device] : runners.devices) {
      if (accepted == nullptr || device.model() == accepted->device_model()) return device;
    }
    const v1::Device& other = runners.devices.front().second;
    context_.notify(fmt::format("the accepted source was judged on '{}', and this round is on '{}'",
                                accepted->device_model(), other.model()));
    return other;
  }

  DuelOptions DuelOf(const Contender& rewrite, const v1::Device& device) const {
    const v1::Study& settings = scanned_.settings;
    DuelOptions duel{
        .rewrite = &rewrite,
        .rules = {.repeats = std::max<int>(kLeastRepeats, settings.confirmation().rounds()),
                  .tolerance = settings.confirmation().tolerance(),
                  .case_slowdown_limit = settings.case_slowdown_limit(),
                  .keep_no_slower = options_.keep_no_slower,
                  .speedup_since_gain = history_.SpeedupSinceGain()},
        .label = ValidUtf8(options_.label),
        .device_model = device.model(),
        .command_line = context_.command_line,
        .notify = context_.notify,
        .on_repeat = options_.on_repeat};
    duel.wait_seconds = options_.runners.wait_seconds.value_or(duel.wait_seconds);
    return duel;
  }

  // Puts the winners into `duel`.
  absl::Status Tune(const Runners& runners, DuelOptions& duel) const {
    const Study& study = *duel.rewrite->study;
    SearchOptions search{.budget = study.settings.budget(),
                         .strategy = study.settings.search().strategy(),
                         .seed = study.settings.search().seed(),
                         .round_limits = duel.limits,
                         .wait_seconds = duel.wait_seconds,
                         .command_line = context_.command_line};
    search.budget.set_trials(*options_.tune);
    search.budget.clear_total_trials();
    Planner planner(study, study.cases);
    const SearchSummary summary =
        RunWatchedSearch(context_, *EventLoop::Create(), planner, runners, store_, search);
    duel.tuned.clear();
    duel.tuned_may_be_stale = false;
    RETURN_IF_ERROR(summary.ending);
    for (const CaseSummary& one : summary.cases) {
      if (one.device_model == duel.device_model && one.answer)
        duel.tuned[one.study_case.values.Identity()] = one.answer->configuration;
    }
    return absl::OkStatus();
  }

  const Context& context_;
  const JudgeOptions& options_;
  const StoreClient& store_;
  const Study& scanned_;
  // Empty for a new original.
  const RoundHistory history_;
};

bool IsTuned(const v1::Round& round) {
  return std::ranges::any_of(round.cases(), [](const v1::Round::Case& one) {
    return FromWire(one.configuration()) != FromWire(one.baseline());
  });
}

// On the accepted source. Trouble with it must not cost the verdict.
std::vector<std::string> AdviceInBrief(const Context& context, const StoreClient& store,
                                       const Rulebook& rules, const RoundHistory& history) {
  const absl::StatusOr<GatheredAdvice> advice = AdviseOnRounds(store, rules, history);
  if (!advice.ok()) {
    context.notify("there is no advice: " + MessageOf(advice.status()));
    return {};
  }
  std::vector<std::string> lines;
  std::set<std::string> given;
  for (const auto& [finding, subject, saving_us] : advice->Rank(/*all=*/false).findings) {
    if (given.size() == kFindingsInVerdict || saving_us == 0 || !given.insert(finding.rule).second)
      continue;
    const std::string place =
        finding.places.empty()
            ? ""
            : fmt::format(" at {}:{}", finding.places[0].file, finding.places[0].line);
    lines.push_back(fmt::format("{}{} (may save {}; --tries {}). {}", finding.title, place,
                                FormatTime(saving_us), finding.rule, finding.advice));
  }
  const auto slowest = std::ranges::max_element(
      advice->subjects, {}, [](const AdviceSubject& one) { return one.observed.time_us; });
  if (slowest != advice->subjects.end() && !slowest->longest_task.empty())
    lines.push_back(slowest->longest_task);
  return lines;
}

std::vector<std::string> NextSteps(const JudgeOptions& options, const JudgeSummary& summary,
                                   const std::vector<std::string>& advice) {
  const v1::Round& round = summary.round;
  const std::string& file = options.file;
  std::vector<std::string> next;
  const std::string rollback = fmt::format("`tuner rollback {}`", file);
  if (round.verdict() == v1::ROUND_WRONG || round.verdict() == v1::ROUND_FAILED) {
    next.push_back(fmt::format("Fix the rewrite and judge it again, or run {}.", rollback));
  } else if (!IsAccepted(round.verdict())) {
    if (!options.tune && !round.study().parameters().empty())
      next.emplace_back("If the rewrite needs other values, judge it again with --tune 30.");
    next.push_back(fmt::format("Run {} to put the accepted source back.", rollback));
  } else if (IsTuned(round)) {
    next.push_back(fmt::format(
        "Later rounds inherit the tuned values. `tuner apply {} --in-place` writes them out.",
        file));
  }
  if (summary.rounds_without_gain >= kRoundsBeforeStopping) {
    next.push_back(
        fmt::format("{} rounds in a row have brought no gain: stop, and run `tuner report {}`.",
                    summary.rounds_without_gain, round.study().name()));
  } else if (round.has_speedup()) {
    next.push_back(fmt::format("Make one change, and run `tuner judge {} --label TEXT`.", file));
    next.insert(next.end(), advice.begin(), advice.end());
  }
  return next;
}

}  // namespace

absl::StatusOr<JudgeSummary> JudgeRound(const Context& context, const JudgeOptions& options) {
  const fs::path file = StudyFileOf(options.file);
  if (std::error_code ignored; !fs::exists(file, ignored) && !file.has_extension()) {
    if (!ReadyStudies().contains(options.file)) return NoStudyFile(options.file);
    return BadInput("rounds rewrite the source, so copy {} and judge the copy",
                    ReadyStudies().at(options.file).parent_path().native());
  }
  ASSIGN_OR_RETURN(const Study scanned, Study::Scan(file));
  if (options.tune && scanned.settings.parameters().empty())
    return scanned.file.Locate(AtField(BadInput("--tune needs at least one"), "parameters"));
  ASSIGN_OR_RETURN(const Rulebook rules, Rulebook::Load(Language::kEnglish));
  ASSIGN_OR_RETURN(const std::vector<std::string> tries, SpellRuleIds(rules, options.tries));
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kWrite));
  using enum WorkingCopy::Use;
  ASSIGN_OR_RETURN(WorkingCopy copy,
                   WorkingCopy::Open(*store, file, options.restart ? kRestart : kChange));
  const v1::Round* original = options.restart ? nullptr : copy.history().Original();
  const bool is_rewrite = original != nullptr;
  if (is_rewrite) RETURN_IF_ERROR(RequireSameJudging(*store, scanned, *original));
  RETURN_IF_ERROR(RequireFrozenFiles(scanned));

  JudgeSummary summary;
  RETURN_IF_ERROR(copy.StoreFiles(scanned.source, scanned.OwnFiles(), summary.round));
  ASSIGN_OR_RETURN(Runners runners, ConnectRunners(context, options.runners, scanned));
  RoundJudge judge(context, options, *store, scanned, is_rewrite ? copy.history() : RoundHistory());
  ASSIGN_OR_RETURN(const DuelResult result, judge.Run(std::move(runners), summary.round));
  summary.log = result.failure_log;

  if (!is_rewrite && !IsAccepted(summary.round.verdict())) {
    summary.round.set_number(copy.history().NextNumber(/*judged=*/true));
    summary.next = {
        "Fix the source or the study, and judge it again. Source that fails cannot be the "
        "original."};
    return summary;
  }
  NoteAdviceTried(*store, rules, result.recorder.search(), tries,
                  is_rewrite ? copy.history() : RoundHistory(), summary.round);
  RETURN_IF_ERROR(copy.Add(summary.round, result.recorder.search()));
  summary.rounds_without_gain = copy.history().RoundsWithoutGain();
  summary.next = NextSteps(options, summary, AdviceInBrief(context, *store, rules, copy.history()));
  return summary;
}

}  // namespace tuner
