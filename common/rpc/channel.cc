#include "common/rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/support/channel_arguments.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "common/files/files.h"
#include "common/rpc/address.h"
#include "common/rpc/rpc.h"

namespace tuner {
namespace {

constexpr int kReconnectMs = 500;
// gRPC also gives a new connection this long to open.
constexpr int kConnectTimeoutMs = 5000;

absl::StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Trusting(
    const fs::path& file, grpc::ChannelArguments& arguments) {
  const absl::StatusOr<std::string> pem = ReadFile(file, kMaxPemBytes);
  if (!pem.ok()) return BadInput("cannot read the certificate {}", MessageOf(pem.status()));
  const std::unique_ptr<BIO, decltype(&BIO_free)> bytes(BIO_new_mem_buf(pem->data(), pem->size()),
                                                        BIO_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(
      PEM_read_bio_X509(bytes.get(), nullptr, nullptr, nullptr), X509_free);
  if (certificate == nullptr) return BadInput("{} is not a PEM certificate", file.native());
  if (X509_check_host(certificate.get(), kAnyHostName, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT,
                      nullptr) == 1) {
    arguments.SetSslTargetNameOverride(kAnyHostName);
  }
  return grpc::SslCredentials({.pem_root_certs = *pem});
}

}  // namespace

absl::StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& address,
                                                           const ChannelOptions& options) {
  if (!IsAddress(address)) return BadInput("expected HOST:PORT, not '{}'", address);
  grpc::ChannelArguments arguments;
  std::shared_ptr<grpc::ChannelCredentials> credentials = grpc::InsecureChannelCredentials();
  if (!options.tls_ca.empty()) {
    ASSIGN_OR_RETURN(credentials, Trusting(options.tls_ca, arguments));
  } else if (!options.insecure && !NamesLoopback(address)) {
    return BadInput(
        "{}: beyond loopback the token would travel unencrypted; give --tls-ca, use an "
        "SSH tunnel, or give --insecure",
        address);
  }
  // The token is for the daemon alone, and a web proxy named in the environment is not on the way.
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, kReconnectMs);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, kReconnectMs);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, kConnectTimeoutMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  return grpc::CreateCustomChannel("dns:///" + address, credentials, arguments);
}

bool MeansPeerLost(const absl::Status& status) {
  return absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
         absl::IsCancelled(status) || absl::IsUnknown(status);
}

absl::Status ExplainPeerLost(const absl::Status& status) {
  const std::string message = MessageOf(status);
  const auto mentions = [&](const char* words) { return message.find(words) != std::string::npos; };
  // gRPC puts the cause last, after its own layers.
  std::string cause = message.substr(mentions(": ") ? message.rfind(": ") + 2 : 0);
  if (mentions("Ssl handshake") || mentions("Peer name")) {
    cause = "TLS failed: its certificate is not the one in --tls-ca, or it does not use TLS";
  } else if (mentions("Socket closed")) {
    cause = "it closed the connection; if it uses TLS, give --tls-ca";
  } else if (mentions("DNS resolution")) {
    cause = "its name is unknown";
  } else if (absl::IsDeadlineExceeded(status) || mentions("keepalive") || mentions("timed out")) {
    cause = "it does not answer";
  }
  return absl::UnavailableError("cannot be reached: " + cause);
}

}  // namespace tuner
