#include "tests/support/support.h"

#include <cstdlib>
#include <fstream>

namespace tuner {

fs::path SharedData() { return fs::path(TUNER_SOURCE_DIR).parent_path() / "shared"; }

bool InCi() {
  const char* ci = std::getenv("CI");
  return ci != nullptr && std::string_view(ci) == "true";
}

TemporaryFolder::TemporaryFolder() {
  std::string pattern = fs::temp_directory_path() / "tuner-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path TemporaryFolder::Write(const fs::path& name, std::string_view content) const {
  fs::path file = path_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

}  // namespace tuner
