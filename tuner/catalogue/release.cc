#include "tuner/catalogue/release.h"

#include <algorithm>

#include "common/records/standing.h"
#include "common/text/format.h"
#include "common/values/wire.h"

namespace tuner {
namespace {

std::string PlaceInRelease(const v1::Key& key) {
  return fmt::format("{1}{0}{2}{0}{3}", '\0', key.device_model(), key.toolchain(),
                     FromWire(key.case_values()).Identity());
}

template <typename Message>
absl::StatusOr<Message> ReadPartOfRelease(const StoreClient& store, const std::string& name,
                                          const std::string& hash) {
  const absl::StatusOr<std::string> blob = store.GetBlob(hash);
  if (!absl::IsNotFound(blob.status())) RETURN_IF_ERROR(blob.status());
  Message message;
  if (blob.ok() && message.ParseFromString(*blob)) return message;
  return Error(absl::StatusCode::kDataLoss,
               "a part of the release '{}' is lost; merge a backup into the database", name);
}

}  // namespace

absl::StatusOr<ReleaseHistory> ReleaseHistory::Read(const StoreClient& store,
                                                    const std::string& study) {
  ReleaseHistory history;
  history.study_ = study;
  auto publications = store.ListPublications(study);
  if (absl::IsUnimplemented(publications.status())) return history;
  ASSIGN_OR_RETURN(history.publications_, std::move(publications));
  return history;
}

std::vector<const v1::Publication*> ReleaseHistory::Releases() const {
  std::vector<const v1::Publication*> releases;
  for (const v1::Publication& one : publications_) {
    if (one.restored_id().empty()) releases.push_back(&one);
  }
  return releases;
}

const v1::Publication* ReleaseHistory::Current() const {
  for (const v1::Publication& one : publications_) {
    if (one.restored_id().empty()) return &one;
    const auto restored = std::ranges::find(publications_, one.restored_id(), &v1::Publication::id);
    if (restored != publications_.end()) return &*restored;
  }
  return nullptr;
}

const v1::Publication* ReleaseHistory::RestorationOf(const v1::Publication& release) const {
  const auto found = std::ranges::find(publications_, release.id(), &v1::Publication::restored_id);
  return found == publications_.end() ? nullptr : &*found;
}

absl::StatusOr<const v1::Publication*> ReleaseHistory::Named(const std::string& name) const {
  std::vector<std::string> names;
  for (const v1::Publication* release : Releases()) {
    if (release->name() == name) return release;
    names.push_back(release->name());
  }
  return BadInput("study '{}' has no release '{}'; it has {}", study_, name, Listed(names));
}

absl::StatusOr<std::shared_ptr<const Release>> Release::Read(const StoreClient& store,
                                                             const v1::Publication& publication) {
  const auto release = std::make_shared<Release>();
  release->store_ = &store;
  release->publication_ = publication;
  ASSIGN_OR_RETURN(release->content_, ReadPartOfRelease<v1::ReleaseContent>(
                                          store, publication.name(), publication.content_hash()));
  for (const Target& target : release->content_.targets()) {
    for (const Case& one : target.cases())
      release->cases_[PlaceInRelease(one.verdict().key())] = &one;
  }
  for (const v1::Standing& standing : release->content_.wrong())
    release->wrong_.insert(FromWire(standing.configuration()).Identity());
  return release;
}

absl::StatusOr<std::shared_ptr<const Release>> Release::Choose(const StoreClient& store,
                                                               const std::string& study,
                                                               const ReleaseChoice& choice) {
  if (choice.latest && !choice.name.empty())
    return BadInput("ask for a release or for the work in progress, not for both");
  ReleaseHistory history;
  if (!choice.latest) {
    ASSIGN_OR_RETURN(history, ReleaseHistory::Read(store, study));
  }
  const v1::Publication* chosen = history.Current();
  if (!choice.name.empty()) {
    ASSIGN_OR_RETURN(chosen, history.Named(choice.name));
  }
  if (chosen != nullptr) return Read(store, *chosen);
  if (choice.toolchain.empty()) return nullptr;
  return BadInput("a toolchain is chosen only among those of a release");
}

absl::StatusOr<const Release::Target*> Release::TargetFor(const std::string& device_model,
                                                          const std::string& toolchain) const {
  std::set<std::string> models;
  std::vector<std::string> toolchains;
  std::vector<const Target*> fitting;
  for (const Target& target : content_.targets()) {
    const v1::Search& search = target.search();
    models.insert(search.device_model());
    if (!device_model.empty() && search.device_model() != device_model) continue;
    toolchains.push_back(search.toolchain());
    if (search.toolchain().find(toolchain) != std::string::npos) fitting.push_back(&target);
  }
  const std::string known = Listed({models.begin(), models.end()});
  if (device_model.empty() && models.size() > 1)
    return BadInput("release '{}' has several device models; give --device: {}", name(), known);
  if (toolchains.empty())
    return NotFound("release '{}' has no answers on '{}', only on {}", name(), device_model, known);
  if (fitting.empty()) {
    return NotFound("release '{}' has no answers for the toolchain '{}', only for {}", name(),
                    toolchain, Listed(toolchains));
  }
  if (toolchain.empty() || fitting.size() == 1) return fitting.front();
  for (const Target* target : fitting) {
    if (target->search().toolchain() == toolchain) return target;
  }
  return BadInput("'{}' is a part of several toolchains of release '{}': {}", toolchain, name(),
                  Listed(toolchains));
}

const Release::Case& Release::CaseOf(const v1::Key& key) const {
  return *cases_.at(PlaceInRelease(key));
}

absl::StatusOr<v1::Leaders> Release::LeadersOf(const v1::Key& key, size_t limit) const {
  v1::Leaders leaders;
  *leaders.mutable_verdict() = CaseOf(key).verdict();
  *leaders.mutable_winner_standing() = CaseOf(key).winner_standing();
  // The winner is the answer, so only runners-up are worth reading the standings for.
  if (limit <= 1) return leaders;
  ASSIGN_OR_RETURN(const std::vector<v1::Standing> standings, StandingsOf(key));
  std::vector<std::tuple<bool, double, const v1::Standing*>> ranked;
  for (const v1::Standing& standing : standings) {
    if (MayBeAnswer(standing))
      ranked.emplace_back(!standing.checked(), TimeOf(standing), &standing);
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(ranked.size(), limit));
  for (const auto& [unchecked, time_us, standing] : ranked) *leaders.add_standings() = *standing;
  return leaders;
}

absl::StatusOr<std::vector<v1::Standing>> Release::StandingsOf(const v1::Key& key) const {
  ASSIGN_OR_RETURN(auto page, ReadPartOfRelease<v1::StandingPage>(*store_, name(),
                                                                  CaseOf(key).standings_hash()));
  return std::vector(std::move_iterator(page.mutable_standings()->begin()),
                     std::move_iterator(page.mutable_standings()->end()));
}

bool Release::IsWrong(const Values& configuration) const {
  return wrong_.contains(configuration.Identity());
}

std::string ReleaseChange::Kind() const {
  if (before == nullptr) return "added";
  if (after == nullptr) return "removed";
  return FromWire(before->winner()) == FromWire(after->winner()) ? "same" : "changed";
}

std::vector<ReleaseChange> ChangesBetween(const Release& before, const Release& after) {
  std::vector<ReleaseChange> changes;
  std::map<std::pair<std::string, std::string>, size_t> places;
  for (const auto& [release, side] :
       {std::pair(&after, &ReleaseChange::after), std::pair(&before, &ReleaseChange::before)}) {
    std::set<std::string> models;
    for (const Release::Target& target : release->content().targets()) {
      const std::string& model = target.search().device_model();
      if (!models.insert(model).second) continue;
      for (const Release::Case& one : target.cases()) {
        const Values values = FromWire(one.verdict().key().case_values());
        const auto [place, is_new] = places.try_emplace({model, values.Identity()}, changes.size());
        if (is_new) changes.push_back({values, model});
        changes[place->second].*side = &one.verdict();
      }
    }
  }
  return changes;
}

}  // namespace tuner
