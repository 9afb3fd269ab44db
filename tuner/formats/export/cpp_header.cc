#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <limits>
#include <set>

#include "tuner/formats/export/code.h"
#include "tuner/formats/export/constraint_code.h"
#include "tuner/formats/export/language.h"

namespace tuner {
namespace {

using Type = CodeField::Type;

// A user's name as one that C++ takes, and that is not yet in `taken`.
std::string FreeName(std::string name, std::set<std::string>& taken) {
  std::ranges::replace_if(name, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  if (!IsIdentifier(name)) name.insert(0, "n");
  while (!taken.insert(name).second) name += '_';
  return name;
}

std::string Braced(const std::vector<std::string>& items) {
  return "{" + absl::StrJoin(items, ", ") + "}";
}

std::string Whole(int64_t number) {
  return number == std::numeric_limits<int64_t>::min() ? "INT64_MIN" : std::to_string(number);
}

std::string CppLiteral(const Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value)) return Whole(*number);
  if (const auto* text = std::get_if<std::string>(&value)) return QuotedText(*text);
  const auto* list = std::get_if<IntList>(&value);
  if (list == nullptr) return ToText(value);
  std::vector<std::string> items;
  std::ranges::transform(*list, std::back_inserter(items), Whole);
  return Braced(items);
}

std::string TypeOf(Type type) {
  constexpr std::array kNames = {"std::int64_t", "double", "bool", "std::string_view",
                                 "std::vector<std::int64_t>"};
  return kNames[static_cast<size_t>(type)];
}

std::string Dynamic(const Value& value) {
  const std::string literal = CppLiteral(value);
  const bool is_list = std::holds_alternative<IntList>(value);
  return fmt::format("Value({}{})", TypeOf(static_cast<Type>(value.index())),
                     is_list ? literal : "{" + literal + "}");
}

bool FitsInt(const Value& value) {
  const auto* list = std::get_if<IntList>(&value);
  return std::ranges::all_of(list != nullptr ? *list : IntList{std::get<int64_t>(value)},
                             [](int64_t number) { return std::in_range<int>(number); });
}

std::string CppPlace(std::optional<size_t> place) { return place ? std::to_string(*place) : "-1"; }

class HeaderWriter {
 public:
  HeaderWriter(const ExportTable& table, std::vector<CodeField> case_fields,
               std::set<std::string> reserved)
      : table_(table), case_fields_(std::move(case_fields)), parameters_(ParameterFields(table)) {
    for (size_t i = 0; i < table.configurations.size(); ++i)
      reserved.insert(fmt::format("Config{}", i));
    for (const auto* fields : {&case_fields_, &parameters_}) {
      for (const CodeField& field : *fields) member_[field.name] = FreeName(field.name, reserved);
    }
  }

  absl::StatusOr<std::string> Write(const std::string& name_space) const {
    ASSIGN_OR_RETURN(const std::string legality, LegalityFunction());
    std::string rows;
    for (const ExportTable::Row& row : table_.rows) {
      rows += fmt::format("      {{{}, {}, {}, {}}},  // {}\n",
                          Initializer(case_fields_, row.case_values), row.configuration,
                          CppPlace(row.baseline), row.exact_only, DescribeRow(row));
    }
    std::string constants;
    std::string values;
    std::string branches;
    for (size_t i = 0; i < table_.configurations.size(); ++i) {
      constants += Constants(i);
      values += "      " + Initializer(parameters_, table_.configurations[i]) + ",\n";
      branches += fmt::format("    case {0}: run(Config{0}{{}}); return true;\n", i);
    }
    return FillExportTemplate("header.h.in", {{"@ORIGIN@\n", DescribeOrigin(table_, "// ")},
                                              {"@NAMESPACE@", name_space},
                                              {"@CASE_MEMBERS@\n", Members(case_fields_)},
                                              {"@CONFIG_MEMBERS@\n", Members(parameters_)},
                                              {"@CONSTANTS@\n", constants},
                                              {"@CONFIGS@\n", values},
                                              {"@BASELINE@", CppPlace(table_.baseline)},
                                              {"@ROWS@\n", rows},
                                              {"@FIELDS@\n", Visits()},
                                              {"@LEGALITY@\n", legality},
                                              {"@BRANCHES@\n", branches}});
  }

 private:
  std::string Members(const std::vector<CodeField>& fields) const {
    std::string code;
    for (const CodeField& field : fields)
      code += fmt::format("  {} {};\n", TypeOf(field.type), member_.at(field.name));
    return code;
  }

  static std::string Initializer(const std::vector<CodeField>& fields, const Values& values) {
    std::vector<std::string> items;
    items.reserve(fields.size());
    for (const CodeField& field : fields) items.push_back(CppLiteral(field.In(values)));
    return Braced(items);
  }

  std::string Constants(size_t index) const {
    std::string code = fmt::format("struct Config{} {{{}\n", index,
                                   index == table_.baseline ? "  // the baseline" : "");
    for (const CodeField& field : parameters_) {
      const bool is_whole = field.type == Type::kInt || field.type == Type::kList;
      const bool is_small =
          is_whole && std::ranges::all_of(table_.configurations, [&](const Values& one) {
            return FitsInt(field.In(one));
          });
      const std::string type = is_small ? "int" : TypeOf(is_whole ? Type::kInt : field.type);
      const std::string literal = CppLiteral(field.In(table_.configurations[index]));
      const std::string& name = member_.at(field.name);
      code += field.type == Type::kList
                  ? fmt::format("  using {} = std::integer_sequence<{}{}{}>;\n", name, type,
                                literal == "{}" ? "" : ", ", literal.substr(1, literal.size() - 2))
                  : fmt::format("  static constexpr {} {} = {};\n", type, name, literal);
    }
    return code + "};\n";
  }

  std::string Visits() const {
    std::string code;
    for (const CodeField& field : case_fields_)
      code += fmt::format("  visit(a.{0}, b.{0});\n", member_.at(field.name));
    return code;
  }

  absl::StatusOr<std::string> LegalityFunction() const {
    CodeDialect dialect{Dynamic, Braced};
    for (const CodeField& field : case_fields_)
      dialect.case_values[field.name] = "Value(shape." + member_.at(field.name) + ")";
    for (const CodeField& field : parameters_)
      dialect.parameters[field.name] = "Value(config." + member_.at(field.name) + ")";
    ASSIGN_OR_RETURN(const auto statements, WriteConstraints(table_.formulas, dialect));
    if (statements.empty())
      return "inline bool is_legal(const Case&, const Config&) { return true; }\n";
    ASSIGN_OR_RETURN(std::string code, FillExportTemplate("arithmetic.h.in"));
    code += "\ninline bool is_legal(const Case& shape, [[maybe_unused]] const Config& config) {\n";
    for (const auto& [variable, value, source] : statements) {
      if (!source.empty()) code += "  // " + QuotedText(source) + "\n";
      code += variable.empty() ? fmt::format("  if (!holds({})) return false;\n", value)
                               : fmt::format("  const Value {} = {};\n", variable, value);
    }
    return code + "  return true;\n}\n";
  }

  const ExportTable& table_;
  const std::vector<CodeField> case_fields_;
  const std::vector<CodeField> parameters_;
  // By the user's name.
  std::map<std::string, std::string> member_;
};

}  // namespace

absl::StatusOr<std::string> WriteCppHeader(const ExportTable& table,
                                           const std::string& name_space) {
  ASSIGN_OR_RETURN(const std::string words, FillExportTemplate("reserved-in-cpp.txt"));
  std::set<std::string> reserved = absl::StrSplit(words, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  for (const absl::string_view part : absl::StrSplit(name_space, "::")) {
    const std::string name(part);
    if (!name_space.empty() && (!IsIdentifier(name) || reserved.contains(name))) {
      return BadInput("--namespace: '{}' is not a name that C++ takes", name_space);
    }
  }
  ASSIGN_OR_RETURN(std::vector<CodeField> case_fields, CaseFields(table));
  const HeaderWriter writer(table, std::move(case_fields), reserved);
  return writer.Write(name_space.empty() ? FreeName(table.study + "_tuned", reserved) : name_space);
}

}  // namespace tuner
