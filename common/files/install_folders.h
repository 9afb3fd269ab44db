// Where our own files are, found from the running program so that an install can be moved.
#pragma once

#include <filesystem>

namespace tuner {

// Absolute paths, which need not exist.
struct InstallFolders {
  // Holds the running program.
  std::filesystem::path bin;
  // <bin>/../libexec/tuner
  std::filesystem::path libexec;
  // <bin>/../share/tuner
  std::filesystem::path share;
};

const InstallFolders& FindInstallFolders();

}  // namespace tuner
