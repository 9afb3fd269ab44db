// What the services and their clients share: statuses and blobs in chunks.
#pragma once

#include <grpcpp/support/status.h>

#include <functional>
#include <string>
#include <string_view>

#include "common/status/status.h"
#include "tuner/v1/files.pb.h"

namespace tuner {

inline constexpr size_t kChunkBytes = 1 << 20;
inline constexpr size_t kMaxPemBytes = 1 << 20;
// Both ends ping, and give up on a peer that does not answer in time.
inline constexpr int kPingIntervalMs = 2000;
inline constexpr int kPingTimeoutMs = 6000;

// The two kinds of status have the same codes.
grpc::Status ToGrpc(const absl::Status& status);
absl::Status FromGrpc(const grpc::Status& status);

// Keeps gRPC's own log lines off the terminal, unless $GRPC_VERBOSITY asks for them.
void SilenceGrpcLog();

// Sends a blob as one chunk or more. False as soon as `send` is.
bool SendInChunks(const std::string& hash, std::string_view content,
                  const std::function<bool(const v1::Chunk&)>& send);

}  // namespace tuner
