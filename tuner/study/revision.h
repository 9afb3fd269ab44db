// The revision: a hash of all that can change what a trial measures.
#pragma once

#include <string>

#include "tuner/v1/files.pb.h"
#include "tuner/v1/study.pb.h"

namespace tuner {

// The revision of every imported trial.
inline constexpr const char* kImportRevision = "import";

// The space, the cases, the budget and the deadlines are no part of it, so changing them keeps all
// trials. Stored keys hold it: a study that gave a revision once must always give that one.
std::string RevisionOf(const v1::Study& study, const v1::Tree& tree);

}  // namespace tuner
