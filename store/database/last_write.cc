#include "store/database/last_write.h"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>
#include <tuple>

namespace tuner {
namespace {

constexpr const char* kLastWriteFile = "LAST_WRITE";

// Always of one length, so that it is overwritten in place, even on a full disk.
std::string TextOf(const LastWrite& write) {
  return fmt::format("{:020} {:020}\n", write.log, write.sequence);
}

}  // namespace

absl::StatusOr<std::optional<LastWrite>> ReadLastWrite(const fs::path& database) {
  const absl::StatusOr<std::string> text = ReadFile(database / kLastWriteFile);
  if (absl::IsNotFound(text.status())) return std::optional<LastWrite>();
  RETURN_IF_ERROR(text.status());
  LastWrite write;
  std::istringstream(*text) >> write.log >> write.sequence;
  if (*text == TextOf(write)) return std::optional(write);
  return Error(absl::StatusCode::kDataLoss, "{} is cut off or garbled", kLastWriteFile);
}

absl::StatusOr<Descriptor> OpenLastWrite(const fs::path& database) {
  const fs::path file = database / kLastWriteFile;
  if (std::error_code ignored; !fs::exists(file, ignored)) {
    RETURN_IF_ERROR(WriteFileAtomically(file, TextOf({})));
  }
  return OpenFile(file, O_WRONLY);
}

void NoteLastWrite(const Descriptor& file, const LastWrite& write) {
  const std::string text = TextOf(write);
  std::ignore = pwrite(file.get(), text.data(), text.size(), 0);
}

}  // namespace tuner
