#include "tuner/cli/database.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "common/rpc/address.h"
#include "common/rpc/channel.h"
#include "common/rpc/token.h"
#include "tuner/answers/catalogue.h"
#include "tuner/cli/output.h"

namespace tuner {
namespace {

constexpr std::chrono::minutes kLongestOutage(10);
constexpr auto kRetryPause = std::chrono::milliseconds(250);

std::atomic<bool> interrupted = false;

// A search stands still during an outage, so that it never shows a trial that is not stored. Its
// loop cannot see Ctrl-C then, so this does.
class Outage {
 public:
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
    PrintNotice(
        fmt::format("{}; waiting up to {} minutes", MessageOf(trouble), kLongestOutage.count()));
    struct sigaction noting{};
    noting.sa_handler = [](int) { interrupted = true; };
    sigaction(SIGINT, &noting, &usual_);
  }

  std::optional<Clock::time_point> since_;
  struct sigaction usual_{};
  absl::Status given_up_;
};

}  // namespace

bool NamesServer(const std::string& place) {
  std::error_code ignored;
  return IsAddress(place) && !fs::exists(place, ignored);
}

absl::StatusOr<std::unique_ptr<StoreClient>> OpenStore(const CommonArguments& common, Access access,
                                                       const std::optional<std::string>& place) {
  StoreClient::Remote remote{.address = place.value_or(common.database)};
  if (!NamesServer(remote.address)) return StoreClient::Open(remote.address, access);
  const std::string& token_file =
      common.database_token_file.empty() ? common.token_file : common.database_token_file;
  if (token_file.empty()) return BadInput("the server {} needs --db-token-file", remote.address);
  ASSIGN_OR_RETURN(remote.token, ReadTokenFile(token_file));
  ASSIGN_OR_RETURN(remote.channel, OpenChannel(remote.address, {common.tls_ca, common.insecure}));
  if (access == Access::kWrite) remote.patience = Outage();
  return StoreClient::Connect(std::move(remote), access);
}

absl::StatusOr<std::unique_ptr<StoreClient>> OpenExistingStore(
    const CommonArguments& common, Access access, const std::optional<std::string>& study) {
  // As a reader first, so that a mistyped --db makes no database.
  ASSIGN_OR_RETURN(auto store, OpenStore(common, Access::kRead));
  if (study) RETURN_IF_ERROR(RequireStudy(*store, *study));
  if (access == Access::kRead) return store;
  store.reset();
  return OpenStore(common, access);
}

}  // namespace tuner
