#include "tuner/study/stored_source.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <set>

#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/study/stored_study.h"

namespace tuner {
namespace {

constexpr size_t kChangesNamed = 10;

bool HoldsAllOf(const SourceTree& source, const v1::Application& application) {
  return std::ranges::all_of(application.files(), [&](const v1::Application::File& file) {
    const v1::FileEntry* entry = source.Find(file.path());
    return entry != nullptr && entry->hash() == file.written_hash();
  });
}

std::set<std::string> LinesOf(const std::string& text) {
  return absl::StrSplit(text, absl::ByAnyChar("\r\n"));
}

// Whether the source has every line that the application brought in, of which there is at least
// one.
bool HoldsLinesOf(const StoreClient& store, const SourceTree& source,
                  const v1::Application& application) {
  bool brought_any = false;
  for (const v1::Application::File& file : application.files()) {
    const std::set<std::string> before = LinesOf(store.GetBlob(file.original_hash()).value_or(""));
    const std::set<std::string> now = LinesOf(source.ReadText(file.path()).value_or(""));
    for (const std::string& line : LinesOf(store.GetBlob(file.written_hash()).value_or(""))) {
      if (before.contains(line)) continue;
      if (!now.contains(line)) return false;
      brought_any = true;
    }
  }
  return brought_any;
}

std::optional<Values> FirstHeld(const StoreClient& store, const SourceTree& source,
                                const std::vector<v1::Application>& applications) {
  for (const v1::Application& application : applications) {
    if (HoldsLinesOf(store, source, application)) return FromWire(application.configuration());
  }
  return std::nullopt;
}

absl::Status RequireTrueBaseline(const StoreClient& store, const SourceTree& source,
                                 const std::vector<v1::Application>& applications) {
  const std::optional<Values> held = FirstHeld(store, source, applications);
  if (!held) return absl::OkStatus();
  return AtField(BadInput("the source holds what `tuner apply` wrote and has been changed since, "
                          "so as it stands it is no longer this baseline; "
                          "set the baseline to '{}', or put those lines back",
                          FormatPairs(*held)),
                 "baseline");
}

}  // namespace

absl::StatusOr<v1::Tree> StoredTree(const StoreClient& store, const v1::Search& search) {
  ASSIGN_OR_RETURN(const std::string blob, store.GetBlob(search.tree_hash()));
  v1::Tree tree;
  if (!tree.ParseFromString(blob)) return absl::DataLossError("a stored list of files is damaged");
  return tree;
}

absl::StatusOr<std::string> DescribeChangesSince(const StoreClient& store, const v1::Search& search,
                                                 const SourceTree& source) {
  ASSIGN_OR_RETURN(const v1::Tree tree, StoredTree(store, search));
  std::vector<std::string> changes = ChangesBetween(tree, source.tree());
  if (changes.empty()) return "the study's edits, values or commands differ";
  if (const size_t count = changes.size(); count > kChangesNamed) {
    changes.resize(kChangesNamed);
    changes.push_back(fmt::format("and {} more", count - kChangesNamed));
  }
  return absl::StrJoin(changes, ", ");
}

absl::StatusOr<StoredCode> StoredCodeOf(const StoreClient& store, const v1::Search& search,
                                        const Values& case_values, const Values& configuration) {
  if (search.tree_hash().empty()) return StoredCode();
  ASSIGN_OR_RETURN(v1::Tree tree, StoredTree(store, search));
  const SourceTree source = SourceTree::Stored(
      std::move(tree), [&](const std::string& hash) { return store.GetBlob(hash); });
  ASSIGN_OR_RETURN(const StoredStudy study, StoredStudy::Read(search));
  ASSIGN_OR_RETURN(const Edits edits, Edits::Create(study.settings, source));
  StoredCode code{edits.originals(), edits.originals()};
  if (edits.empty()) return code;
  if (study.settings.baseline_as_is() && configuration == study.BaselineOf(case_values))
    return code;
  ASSIGN_OR_RETURN(const auto space, Space::Create(study.settings, case_values, study.hardware));
  ASSIGN_OR_RETURN(const Values scope, space->Scope(configuration));
  ASSIGN_OR_RETURN(code.shipped, edits.Apply(scope, Edits::Which::kShipped));
  return code;
}

absl::StatusOr<std::optional<Values>> HeldConfiguration(const StoreClient& store,
                                                        const std::string& study,
                                                        const SourceTree& source) {
  ASSIGN_OR_RETURN(const auto applications, store.ListApplications(study));
  return FirstHeld(store, source, applications);
}

absl::Status Unapply(const StoreClient& store, const v1::Study& study, SourceTree& source) {
  ASSIGN_OR_RETURN(std::vector<v1::Application> applications, store.ListApplications(study.name()));
  const auto is_held = [&](const v1::Application& one) { return HoldsAllOf(source, one); };
  if (study.baseline_as_is()) {
    const Values baseline = ParsePairs(study.baseline()).value_or(Values());
    const auto is_baseline = [&](const v1::Application& one) {
      return FromWire(one.configuration()) == baseline && HoldsLinesOf(store, source, one);
    };
    if (std::ranges::any_of(applications, is_baseline)) return absl::OkStatus();
    if (std::ranges::none_of(applications, is_held))
      return RequireTrueBaseline(store, source, applications);
  }
  std::erase_if(applications, std::not_fn(is_held));
  if (applications.empty()) return absl::OkStatus();
  // One that changed fewer files may happen to be a part of the one that was really made.
  const auto largest = std::ranges::max_element(applications, {}, &v1::Application::files_size);
  std::vector<std::string> written;
  FileTexts originals;
  for (const v1::Application::File& file : largest->files()) {
    written.push_back(file.path());
    if (file.original_hash().empty()) continue;
    ASSIGN_OR_RETURN(originals[file.path()], store.GetBlob(file.original_hash()));
  }
  source.Unapply(written, originals);
  return absl::OkStatus();
}

}  // namespace tuner
