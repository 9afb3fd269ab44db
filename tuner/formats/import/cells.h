// What a table's cell says, as people and tools write it.
#pragma once

#include <optional>
#include <string>

#include "common/values/value.h"

namespace tuner {

// Without the apostrophe that keeps a spreadsheet from running it as a formula.
std::string TextInCell(const std::string& cell);

// As InferValue, but also takes TRUE for a bool, and "[1, 160]" or "(1, 160)" for a list.
Value ValueInCell(const std::string& cell);

// True for "yes", "PASS", "1" and the like, false for "no", "FAIL", "0". Nothing for other text.
std::optional<bool> VerdictInCell(const std::string& cell);

// For a status that names no failure: "done", "no errors", "memory-bound", "noisy(1.08)".
bool SaysItRanWell(const std::string& cell);

// For a check: "skipped", "not verified" and the like.
bool SaysUnchecked(const std::string& cell);

// Whether it stands for no value: empty, "-", "N/A" and the like.
bool IsBlankCell(const std::string& cell);

}  // namespace tuner
