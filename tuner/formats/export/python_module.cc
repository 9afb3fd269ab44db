#include <absl/strings/str_join.h>

#include "tuner/formats/export/code.h"
#include "tuner/formats/export/constraint_code.h"
#include "tuner/formats/export/language.h"

namespace tuner {
namespace {

std::string Bracketed(const std::vector<std::string>& items) {
  return "[" + absl::StrJoin(items, ", ") + "]";
}

std::string PythonLiteral(const Value& value) {
  if (const auto* truth = std::get_if<bool>(&value)) return *truth ? "True" : "False";
  if (const auto* text = std::get_if<std::string>(&value)) return QuotedText(*text);
  const auto* list = std::get_if<IntList>(&value);
  return list != nullptr ? "[" + absl::StrJoin(*list, ", ") + "]" : ToText(value);
}

std::string Dictionary(const std::vector<CodeField>& fields, const Values& values) {
  std::vector<std::string> items;
  items.reserve(fields.size());
  for (const CodeField& field : fields)
    items.push_back(QuotedText(field.name) + ": " + PythonLiteral(field.In(values)));
  return "{" + absl::StrJoin(items, ", ") + "}";
}

std::string PythonPlace(std::optional<size_t> place) {
  return place ? std::to_string(*place) : "None";
}

absl::StatusOr<std::string> LegalityFunction(const ExportTable& table,
                                             const std::vector<CodeField>& case_fields,
                                             const std::vector<CodeField>& parameters) {
  CodeDialect dialect{PythonLiteral, Bracketed};
  for (const CodeField& field : case_fields)
    dialect.case_values[field.name] = "case[" + QuotedText(field.name) + "]";
  for (const CodeField& field : parameters)
    dialect.parameters[field.name] = "config[" + QuotedText(field.name) + "]";
  ASSIGN_OR_RETURN(const auto statements, WriteConstraints(table.formulas, dialect));
  std::string code;
  if (!statements.empty()) {
    ASSIGN_OR_RETURN(code, FillExportTemplate("arithmetic.py.in"));
    code += "\n\n";
  }
  code += "def _is_legal(case, config):\n";
  for (const auto& [variable, value, source] : statements) {
    if (!source.empty()) code += "    # " + QuotedText(source) + "\n";
    code += variable.empty() ? fmt::format("    if not holds({}):\n        return False\n", value)
                             : fmt::format("    {} = {}\n", variable, value);
  }
  return code + "    return True\n";
}

}  // namespace

absl::StatusOr<std::string> WritePythonModule(const ExportTable& table) {
  ASSIGN_OR_RETURN(const std::vector<CodeField> case_fields, CaseFields(table));
  const std::vector<CodeField> parameters = ParameterFields(table);
  std::string configurations;
  for (const Values& configuration : table.configurations)
    configurations += "    " + Dictionary(parameters, configuration) + ",\n";
  std::string rows;
  for (const ExportTable::Row& row : table.rows) {
    rows += fmt::format("    Row({}, {}, {}, {}),  # {}\n",
                        Dictionary(case_fields, row.case_values), row.configuration,
                        PythonPlace(row.baseline), PythonLiteral(row.exact_only), DescribeRow(row));
  }
  ASSIGN_OR_RETURN(const std::string legality, LegalityFunction(table, case_fields, parameters));
  return FillExportTemplate("module.py.in", {{"@ORIGIN@\n", DescribeOrigin(table, "# ")},
                                             {"@CONFIGS@\n", configurations},
                                             {"@BASELINE@", PythonPlace(table.baseline)},
                                             {"@ROWS@\n", rows},
                                             {"@LEGALITY@\n", legality}});
}

}  // namespace tuner
