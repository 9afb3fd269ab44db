// The secrets that a team's daemons and clients share.
#pragma once

#include <string>
#include <vector>

#include "common/files/files.h"

namespace tuner {

struct KeyFiles {
  fs::path runner_token;
  fs::path database_token;
  fs::path read_only_token;
  // Self-signed: daemons serve it, and clients trust it.
  fs::path certificate;
  fs::path private_key;
};

// Makes them in a new folder that only this user can enter. Our own clients accept the certificate
// from any host; `hosts` are the names and addresses that other clients will check.
absl::StatusOr<KeyFiles> MakeKeys(const fs::path& folder, const std::vector<std::string>& hosts);

}  // namespace tuner
