#include "common/process/capture.h"

#include "common/process/command.h"
#include "common/process/output.h"
#include "common/text/text.h"

namespace tuner {

absl::StatusOr<std::string> CaptureOutput(const std::vector<std::string>& arguments,
                                          std::chrono::seconds timeout) {
  std::string answer;
  CappedLog complaints;
  const auto collect = [&](Stream stream, std::string_view bytes) {
    if (stream == Stream::kStdout) {
      answer += bytes;
    } else {
      complaints.Add(bytes);
    }
  };
  ASSIGN_OR_RETURN(const Ending ending, RunCommand({.arguments = arguments,
                                                    .environment = InheritedEnvironment(),
                                                    .timeout = timeout,
                                                    .on_output = collect}));
  if (ending.Succeeded()) return answer;
  // The drivers' tools complain on stdout.
  const std::string complaint = OneLine(complaints.Text().empty() ? answer : complaints.Text());
  return Error(ending.kind == Ending::Kind::kTimedOut ? absl::StatusCode::kDeadlineExceeded
                                                      : absl::StatusCode::kUnknown,
               "{}: {}{}{}", arguments.front(), Describe(ending, timeout),
               complaint.empty() ? "" : ": ", complaint);
}

}  // namespace tuner
