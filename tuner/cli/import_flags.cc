// The flags of `tuner import`.
#include "tuner/cli/flags.h"

namespace tuner {

void AddImportCommand(CommandTable& table) {
  auto [command, arguments] = table.Add(
      "import", "Import results from another tuner or from a spreadsheet",
      "tuner import results.csv --name matmul --case \"m=256 n=512 k=1024\"", ImportCommand);
  ImportOptions& options = arguments.options;
  command
      .add_option(
          "FILE", options.file,
          "A Kernel Tuner cache, T4, a fused-MoE file, or a CSV or Markdown table; gzipped or not")
      ->required();
  command.add_option("--name", options.study, "The study, new or existing")
      ->type_name("NAME")
      ->required();
  command.add_option("--case", options.case_pairs, "The case (default: the file's)")
      ->type_name("PAIRS");
  command
      .add_option("--device", options.device_model,
                  "The device's model (default: the file's, or the study's only one)")
      ->type_name("MODEL");
  command.add_option("--unit", options.unit, "The unit of the times, if the file does not give it")
      ->type_name("ns|us|ms|s");
  command.add_flag("--dry-run", arguments.dry_run, "Show how the file is read, and store nothing");

  CLI::App& columns =
      *command.add_option_group("Columns", "Use these if tuner reads a column wrongly");
  const auto add_names = [&](const char* flag, std::vector<std::string>& names, const char* help) {
    AddRepeatable(columns, flag, names, "A,B", help)->delimiter(',');
  };
  columns.add_option("--time-column", options.time_column, "The column that holds the time")
      ->type_name("COLUMN");
  add_names("--case-columns", options.case_columns, "The columns that describe the case");
  add_names("--parameters", options.parameter_columns, "The columns that are parameters");
  add_names("--ignore", options.ignored_columns, "The columns to leave out");
  add_names("--ok", options.ok_words, "In a status or a check, these words mean success");
  AddRepeatable(columns, "--rename", options.renames, "OLD=NEW", "Give a column another name");
  columns.add_option("--set", options.parameter_pairs, "Values for parameters that the file lacks")
      ->type_name("PAIRS");
}

}  // namespace tuner
