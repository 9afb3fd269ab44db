#include "common/rpc/rpc.h"

#include <grpc/support/log.h>

#include <cstdlib>

namespace tuner {

grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), MessageOf(status)};
}

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

void SilenceGrpcLog() {
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

bool SendInChunks(const std::string& hash, std::string_view content,
                  const std::function<bool(const v1::Chunk&)>& send) {
  v1::Chunk chunk;
  chunk.set_hash(hash);
  do {
    chunk.set_data(std::string(content.substr(0, kChunkBytes)));
    content.remove_prefix(chunk.data().size());
    chunk.set_last(content.empty());
    if (!send(chunk)) return false;
  } while (!content.empty());
  return true;
}

}  // namespace tuner
