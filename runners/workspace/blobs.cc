#include "runners/workspace/blobs.h"

#include <absl/strings/cord.h>
#include <fcntl.h>
#include <unistd.h>

#include <ctime>

#include "common/process/output.h"
#include "common/text/text.h"
#include "runners/workspace/folders.h"

namespace tuner {
namespace {

constexpr const char* kMissingPayload = "tuner/missing-blob";
constexpr size_t kMaxRemembered = 200'000;

absl::Status Missing(const std::string& hash) {
  absl::Status status = Error(absl::StatusCode::kFailedPrecondition, "blob {} is missing", hash);
  status.SetPayload(kMissingPayload, absl::Cord());
  return status;
}

}  // namespace

bool IsMissingBlob(const absl::Status& status) {
  return status.GetPayload(kMissingPayload).has_value();
}

absl::StatusOr<Blobs::Blob> Blobs::Open(const std::string& hash) {
  const std::string path = fmt::format("{}/{}", folder_.blobs().native(), hash);
  absl::StatusOr<Descriptor> file = OpenAt(AT_FDCWD, path, O_RDONLY);
  if (absl::IsNotFound(file.status())) return Missing(hash);
  RETURN_IF_ERROR(file.status());
  ASSIGN_OR_RETURN(const struct stat status, StatAt(file->get(), ""));
  const bool verified = IsVerified(hash, status);
  if (!verified && HashOfFile(path).value_or("") != hash) {
    unlink(path.c_str());
    return Missing(hash);
  }
  const bool ageing = time(nullptr) - status.st_mtime > WorkFolder::kFileGrace.count() / 2;
  if (ageing) futimens(file->get(), nullptr);
  if (ageing || !verified) MarkVerified(hash, *file);
  return Blob{*std::move(file), status.st_size};
}

absl::StatusOr<std::string> Blobs::Read(const std::string& hash, int64_t max_bytes) {
  ASSIGN_OR_RETURN(const Blob blob, Open(hash));
  if (blob.size > max_bytes) return BadInput("blob {} is over {} bytes", hash, max_bytes);
  std::string content(blob.size, '\0');
  if (pread(blob.file.get(), content.data(), content.size(), 0) != blob.size) {
    return Error(absl::StatusCode::kDataLoss, "cannot read blob {}", hash);
  }
  return content;
}

bool Blobs::IsVerified(const std::string& hash, const struct stat& status) {
  const std::lock_guard guard(mutex_);
  const auto found = verified_.find(hash);
  return found != verified_.end() && found->second == Nanoseconds(status.st_ctim);
}

void Blobs::MarkVerified(const std::string& hash, const Descriptor& file) {
  const absl::StatusOr<struct stat> status = StatAt(file.get(), "");
  if (!status.ok()) return;
  const std::lock_guard guard(mutex_);
  if (verified_.size() >= kMaxRemembered) verified_.clear();
  verified_[hash] = Nanoseconds(status->st_ctim);
}

absl::Status Upload::Add(const v1::Chunk& chunk) {
  if (!IsHash(chunk.hash())) {
    return BadInput("'{}' is not a SHA-256 in lower-case hex", OneLine(chunk.hash()));
  }
  if (partial_ && partial_->hash != chunk.hash()) return Finish();
  if (scratch_ == nullptr) {
    ASSIGN_OR_RETURN(scratch_, blobs_.folder_.ClaimScratch());
  }
  const fs::path path = scratch_->path() / "blob";
  if (!partial_) {
    ASSIGN_OR_RETURN(Descriptor file, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, 0444));
    partial_ = Partial{.hash = chunk.hash(), .file = std::move(file)};
  }
  partial_->bytes += static_cast<int64_t>(chunk.data().size());
  if (partial_->bytes > kMaxBlobBytes) {
    return BadInput("blob {} is over the limit of {} GiB", chunk.hash(), kMaxBlobBytes >> 30);
  }
  partial_->hasher.Add(chunk.data());
  RETURN_IF_ERROR(WriteAll(partial_->file, chunk.data(), path));
  if (!chunk.last()) return absl::OkStatus();

  Partial blob = *std::exchange(partial_, std::nullopt);
  if (const std::string actual = blob.hasher.Finish(); actual != blob.hash) {
    return BadInput("the content sent as blob {} has the hash {}", blob.hash, actual);
  }
  RETURN_IF_ERROR(blobs_.folder_.Adopt(path, blobs_.folder_.blobs() / blob.hash));
  blobs_.MarkVerified(blob.hash, blob.file);
  return absl::OkStatus();
}

absl::Status Upload::Finish() const {
  return partial_ ? BadInput("blob {} has no last chunk", partial_->hash) : absl::OkStatus();
}

}  // namespace tuner
