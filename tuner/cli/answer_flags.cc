// The flags of the commands that choose and ship configurations.
#include "tuner/cli/flags.h"

namespace tuner {
namespace {

constexpr int kMostConfigurations = 100;

void AddDevice(CLI::App& command, std::string& model) {
  command
      .add_option("--device", model,
                  "The device model; needed if the study has results for several")
      ->type_name("MODEL");
}

void AddStudyOnDisk(CLI::App& command, std::string& file) {
  command
      .add_option("--study", file,
                  "Answer for this study file and its source on disk, not for a release")
      ->type_name("FILE");
}

void AddRelease(CLI::App& command, ReleaseChoice& release, const char* work_in_progress) {
  command.add_option("--release", release.name, "Use this release (default: the current release)")
      ->type_name("RELEASE")
      ->check([](const std::string& name) { return name.empty() ? "the name is empty" : ""; })
      ->excludes(work_in_progress);
  command.add_flag("--latest", release.latest, "Use the work in progress, not a release")
      ->excludes("--release");
  command.add_option("--toolchain", release.toolchain,
                     "If the release has several toolchains, use the one that contains this text "
                     "(default: the newest)");
}

void AddBest(CommandTable& table) {
  auto [command, arguments] =
      table.Add("best", "Print the best known configuration for a case, tuned or not",
                "tuner best matmul m=1000 n=1024 k=768 --json", BestCommand);
  AddStudyName(command, arguments.study);
  CLI::Option* one =
      command.add_option("name=value,--case", arguments.case_values,
                         "The case's values, or its name. Not needed if the study has one case");
  command
      .add_option("--cases", arguments.cases_file,
                  "Answer for each case of a file: pairs, JSONL or CSV")
      ->type_name("FILE")
      ->excludes(one);
  command.add_option("--top", arguments.top, "List this many configurations, best first")
      ->check(Number(1, kMostConfigurations));
  command.add_flag("--exact", arguments.exact, "Never infer an answer from other cases");
  AddDevice(command, arguments.device_model);
  AddStudyOnDisk(command, arguments.study_file);
  AddRelease(command, arguments.release, "--study");
}

void AddPortfolio(CommandTable& table) {
  auto [command, arguments] =
      table.Add("portfolio", "Choose one configuration, or a few, to serve many cases",
                "tuner portfolio matmul --size 3 --study config.pb", PortfolioCommand);
  AddStudyName(command, arguments.study);
  command
      .add_option("-k,--size", arguments.size,
                  "Choose at most this many configurations (default: 1)")
      ->check(Number(1, kMostConfigurations));
  command
      .add_option("--study", arguments.study_file,
                  "Also check and time the chosen configurations on every case of this study file")
      ->type_name("FILE");
  AddCases(command, arguments.cases);
  AddDevice(command, arguments.device_model);
  AddRelease(command, arguments.release, "--study");
  AddRunners(command, arguments.runners);
}

void AddExport(CommandTable& table) {
  auto [command, arguments] =
      table.Add("export", "Write the best configurations as code or data",
                "tuner export matmul --output matmul_tuned.h", ExportCommand);
  AddStudyName(command, arguments.study);
  command
      .add_option("-o,--output", arguments.output,
                  "The file to write; for vllm and sglang, a folder (default: stdout)")
      ->type_name("FILE");
  command
      .add_option("--format", arguments.format,
                  "The format (default: from the extension of --output)")
      ->transform(CLI::IsMember(ExportFormats(), CLI::ignore_case));
  CLI::Option* size =
      command
          .add_option("-k,--size", arguments.size,
                      "Export at most this many configurations, chosen as by `tuner portfolio`")
          ->check(Number(1, kMostConfigurations));
  AddCases(command, arguments.cases);
  command
      .add_option("--infer", arguments.inferred_cases_file,
                  "Add a row for each untuned case of a file, as `best` infers it")
      ->type_name("FILE")
      ->excludes(size);
  command.add_option("--namespace", arguments.name_space,
                     "The namespace of the C++ header (default: <study>_tuned)");
  command
      .add_option("--set", arguments.given_pairs,
                  "For vllm and sglang: values that the study lacks, such as \"E=8 N=14336\"")
      ->type_name("PAIRS");
  command.add_flag("--allow-stale", arguments.allow_stale,
                   "Also export results of other revisions and toolchains");
  command.add_flag("--allow-unverified", arguments.allow_unverified,
                   "Also export results that were never checked");
  AddDevice(command, arguments.device_model);
  AddStudyOnDisk(command, arguments.study_file);
  AddRelease(command, arguments.release, "--study");
}

void AddApply(CommandTable& table) {
  auto [command, arguments] =
      table.Add("apply", "Put the winner's values into the source; prints a diff by default",
                "tuner apply config.pb --case m=1024 | git apply", ApplyCommand);
  AddStudyFile(command, arguments.file);
  command
      .add_option("--case", arguments.chosen_case,
                  "Use this case's winner (default: the best configuration for all cases together)")
      ->type_name("CASE");
  CLI::Option* copy = command
                          .add_option("-o,--output", arguments.output,
                                      "Write a copy of the source into a new folder")
                          ->type_name("DIR");
  command.add_flag("--in-place", arguments.in_place, "Change the source files themselves")
      ->excludes(copy);
  command.add_flag("--allow-unverified", arguments.allow_unverified,
                   "Allow results that were never checked");
  AddDevice(command, arguments.device_model);
  AddRunners(command, arguments.runners);
}

void AddRecheck(CommandTable& table) {
  auto [command, arguments] =
      table.Add("recheck", "Check and time the winners again; exits with 1 on a regression",
                "tuner recheck config.pb --threshold 3", RecheckCommand);
  AddStudyFile(command, arguments.file);
  command
      .add_option("--threshold", arguments.threshold_percent,
                  "A winner that is slower by more than this is a regression (default: 5)")
      ->type_name("PERCENT")
      ->check(Number(0));
  command
      .add_option("--against", arguments.against,
                  "Compare with the search of this revision (default: the revision that the source "
                  "comes from)")
      ->type_name("REVISION");
  AddRelease(command, arguments.release, "--against");
  command
      .add_option("-k,--size", arguments.size,
                  "Also recheck the configurations that `tuner export --size` chooses")
      ->check(Number(1, kMostConfigurations));
  AddCases(command, arguments.cases);
  AddRunners(command, arguments.runners);
}

}  // namespace

void AddAnswerCommands(CommandTable& table) {
  AddBest(table);
  AddPortfolio(table);
  AddExport(table);
  AddApply(table);
  AddRecheck(table);
}

}  // namespace tuner
