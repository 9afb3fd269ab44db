// The flags of the commands that write reports.
#include "tuner/cli/flags.h"

namespace tuner {
namespace {

void AddDocument(CLI::App& command, DocumentOptions& document) {
  command
      .add_option("-o,--output", document.output,
                  "A .md or .html file (default: Markdown on stdout)")
      ->type_name("FILE");
  command.add_option("--lang", document.language, "English or Chinese (default: en)")
      ->transform(CLI::IsMember({"en", "zh"}, CLI::ignore_case));
}

void AddReport(CommandTable& table) {
  auto [command, arguments] =
      table.Add("report", "Write a study's report, or the files that Ascend teams hand in",
                "tuner report matmul --output report.html --lang zh", ReportCommand);
  AddStudyName(command, arguments.study);
  AddDocument(command, arguments.document);
  command
      .add_option("--team-files", arguments.team_folder,
                  "Write the profiler, baseline, optimisation and tiling reports into this folder")
      ->type_name("DIR");
  command
      .add_option("--device", arguments.device_model,
                  "The device model (default: the model of the newest search)")
      ->type_name("MODEL");
  AddRepeatable(command, "--case", arguments.cases, "CASE",
                "A case to show in detail, by name or by values. The tables always list all cases");
  command
      .add_option("--study", arguments.study_file,
                  "Show this working copy's rounds (default: this folder's, or the newest)")
      ->type_name("FILE");
  AddRepeatable(command, "--beside", arguments.beside, "NAME",
                "A study of another kernel, to compare with on the same cases");
}

void AddCompare(CommandTable& table) {
  auto [command, arguments] =
      table.Add("compare", "Compare two profiler folders, two trials or two revisions",
                "tuner compare OPPROF_before OPPROF_after", CompareCommand);
  command
      .add_option("A", arguments.before,
                  "Before: a profile's path, or the first digits of a trial's id or of a revision")
      ->required();
  command.add_option("B", arguments.after, "After: the same kinds as A")->required();
  command
      .add_option("--study", arguments.study, "Look for the trial or revision only in this study")
      ->type_name("NAME");
  AddDocument(command, arguments.document);
  AddReader(command, arguments.reader);
}

}  // namespace

void AddReportCommands(CommandTable& table) {
  AddReport(table);
  AddCompare(table);
}

}  // namespace tuner
