#include "tests/support/support.h"

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <thread>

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

bool Eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return true;
}

int AwaitNumber(const fs::path& file) {
  Eventually([&] { return ReadFile(file).value_or("").ends_with('\n'); });
  return std::stoi(Unwrap(ReadFile(file)));
}

bool IsRunning(int process) {
  const std::string status = ReadFile(fmt::format("/proc/{}/stat", process)).value_or("");
  return !status.empty() && status.find(") Z ") == std::string::npos;
}

}  // namespace tuner
