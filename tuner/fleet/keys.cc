#include "tuner/fleet/keys.h"

#include <re2/re2.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/process/capture.h"
#include "common/rpc/channel.h"

namespace tuner {
namespace {

constexpr auto kOpensslTimeout = std::chrono::seconds(60);

absl::StatusOr<std::string> AlternativeNames(const std::vector<std::string>& hosts) {
  std::string names = fmt::format("subjectAltName=DNS:{},DNS:localhost,IP:127.0.0.1", kAnyHostName);
  for (const std::string& host : hosts) {
    if (!RE2::FullMatch(host, R"([\w.:-]+)")) return BadInput("'{}' is not a host", host);
    names += (RE2::FullMatch(host, R"([\d.]+|.*:.*)") ? ",IP:" : ",DNS:") + host;
  }
  return names;
}

absl::Status Fill(const KeyFiles& files, const std::string& names) {
  RETURN_IF_ERROR(CaptureOutput({"openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                                 "ec_paramgen_curve:prime256v1", "-nodes", "-days", "3650", "-subj",
                                 fmt::format("/CN={}", kAnyHostName), "-addext", names, "-keyout",
                                 files.private_key, "-out", files.certificate},
                                kOpensslTimeout)
                      .status());
  for (const fs::path& file : {files.runner_token, files.database_token, files.read_only_token}) {
    ASSIGN_OR_RETURN(const std::string token,
                     CaptureOutput({"openssl", "rand", "-hex", "32"}, kOpensslTimeout));
    RETURN_IF_ERROR(WriteFileAtomically(file, token));
    if (chmod(file.c_str(), S_IRUSR | S_IWUSR) != 0) return SystemError(errno, file.native());
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<KeyFiles> MakeKeys(const fs::path& folder, const std::vector<std::string>& hosts) {
  ASSIGN_OR_RETURN(const std::string names, AlternativeNames(hosts));
  if (mkdir(folder.c_str(), S_IRWXU) != 0) {
    return BadInput("cannot make the new folder {}",
                    MessageOf(SystemError(errno, folder.native())));
  }
  const KeyFiles files{.runner_token = folder / "runner.token",
                       .database_token = folder / "database.token",
                       .read_only_token = folder / "read-only.token",
                       .certificate = folder / "cert.pem",
                       .private_key = folder / "key.pem"};
  absl::Status status = Fill(files, names);
  // The folder may lie among the user's files.
  if (status.ok()) status = WriteFileAtomically(folder / ".gitignore", "*\n");
  if (status.ok()) return files;
  std::error_code ignored;
  fs::remove_all(folder, ignored);
  return status;
}

}  // namespace tuner
