#include "tuner/formats/export/language.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <set>

#include "common/files/install_folders.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

using Type = CodeField::Type;

Type CommonType(const std::set<Type>& types) {
  if (types.size() == 1) return *types.begin();
  if (types == std::set{Type::kInt, Type::kFloat}) return Type::kFloat;
  // Pairs write a list of one item as a number.
  return types == std::set{Type::kInt, Type::kList} ? Type::kList : Type::kText;
}

std::vector<CodeField> FieldsOf(const std::vector<Values>& all) {
  std::vector<CodeField> fields;
  for (const std::string& name : all.front().Names()) {
    std::set<Type> types;
    for (const Values& values : all) types.insert(static_cast<Type>(values.Find(name)->index()));
    fields.push_back({name, CommonType(types)});
  }
  return fields;
}

}  // namespace

Value CodeField::In(const Values& values) const {
  const Value& value = *values.Find(name);
  if (static_cast<Type>(value.index()) == type) return value;
  if (type == Type::kFloat) return *AsNumber(value);
  return type == Type::kList ? Value(IntList{std::get<int64_t>(value)}) : Value(ToText(value));
}

absl::StatusOr<std::vector<CodeField>> CaseFields(const ExportTable& table) {
  std::vector<Values> cases;
  for (const ExportTable::Row& row : table.rows) {
    const Values& first = table.rows.front().case_values;
    if (!std::ranges::is_permutation(row.case_values.Names(), first.Names())) {
      return BadInput(
          "a lookup needs cases with the same names, but there are '{}' and '{}'; choose some with "
          "--case",
          FormatPairs(first), FormatPairs(row.case_values));
    }
    cases.push_back(row.case_values);
  }
  return FieldsOf(cases);
}

std::vector<CodeField> ParameterFields(const ExportTable& table) {
  return FieldsOf(table.configurations);
}

std::string QuotedText(const std::string& text) {
  std::string quoted = "\"";
  for (const char c : text) {
    // Two question marks would start a trigraph.
    const bool needs_code =
        static_cast<unsigned char>(c) < ' ' || c == '\x7f' || (c == '?' && quoted.back() == '?');
    if (c == '"' || c == '\\') quoted += '\\';
    quoted += needs_code ? fmt::format("\\{:03o}", static_cast<int>(c)) : std::string(1, c);
  }
  return quoted + '"';
}

std::string DescribeOrigin(const ExportTable& table, const std::string& prefix) {
  std::string lines;
  for (const auto& [label, text] : {std::pair("study", table.study),
                                    {"revision", table.revision},
                                    {"device", table.device_model},
                                    {"toolchain", table.toolchain}}) {
    lines += fmt::format("{}  {:<10} {}\n", prefix, label, QuotedText(text));
  }
  if (!table.release.empty())
    lines += fmt::format("{}  {:<10} {}\n", prefix, "release", QuotedText(table.release));
  return lines;
}

std::string DescribeRow(const ExportTable::Row& row) {
  std::vector<std::string> parts = {row.time_us > 0 ? fmt::format("{:.6g} us", row.time_us)
                                                    : "inferred"};
  if (row.stale) parts.emplace_back("STALE");
  if (!row.verified) parts.emplace_back("UNVERIFIED");
  return absl::StrJoin(parts, ", ");
}

absl::StatusOr<std::string> FillExportTemplate(
    const std::string& file, const std::vector<std::pair<std::string, std::string>>& marks) {
  ASSIGN_OR_RETURN(const std::string text,
                   ReadFile(FindInstallFolders().share / "resources/export" / file));
  return absl::StrReplaceAll(text, marks);
}

}  // namespace tuner
