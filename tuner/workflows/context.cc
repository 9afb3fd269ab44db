#include "tuner/workflows/context.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <thread>

#include "common/files/install_folders.h"
#include "common/rpc/address.h"
#include "common/rpc/channel.h"
#include "common/rpc/token.h"
#include "common/text/text.h"
#include "tuner/catalogue/catalogue.h"
#include "tuner/study/stored_source.h"

namespace tuner {
namespace {

constexpr std::chrono::minutes kLongestOutage(10);
constexpr const char* kStudyFileName = "config.pb";
constexpr auto kRetryPause = std::chrono::milliseconds(250);

std::atomic<bool> interrupted = false;

// A search stands still during an outage, so that it never shows a trial that is not stored. Its
// loop cannot see Ctrl-C then, so this does.
class Outage {
 public:
  explicit Outage(std::function<void(const std::string&)> notify) : notify_(std::move(notify)) {}

  absl::Status operator()(const absl::Status& trouble) {
    if (!given_up_.ok()) return trouble.ok() ? trouble : given_up_;
    if (!since_) Begin(trouble);
    if (!trouble.ok()) std::this_thread::sleep_for(kRetryPause);
    if (!trouble.ok() && Clock::now() - *since_ > kLongestOutage) given_up_ = trouble;
    if (interrupted) given_up_ = absl::CancelledError("interrupted");
    if (trouble.ok() || !given_up_.ok()) {
      sigaction(SIGINT, &usual_, nullptr);
      since_.reset();
    }
    return given_up_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  void Begin(const absl::Status& trouble) {
    since_ = Clock::now();
    notify_(
        fmt::format("{}; waiting up to {} minutes", MessageOf(trouble), kLongestOutage.count()));
    struct sigaction noting{};
    noting.sa_handler = [](int) { interrupted = true; };
    sigaction(SIGINT, &noting, &usual_);
  }

  std::function<void(const std::string&)> notify_;
  std::optional<Clock::time_point> since_;
  struct sigaction usual_{};
  absl::Status given_up_;
};

}  // namespace

std::string UserAtHost() {
  // Where several people share an account, each can set $USER.
  const char* user = std::getenv("USER");
  if (user == nullptr || *user == '\0') {
    const passwd* account = getpwuid(getuid());
    user = account == nullptr ? "unknown" : account->pw_name;
  }
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return ValidUtf8(fmt::format("{}@{}", user, host.data()));
}

bool NamesServer(const std::string& place) {
  std::error_code ignored;
  return IsAddress(place) && !fs::exists(place, ignored);
}

absl::StatusOr<std::shared_ptr<const StoreClient>> OpenStore(
    const Context& context, Access access, const std::optional<std::string>& place) {
  if (context.open_store != nullptr && !place) return context.open_store;
  StoreClient::Remote remote{.address = place.value_or(context.database)};
  if (!NamesServer(remote.address)) return StoreClient::Open(remote.address, access);
  const std::string& token_file =
      context.database_token_file.empty() ? context.token_file : context.database_token_file;
  if (token_file.empty()) return BadInput("the server {} needs --db-token-file", remote.address);
  ASSIGN_OR_RETURN(remote.token, ReadTokenFile(token_file));
  ASSIGN_OR_RETURN(remote.channel, OpenChannel(remote.address, {context.tls_ca, context.insecure}));
  if (access == Access::kWrite) remote.patience = Outage(context.notify);
  return StoreClient::Connect(std::move(remote), access);
}

absl::StatusOr<std::shared_ptr<const StoreClient>> OpenExistingStore(
    const Context& context, Access access, const std::optional<std::string>& study) {
  // As a reader first, so that a mistyped --db makes no database.
  ASSIGN_OR_RETURN(auto store, OpenStore(context, Access::kRead));
  if (study) RETURN_IF_ERROR(RequireStudy(*store, *study));
  if (access == Access::kRead) return store;
  store.reset();
  return OpenStore(context, access);
}

std::map<std::string, fs::path> ReadyStudies() {
  std::map<std::string, fs::path> studies;
  std::error_code ignored;
  for (const fs::path& folder :
       fs::directory_iterator(FindInstallFolders().share / "configs", ignored)) {
    if (fs::exists(folder / kStudyFileName, ignored)) {
      studies[folder.filename()] = fs::canonical(folder / kStudyFileName, ignored);
    }
  }
  return studies;
}

fs::path StudyFileOf(const std::string& argument) {
  std::error_code ignored;
  return fs::is_directory(argument, ignored) ? fs::path(argument) / kStudyFileName
                                             : fs::path(argument);
}

absl::Status NoStudyFile(const std::string& argument) {
  return BadInput(
      "there is no study file {}. This command takes a file, such as {}, and not a study's name",
      StudyFileOf(argument).native(), kStudyFileName);
}

absl::StatusOr<std::unique_ptr<const Study>> LoadAnyStudy(const Context& context,
                                                          const std::string& argument) {
  const auto unapply = [&](const v1::Study& study, SourceTree& source) {
    // There may be no database yet. A command that needs one opens it again, and reports the error.
    const auto store = OpenStore(context, Access::kRead);
    if (absl::IsDataLoss(store.status())) return store.status();
    const absl::Status status = store.ok() ? Unapply(**store, study, source) : absl::OkStatus();
    // An older server knows of no application.
    return absl::IsUnimplemented(status) ? absl::OkStatus() : status;
  };
  std::error_code ignored;
  const fs::path file = StudyFileOf(argument);
  if (!fs::exists(file, ignored)) {
    const std::map<std::string, fs::path> ready = ReadyStudies();
    if (ready.contains(argument)) return Study::Load(ready.at(argument), unapply);
    if (!file.has_extension()) return NoStudyFile(argument);
  }
  return Study::Load(file, unapply);
}

absl::StatusOr<std::unique_ptr<const Study>> LoadStudy(const Context& context,
                                                       const std::string& argument) {
  ASSIGN_OR_RETURN(auto study, LoadAnyStudy(context, argument));
  RETURN_IF_ERROR(RequireParameters(*study));
  return study;
}

absl::Status RequireParameters(const Study& study) {
  if (!study.settings.parameters().empty()) return absl::OkStatus();
  return study.file.Locate(AtField(
      BadInput("a study needs at least one; only `tuner judge` goes without"), "parameters"));
}

absl::StatusOr<std::unique_ptr<const Study>> LoadStudyNamed(const Context& context,
                                                            const std::string& argument,
                                                            const std::string& name) {
  if (argument.empty()) return nullptr;
  ASSIGN_OR_RETURN(auto study, LoadAnyStudy(context, argument));
  if (study->settings.name() == name) return study;
  return BadInput("{} is the study '{}', not '{}'", argument, study->settings.name(), name);
}

RunnerChoice WithAccess(const Context& context, RunnerChoice choice) {
  choice.token_file = context.token_file;
  choice.channel = {.tls_ca = context.tls_ca, .insecure = context.insecure};
  return choice;
}

absl::StatusOr<Runners> ConnectRunners(const Context& context, RunnerChoice choice,
                                       const Study& study) {
  choice.device_kind = study.settings.device_kind();
  return Runners::Connect(WithAccess(context, std::move(choice)), context.notify);
}

}  // namespace tuner
