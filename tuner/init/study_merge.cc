#include "tuner/init/study_merge.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/values/pairs.h"
#include "tuner/init/scaffold.h"

namespace tuner {
namespace {

bool FollowsSource(const StudyStatement& one) {
  return one.field == "parameters" || one.field == "derived" || one.field == "constraints" ||
         one.field == "estimate" || one.field == "edits";
}

// A statement that has a name stays the same one when its content changes.
std::string IdentityOf(const StudyStatement& one) {
  if (one.field == "estimate") return MarkOf(one.field);
  return one.Name().empty() ? one.Mark() : MarkOf("name " + one.Name());
}

// Whether the edits match when they are made in order, with a stand-in for each value.
bool AllMatch(const SourceTree& source, const std::vector<const StudyStatement*>& statements) {
  v1::Study study;
  for (const StudyStatement* one : statements)
    study.mutable_edits()->MergeFrom(one->content.edits());
  for (v1::Edit& edit : *study.mutable_edits()) {
    edit.clear_when();
    RE2::GlobalReplace(edit.mutable_replacement(), R"(\$\{[^}]*\})", "@");
  }
  const absl::StatusOr<Edits> edits = Edits::Create(study, source);
  return edits.ok() && edits->Apply({}, Edits::Which::kAll).ok();
}

class StudyMerger {
 public:
  StudyMerger(const Study& scanned, StudyText own, const std::set<std::string>& marks,
              const StudyText& draft)
      : scanned_(scanned), own_(std::move(own)), marks_(marks), draft_(draft) {}

  MergedStudy Merge() {
    if (!own_.statements.back().text.ends_with('\n')) own_.statements.back().text += '\n';
    const std::set<std::string> earlier_names = DefinedNames();
    const std::set<std::string> once_edited = EditedNames();
    UpdateOurs();
    Remove([&](const StudyStatement& one) { return IsStaleEdit(one); });
    AddNew(earlier_names);
    RemoveWhatLostItsSite(once_edited);
    RemoveWhatReadsMissingNames(earlier_names);
    SetBaseline();
    MergedStudy merged{.text = own_.Joined(), .to_do = to_do_};
    if (!merged.text.ends_with('\n')) merged.text += '\n';
    for (const std::string& name : ParameterNames()) merged.parameters.insert(name);
    return merged;
  }

 private:
  using Statements = std::vector<StudyStatement>;

  bool IsOurs(const StudyStatement& one) const {
    return FollowsSource(one) && marks_.contains(one.Mark());
  }

  static const StudyStatement* Counterpart(const StudyText& text, const StudyStatement& one) {
    const auto found = std::ranges::find_if(text.statements, [&](const StudyStatement& other) {
      return other.field == one.field && IdentityOf(other) == IdentityOf(one);
    });
    return found == text.statements.end() ? nullptr : &*found;
  }

  std::vector<std::string> ParameterNames() const {
    std::vector<std::string> names;
    for (const StudyStatement& one : own_.statements) {
      for (const v1::Parameter& parameter : one.content.parameters())
        names.push_back(parameter.name());
    }
    return names;
  }

  static std::set<std::string> NamesDefinedIn(const StudyText& text) {
    std::set<std::string> names;
    for (const StudyStatement& one : text.statements) {
      for (const v1::Parameter& parameter : one.content.parameters())
        names.insert(parameter.name());
      for (const v1::Derived& derived : one.content.derived()) names.insert(derived.name());
    }
    return names;
  }
  std::set<std::string> DefinedNames() const { return NamesDefinedIn(own_); }

  // Those that reach an edit, also through derived values.
  std::set<std::string> EditedNames() const {
    std::set<std::string> names;
    for (const StudyStatement& one : own_.statements) {
      if (one.field == "edits") names.merge(one.Reads());
    }
    for (auto one = own_.statements.rbegin(); one != own_.statements.rend(); ++one) {
      if (one->field == "derived" && names.contains(one->Name())) names.merge(one->Reads());
    }
    return names;
  }

  // The comments of a statement that goes, less those that `init` writes.
  std::string UsersComments(const StudyStatement& one) const {
    const std::string drafted = draft_.Joined();
    std::string kept;
    const std::vector<std::string> comments =
        absl::StrSplit(one.InnerComments(), '\n', absl::SkipEmpty());
    for (const std::string& comment : comments) {
      if (!RE2::FullMatch(comment, R"(# line \d+)") && drafted.find(comment) == std::string::npos)
        kept += comment + "\n";
    }
    return kept;
  }

  void Remove(const std::function<bool(const StudyStatement&)>& goes) {
    Statements kept;
    std::string lead;
    for (const StudyStatement& one : own_.statements) {
      lead += one.lead;
      if (!goes(one)) {
        kept.emplace_back(one).lead = std::exchange(lead, "");
        continue;
      }
      lead += UsersComments(one);
      // It shared a line with the field before it.
      if (lead.find('\n') == std::string::npos && !kept.empty() &&
          !kept.back().text.ends_with('\n'))
        lead = "\n";
    }
    own_.statements = std::move(kept);
    own_.rest.insert(0, lead);
  }

  void UpdateOurs() {
    Remove([&](const StudyStatement& one) {
      return IsOurs(one) && Counterpart(draft_, one) == nullptr;
    });
    for (StudyStatement& one : own_.statements) {
      const StudyStatement* drafted = IsOurs(one) ? Counterpart(draft_, one) : nullptr;
      if (drafted == nullptr || drafted->Mark() == one.Mark()) continue;
      one.lead += UsersComments(one);
      one.text = drafted->text;
      one.content = drafted->content;
    }
  }

  bool IsStaleEdit(const StudyStatement& one) {
    if (one.field != "edits" || Counterpart(draft_, one) != nullptr ||
        AllMatch(scanned_.source, {&one}))
      return false;
    // It may be meant for text that a patch brings in.
    const bool has_patches = std::ranges::any_of(
        scanned_.settings.parameters(),
        [](const auto& each) { return each.has_patch() || !each.patches().empty(); });
    if (has_patches && !one.content.edits(0).when().empty()) return false;
    if (!marks_.empty())
      to_do_.push_back(fmt::format("your edit '{}' matches no more, and is removed",
                                   one.content.edits(0).pattern()));
    return true;
  }

  // The user has written another edit for the same site.
  bool Collides(const StudyStatement& drafted) const {
    return AllMatch(scanned_.source, {&drafted}) &&
           std::ranges::any_of(own_.statements, [&](const StudyStatement& one) {
             return one.field == "edits" && Counterpart(draft_, one) == nullptr &&
                    AllMatch(scanned_.source, {&one}) &&
                    !AllMatch(scanned_.source, {&one, &drafted});
           });
  }

  bool IsWanted(const StudyStatement& drafted, const std::set<std::string>& earlier_names) const {
    // What `init` wrote and the study lacks, the user has removed or changed.
    if (!FollowsSource(drafted) || Counterpart(own_, drafted) != nullptr ||
        marks_.contains(IdentityOf(drafted)) || earlier_names.contains(drafted.Name()))
      return false;
    if (drafted.field == "edits") return !Collides(drafted);
    if (!marks_.empty() || drafted.field != "constraints") return true;
    // Without marks, a rule on the same names may be one that the user has removed.
    const std::set<std::string> drafted_names = NamesDefinedIn(draft_);
    return std::ranges::any_of(drafted.Reads(), [&](const std::string& name) {
      return drafted_names.contains(name) && !earlier_names.contains(name);
    });
  }

  // Each goes after the statement that it follows in the draft, since the order of edits matters.
  void AddNew(const std::set<std::string>& earlier_names) {
    const std::string present = own_.Joined();
    std::map<bool, const StudyStatement*> last_by_is_edit;
    for (const StudyStatement& drafted : draft_.statements) {
      if (!FollowsSource(drafted)) continue;
      const StudyStatement*& last = last_by_is_edit[drafted.field == "edits"];
      if (IsWanted(drafted, earlier_names)) {
        StudyStatement added = drafted;
        if (present.find(std::string(absl::StripAsciiWhitespace(added.lead))) != std::string::npos)
          added.lead.clear();
        Insert(PlaceFor(drafted, last), std::move(added));
      }
      if (Counterpart(own_, drafted) != nullptr) last = &drafted;
    }
  }

  size_t PlaceFor(const StudyStatement& drafted, const StudyStatement* last) const {
    const Statements& all = own_.statements;
    if (last != nullptr) return Counterpart(own_, *last) - all.data() + 1;
    return std::ranges::find_if(all,
                                [&](const StudyStatement& one) {
                                  return drafted.field == "edits"
                                             ? one.field == "edits"
                                             : one.field == "baseline" ||
                                                   (FollowsSource(one) && one.field != "edits");
                                }) -
           all.begin();
  }

  void Insert(size_t place, StudyStatement added) {
    Statements& all = own_.statements;
    if (place > 0 && !all[place - 1].text.ends_with('\n')) added.lead.insert(0, "\n");
    if (place == all.size()) added.lead.insert(0, std::exchange(own_.rest, ""));
    all.insert(all.begin() + place, std::move(added));
  }

  // A parameter that reaches nothing any more would tune noise.
  void RemoveWhatLostItsSite(const std::set<std::string>& once_edited) {
    const std::set<std::string> edited = EditedNames();
    std::string commands;
    for (const StudyStatement& one : own_.statements) {
      if (!FollowsSource(one) && one.field != "baseline") commands += one.text;
    }
    Remove([&](const StudyStatement& one) {
      const std::string name = one.Name();
      const bool had_site = once_edited.contains(name) || marks_.contains(IdentityOf(one));
      return one.field == "parameters" && had_site && !edited.contains(name) &&
             Counterpart(draft_, one) == nullptr &&
             !RE2::PartialMatch(commands, R"(\$\{?)" + name + R"(\b)");
    });
  }

  void RemoveWhatReadsMissingNames(std::set<std::string> known) {
    known.merge(NamesDefinedIn(draft_));
    for (size_t count = 0;
         std::exchange(count, own_.statements.size()) != own_.statements.size();) {
      const std::set<std::string> defined = DefinedNames();
      Remove([&](const StudyStatement& one) {
        for (const std::string& name : one.Reads()) {
          if (defined.contains(name) || !known.contains(name)) continue;
          if (Counterpart(draft_, one) == nullptr && !marks_.empty())
            to_do_.push_back(fmt::format("one of your {} reads {}, which is gone, and is removed",
                                         one.field, name));
          return true;
        }
        return false;
      });
    }
  }

  void SetBaseline() {
    const auto drafted = std::ranges::find(draft_.statements, "baseline", &StudyStatement::field);
    if (drafted == draft_.statements.end()) return;
    const Values in_source = ParsePairs(drafted->content.baseline()).value_or(Values());
    const Values before = ParsePairs(scanned_.settings.baseline()).value_or(Values());
    Values baseline;
    for (const std::string& name : ParameterNames()) {
      const Value* now = in_source.Find(name);
      const Value* chosen = before.Find(name);
      if (now != nullptr && (chosen == nullptr || scanned_.settings.baseline_as_is())) chosen = now;
      if (chosen != nullptr) baseline.Set(name, *chosen);
    }
    if (baseline == before) return;
    auto own = std::ranges::find(own_.statements, "baseline", &StudyStatement::field);
    if (own == own_.statements.end()) {
      if (!scanned_.settings.parameters().empty()) return;
      Insert(own_.statements.size(), {.lead = drafted->lead, .text = "\n", .field = "baseline"});
      Insert(own_.statements.size(), {.text = "baseline_as_is: true\n"});
      own = own_.statements.end() - 2;
    }
    own->lead += UsersComments(*own);
    own->text = baseline == in_source
                    ? drafted->text
                    : fmt::format("baseline: \"{}\"\n", EscapeForTextFormat(FormatPairs(baseline)));
    if (baseline.empty())
      Remove([](const StudyStatement& one) { return one.field.starts_with("baseline"); });
  }

  const Study& scanned_;
  StudyText own_;
  const std::set<std::string>& marks_;
  const StudyText& draft_;
  std::vector<std::string> to_do_;
};

}  // namespace

std::vector<std::string> MarksOfDraft(const StudyText& draft) {
  std::vector<std::string> marks;
  for (const StudyStatement& one : draft.statements) {
    if (!FollowsSource(one)) continue;
    marks.push_back(one.Mark());
    if (IdentityOf(one) != one.Mark()) marks.push_back(IdentityOf(one));
  }
  return marks;
}

MergedStudy MergeStudies(const Study& scanned, StudyText own, const std::set<std::string>& marks,
                         const StudyText& draft) {
  return StudyMerger(scanned, std::move(own), marks, draft).Merge();
}

}  // namespace tuner
