// The searches that are running, as small files in the database's folder. They are outside RocksDB,
// so that anyone can stop a search that is the folder's one writer.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"
#include "tuner/v1/store.pb.h"

namespace tuner {

// Each method does what its namesake in store.proto says. Safe in several threads and processes.
class Activities {
 public:
  explicit Activities(const fs::path& database) : folder_(database / "running") {}

  absl::StatusOr<v1::Activity> Report(v1::Activity activity) const;
  std::vector<v1::Activity> List() const;
  absl::StatusOr<v1::Activity> Cancel(const v1::CancelActivityRequest& request) const;

 private:
  absl::StatusOr<v1::Activity> Read(const std::string& id) const;
  std::string CancelledBy(const std::string& id) const;
  fs::path CancelFile(const std::string& id) const { return folder_ / (id + ".cancel"); }
  void Forget(const std::string& id) const;
  void ForgetLostBefore(const v1::Activity& started) const;

  fs::path folder_;
};

}  // namespace tuner
