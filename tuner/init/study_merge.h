// Joins a user's study with what `init` would write today. Only the space, the baseline and the
// edits follow the source; all other fields, and the user's comments, stay.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tuner/init/study_text.h"
#include "tuner/study/study.h"

namespace tuner {

// What a later merge needs to know of this draft.
std::vector<std::string> MarksOfDraft(const StudyText& draft);

struct MergedStudy {
  std::string text;
  std::set<std::string> parameters;
  std::vector<std::string> to_do;
};

// `scanned` and `own` are the user's study. `marks` are those of the draft that it came from, or
// none if that is not known: then every line counts as the user's.
MergedStudy MergeStudies(const Study& scanned, StudyText own, const std::set<std::string>& marks,
                         const StudyText& draft);

}  // namespace tuner
