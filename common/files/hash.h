// SHA-256 in lower-case hex, which names blobs, revisions and builds.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "common/status/status.h"

struct evp_md_ctx_st;

namespace tuner {

class Hasher {
 public:
  Hasher();

  // More bytes of one stream.
  Hasher& Add(std::string_view bytes);
  // One of several fields, with its length, so that "ab", "c" differs from "a", "bc".
  Hasher& AddField(std::string_view bytes);
  // Ends the hasher's use.
  std::string Finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string HashOf(std::string_view bytes);
absl::StatusOr<std::string> HashOfFile(const std::filesystem::path& path);
bool IsHash(std::string_view text);

}  // namespace tuner
