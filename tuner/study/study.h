// A study that has been read and checked, with its source as it was at that moment.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/values/value.h"
#include "tuner/source/edits.h"
#include "tuner/source/source_tree.h"
#include "tuner/study/study_file.h"

namespace tuner {

struct StudyCase {
  // Its place in the study, from 0.
  int index = 0;
  // The same, counted within `cases_file` for a case from there.
  int place_in_file = 0;
  // What $TUNER_CASE_FILE holds.
  std::string line;
  std::string name;
  Values values;
  double weight = 1;
  bool regression_only = false;
  // The study's baseline with the case's own on top, as they were written.
  std::optional<Values> baseline;

  // Its name, or else its values.
  std::string Label() const;
};

// The study's `cases`, without those of `cases_file`. Errors carry the field.
absl::StatusOr<std::vector<StudyCase>> ReadWrittenCases(const v1::Study& study);
// The one case of a study that has none.
absl::StatusOr<StudyCase> PlainCase(const v1::Study& study);

std::vector<std::string> LabelsOf(const std::vector<StudyCase>& cases);

// What `--case` options choose, each by a case's name or by some of its `name=value` pairs. With no
// option, every case passes.
class CaseFilter {
 public:
  static absl::StatusOr<CaseFilter> Parse(const std::vector<std::string>& selectors,
                                          const std::vector<StudyCase>& named);
  bool Passes(const Values& case_values) const;

 private:
  std::vector<Values> whole_cases_;
  std::vector<Values> some_pairs_;
};

// The cases that pass that filter. Refuses a selector that chooses none; `owner` names the study.
absl::StatusOr<std::vector<StudyCase>> SelectCases(const std::vector<StudyCase>& cases,
                                                   const std::vector<std::string>& selectors,
                                                   const std::string& owner);

// Immutable and safe to share between threads.
struct Study {
  // Gets the study and its source just after the scan, to undo what `tuner apply` wrote.
  using Unapplier = std::function<absl::Status(const v1::Study&, SourceTree&)>;

  // Checks all that does not depend on a device; CasePlan checks the rest. Errors are located.
  static absl::StatusOr<std::unique_ptr<const Study>> Load(const fs::path& path,
                                                           const Unapplier& unapply = {});
  // The first half of Load: all but `edits` and `revision`, which need the source to fit.
  static absl::StatusOr<Study> Scan(const fs::path& path);
  // The second half.
  absl::StatusOr<std::unique_ptr<const Study>> Finish() &&;

  absl::StatusOr<std::vector<StudyCase>> SelectCases(
      const std::vector<std::string>& selectors) const {
    return tuner::SelectCases(cases, selectors, file.path());
  }

  // The file's study with the cases of `cases_file` written out, so that it needs no other file.
  // Its `source_dir` is SourceFolder(), which tells where a stored search was made.
  v1::Study SelfContained() const;
  // The study file and its cases file, which are no part of the source.
  std::vector<fs::path> OwnFiles() const;
  // Absolute, with no links.
  std::string SourceFolder() const;

  StudyFile file;
  // The file's study, with defaults.
  v1::Study settings;
  // At least one.
  std::vector<StudyCase> cases;
  SourceTree source;
  Edits edits;
  std::string revision;
};

}  // namespace tuner
