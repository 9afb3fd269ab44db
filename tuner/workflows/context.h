// What every workflow is given, and the things that it names. A workflow is one command as a
// function: options in, summary out. It prints nothing.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>
#include "store/service/store_client.h"
#include "tuner/scheduler/scheduler.h"

namespace tuner {

struct Context {
  // A folder, or a server's HOST:PORT.
  std::string database = "tuner.db";
  // That database, if a server has it open already.
  std::shared_ptr<const StoreClient> open_store;
  // For runners, and for a database server unless it has its own.
  std::string token_file;
  std::string database_token_file;
  std::string tls_ca;
  bool insecure = false;
  // The whole command line, for the record.
  std::vector<std::string> command_line;
  // Gets lines for the user.
  std::function<void(const std::string&)> notify = [](const std::string&) {};
  // Makes what follows one run of the scheduler.
  std::function<std::unique_ptr<SearchObserver>(const v1::Budget&)> observe = [](const auto&) {
    return std::make_unique<SearchObserver>();
  };
};

// Who runs this process, as user@host.
std::string UserAtHost();

// Whether it reads as HOST:PORT, and no folder has that name.
bool NamesServer(const std::string& place);

// Opens `place`, or else the context's database. A writer waits for a server that goes away.
absl::StatusOr<std::shared_ptr<const StoreClient>> OpenStore(
    const Context& context, Access access, const std::optional<std::string>& place = {});
// Only if it exists, and holds the study if one is named.
absl::StatusOr<std::shared_ptr<const StoreClient>> OpenExistingStore(
    const Context& context, Access access, const std::optional<std::string>& study);

// The file of each study that comes with tuner, by the name of its folder.
std::map<std::string, fs::path> ReadyStudies();

// The file itself, or a folder's config.pb.
fs::path StudyFileOf(const std::string& argument);
absl::Status NoStudyFile(const std::string& argument);

// A file, a folder that holds config.pb, or the name of a ready study. Files that the database
// knows `tuner apply` to have written count as their originals.
absl::StatusOr<std::unique_ptr<const Study>> LoadAnyStudy(const Context& context,
                                                          const std::string& argument);
// The same, but refuses a study that has nothing to tune.
absl::StatusOr<std::unique_ptr<const Study>> LoadStudy(const Context& context,
                                                       const std::string& argument);

absl::Status RequireParameters(const Study& study);

// Any study for a --study option, which must be of the study `name`. Null if it was not given.
absl::StatusOr<std::unique_ptr<const Study>> LoadStudyNamed(const Context& context,
                                                            const std::string& argument,
                                                            const std::string& name);

// `choice` with the context's token and certificate.
RunnerChoice WithAccess(const Context& context, RunnerChoice choice);
// With the devices of the kind that the study asks for.
absl::StatusOr<Runners> ConnectRunners(const Context& context, RunnerChoice choice,
                                       const Study& study);

}  // namespace tuner
