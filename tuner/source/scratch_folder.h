// A temporary folder for texts that must be files to be read, as by git and diff.
#pragma once

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <string>

#include "common/files/files.h"

namespace tuner {

class ScratchFolder {
 public:
  ScratchFolder() : path_(fs::temp_directory_path() / "tuner-scratch-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) made_ = SystemError(errno, path_);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path path() const { return path_; }

  absl::Status Put(const fs::path& name, const std::string& text) {
    RETURN_IF_ERROR(made_);
    const fs::path file = path() / name;
    RETURN_IF_ERROR(MakeFolders(file.parent_path()));
    const bool written = !(std::ofstream(file, std::ios::binary) << text << std::flush).fail();
    return written ? absl::OkStatus() : SystemError(errno, file.native());
  }

 private:
  std::string path_;
  absl::Status made_;
};

}  // namespace tuner
