#include <re2/re2.h>

#include "common/files/hash.h"
#include "common/records/stamps.h"
#include "common/text/text.h"
#include "common/values/wire.h"
#include "tuner/catalogue/release_draft.h"
#include "tuner/workflows/team.h"

namespace tuner {
namespace {

constexpr size_t kLongestReleaseName = 100;
constexpr size_t kLongestNote = 2000;

absl::Status CheckWords(const PublishOptions& options) {
  if (options.note.size() > kLongestNote)
    return BadInput("--note: at most {} bytes are kept", kLongestNote);
  const std::string name = options.name.value_or("r1");
  if (name.size() > kLongestReleaseName || !RE2::FullMatch(name, R"([^\pC\pZ-](\PC*[^\pC\pZ])?)")) {
    return BadInput(
        "--as: a release's name is 1 to {} bytes of printable text, with no blank at either end "
        "and no '-' first",
        kLongestReleaseName);
  }
  return absl::OkStatus();
}

v1::Publication NewPublication(const std::string& study) {
  v1::Publication publication;
  publication.set_id(NewId());
  publication.set_study(study);
  publication.set_publisher(UserAtHost());
  return publication;
}

absl::StatusOr<ReleaseOverview> OverviewOf(const StoreClient& store, const ReleaseHistory& history,
                                           const std::string& name) {
  ASSIGN_OR_RETURN(const v1::Publication* publication, history.Named(name));
  ASSIGN_OR_RETURN(const auto release, Release::Read(store, *publication));
  ReleaseOverview overview{*publication, publication == history.Current()};
  if (const v1::Publication* restoration = history.RestorationOf(*publication))
    overview.restoration = *restoration;
  for (const Release::Target& target : release->content().targets()) {
    overview.targets.push_back(target.search());
    overview.cases = std::max<size_t>(overview.cases, target.cases_size());
  }
  return overview;
}

absl::StatusOr<ReleaseOverview> OverviewOf(const StoreClient& store, const std::string& study,
                                           const std::string& name) {
  ASSIGN_OR_RETURN(const ReleaseHistory history, ReleaseHistory::Read(store, study));
  return OverviewOf(store, history, name);
}

}  // namespace

absl::StatusOr<ReleaseOverview> Publish(const Context& context, const PublishOptions& options) {
  RETURN_IF_ERROR(CheckWords(options));
  ASSIGN_OR_RETURN(const auto study, LoadAnyStudy(context, options.file));
  const std::string& name = study->settings.name();
  DraftOptions wanted{.device_models = options.device_models,
                      .toolchain = options.toolchain,
                      .allow_unverified = options.allow_unverified};
  ASSIGN_OR_RETURN(wanted.cases, study->SelectCases(options.cases));
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kWrite, name));
  ASSIGN_OR_RETURN(ReleaseDraft draft, DraftRelease(*store, *study, wanted));
  std::ranges::for_each(draft.notices, context.notify);

  v1::Publication publication = NewPublication(name);
  publication.set_name(options.name.value_or(""));
  publication.set_note(ValidUtf8(options.note));
  publication.set_revision(study->revision);
  publication.set_source_dir(ValidUtf8(study->SourceFolder()));
  for (const std::string& blob : draft.blobs) publication.add_kept_hashes(HashOf(blob));
  publication.set_content_hash(HashOf(draft.blobs.emplace_back(draft.content.SerializeAsString())));
  for (const std::string& blob : draft.blobs) RETURN_IF_ERROR(store->PutBlob(blob));
  ASSIGN_OR_RETURN(publication, store->Publish(publication));
  return OverviewOf(*store, name, publication.name());
}

absl::StatusOr<std::vector<ReleaseOverview>> ListReleases(const Context& context,
                                                          const std::string& study) {
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kRead, study));
  ASSIGN_OR_RETURN(const ReleaseHistory history, ReleaseHistory::Read(*store, study));
  std::vector<ReleaseOverview> overviews;
  for (const v1::Publication* release : history.Releases()) {
    ASSIGN_OR_RETURN(overviews.emplace_back(), OverviewOf(*store, history, release->name()));
  }
  return overviews;
}

absl::StatusOr<ReleaseOverview> MakeCurrent(const Context& context, const std::string& study,
                                            const std::string& name) {
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kWrite, study));
  ASSIGN_OR_RETURN(const ReleaseOverview earlier, OverviewOf(*store, study, name));
  if (earlier.current) return earlier;
  v1::Publication restoration = NewPublication(study);
  restoration.set_restored_id(earlier.publication.id());
  RETURN_IF_ERROR(store->Publish(restoration).status());
  return OverviewOf(*store, study, name);
}

absl::StatusOr<ReleaseDifference> CompareReleases(const Context& context, const std::string& study,
                                                  const std::string& before,
                                                  const std::string& after) {
  if (before.empty() || after.empty()) return BadInput("name two releases to compare");
  ASSIGN_OR_RETURN(const auto store, OpenExistingStore(context, Access::kRead, study));
  ReleaseDifference difference;
  ASSIGN_OR_RETURN(difference.before, Release::Choose(*store, study, {before}));
  ASSIGN_OR_RETURN(difference.after, Release::Choose(*store, study, {after}));
  difference.changes = ChangesBetween(*difference.before, *difference.after);
  return difference;
}

}  // namespace tuner
