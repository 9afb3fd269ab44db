#include "tuner/catalogue/release_draft.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "common/files/hash.h"
#include "common/records/standing.h"
#include "common/values/wire.h"
#include "tuner/catalogue/acceptance.h"
#include "tuner/catalogue/answer.h"
#include "tuner/study/revision.h"

namespace tuner {
namespace {

constexpr size_t kMostCasesNamed = 50;

enum class Flaw { kUntuned, kStale, kUnconfirmed, kUnverified, kFailing };

const char* WordsFor(Flaw flaw) {
  switch (flaw) {
    case Flaw::kUntuned:
      return "unconfirmed, with no trial";
    case Flaw::kStale:
      return "stale, measured only with other files or another toolchain";
    case Flaw::kUnconfirmed:
      return "unconfirmed";
    case Flaw::kUnverified:
      return "never checked, which needs --allow-unverified";
    case Flaw::kFailing:
      break;
  }
  return "failing";
}

// The cases on one device model with one toolchain.
struct TargetDraft {
  // Whether a search was cut off there before it showed anything for or against the source.
  bool IsBlank() const { return target.cases().empty() && !flaws.contains(Flaw::kFailing); }

  std::string Trouble() const {
    const v1::Search& search = target.search();
    std::vector<std::string> parts;
    parts.reserve(flaws.size());
    for (const auto& [flaw, labels] : flaws)
      parts.push_back(fmt::format("{}: {}", WordsFor(flaw), Listed(labels, kMostCasesNamed)));
    // A compiler prints its licence below its version.
    const std::string version = search.toolchain().substr(0, search.toolchain().find('\n'));
    return fmt::format("on {}{}, {}", search.device_model(),
                       version.empty() ? "" : " with " + Listed({version}),
                       absl::StrJoin(parts, "; "));
  }

  Release::Target target;
  std::vector<std::string> blobs;
  // The labels of the cases that have each.
  std::map<Flaw, std::vector<std::string>> flaws;
};

class Drafter {
 public:
  Drafter(const StoreClient& store, const Study& study, const DraftOptions& options)
      : store_(store), study_(study), options_(options), name_(study.settings.name()) {}

  absl::StatusOr<ReleaseDraft> Draft() && {
    ASSIGN_OR_RETURN(keys_, store_.ListKeys(name_));
    ASSIGN_OR_RETURN(const std::vector<std::string> models, ChooseModels());
    for (const std::string& model : models) RETURN_IF_ERROR(AddModel(model));
    if (!troubles_.empty()) {
      RETURN_IF_ERROR(RefuseRejectedSource());
      return NotFound(
          "nothing was published: {}. Run `tuner search` or `tuner recheck`, or publish a part "
          "with --case, --device or --toolchain",
          absl::StrJoin(troubles_, ". Also "));
    }
    RETURN_IF_ERROR(AddWrong());
    return std::move(draft_);
  }

 private:
  absl::Status RefuseRejectedSource() const {
    ASSIGN_OR_RETURN(const Acceptance acceptance, Acceptance::Read(store_, name_));
    v1::Key key;
    key.set_revision(study_.revision);
    if (!acceptance.Bars(key)) return absl::OkStatus();
    return NotFound(
        "nothing was published: a round did not keep these files. `tuner rollback` puts the "
        "accepted source back");
  }

  // One that these files never ran on is left out, unless it would lose its released answers.
  absl::StatusOr<std::vector<std::string>> ChooseModels() {
    const std::set<std::string> named(options_.device_models.begin(), options_.device_models.end());
    if (!named.empty()) return std::vector(named.begin(), named.end());
    if (keys_.empty()) return NotFound("study '{}' has no trials yet", name_);
    std::set<std::string> wanted;
    for (const v1::KeySummary& summary : keys_) {
      if (summary.key().revision() == study_.revision) wanted.insert(summary.key().device_model());
    }
    if (wanted.empty()) wanted = ModelsOf(keys_);
    ASSIGN_OR_RETURN(const auto current, Release::Choose(store_, name_, {}));
    if (current != nullptr) {
      for (const Release::Target& target : current->content().targets())
        wanted.insert(target.search().device_model());
    }
    for (const std::string& model : ModelsOf(keys_)) {
      if (wanted.contains(model)) continue;
      draft_.notices.push_back(fmt::format("left out {}: these files never ran there", model));
    }
    return std::vector(wanted.begin(), wanted.end());
  }

  // The newest run of these files with each toolchain, the newest first.
  absl::StatusOr<std::vector<v1::Search>> RunsOn(const std::string& model) const {
    ASSIGN_OR_RETURN(std::vector<v1::Search> runs, store_.ListSearches(name_, model));
    std::set<std::string> seen;
    std::erase_if(runs, [&](const v1::Search& run) {
      return run.revision() != study_.revision || run.purpose() == v1::PURPOSE_TRY ||
             run.toolchain().find(options_.toolchain) == std::string::npos ||
             !seen.insert(run.toolchain()).second;
    });
    return runs;
  }

  // The toolchain that was measured last must be whole. An earlier one is left out if it is not.
  absl::Status AddModel(const std::string& model) {
    ASSIGN_OR_RETURN(std::vector<v1::Search> runs, RunsOn(model));
    if (runs.empty() && !options_.toolchain.empty()) {
      return NotFound("these files never ran on {} with the toolchain '{}'", model,
                      options_.toolchain);
    }
    if (runs.empty()) runs.emplace_back().set_device_model(model);
    std::vector<TargetDraft> drafts;
    for (const v1::Search& run : runs) {
      ASSIGN_OR_RETURN(drafts.emplace_back(), DraftTarget(run));
    }
    auto leading = std::ranges::find_if_not(drafts, &TargetDraft::IsBlank);
    if (leading == drafts.end()) leading = drafts.begin();
    for (TargetDraft& one : drafts) {
      if (one.flaws.empty()) {
        *draft_.content.add_targets() = std::move(one.target);
        std::ranges::move(one.blobs, std::back_inserter(draft_.blobs));
      } else if (&one == &*leading) {
        troubles_.push_back(one.Trouble());
      } else {
        draft_.notices.push_back("left out a toolchain: " + one.Trouble());
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<TargetDraft> DraftTarget(const v1::Search& run) const {
    ASSIGN_OR_RETURN(const Catalogue catalogue,
                     Catalogue::Read(store_, {.study = name_,
                                              .device_model = run.device_model(),
                                              .on_disk = &study_,
                                              .current = &run}));
    TargetDraft draft;
    *draft.target.mutable_search() = catalogue.current;
    // Regression cases come last, since they test the winners of the others.
    std::vector<StudyCase> cases = options_.cases;
    std::ranges::stable_sort(cases, {}, &StudyCase::regression_only);
    std::set<std::string> winners;
    for (const StudyCase& one : cases) {
      ASSIGN_OR_RETURN(const std::optional<Flaw> flaw, AddCase(catalogue, one, winners, draft));
      if (flaw) draft.flaws[*flaw].push_back(one.values.empty() ? name_ : one.Label());
    }
    return draft;
  }

  absl::StatusOr<std::optional<Flaw>> AddCase(const Catalogue& catalogue, const StudyCase& one,
                                              std::set<std::string>& winners,
                                              TargetDraft& draft) const {
    const Catalogue::Case* tuned = catalogue.Find(one.values);
    if (tuned == nullptr) return Flaw::kUntuned;
    const v1::Key& key = tuned->keys.front();
    if (!catalogue.IsCurrent(key)) return Flaw::kStale;
    const absl::StatusOr<Answer> answer = ExactAnswer(catalogue, {tuned->values, {key}});
    if (absl::IsNotFound(answer.status())) return Flaw::kFailing;
    RETURN_IF_ERROR(answer.status());
    ASSIGN_OR_RETURN(const v1::Leaders leaders, store_.GetLeaders(key, 0));
    if (leaders.has_verdict() && !MayBeAnswer(leaders.winner_standing())) return Flaw::kFailing;
    if (!answer->choice.verdict || answer->choice.verdict->id() != leaders.verdict().id())
      return Flaw::kUnconfirmed;
    if (!answer->choice.verified && !options_.allow_unverified) return Flaw::kUnverified;

    ASSIGN_OR_RETURN(const std::vector<v1::Standing> standings, catalogue.StandingsOf(key));
    const auto is_failing_winner = [&](const v1::Standing& standing) {
      return !MayBeAnswer(standing) && standing.outcome() != v1::OUTCOME_TOO_SLOW &&
             winners.contains(FromWire(standing.configuration()).Identity());
    };
    if (!one.regression_only) {
      winners.insert(answer->choice.configuration.Identity());
    } else if (std::ranges::any_of(standings, is_failing_winner)) {
      return Flaw::kFailing;
    }
    v1::StandingPage page;
    page.mutable_standings()->Add(standings.begin(), standings.end());
    Release::Case& added = *draft.target.add_cases();
    *added.mutable_verdict() = leaders.verdict();
    *added.mutable_verdict()->mutable_key() = key;
    *added.mutable_winner_standing() = leaders.winner_standing();
    added.set_standings_hash(HashOf(draft.blobs.emplace_back(page.SerializeAsString())));
    added.set_updated_unix_us(UpdatedUnixUs(key));
    return std::nullopt;
  }

  int64_t UpdatedUnixUs(const v1::Key& key) const {
    const std::string bytes = key.SerializeAsString();
    for (const v1::KeySummary& summary : keys_) {
      if (summary.key().SerializeAsString() == bytes) return summary.updated_unix_us();
    }
    return 0;
  }

  absl::Status AddWrong() {
    std::set<std::string> seen;
    for (const v1::KeySummary& summary : keys_) {
      if (summary.key().revision() != study_.revision) continue;
      RETURN_IF_ERROR(store_.ForEachStanding(summary.key(), [&](const v1::Standing& standing) {
        if (standing.failed_check() &&
            seen.insert(FromWire(standing.configuration()).Identity()).second)
          *draft_.content.add_wrong()->mutable_configuration() = standing.configuration();
      }));
    }
    return absl::OkStatus();
  }

  const StoreClient& store_;
  const Study& study_;
  const DraftOptions& options_;
  const std::string& name_;
  std::vector<v1::KeySummary> keys_;
  ReleaseDraft draft_;
  std::vector<std::string> troubles_;
};

}  // namespace

absl::StatusOr<ReleaseDraft> DraftRelease(const StoreClient& store, const Study& study,
                                          const DraftOptions& options) {
  return Drafter(store, study, options).Draft();
}

}  // namespace tuner
