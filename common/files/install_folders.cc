#include "common/files/install_folders.h"

namespace tuner {

const InstallFolders& FindInstallFolders() {
  static const InstallFolders folders = [] {
    std::error_code ignored;
    const auto bin = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
    return InstallFolders{.bin = bin,
                          .libexec = bin.parent_path() / "libexec/tuner",
                          .share = bin.parent_path() / "share/tuner"};
  }();
  return folders;
}

}  // namespace tuner
