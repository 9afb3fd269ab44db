// What a round may not change: the files and the settings that judge it.
#pragma once

#include "tuner/study/stored_rounds.h"
#include "tuner/study/study.h"

namespace tuner {

// Refuses a `frozen` glob that matches no file, and so protects nothing.
absl::Status RequireFrozenFiles(const Study& scanned);

// Refuses a study or a source that would be judged otherwise than the original was.
absl::Status RequireSameJudging(const StoreClient& store, const Study& scanned,
                                const v1::Round& original);

}  // namespace tuner
