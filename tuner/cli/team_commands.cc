// publish, releases, status and cancel, with their flags.
#include <absl/strings/str_join.h>

#include "common/text/text.h"
#include "common/values/pairs.h"
#include "common/values/wire.h"
#include "tuner/cli/flags.h"
#include "tuner/cli/json.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr size_t kDigitsShown = 8;

struct ReleasesArguments {
  std::string study;
  std::vector<std::string> compared;
  std::optional<std::string> made_current;
};

std::string DevicesOf(const ReleaseOverview& release) {
  std::set<std::string> models;
  for (const v1::Search& target : release.targets) models.insert(target.device_model());
  return absl::StrJoin(models, ", ");
}

absl::Status PrintRelease(const absl::StatusOr<ReleaseOverview>& release, const char* news,
                          bool as_json) {
  RETURN_IF_ERROR(release.status());
  as_json ? PrintJson(ToJson(*release))
          : fmt::print("release {} of {} {}: {} on {}\n", Printable(release->publication.name()),
                       Printable(release->publication.study()), news,
                       Counted(release->cases, "case"), Printable(DevicesOf(*release)));
  return absl::OkStatus();
}

absl::Status PublishCommand(const CommonArguments& common, const PublishOptions& arguments) {
  return PrintRelease(Publish(common, arguments), "is published", common.json);
}

void PrintDifference(const ReleaseDifference& difference) {
  const auto winner = [](const v1::Verdict* verdict) {
    return verdict == nullptr ? "-" : FormatPairs(FromWire(verdict->winner()));
  };
  const auto time_us = [](const v1::Verdict* verdict) { return verdict ? verdict->time_us() : 0; };
  std::vector<Row> rows = {{"case", "device", "answer", difference.before->name(), "time",
                            difference.after->name(), "time", "change"}};
  for (const ReleaseChange& one : difference.changes) {
    rows.push_back({FormatPairs(one.case_values), one.device_model, one.Kind(), winner(one.before),
                    FormatTimeIfAny(time_us(one.before)), winner(one.after),
                    FormatTimeIfAny(time_us(one.after)),
                    FormatChange(time_us(one.after), time_us(one.before))});
  }
  PrintTable(rows);
}

absl::Status ReleasesCommand(const CommonArguments& common, const ReleasesArguments& arguments) {
  const auto& [study, compared, made_current] = arguments;
  if (made_current)
    return PrintRelease(MakeCurrent(common, study, *made_current), "is current", common.json);
  if (!compared.empty()) {
    ASSIGN_OR_RETURN(const auto difference,
                     CompareReleases(common, study, compared.at(0), compared.at(1)));
    common.json ? PrintJson(ToJson(difference)) : PrintDifference(difference);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const auto releases, ListReleases(common, study));
  std::vector<Row> rows = {
      {"release", "", "published", "by", "revision", "source", "cases", "devices", "note"}};
  for (const ReleaseOverview& release : releases) {
    if (common.json) PrintJson(ToJson(release));
    const v1::Publication& one = release.publication;
    rows.push_back({one.name(), release.current ? "current" : "",
                    FormatDate(one.published_unix_us()), one.publisher(),
                    one.revision().substr(0, kDigitsShown), one.source_dir(),
                    std::to_string(release.cases), DevicesOf(release), one.note()});
  }
  if (!common.json) PrintTable(rows);
  return absl::OkStatus();
}

Row RowOf(const v1::Activity& search) {
  std::string best = FormatTimeIfAny(search.best_time_us());
  if (search.best_time_us() > 0 && search.baseline_time_us() > 0)
    best += fmt::format(" ({:.2f}x)", search.baseline_time_us() / search.best_time_us());
  const bool has_end = search.has_seconds_left() && !search.lost();
  return {
      search.id().substr(0, kDigitsShown),
      search.study(),
      search.owner(),
      StateOf(search) + (search.lost() ? " for " + FormatDuration(search.silent_seconds()) : ""),
      fmt::format("{}/{}", search.trials(), search.most_trials()),
      has_end ? FormatDuration(search.seconds_left()) : "-",
      best,
      FormatPairs(FromWire(search.case_values()))};
}

void PrintStatus(const TeamStatus& status) {
  std::vector<Row> rows = {
      {"search", "study", "owner", "state", "trials", "left", "best so far", "on case"}};
  for (const v1::Activity& search : status.searches) rows.push_back(RowOf(search));
  status.searches.empty() ? fmt::print("no search is running\n") : PrintTable(rows);
  rows = {{"runner", "device", "model", "state", "doing"}};
  for (const auto& [runner, id, model, state, doing] : status.devices)
    rows.push_back({runner, id, model, state, absl::StrJoin(doing, "; ")});
  for (const auto& [runner, why] : status.silent_runners)
    rows.push_back({runner, "-", "-", "silent", why});
  if (rows.size() == 1) return;
  fmt::print("\n");
  PrintTable(rows);
}

absl::Status StatusCommand(const CommonArguments& common, const RunnerChoice& arguments) {
  ASSIGN_OR_RETURN(const TeamStatus status, ReadStatus(common, arguments));
  common.json ? PrintJson(ToJson(status)) : PrintStatus(status);
  return absl::OkStatus();
}

absl::Status CancelCommand(const CommonArguments& common, const std::string& arguments) {
  ASSIGN_OR_RETURN(const v1::Activity search, Cancel(common, arguments));
  common.json ? PrintJson(ToJson(search))
              : fmt::print("the search {} of {} by {} {}\n", search.id().substr(0, kDigitsShown),
                           Printable(search.study()), Printable(search.owner()),
                           search.lost() ? "was lost, and is off the list" : "will stop");
  return absl::OkStatus();
}

void AddPublish(CommandTable& table) {
  auto [command, arguments] =
      table.Add("publish", "Save the confirmed answers as a release; queries then use that release",
                "tuner publish config.pb --as v1.2", PublishCommand);
  AddStudyFile(command, arguments.file);
  command
      .add_option("--as", arguments.name, "A new name for the release (default: r1, r2 and so on)")
      ->type_name("RELEASE");
  command.add_option("--note", arguments.note, "A note to show in the list of releases");
  AddCases(command, arguments.cases);
  AddRepeatable(command, "--device", arguments.device_models, "MODEL",
                "Only this device model (default: every model that was measured)");
  command.add_option("--toolchain", arguments.toolchain, "Only toolchains that contain this text");
  command.add_flag("--allow-unverified", arguments.allow_unverified,
                   "Allow results that were never checked");
}

void AddReleases(CommandTable& table) {
  auto [command, arguments] =
      table.Add("releases", "List a study's releases, compare two, or make one current again",
                "tuner releases matmul --diff v1.1 v1.2", ReleasesCommand);
  AddStudyName(command, arguments.study);
  command.add_option("--diff", arguments.compared, "Compare two releases, case by case")
      ->expected(2)
      ->allow_extra_args(false)
      ->type_name("RELEASE");
  command.add_option("--make-current", arguments.made_current, "Answer from this release again")
      ->type_name("RELEASE")
      ->excludes("--diff");
}

void AddStatus(CommandTable& table) {
  auto [command, arguments] =
      table.Add("status", "Show the running searches, and what their devices are doing",
                "tuner status --db store.lab:7071", StatusCommand);
  AddRepeatable(command, "--runner", arguments.addresses, "HOST:PORT",
                "Also ask this runner, even if no search uses it");
}

void AddCancel(CommandTable& table) {
  auto [command, arguments] = table.Add("cancel", "Stop a running search, as Ctrl-C would",
                                        "tuner cancel 3fa9c2d1", CancelCommand);
  command.add_option("SEARCH", arguments, "The start of the search's id, or its study's name")
      ->required();
}

}  // namespace

void AddTeamCommands(CommandTable& table) {
  AddPublish(table);
  AddReleases(table);
  AddStatus(table);
  AddCancel(table);
}

}  // namespace tuner
