// What the unit tests share.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <stdexcept>
#include <string>

#include <functional>
#include "common/files/files.h"
#include "common/status/status.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ((expression), absl::OkStatus())

// Skips the test where the folder of other people's data is absent; with CI=true, fails it.
#define REQUIRE_SHARED_DATA()                                               \
  if (!::tuner::fs::exists(::tuner::SharedData())) {                        \
    ASSERT_FALSE(::tuner::InCi()) << ::tuner::SharedData() << " is absent"; \
    GTEST_SKIP() << "needs the data in " << ::tuner::SharedData();          \
  }

namespace tuner {

// The folder "shared" beside the checkout.
fs::path SharedData();
bool InCi();

// Whether the condition came true within a minute.
bool Eventually(const std::function<bool()>& condition);
// Waits for a whole line in the file, and gives the number on it.
int AwaitNumber(const fs::path& file);
bool IsRunning(int process);

// The value, or an exception that fails the test with the status.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

template <typename Message>
Message FromText(const std::string& text) {
  Message message;
  if (!google::protobuf::TextFormat::ParseFromString(text, &message)) {
    throw std::runtime_error("bad text proto: " + text);
  }
  return message;
}

// A new folder, removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }
  // Makes the file and the folders above it.
  fs::path Write(const fs::path& name, std::string_view content) const;

 private:
  fs::path path_;
};

}  // namespace tuner
