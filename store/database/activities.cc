#include "store/database/activities.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "common/text/text.h"

namespace tuner {
namespace {

constexpr double kLostAfterSeconds = 8;
constexpr double kForgottenAfterSeconds = 24 * 3600;
constexpr size_t kLongestActivityId = 64;

bool IsActivityId(const std::string& id) {
  return !id.empty() && id.size() <= kLongestActivityId &&
         std::ranges::all_of(id, absl::ascii_isxdigit);
}

// Not synced: it is worth nothing after a crash, and would hold up the trials' own writes.
absl::Status ReplaceFile(const fs::path& path, const std::string& content) {
  const fs::path draft = path.native() + ".tmp";
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC));
  RETURN_IF_ERROR(WriteAll(file, content, draft));
  return rename(draft.c_str(), path.c_str()) == 0 ? absl::OkStatus()
                                                  : SystemError(errno, path.native());
}

}  // namespace

absl::StatusOr<v1::Activity> Activities::Report(v1::Activity activity) const {
  if (!IsActivityId(activity.id())) return BadInput("a search's id must be hex digits");
  if (activity.ended()) {
    Forget(activity.id());
    return activity;
  }
  if (std::error_code ignored; !fs::exists(folder_ / activity.id(), ignored)) {
    RETURN_IF_ERROR(MakeFolders(folder_));
    ForgetLostBefore(activity);
  }
  RETURN_IF_ERROR(ReplaceFile(folder_ / activity.id(), activity.SerializeAsString()));
  activity.set_cancelled_by(CancelledBy(activity.id()));
  return activity;
}

std::vector<v1::Activity> Activities::List() const {
  std::vector<v1::Activity> all;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder_, ignored)) {
    // It may have ended meanwhile.
    if (auto activity = Read(file.filename()); activity.ok()) all.push_back(*std::move(activity));
  }
  std::ranges::sort(all, {}, &v1::Activity::started_unix_us);
  return all;
}

absl::StatusOr<v1::Activity> Activities::Cancel(const v1::CancelActivityRequest& request) const {
  if (request.cancelled_by().empty()) return BadInput("a cancellation must say who asks for it");
  ASSIGN_OR_RETURN(v1::Activity activity, Read(request.id()));
  // Also for a lost one, which may only be frozen.
  RETURN_IF_ERROR(WriteFileAtomically(CancelFile(request.id()), request.cancelled_by()));
  if (std::error_code ignored; activity.lost()) fs::remove(folder_ / request.id(), ignored);
  activity.set_cancelled_by(request.cancelled_by());
  return activity;
}

absl::StatusOr<v1::Activity> Activities::Read(const std::string& id) const {
  const absl::Status ended = NotFound("no search '{}' is running", id);
  if (!IsActivityId(id)) return ended;
  std::error_code error;
  const fs::file_time_type spoke = fs::last_write_time(folder_ / id, error);
  v1::Activity activity;
  if (error || !activity.ParseFromString(ReadFile(folder_ / id).value_or("")) ||
      activity.id() != id)
    return ended;
  const std::chrono::duration<double> silence = fs::file_time_type::clock::now() - spoke;
  activity.set_silent_seconds(std::max(0.0, silence.count()));
  activity.set_lost(silence.count() > kLostAfterSeconds);
  activity.set_cancelled_by(CancelledBy(id));
  return activity;
}

std::string Activities::CancelledBy(const std::string& id) const {
  return ValidUtf8(ReadFile(CancelFile(id)).value_or(""));
}

void Activities::Forget(const std::string& id) const {
  std::error_code ignored;
  fs::remove(folder_ / id, ignored);
  fs::remove(CancelFile(id), ignored);
}

void Activities::ForgetLostBefore(const v1::Activity& started) const {
  for (const v1::Activity& other : List()) {
    const bool is_resumed = other.study() == started.study() && other.owner() == started.owner();
    if ((other.lost() && is_resumed) || other.silent_seconds() > kForgottenAfterSeconds)
      Forget(other.id());
  }
  // Those of lost searches, which never came back to read them.
  std::error_code ignored;
  const auto old =
      fs::file_time_type::clock::now() - std::chrono::duration<double>(kForgottenAfterSeconds);
  for (const fs::path& file : fs::directory_iterator(folder_, ignored)) {
    if (file.extension() == ".cancel" && fs::last_write_time(file, ignored) < old)
      fs::remove(file, ignored);
  }
}

}  // namespace tuner
