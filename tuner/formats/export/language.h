// What the writers of C++ and of Python share.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tuner/formats/export/table.h"

namespace tuner {

// A case's or a configuration's value, with one type that holds it in every row.
struct CodeField {
  enum class Type { kInt, kFloat, kBool, kText, kList };

  // Its value among `values`, as that type.
  Value In(const Values& values) const;

  std::string name;
  Type type = Type::kInt;
};

// Refuses cases that do not all have the same names, since a lookup takes one set of them.
absl::StatusOr<std::vector<CodeField>> CaseFields(const ExportTable& table);
std::vector<CodeField> ParameterFields(const ExportTable& table);

// In double quotes, as both languages read it, on one line and never ending in a backslash.
std::string QuotedText(const std::string& text);

// Lines that say where the export came from, each after `prefix`.
std::string DescribeOrigin(const ExportTable& table, const std::string& prefix);
// "48.6 us, stale".
std::string DescribeRow(const ExportTable::Row& row);

// A file of resources/export, with each of its marks, such as @ROWS@, replaced in one pass.
absl::StatusOr<std::string> FillExportTemplate(
    const std::string& file, const std::vector<std::pair<std::string, std::string>>& marks = {});

}  // namespace tuner
