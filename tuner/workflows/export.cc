#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <algorithm>
#include "common/text/text.h"
#include "common/values/pairs.h"
#include "tuner/formats/export/code.h"
#include "tuner/formats/export/moe_files.h"
#include "tuner/formats/export/t4.h"
#include "tuner/study/cases_file.h"
#include "tuner/workflows/answers.h"

namespace tuner {
namespace {

absl::StatusOr<std::string> ChooseFormat(const ExportRequest& request) {
  if (!request.format.empty()) return request.format;
  const std::string name = absl::AsciiStrToLower(request.output);
  for (const auto& [ending, format] : {std::pair(".h", "cpp"),
                                       {".hpp", "cpp"},
                                       {".hh", "cpp"},
                                       {".py", "python"},
                                       {".t4.json", "t4"},
                                       {".t4", "t4"},
                                       {".json", "json"},
                                       {".csv", "csv"}}) {
    if (name.ends_with(ending)) return format;
  }
  return BadInput(
      "give --format ({}), or an --output that ends in .h, .py, .json, .csv or .t4.json",
      absl::StrJoin(ExportFormats(), ", "));
}

// T4 is a format of whole searches, so it gets every trial behind the table's rows.
absl::StatusOr<std::string> WriteTrials(const Catalogue& catalogue, const ExportTable& table) {
  std::vector<v1::Trial> trials;
  for (const ExportTable::Row& row : table.rows) {
    v1::ListTrialsRequest request;
    *request.mutable_key() = row.key;
    request.set_with_samples(true);
    const bool is_released = catalogue.release != nullptr;
    // An inferred row has no trials in the release, whatever has run on its case since.
    if (is_released && catalogue.Find(row.case_values) == nullptr) continue;
    const int64_t until_us = is_released ? catalogue.release->CaseOf(row.key).updated_unix_us() : 0;
    RETURN_IF_ERROR(catalogue.store->ForEachTrial(request, [&](const v1::Trial& trial) {
      if (is_released && trial.finished_unix_us() > until_us) return;
      // T4 has no form for a success without a time.
      if (trial.outcome() != v1::OUTCOME_OK || trial.time_us() > 0) trials.push_back(trial);
    }));
  }
  return WriteT4(catalogue.current, trials);
}

absl::StatusOr<std::string> Write(const std::string& format, const Catalogue& catalogue,
                                  const ExportTable& table, const std::string& name_space) {
  if (format == "cpp") return WriteCppHeader(table, name_space);
  if (format == "python") return WritePythonModule(table);
  if (format == "t4") return WriteTrials(catalogue, table);
  return format == "json" ? WriteJson(table) : WriteCsv(table);
}

absl::StatusOr<ExportSummary> ExportForEngine(const Context& context, const ExportRequest& request,
                                              const ExportTable& table) {
  const absl::StatusOr<Values> given = ParsePairs(ValidUtf8(request.given_pairs));
  RETURN_IF_ERROR(WithContext(given.status(), "--set"));
  const Engine engine = request.format == "vllm" ? Engine::kVllm : Engine::kSglang;
  ASSIGN_OR_RETURN(const MoeFiles files, WriteMoeFiles(table, engine, *given));
  std::ranges::for_each(table.notices, context.notify);
  std::ranges::for_each(files.notices, context.notify);
  const auto& [first_name, first_text] = *files.texts.begin();
  ExportSummary summary{request.format, first_text, files.cases, table.configurations.size()};
  summary.release = table.release;
  if (request.output.empty()) {
    if (files.texts.size() > 1) {
      return BadInput("the cases make {} files; give a folder with --output", files.texts.size());
    }
    context.notify("the engine looks for this as " + first_name);
    return summary;
  }
  if (request.output.ends_with(".json")) {
    return BadInput("--output must be a folder, since the engine looks for the name {}",
                    first_name);
  }
  for (const auto& [name, text] : files.texts) {
    const fs::path path = fs::path(request.output) / name;
    RETURN_IF_ERROR(MakeFolders(path.parent_path()));
    RETURN_IF_ERROR(WriteFileAtomically(path, text));
    summary.files.push_back(path);
  }
  return summary;
}

}  // namespace

std::vector<std::string> ExportFormats() {
  return {"cpp", "python", "json", "csv", "t4", "vllm", "sglang"};
}

absl::StatusOr<ExportSummary> Export(const Context& context, const ExportRequest& request) {
  ASSIGN_OR_RETURN(const std::string format, ChooseFormat(request));
  const bool for_engine = format == "vllm" || format == "sglang";
  if (!for_engine && !request.given_pairs.empty()) return BadInput("--set is for vllm and sglang");
  const fs::path folder = fs::path(request.output).parent_path();
  if (std::error_code ignored;
      !for_engine && !folder.empty() && !fs::is_directory(folder, ignored)) {
    return BadInput("--output: there is no folder {}", folder.native());
  }
  Catalogue::Query query{ValidUtf8(request.study), ValidUtf8(request.device_model)};
  ASSIGN_OR_RETURN(const auto study, LoadStudyNamed(context, request.study_file, query.study));
  query.on_disk = study.get();
  query.served = request.release;
  ExportOptions options{.selectors = request.cases,
                        .size = request.size,
                        .allow_stale = request.allow_stale,
                        .allow_unverified = request.allow_unverified};
  if (!request.inferred_cases_file.empty()) {
    ASSIGN_OR_RETURN(options.inferred_cases, ReadAskedCases(request.inferred_cases_file));
  }
  ASSIGN_OR_RETURN(const auto store, OpenStore(context, Access::kRead));
  ASSIGN_OR_RETURN(const Catalogue catalogue, Catalogue::Read(*store, query));
  ASSIGN_OR_RETURN(const ExportTable table, MakeExportTable(catalogue, options));
  if (for_engine) return ExportForEngine(context, request, table);
  ASSIGN_OR_RETURN(const std::string text, Write(format, catalogue, table, request.name_space));
  std::ranges::for_each(table.notices, context.notify);
  ExportSummary summary{format, text, table.rows.size(), table.configurations.size()};
  summary.release = table.release;
  if (request.output.empty()) return summary;
  RETURN_IF_ERROR(WriteFileAtomically(request.output, text));
  summary.files = {request.output};
  return summary;
}

}  // namespace tuner
