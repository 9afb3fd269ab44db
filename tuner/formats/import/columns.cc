#include "tuner/formats/import/columns.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "tuner/formats/import/cells.h"
#include "tuner/formats/import/glossary.h"
#include "tuner/formats/import/results.h"

namespace tuner {
namespace {

using Role = ColumnRole;
using Words = std::vector<std::string>;

// Lists of words, with a blank between them.
constexpr const char* kTimeWords = "time duration latency runtime elapsed";
constexpr const char* kMiddleWords = "median med p50";
constexpr const char* kMeanWords = "mean avg average";
constexpr const char* kPlainWords = "kernel task exec execution run device gpu npu measured in";
constexpr const char* kOtherTimeWords =
    "compile compilation build std stddev stdev sd var variance err error baseline reference ref "
    "official timeout warmup start end stamp date max p90 p95 p99";
constexpr const char* kMetricWords =
    "gflops tflops flops gflop tflop gops tops gbs gbps tbps bandwidth bw throughput speedup util "
    "utilization utilisation efficiency occupancy mfu cycles std stddev stdev variance err error "
    "diff score power energy temperature spills vs";
// Whole headings, folded.
constexpr const char* kCaseNames =
    "m n k batch batchsize dtype datatype transa transb shape problemsize size seqlen seq "
    "hiddensize headdim numheads heads groupcount elementsize";
constexpr const char* kBookkeepingNames =
    "id index idx row no run rank rep reps repeat repeats repetition iteration trial combination "
    "author owner user who host hostname commit campaign toolkit workload";
constexpr const char* kBookkeepingEnds = "id source role validated verified";

// The higher, the likelier that it is the kernel's time. 0 if it is not.
int TimeRank(const std::string& heading) {
  const Words words = EnglishWordsOf(heading);
  if (!IsTimeHeading(heading) || AnyAmong(words, kOtherTimeWords)) return 0;
  const bool is_plain = std::ranges::all_of(words, [](const std::string& word) {
    return MicrosecondsPer(word) || IsAmong(word, kTimeWords) || IsAmong(word, kPlainWords) ||
           IsAmong(word, kMiddleWords) || IsAmong(word, kMeanWords);
  });
  if (!is_plain) return 1;
  if (!UnitInHeading(heading)) return 2;
  // Alone, "ns" may be a count of stages.
  if (words.size() == 1 && words[0].size() == 2) return 1;
  if (AnyAmong(words, kMeanWords)) return 3;
  return AnyAmong(words, kMiddleWords) ? 4 : 5;
}

class Column {
 public:
  Column(const ResultsTable& table, size_t index)
      : rows_(table.rows), index_(index), heading_(table.headings[index]) {}

  bool IsEmpty() const {
    return !Any([](const std::string& cell) { return !cell.empty(); });
  }

  bool HasNumbers() const {
    return Any([](const std::string& cell) { return NumberIn(cell).has_value(); });
  }

  Role Guess() const {
    if (const std::optional<Role> role = RoleByName()) return *role;
    if (IsAmong(folded_, kCaseNames)) return Role::kCase;
    if (words_.empty() || IsAmong(folded_, kBookkeepingNames) || words_[0] == "unnamed" ||
        IsAmong(words_.back(), kBookkeepingEnds)) {
      return Role::kIgnored;
    }
    if (HoldsOnlyVerdicts()) return Role::kStatus;
    return IsMetric() ? Role::kMetric : Role::kParameter;
  }

  // Those that say how a row went, or where and when.
  std::optional<Role> RoleByName() const {
    const auto is = [&](const char* names) { return IsAmong(folded_, names); };
    if (is("verified checked validated")) return Role::kVerified;
    if (is("correct correctness iscorrect")) return Role::kCorrect;
    // "precision" may as well hold fp16, and "accuracy" an error.
    if (is("precision precisioncheck precisionpass precisionok accuracy accuracycheck") &&
        HasVerdicts(/*numbers_too=*/folded_.ends_with("pass") || folded_.ends_with("ok"))) {
      return Role::kCorrect;
    }
    if (is("check pass passed compare") && HasVerdicts(/*numbers_too=*/!is("pass"))) {
      return Role::kCorrect;
    }
    if (NamesCheck() && HasVerdicts(/*numbers_too=*/false)) return Role::kCorrect;
    if (is("success succeeded ok valid runsuccess")) return Role::kSuccess;
    if (is("exitcode returncode rc")) return Role::kExitCode;
    if (is("isreal")) return Role::kMeasured;
    if (is("device devicename devicemodel deviceid soc socversion chip gpu npu"))
      return Role::kDevice;
    if (is("date timestamp datetime finished when")) return Role::kDate;
    if (is("note notes comment comments remark remarks label")) return Role::kNote;
    if (is("reason message")) return Role::kReason;
    if (AnyAmong(words_, "status outcome verdict") ||
        (is("result state error runresult testresult compileresult") && !HasNumbers())) {
      return Role::kStatus;
    }
    return std::nullopt;
  }

 private:
  bool Any(const auto& holds) const {
    return std::ranges::any_of(rows_, [&](const auto& row) { return holds(row.cells[index_]); });
  }

  bool HasVerdicts(bool numbers_too) const {
    return Any([&](const std::string& cell) {
      return (numbers_too || !NumberIn(cell)) && VerdictInCell(cell).has_value();
    });
  }

  // Such as "precision check result".
  bool NamesCheck() const {
    constexpr const char* kChecks =
        "precision accuracy check correct correctness compare verification validation pass passed";
    return AnyAmong(words_, kChecks) && std::ranges::all_of(words_, [&](const std::string& word) {
             return IsAmong(word, kChecks) || IsAmong(word, "result status test is ok");
           });
  }

  // With a failure among them, since a parameter may well be yes or no.
  bool HoldsOnlyVerdicts() const {
    return !Any([](const std::string& cell) {
      return !IsBlankCell(cell) && (NumberIn(cell) || !VerdictInCell(cell).has_value());
    }) && Any([](const std::string& cell) { return FailureNamedBy(cell).has_value(); });
  }

  bool IsMetric() const {
    if (IsTimeHeading(heading_) || AnyAmong(words_, kMetricWords) ||
        heading_.find('%') != std::string::npos || heading_.find("/s") != std::string::npos) {
      return true;
    }
    // People choose 0.25 and 0.03125; only a measurement is 0.8209.
    return Any([](const std::string& cell) {
      const std::optional<double> number = NumberIn(cell);
      if (!number || *number * 1024 == std::floor(*number * 1024)) return false;
      return fmt::format("{:.3g}", *number) != fmt::format("{:.12g}", *number);
    });
  }

  const std::vector<CsvTable::Row>& rows_;
  size_t index_;
  const std::string& heading_;
  const Words words_ = EnglishWordsOf(heading_);
  const std::string folded_ = absl::StrJoin(words_, "");
};

// The headings that each tool always writes, folded.
const char* SignatureOf(TableFormat format) {
  switch (format) {
    case TableFormat::kMsTuner:
      return "taskdurationus description m n k";
    case TableFormat::kPyPto:
      return "combination timeus";
    case TableFormat::kOurTrials:
      return "id finished purpose outcome timeus verified device revision label reason";
    default:
      return "timeus verified stale device study revision";
  }
}

Role RoleIn(const ResultsTable& table, size_t index) {
  const Column column(table, index);
  const std::string folded = FoldedName(table.headings[index]);
  switch (table.format) {
    case TableFormat::kPlain:
      return column.Guess();
    case TableFormat::kMsTuner:
      if (IsAmong(folded, "operation description")) return Role::kIgnored;
      return IsAmong(folded, "a b c") ? Role::kCase : column.Guess();
    case TableFormat::kPyPto:
      if (IsAmong(folded, "combination accepted")) return Role::kIgnored;
      return IsAmong(folded, "isreal notes comment verified correct") ? column.Guess()
                                                                      : Role::kParameter;
    default:
      if (IsAmong(folded, SignatureOf(table.format))) {
        return folded == "purpose" ? Role::kPurpose : column.RoleByName().value_or(Role::kIgnored);
      }
      return IsAmong(folded, kCaseNames) ? Role::kCase : Role::kParameter;
  }
}

absl::StatusOr<size_t> GuessTimeColumn(const ResultsTable& table, const NameMeanings& meanings) {
  std::vector<size_t> likeliest;
  int best = 1;
  for (size_t i = 0; i < table.headings.size(); ++i) {
    const int rank = meanings.at(table.headings[i]).use ? 0 : TimeRank(table.headings[i]);
    if (rank > best) likeliest.clear();
    best = std::max(best, rank);
    if (rank == best) likeliest.push_back(i);
  }
  if (likeliest.size() == 1) return likeliest[0];
  if (likeliest.empty()) {
    return BadInput("no column looks like a time among {}; name it with --time-column",
                    QuotedNames(table.headings));
  }
  Words names;
  for (const size_t i : likeliest) names.push_back(table.headings[i]);
  return BadInput("the time could be any of {}; name it with --time-column", QuotedNames(names));
}

// We write the case's columns before the parameters', with nothing to mark where they end.
absl::Status CompleteOurCase(const ResultsTable& table, std::vector<Role>& roles) {
  const auto last = std::ranges::find(roles.rbegin(), roles.rend(), Role::kCase);
  std::replace(last, roles.rend(), Role::kParameter, Role::kCase);
  if (table.format != TableFormat::kOurExport) return absl::OkStatus();
  std::set<Words> keys;
  for (const CsvTable::Row& row : table.rows) {
    Words key;
    for (size_t i = 0; i < roles.size(); ++i) {
      if (roles[i] == Role::kCase || roles[i] == Role::kDevice) key.push_back(row.cells[i]);
    }
    if (keys.insert(key).second) continue;
    return BadInput("each row of an export is a case; name the case's columns with --case-columns");
  }
  return absl::OkStatus();
}

Role RoleOf(NameUse use) {
  switch (use) {
    case NameUse::kCase:
      return Role::kCase;
    case NameUse::kParameter:
      return Role::kParameter;
    case NameUse::kTime:
      return Role::kTime;
    default:
      return Role::kIgnored;
  }
}

}  // namespace

TableFormat FormatOfTable(const std::vector<std::string>& headings) {
  std::set<std::string> folded;
  for (const std::string& heading : headings) folded.insert(FoldedName(heading));
  for (const TableFormat format : {TableFormat::kOurTrials, TableFormat::kOurExport,
                                   TableFormat::kMsTuner, TableFormat::kPyPto}) {
    const std::set<std::string> signature = absl::StrSplit(SignatureOf(format), ' ');
    if (std::ranges::includes(folded, signature)) return format;
  }
  return TableFormat::kPlain;
}

bool IsTimeHeading(std::string_view heading) {
  if (heading.empty() || absl::ascii_isdigit(heading[0])) return false;
  return UnitInHeading(heading) || AnyAmong(EnglishWordsOf(heading), kTimeWords);
}

std::optional<double> UnitInHeading(std::string_view heading) {
  const Words words = EnglishWordsOf(heading);
  const bool names_time =
      AnyAmong(words, kTimeWords) || AnyAmong(words, kMiddleWords) || AnyAmong(words, kMeanWords);
  const bool has_slash = heading.find('/') != std::string::npos;
  for (size_t i = words.size(); i-- > 0;) {
    const std::optional<double> unit = MicrosecondsPer(words[i]);
    // "GB/s" and "calls_per_ms" are rates, and BLOCK_S is a tile; but "time/ms" is a time.
    const bool is_rate =
        i > 0 && (words[i - 1] == "per" || (has_slash && !AnyAmong(words, kTimeWords)));
    if (unit && !is_rate && (words[i] != "s" || names_time)) return unit;
  }
  return std::nullopt;
}

absl::StatusOr<std::vector<ColumnRole>> RolesOfColumns(const ResultsTable& table,
                                                       const NameMeanings& meanings,
                                                       const ImportOptions& options,
                                                       const KnownStudy& known) {
  std::vector<Role> roles;
  for (size_t i = 0; i < table.headings.size(); ++i) {
    const Column column(table, i);
    const std::optional<NameUse> use = meanings.at(table.headings[i]).use;
    Role role = use ? RoleOf(*use) : RoleIn(table, i);
    if (!use && role == Role::kCase && !options.case_columns.empty()) role = Role::kParameter;
    if (!use && role == Role::kParameter && !options.parameter_columns.empty())
      role = Role::kMetric;
    if (role == Role::kMetric && !column.HasNumbers()) role = Role::kIgnored;
    roles.push_back(role != Role::kTime && column.IsEmpty() ? Role::kIgnored : role);
  }
  const bool is_ours =
      table.format == TableFormat::kOurTrials || table.format == TableFormat::kOurExport;
  if (options.time_column.empty()) {
    const auto ours = std::ranges::find(table.headings, "time_us");
    ASSIGN_OR_RETURN(const size_t time, is_ours&& ours != table.headings.end()
                                            ? absl::StatusOr<size_t>(ours - table.headings.begin())
                                            : GuessTimeColumn(table, meanings));
    roles[time] = Role::kTime;
  }
  if (is_ours && !known.exists() && options.case_columns.empty() && options.case_pairs.empty()) {
    RETURN_IF_ERROR(CompleteOurCase(table, roles));
  }
  return roles;
}

}  // namespace tuner
