#include "tuner/advice/on_rounds.h"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "common/status/suggest.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/advice/rules.pb.h"
#include "tuner/source/scratch_folder.h"

namespace tuner {
namespace {

// A source with more is a whole project, whose other kernels are not the study's.
constexpr size_t kMostFilesOfOperator = 40;

// It only asks for a study, and is met by one that tunes the size.
constexpr const char* kRuleOfUntunedSize = "T12";

bool RanOnAscend(const v1::Search& search) {
  return FromWire(search.hardware()).Find("ub_bytes") != nullptr ||
         search.study().device_kind() == "npu";
}

// In a large source, only those beside the files that the study edits or the round changed.
std::vector<std::string> KernelPathsOf(const SourceTree& source, const v1::Round& round,
                                       const SourceTree& original) {
  std::vector<std::string> paths;
  std::set<fs::path> folders;
  for (const v1::Edit& edit : round.study().edits())
    folders.insert(fs::path(edit.file()).lexically_normal().parent_path());
  for (const v1::FileEntry& entry : source.tree().entries()) {
    if (!entry.has_hash() || !IsKernelFile(entry.path())) continue;
    paths.push_back(entry.path());
    const v1::FileEntry* first = original.Find(entry.path());
    if (first == nullptr || first->hash() != entry.hash())
      folders.insert(fs::path(entry.path()).parent_path());
  }
  if (paths.size() > kMostFilesOfOperator)
    std::erase_if(paths,
                  [&](const fs::path& path) { return !folders.contains(path.parent_path()); });
  return paths;
}

// With paths that start at source_dir.
absl::StatusOr<KernelSource> KernelsOfRound(const StoreClient& store, const Rulebook& rules,
                                            const v1::Round& round, const v1::Round& original) {
  ASSIGN_OR_RETURN(const SourceTree source, SourceOf(store, round));
  ASSIGN_OR_RETURN(const SourceTree first, SourceOf(store, original));
  ScratchFolder folder;
  for (const std::string& path : KernelPathsOf(source, round, first)) {
    ASSIGN_OR_RETURN(const std::string text, source.ReadText(path));
    RETURN_IF_ERROR(folder.Put(path, text));
  }
  ASSIGN_OR_RETURN(KernelSource kernels, ReadKernelSource(rules, {folder.path()}));
  const std::string prefix = (folder.path() / "").lexically_normal();
  const auto shortened = [&](const std::string& text) {
    return absl::StrReplaceAll(text, {{prefix, ""}});
  };
  const auto rekey = [&](std::map<std::string, std::string>& texts) {
    for (auto& [path, text] : std::exchange(texts, {})) texts[shortened(path)] = std::move(text);
  };
  rekey(kernels.texts);
  for (std::string& problem : kernels.unparsed) problem = shortened(problem);
  for (auto& [language, checked] : kernels.languages) {
    rekey(checked.kernel_code);
    for (auto& [rule, sites] : checked.sites) {
      for (CheckedSite& site : sites) site.place.file = shortened(site.place.file);
    }
  }
  return kernels;
}

absl::StatusOr<std::pair<Observed, v1::Search>> ObserveCase(const StoreClient& store,
                                                            const std::vector<v1::Search>& records,
                                                            const v1::Round& round,
                                                            const v1::Round::Case& one) {
  ASSIGN_OR_RETURN(const v1::LoggedTrial logged,
                   store.GetTrial(round.study().name(), one.trial_id()));
  const auto found = std::ranges::find(records, logged.trial().search_id(), &v1::Search::id);
  const v1::Search search = found == records.end() ? v1::Search() : *found;
  ASSIGN_OR_RETURN(const Observed observed, ObserveStored(store, search, logged.trial()));
  return std::pair(observed, search);
}

// Nothing but a whole word counts, and a patch's name may be written with spaces.
bool Names(const std::string& label, const advice::Rule& rule) {
  const auto has = [&](const std::string& word) {
    const std::string spelt = absl::StrReplaceAll(RE2::QuoteMeta(word), {{"_", "[_ -]"}});
    return !word.empty() && RE2::PartialMatch(label, R"((?i)(^|[^\w.]))" + spelt + R"(\b)");
  };
  return has(rule.id()) || has(rule.patch());
}

// In rounds a change is made in the source, and is no patch.
void FitToRounds(const Rulebook& rules, const std::vector<std::string>& parameters,
                 std::vector<Finding>& results) {
  const auto is_tuned = [&](const std::string& name) {
    return std::ranges::count(parameters, name) > 0;
  };
  for (Finding& finding : results) {
    if (finding.status != RuleStatus::kFound) continue;
    finding.test = rules.Word("judge_it", {{"rule", finding.rule}});
    if (finding.rule == kRuleOfUntunedSize && std::ranges::any_of(finding.parameters, is_tuned)) {
      finding.status = RuleStatus::kClear;
      finding.places.clear();
    }
  }
}

}  // namespace

absl::StatusOr<GatheredAdvice> AdviseOnRounds(const StoreClient& store, const Rulebook& rules,
                                              const RoundHistory& history) {
  const v1::Round& accepted = *history.Accepted();
  const v1::Round* before = history.AcceptedBefore(accepted);
  const std::string& study = accepted.study().name();
  ASSIGN_OR_RETURN(const auto records, store.ListSearches(study, "", {v1::PURPOSE_JUDGE}));
  GatheredAdvice advice;
  bool on_ascend = false;
  for (const v1::Round::Case& one : accepted.cases()) {
    if (one.weight() == 0) continue;
    ASSIGN_OR_RETURN(const auto seen, ObserveCase(store, records, accepted, one));
    on_ascend |= RanOnAscend(seen.second);
    AdviceSubject& subject =
        advice.AddSubject(rules, "round", one.label().empty() ? study : one.label(), seen.first,
                          {{"study", study},
                           {"round", int64_t{accepted.number()}},
                           {"device", accepted.device_model()},
                           {"case", FormatPairs(FromWire(one.values()))}});
    if (before == nullptr || seen.first.longest_tasks.empty()) continue;
    ASSIGN_OR_RETURN(const auto earlier, ObserveCase(store, records, *before,
                                                     *FindCase(*before, FromWire(one.values()))));
    subject.earlier = {rules.Word("earlier_round", {{"round", int64_t{before->number()}}}),
                       earlier.first.longest_tasks};
  }
  KernelSource kernels;
  if (on_ascend) {
    ASSIGN_OR_RETURN(kernels, KernelsOfRound(store, rules, accepted, *history.Original()));
    advice.source = rules.Word("earlier_round", {{"round", int64_t{accepted.number()}}});
  }
  const std::vector<std::string> parameters = FromWire(accepted.cases(0).configuration()).Names();
  advice.JoinSource(rules, kernels, parameters);
  for (AdviceSubject& subject : advice.subjects) FitToRounds(rules, parameters, subject.results);
  for (Checklist& checklist : advice.checklists) FitToRounds(rules, parameters, checklist.results);
  for (const v1::Round* round : history.SinceOriginal()) {
    for (const std::string& rule : round->tried()) {
      advice.tried[rule] = round->number();
      // What has worked once may work again.
      if (IsAccepted(round->verdict())) advice.tried.erase(rule);
    }
  }
  return advice;
}

absl::StatusOr<std::vector<std::string>> SpellRuleIds(const Rulebook& rules,
                                                      const std::vector<std::string>& ids) {
  const std::vector<std::string> known = rules.RuleIds();
  std::vector<std::string> spelt;
  for (const std::string& id : ids) {
    const auto found = std::ranges::find_if(
        known, [&](const std::string& one) { return absl::EqualsIgnoreCase(one, id); });
    if (found == known.end())
      return BadInput("no rule of advice has the id '{}'{}", id, DidYouMean(id, known));
    spelt.push_back(*found);
  }
  return spelt;
}

void NoteAdviceTried(const StoreClient& store, const Rulebook& rules, const v1::Search& search,
                     const std::vector<std::string>& named, const RoundHistory& earlier,
                     v1::Round& round) {
  std::set<std::string> tried(named.begin(), named.end());
  // A rewrite that does not run may hide its kernel from the rules, and so seem to cure anything.
  if (RanOnAscend(search) && round.verdict() != v1::ROUND_FAILED) {
    const v1::Round* accepted = earlier.Accepted();
    const absl::StatusOr<KernelSource> kernels =
        KernelsOfRound(store, rules, round, accepted == nullptr ? round : *earlier.Original());
    for (const Checklist& checklist :
         FillChecklists(rules, kernels.value_or(KernelSource()), {}, {})) {
      for (const Finding& finding : checklist.results) {
        if (finding.status == RuleStatus::kFound) {
          round.add_findings(finding.rule);
        } else if (accepted != nullptr &&
                   std::ranges::count(accepted->findings(), finding.rule) > 0) {
          tried.insert(finding.rule);
        }
      }
    }
    for (const advice::Rule& rule : rules.file().rules()) {
      if (Names(round.label(), rule)) tried.insert(rule.id());
    }
  }
  round.mutable_tried()->Add(tried.begin(), tried.end());
}

}  // namespace tuner
