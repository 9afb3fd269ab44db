// An export as code. Both languages look a case up by the same rule, in whole numbers, so that they
// agree: its own row, else the nearest row with the same texts, and the baseline if that row's
// choice breaks a constraint.
#pragma once

#include <string>

#include "tuner/formats/export/table.h"

namespace tuner {

// `name_space` may be empty, for one made of the study's name.
absl::StatusOr<std::string> WriteCppHeader(const ExportTable& table, const std::string& name_space);
absl::StatusOr<std::string> WritePythonModule(const ExportTable& table);

std::string WriteJson(const ExportTable& table);
std::string WriteCsv(const ExportTable& table);

}  // namespace tuner
