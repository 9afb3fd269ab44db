// A record of what a folder should hold, and making the folder match it at the cost of a stat for
// each file and a copy for each change.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "runners/workspace/blobs.h"

namespace tuner {

// A file, link or folder.
struct FileNode {
  // How it was on disk when last seen. A file that no longer is so has been changed.
  struct Identity {
    uint64_t inode = 0;
    int64_t size = 0;
    int64_t ctime_ns = 0;

    bool operator==(const Identity&) const = default;
  };

  // The type and permissions, as in st_mode.
  uint32_t mode = 0;
  int64_t mtime_ns = 0;
  // A link's target. For a regular file, the hash of its blob or else the name of its spare copy.
  std::string origin;
  Identity identity;
  std::map<std::string, FileNode> children;
};

struct Snapshot {
  FileNode root;
  // The file system's clock when the identities were last right. That clock moves in ticks, so a
  // file whose ctime is no earlier could change unnoticed, and is compared by content.
  int64_t taken_ns = 0;
  // The mtime that the source's unedited files were given.
  int64_t source_mtime_ns = 0;
};

// For this host alone. Parsing fails with kDataLoss.
std::string Serialize(const Snapshot& snapshot);
absl::StatusOr<Snapshot> ParseSnapshot(std::string_view bytes);

// A folder under the care of a snapshot.
struct SnapshotSite {
  fs::path folder;
  // Holds the content of the files that differ from their blobs.
  fs::path spares;
  Blobs& blobs;
};

// Makes the folder, which may be absent, match the snapshot in content, modes and mtimes. Says
// whether the snapshot has new identities worth saving. If interrupted it can be done again.
absl::StatusOr<bool> Restore(const SnapshotSite& site, Snapshot& snapshot);

// Records the folder as it is now, and fills `spares`, which must be absent. `before` is a
// snapshot, of blobs alone, that the folder once matched.
absl::StatusOr<Snapshot> TakeSnapshot(const SnapshotSite& site, const Snapshot& before);

}  // namespace tuner
