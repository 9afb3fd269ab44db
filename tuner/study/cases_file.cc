#include "tuner/study/cases_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/tables/csv_table.h"
#include "common/text/text.h"
#include "common/values/pairs.h"

namespace tuner {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxFileBytes = 2 << 20;
constexpr int kMaxDepth = 32;

bool IsIntList(const Json& json) {
  return json.is_array() &&
         std::ranges::all_of(json, [](const Json& item) { return item.is_number_integer(); });
}

// Anything without a type of ours stays its JSON text.
Value ToValue(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  if (IsIntList(json)) return json.get<IntList>();
  return json.is_string() ? json.get<std::string>() : json.dump();
}

absl::Status Add(const std::string& name, Value value, Values& values) {
  if (!IsIdentifier(name)) return BadInput("'{}' is not a name: use letters, digits and '_'", name);
  if (values.Find(name) != nullptr) return BadInput("'{}' is given twice", name);
  values.Set(name, std::move(value));
  return absl::OkStatus();
}

absl::Status AddShapes(const std::string& name, const std::string& type, const Json& input,
                       Values& values) {
  if (type == "tensor") {
    const Json shape = input.value("shape", Json());
    if (!IsIntList(shape)) return BadInput("the tensor '{}' needs a shape of whole numbers", name);
    return Add(name + "_shape", ToValue(shape), values);
  }
  const Json shapes = input.value("shapes", Json());
  if (!shapes.is_array() || !std::ranges::all_of(shapes, IsIntList)) {
    return BadInput("the tensor list '{}' needs shapes of whole numbers", name);
  }
  std::vector<std::string> texts;
  for (const Json& shape : shapes) texts.push_back(ToText(ToValue(shape)));
  return Add(name + "_shapes", absl::StrJoin(texts, ";"), values);
}

absl::Status AddInput(const Json& input, Values& values) {
  if (!input.is_object() || !input.value("name", Json()).is_string()) {
    return BadInput("each of the inputs needs a name");
  }
  const std::string name = input["name"];
  const std::string type = absl::AsciiStrToLower(ToText(ToValue(input.value("type", Json("")))));
  if (type == "attr") {
    const Json value = input.value("value", Json());
    return value.is_null() ? absl::OkStatus() : Add(name, ToValue(value), values);
  }
  if (type != "tensor" && type != "tensor_list") {
    return BadInput("'{}' has the type '{}'; use tensor, tensor_list or attr", name, type);
  }
  const bool is_absent = input.value("required", Json()) == false &&
                         input.value("shape", Json()).is_null() && !input.contains("shapes");
  if (is_absent) return absl::OkStatus();
  RETURN_IF_ERROR(AddShapes(name, type, input, values));
  for (const char* detail : {"dtype", "dim", "range"}) {
    if (input.contains(detail)) {
      RETURN_IF_ERROR(Add(name + "_" + detail, ToValue(input[detail]), values));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> ParseLine(const std::string& line) {
  bool too_deep = false;
  try {
    Json json = Json::parse(line, [&](int depth, Json::parse_event_t, const Json&) {
      too_deep |= depth > kMaxDepth;
      return !too_deep;
    });
    if (too_deep) return BadInput("nested deeper than the limit of {}", kMaxDepth);
    if (json.is_object()) return json;
    return BadInput("a case is one JSON object on one line");
  } catch (const Json::exception& error) {
    const std::string message = error.what();
    const size_t column = message.find("column");
    return BadInput("not JSON: {}", message.substr(column == std::string::npos ? 0 : column));
  }
}

absl::StatusOr<Values> ReadValues(const std::string& line) {
  ASSIGN_OR_RETURN(const Json json, ParseLine(line));
  Values values;
  if (!json.contains("inputs")) {
    for (const auto& [name, value] : json.items())
      RETURN_IF_ERROR(Add(name, ToValue(value), values));
    return values;
  }
  if (!json["inputs"].is_array()) return BadInput("`inputs` must be a list");
  for (const Json& input : json["inputs"]) RETURN_IF_ERROR(AddInput(input, values));
  const auto first_dtype = std::ranges::find_if(
      values, [](const auto& entry) { return entry.name.ends_with("_dtype"); });
  if (values.Find("dtype") == nullptr && first_dtype != values.end()) {
    values.Set("dtype", first_dtype->value);
  }
  return values;
}

absl::StatusOr<std::vector<Values>> ReadCsvCases(const std::string& text, const fs::path& path) {
  ASSIGN_OR_RETURN(const CsvTable table, CsvTable::Parse(text, path));
  std::vector<Values> cases;
  for (const CsvTable::Row& row : table.rows()) {
    Values& values = cases.emplace_back();
    for (size_t i = 0; i < row.cells.size(); ++i) {
      RETURN_IF_ERROR(
          WithContext(Add(table.columns()[i], InferValue(row.cells[i]), values), path.native()));
    }
  }
  if (cases.empty()) return BadInput("{} holds no case", path.native());
  return cases;
}

absl::StatusOr<std::vector<CaseLine>> ReadLines(
    const std::string& text, const fs::path& path,
    absl::StatusOr<Values> (*read)(const std::string&)) {
  std::vector<CaseLine> cases;
  int number = 0;
  for (const absl::string_view raw : absl::StrSplit(text, '\n')) {
    ++number;
    std::string line(absl::StripAsciiWhitespace(raw));
    if (line.empty() || line.starts_with('#')) continue;
    absl::StatusOr<Values> values = read(line);
    RETURN_IF_ERROR(WithContext(values.status(), fmt::format("{}:{}", path.native(), number)));
    cases.push_back({number, std::move(line), *std::move(values)});
  }
  if (cases.empty()) return BadInput("{} holds no case", path.native());
  return cases;
}

}  // namespace

absl::StatusOr<std::vector<CaseLine>> ReadCasesFile(const fs::path& path) {
  ASSIGN_OR_RETURN(const std::string content, ReadFile(path, kMaxFileBytes));
  return ReadLines(std::string(WithoutBom(content)), path, ReadValues);
}

absl::StatusOr<std::vector<Values>> ReadAskedCases(const fs::path& path) {
  const absl::StatusOr<std::string> content = ReadFile(path, kMaxFileBytes);
  if (!content.ok()) return BadInput("{}", MessageOf(content.status()));
  const std::string text = ValidUtf8(WithoutBom(*content));
  if (text.starts_with("sep=") || text.find_first_of("={") == std::string::npos)
    return ReadCsvCases(text, path);
  ASSIGN_OR_RETURN(const std::vector<CaseLine> lines,
                   ReadLines(text, path, [](const std::string& line) {
                     return line.starts_with('{') ? ReadValues(line) : ParsePairs(line);
                   }));
  std::vector<Values> cases;
  std::ranges::transform(lines, std::back_inserter(cases), &CaseLine::values);
  return cases;
}

}  // namespace tuner
