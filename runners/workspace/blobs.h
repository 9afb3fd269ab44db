// Uploaded files, stored by the hash of their content.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>

#include "common/files/hash.h"
#include "runners/workspace/work_folder.h"
#include "tuner/v1/files.pb.h"

namespace tuner {

// Whether the error is that a blob must be uploaded. Its code is then kFailedPrecondition.
bool IsMissingBlob(const absl::Status& status);

// Thread-safe. Every hash given must satisfy IsHash.
class Blobs {
 public:
  struct Blob {
    Descriptor file;
    int64_t size;
  };

  explicit Blobs(const WorkFolder& folder) : folder_(folder) {}

  // Opens a blob and marks it as used. One that no longer has its hash, as after a power cut, is
  // removed and so is missing.
  absl::StatusOr<Blob> Open(const std::string& hash);
  // kInvalidArgument if it is longer than `max_bytes`.
  absl::StatusOr<std::string> Read(const std::string& hash, int64_t max_bytes);

 private:
  friend class Upload;

  bool IsVerified(const std::string& hash, const struct stat& status);
  void MarkVerified(const std::string& hash, const Descriptor& file);

  const WorkFolder& folder_;
  std::mutex mutex_;
  // The ctime at which each blob last had its hash.
  std::unordered_map<std::string, int64_t> verified_;
};

// Takes blobs chunk by chunk. Each appears only once it is whole and has its hash.
class Upload {
 public:
  static constexpr int64_t kMaxBlobBytes = int64_t{8} << 30;

  explicit Upload(Blobs& blobs) : blobs_(blobs) {}

  absl::Status Add(const v1::Chunk& chunk);
  // An error if the last blob is unfinished.
  absl::Status Finish() const;

 private:
  struct Partial {
    std::string hash;
    Descriptor file;
    Hasher hasher;
    int64_t bytes = 0;
  };

  Blobs& blobs_;
  std::unique_ptr<Claim> scratch_;
  std::optional<Partial> partial_;
};

}  // namespace tuner
