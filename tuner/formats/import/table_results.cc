#include "tuner/formats/import/table_results.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/records/outcome.h"
#include "common/text/text.h"
#include "tuner/formats/import/cells.h"
#include "tuner/formats/import/columns.h"
#include "tuner/formats/import/glossary.h"

namespace tuner {
namespace {

using Role = ColumnRole;

constexpr size_t kMaxTableBytes = 64 << 20;
// Blank and separator lines among them.
constexpr ptrdiff_t kMaxLines = 4 * kMaxImportResults;
constexpr size_t kMaxColumns = 1024;

absl::Status AtLine(const absl::Status& status, const std::string& file, size_t line) {
  return status.ok() ? status : WithContext(status, fmt::format("{}:{}", file, line));
}

std::string Quoted(const std::string& cell) { return QuotedNames({cell}); }

const char* TitleOf(const ResultsTable& table) {
  if (table.is_markdown) return "Markdown table";
  if (table.format == TableFormat::kMsTuner) return "msTuner CSV";
  return table.format == TableFormat::kPyPto ? "PyPTO CSV" : "CSV";
}

// Gives the parts of msTuner's `description` columns of their own, named as our Catlass studies do.
absl::Status SplitDescriptions(ResultsTable& table, const std::string& file,
                               const KnownStudy& known) {
  static const RE2 pattern(R"((?i)(?:catlass_[a-z]+_)?(.+?)(?:_[a-z0-9]+x[a-z]+){0,3})"
                           R"(_(\d+)x(\d+)x(\d+)_(\d+)x(\d+)x(\d+)_?(?:swizzle(\d+)x(\d+))?)");
  const size_t description =
      std::ranges::find(table.headings, "description", FoldedName) - table.headings.begin();
  bool l0_differs = std::ranges::count(known.parameters, "l0_m", &Parameter::name) > 0;
  std::vector<std::array<std::string, 9>> parts;
  for (const auto& [line, cells] : table.rows) {
    auto& [kernel, m, n, k, l0_m, l0_n, l0_k, offset, direction] = parts.emplace_back();
    if (cells[description].empty()) continue;
    if (!RE2::FullMatch(cells[description], pattern, &kernel, &m, &n, &k, &l0_m, &l0_n, &l0_k,
                        &offset, &direction)) {
      return BadInput("{}:{}: the description {} does not end in two tiles and a swizzle", file,
                      line, Quoted(cells[description]));
    }
    l0_differs |= l0_m != m || l0_n != n;
  }
  const std::array<std::string, 9> names = {"kernel", "tile_m",         "tile_n",
                                            "tile_k", "l0_m",           "l0_n",
                                            "l0_k",   "swizzle_offset", "swizzle_direction"};
  for (size_t part = 0; part < names.size(); ++part) {
    if (!l0_differs && (names[part] == "l0_m" || names[part] == "l0_n")) continue;
    table.headings.push_back(names[part]);
    for (size_t i = 0; i < parts.size(); ++i) table.rows[i].cells.push_back(parts[i][part]);
  }
  return absl::OkStatus();
}

absl::StatusOr<ResultsTable> ParseTable(std::string_view text, const std::string& file,
                                        const KnownStudy& known) {
  if (text.starts_with("PK\3\4"))
    return BadInput("{}: is a workbook or a zip; save it as CSV", file);
  if (text.size() > kMaxTableBytes ||
      std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')) > kMaxLines) {
    return BadInput("{}: a table may have {} MiB and {} results; it is past that limit", file,
                    kMaxTableBytes >> 20, kMaxImportResults);
  }
  ASSIGN_OR_RETURN(const CsvTable parsed, CsvTable::Parse(text, file, IsTimeHeading));
  if (parsed.rows().size() > kMaxImportResults || parsed.columns().size() > kMaxColumns) {
    return BadInput("{}: a table may have {} results and {} columns; it is past that limit", file,
                    kMaxImportResults, kMaxColumns);
  }
  for (const std::string& heading : parsed.columns()) {
    if (ValidUtf8(heading) == heading) continue;
    return BadInput("{}: the heading {} is not UTF-8; save the file as CSV UTF-8", file,
                    Quoted(heading));
  }
  ResultsTable table{FormatOfTable(parsed.columns()), parsed.columns(), parsed.rows(),
                     parsed.is_markdown()};
  // Files that were joined repeat their header.
  std::erase_if(table.rows, [&](const CsvTable::Row& row) { return row.cells == table.headings; });
  if (table.rows.empty()) {
    return BadInput("{}: has no rows below the header {}", file, QuotedNames(table.headings));
  }
  if (table.format == TableFormat::kMsTuner) RETURN_IF_ERROR(SplitDescriptions(table, file, known));
  return table;
}

// What the columns other than the time say of a row.
struct Remarks {
  std::optional<v1::Outcome> failure;
  std::string why;
  // Empty unless it did.
  std::string failed_check;
  bool is_prediction = false;
  // The heading and the cell of a verdict that is neither good nor bad, if there is one.
  std::string unknown;

  void Fail(v1::Outcome outcome, const std::string& heading, const std::string& cell) {
    // A named cause goes before a bare "it failed".
    if (failure && (*failure != v1::OUTCOME_RUN_FAILED || outcome == *failure)) return;
    failure = outcome;
    why = ValidUtf8(heading + " is " + cell);
  }
};

class RowReader {
 public:
  // `table` outlives the reader.
  RowReader(const ResultsTable& table, std::vector<Role> roles, std::optional<double> given_unit_us,
            std::vector<std::string> ok_words)
      : table_(table),
        roles_(std::move(roles)),
        time_(std::ranges::find(roles_, Role::kTime) - roles_.begin()),
        unit_us_(UnitInHeading(table.headings[time_])),
        given_unit_us_(given_unit_us),
        ok_words_(std::move(ok_words)) {}

  const std::string& time_heading() const { return table_.headings[time_]; }

  // Whether the row holds units, such as "ms" below "time". It then gives the time's.
  bool TakeUnits(const CsvTable::Row& row) {
    const std::optional<double> unit = MicrosecondsPer(FoldedName(row.cells[time_]));
    if (unit) unit_us_ = unit;
    return unit.has_value();
  }

  // Whether it sums up the others, as a spreadsheet's last row often does.
  bool IsSummary(const CsvTable::Row& row) const {
    static const RE2 word(
        "(?i)(grand )?(total|sum|average|avg|mean|median|min|max|best):?|合计|总计|平均值?");
    const auto first = std::ranges::find_if_not(row.cells, &std::string::empty);
    if (!RE2::FullMatch(*first, word)) return false;
    // "sum" and "max" are also reductions, in rows that look like all others.
    const size_t column = first - row.cells.begin();
    bool lacks_value = false;
    for (size_t i = 0; i < roles_.size(); ++i) {
      lacks_value |=
          row.cells[i].empty() && (roles_[i] == Role::kCase || roles_[i] == Role::kParameter);
    }
    return lacks_value || NumberIn(table_.rows[0].cells[column]).has_value();
  }

  absl::StatusOr<ForeignResult> Read(const CsvTable::Row& row) const {
    ForeignResult result{.line = row.line};
    Remarks remarks;
    for (size_t i = 0; i < roles_.size(); ++i) {
      const std::string& cell = row.cells[i];
      if (cell.empty()) continue;
      if (roles_[i] == Role::kCase || roles_[i] == Role::kParameter) {
        RETURN_IF_ERROR(CheckValue(table_.headings[i], cell));
        (roles_[i] == Role::kCase ? result.case_values : result.configuration)
            .Set(table_.headings[i], ValueInCell(cell));
      } else {
        ReadDetail(i, cell, result);
        RETURN_IF_ERROR(ReadRemark(i, cell, remarks, result.trial));
      }
    }
    v1::Trial& trial = result.trial;
    const std::string own_reason = trial.reason();
    RETURN_IF_ERROR(ReadTime(row.cells[time_], trial));
    if (remarks.failure) {
      trial.set_outcome(*remarks.failure);
      trial.set_reason(remarks.why);
    }
    // What never ran has not passed its check either, and keeps its own failure.
    const bool ran = trial.outcome() == v1::OUTCOME_UNSPECIFIED || IsUsableTime(trial.time_us());
    if (!remarks.failed_check.empty() && ran) {
      trial.set_outcome(v1::OUTCOME_WRONG_RESULT);
      trial.set_reason(remarks.failed_check);
    }
    if (trial.outcome() == v1::OUTCOME_WRONG_RESULT) trial.set_checked(false);
    if (!own_reason.empty()) trial.set_reason(own_reason);
    if (remarks.is_prediction || trial.outcome() == v1::OUTCOME_UNSPECIFIED) {
      trial.clear_outcome();
      trial.set_reason(remarks.is_prediction ? "a model predicted their times"
                                             : "they have no time");
    } else if (trial.outcome() == v1::OUTCOME_OK && !remarks.unknown.empty()) {
      trial.clear_outcome();
      trial.set_reason(remarks.unknown +
                       ", which is no known verdict; if it means success, name it with --ok");
    }
    return result;
  }

 private:
  static absl::Status CheckValue(const std::string& heading, const std::string& cell) {
    static const RE2 broken(R"(#(N/A|REF!|DIV/0!|VALUE!|NAME\?|NUM!|NULL!|#+))");
    if (cell[0] == '#' && RE2::FullMatch(cell, broken)) {
      return BadInput("{} is {}, a spreadsheet's error", Quoted(heading), Quoted(cell));
    }
    const bool is_ascii = std::ranges::all_of(cell, [](unsigned char c) { return c < 128; });
    if (is_ascii || ValidUtf8(cell) == cell) return absl::OkStatus();
    return BadInput("{} is not UTF-8; save the file as CSV UTF-8", Quoted(heading));
  }

  void ReadDetail(size_t column, const std::string& cell, ForeignResult& result) const {
    v1::Trial& trial = result.trial;
    const auto text = [&] { return ValidUtf8(TextInCell(cell)); };
    switch (roles_[column]) {
      case Role::kMetric:
        if (const auto number = NumberIn(cell.substr(0, cell.size() - cell.ends_with('%')))) {
          (*trial.mutable_metrics())[table_.headings[column]] = *number;
        }
        return;
      case Role::kDevice:
        if (static const RE2 id(R"((?i)((npu|cuda|gpu):?)?\d{1,2}(\.0)?)");
            RE2::FullMatch(cell, id)) {
          return trial.set_device_id(cell);
        }
        if (!IsBlankCell(cell)) result.device_model = text();
        return;
      case Role::kDate:
        return SetDateIfAny(cell, trial);
      case Role::kNote:
        return trial.set_label(trial.label().empty() ? text() : trial.label() + "; " + text());
      case Role::kReason:
        return trial.set_reason(text());
      case Role::kPurpose:
        if (cell == NameOf(v1::PURPOSE_REFERENCE)) trial.set_purpose(v1::PURPOSE_REFERENCE);
        return;
      default:
        return;
    }
  }

  absl::Status ReadRemark(size_t column, const std::string& cell, Remarks& remarks,
                          v1::Trial& trial) const {
    const std::string& heading = table_.headings[column];
    const Role role = roles_[column];
    if (role == Role::kMeasured) remarks.is_prediction = VerdictInCell(cell) == false;
    const bool is_check = role == Role::kVerified || role == Role::kCorrect;
    const bool is_run = role == Role::kStatus || role == Role::kSuccess || role == Role::kExitCode;
    if ((!is_check && !is_run) || IsBlankCell(cell)) return absl::OkStatus();
    const auto is_cell = [&](const std::string& word) {
      return absl::EqualsIgnoreCase(word, cell);
    };
    std::optional<bool> good = is_check ? VerdictInCell(cell) : RanWell(column, cell);
    if (std::ranges::any_of(ok_words_, is_cell)) good = true;
    const std::optional<v1::Outcome> named = FailureNamedBy(cell);
    if (!good.has_value()) {
      RETURN_IF_ERROR(CheckValue(heading, cell));
      if (is_run || !(NumberIn(cell) || SaysUnchecked(cell))) {
        remarks.unknown = Quoted(heading) + " is " + Quoted(cell);
      }
    } else if (*good) {
      if (is_check) trial.set_checked(true);
    } else if (is_run || named.value_or(v1::OUTCOME_RUN_FAILED) != v1::OUTCOME_RUN_FAILED) {
      remarks.Fail(named.value_or(v1::OUTCOME_RUN_FAILED), heading, cell);
    } else if (role == Role::kCorrect || named) {
      remarks.failed_check = ValidUtf8(heading + " is " + cell);
    }
    return absl::OkStatus();
  }

  // Nothing if the cell does not tell.
  std::optional<bool> RanWell(size_t column, const std::string& cell) const {
    if (FailureNamedBy(cell)) return false;
    if (roles_[column] == Role::kExitCode) return NumberIn(cell) == 0 || SaysItRanWell(cell);
    if (roles_[column] == Role::kSuccess) return VerdictInCell(cell);
    const std::vector<std::string> heading = EnglishWordsOf(table_.headings[column]);
    // It compares the row with another, so both ran.
    if (AnyAmong(heading, "vs")) return true;
    if (const std::optional<double> code = NumberIn(cell)) {
      // Some write 1 for success, and others 0.
      return *code == 0 && !has_ones_[column] ? std::optional(true) : std::nullopt;
    }
    const std::optional<bool> yes = VerdictInCell(cell);
    if (AnyAmong(heading, "error") &&
        IsAmong(absl::AsciiStrToLower(cell), "true false yes no 是 否"))
      return !*yes;
    return SaysItRanWell(cell) ? true : yes;
  }

  std::vector<bool> ColumnsWithOnes() const {
    std::vector<bool> has_ones(roles_.size());
    for (size_t i = 0; i < roles_.size(); ++i) {
      const auto is_one = [&](const CsvTable::Row& row) { return NumberIn(row.cells[i]) == 1; };
      has_ones[i] = roles_[i] == Role::kStatus && std::ranges::any_of(table_.rows, is_one);
    }
    return has_ones;
  }

  // Leaves the trial without an outcome if the cell is blank.
  absl::Status ReadTime(const std::string& cell, v1::Trial& trial) const {
    if (IsBlankCell(cell)) return absl::OkStatus();
    // A comma before three digits could mark thousands.
    static const RE2 with_unit(R"((\d+(?:\.\d+|,\d{1,2}|,\d{4,})?|0,\d+)\s*([^\d.,]*))");
    std::string digits = cell;
    std::string unit;
    double number = 0;
    if (!absl::SimpleAtod(cell, &number) && RE2::FullMatch(cell, with_unit, &digits, &unit)) {
      std::ranges::replace(digits, ',', '.');
    }
    if (absl::SimpleAtod(digits, &number) && (unit.empty() || MicrosecondsPer(unit))) {
      const absl::StatusOr<double> unit_us =
          unit.empty() ? ChooseTimeUnit(unit_us_, given_unit_us_) : *MicrosecondsPer(unit);
      if (!unit_us.ok())
        return WithContext(unit_us.status(), "the column " + Quoted(time_heading()));
      SetTimeOrFailure(number * *unit_us, trial);
    } else if (const std::optional<v1::Outcome> failure = FailureNamedBy(cell)) {
      trial.set_outcome(*failure);
      trial.set_reason(ValidUtf8(cell));
    } else {
      return BadInput("{} is {}, which is neither a plain time nor a failure such as 'failed'",
                      Quoted(time_heading()), Quoted(cell));
    }
    return absl::OkStatus();
  }

  const ResultsTable& table_;
  std::vector<Role> roles_;
  size_t time_;
  std::optional<double> unit_us_;
  std::optional<double> given_unit_us_;
  std::vector<std::string> ok_words_;
  std::vector<bool> has_ones_ = ColumnsWithOnes();
};

absl::Status DescribeColumns(const ResultsTable& table, const std::vector<Role>& roles,
                             ResultsFile& file) {
  std::set<std::string> used;
  for (size_t i = 0; i < roles.size(); ++i) {
    const std::string& heading = table.headings[i];
    if (roles[i] == Role::kIgnored) {
      if (!heading.empty()) file.ignored_columns.push_back(heading);
    } else if (!used.insert(heading).second) {
      return BadInput("two columns have the heading {}", Quoted(heading));
    }
    if (roles[i] == Role::kTime) file.time_column = heading;
    if (table.format == TableFormat::kMsTuner &&
        std::set<std::string>{"a", "b", "c"}.contains(FoldedName(heading))) {
      file.case_details.insert(heading);
    }
    const auto differs = [&](const CsvTable::Row& row) {
      return row.cells[i] != table.rows[0].cells[i];
    };
    if (heading == "revision" && roles[i] == Role::kIgnored &&
        std::ranges::any_of(table.rows, differs)) {
      file.notes.emplace_back("its rows are of several revisions, which are now ranked together");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ResultsFile> ReadTableResults(std::string_view text, std::optional<double> unit_us,
                                             const ImportOptions& options,
                                             const KnownStudy& known) {
  ASSIGN_OR_RETURN(const ResultsTable table, ParseTable(text, options.file, known));
  const absl::StatusOr<NameMeanings> meanings = MeaningsOf(table.headings, options, known);
  RETURN_IF_ERROR(WithContext(meanings.status(), options.file));
  const auto roles = RolesOfColumns(table, *meanings, options, known);
  RETURN_IF_ERROR(WithContext(roles.status(), options.file));
  ResultsFile file{.format = TitleOf(table),
                   .needs_every_value = table.format == TableFormat::kPlain,
                   .headings = table.headings};
  RETURN_IF_ERROR(WithContext(DescribeColumns(table, *roles, file), options.file));

  RowReader reader(table, *roles, unit_us, options.ok_words);
  for (const CsvTable::Row& row : table.rows) {
    if (file.results.empty() && reader.TakeUnits(row)) continue;
    if (reader.IsSummary(row)) {
      file.results.emplace_back().trial.set_reason("they sum up other rows");
      continue;
    }
    absl::StatusOr<ForeignResult> result = reader.Read(row);
    RETURN_IF_ERROR(AtLine(result.status(), options.file, row.line));
    file.results.push_back(*std::move(result));
  }
  return file;
}

}  // namespace tuner
