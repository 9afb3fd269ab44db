#include "common/files/files.h"

#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace tuner {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

absl::StatusOr<Descriptor> OpenFile(const fs::path& path, int flags, mode_t mode) {
  const int fd = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (fd < 0) return SystemError(errno, path.native());
  return Descriptor(fd);
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(path, O_RDONLY));
  std::string content;
  std::array<char, 1 << 16> buffer;
  while (true) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count == 0) return content;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError(errno, path.native());
    content.append(buffer.data(), count);
    if (content.size() > max_bytes) {
      return Error(absl::StatusCode::kOutOfRange, "{}: larger than the limit of {} bytes",
                   path.native(), max_bytes);
    }
  }
}

absl::Status WriteAll(const Descriptor& file, std::string_view content, const fs::path& path) {
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return SystemError(errno, path.native());
    content.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteFileAtomically(const fs::path& path, std::string_view content) {
  const fs::path temporary = fmt::format("{}.tmp-{}", path.native(), gettid());
  ASSIGN_OR_RETURN(const Descriptor file, OpenFile(temporary, O_WRONLY | O_CREAT | O_TRUNC));
  absl::Status status = WriteAll(file, content, path);
  if (status.ok() && (fsync(file.get()) != 0 || rename(temporary.c_str(), path.c_str()) != 0)) {
    status = SystemError(errno, path.native());
  }
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

absl::Status MakeFolders(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? SystemError(error.value(), path.native()) : absl::OkStatus();
}

std::string_view WithoutBom(std::string_view text) {
  constexpr std::string_view kBom = "\xEF\xBB\xBF";
  return text.starts_with(kBom) ? text.substr(kBom.size()) : text;
}

bool IsPlainRelativePath(std::string_view path) {
  for (const auto name : absl::StrSplit(absl::string_view(path.data(), path.size()), '/')) {
    if (name.empty() || name == "." || name == "..") return false;
  }
  return path.find('\0') == std::string_view::npos;
}

}  // namespace tuner
