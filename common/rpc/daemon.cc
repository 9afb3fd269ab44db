#include "common/rpc/daemon.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <grpc/grpc.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_interceptor.h>

#include <csignal>
#include <cstdio>

#include "common/files/files.h"
#include "common/rpc/address.h"
#include "common/rpc/rpc.h"

namespace tuner {
namespace {

namespace hooks = grpc::experimental;

// Reflection is gRPC's own service, so its calls are ended from outside, before any request is
// read.
class ReflectionGuard : public hooks::Interceptor {
 public:
  ReflectionGuard(grpc::ServerContextBase& context, const Gate& gate)
      : context_(context), gate_(gate) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      if (const absl::Status status = gate_(context_); !status.ok()) {
        grpc_call_cancel_with_status(context_.c_call(), GRPC_STATUS_UNAUTHENTICATED,
                                     MessageOf(status).c_str(), nullptr);
      }
    }
    batch->Proceed();
  }

 private:
  grpc::ServerContextBase& context_;
  const Gate& gate_;
};

class ReflectionGuards : public hooks::ServerInterceptorFactoryInterface {
 public:
  explicit ReflectionGuards(Gate gate) : gate_(std::move(gate)) {}

  hooks::Interceptor* CreateServerInterceptor(hooks::ServerRpcInfo* call) override {
    const bool reflects = call->method() != nullptr &&
                          std::string_view(call->method()).starts_with("/grpc.reflection");
    return reflects ? new ReflectionGuard(*call->server_context(), gate_) : nullptr;
  }

 private:
  Gate gate_;
};

absl::StatusOr<std::shared_ptr<grpc::ServerCredentials>> CredentialsOf(
    const ListenOptions& options) {
  if (options.tls_cert.empty()) return grpc::InsecureServerCredentials();
  ASSIGN_OR_RETURN(const std::string key, ReadFile(options.tls_key, kMaxPemBytes));
  ASSIGN_OR_RETURN(const std::string certificate, ReadFile(options.tls_cert, kMaxPemBytes));
  grpc::SslServerCredentialsOptions tls;
  tls.pem_key_cert_pairs.push_back({key, certificate});
  return grpc::SslServerCredentials(tls);
}

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

absl::StatusOr<Port> OpenPort(const ListenOptions& options,
                              const std::vector<grpc::Service*>& services, const Gate& gate) {
  const bool has_tls = !options.tls_cert.empty();
  RETURN_IF_ERROR(CheckListenAddress(options.address, options.insecure || has_tls));
  const auto credentials = CredentialsOf(options);
  if (!credentials.ok()) return BadInput("cannot read {}", MessageOf(credentials.status()));

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  for (grpc::Service* service : services) builder.RegisterService(service);
  std::vector<std::unique_ptr<hooks::ServerInterceptorFactoryInterface>> guards;
  guards.push_back(std::make_unique<ReflectionGuards>(gate));
  builder.experimental().SetInterceptorCreators(std::move(guards));
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingIntervalMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  // A long build sends no data, and clients may ping meanwhile as often as they like.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  int port = 0;
  builder.AddListeningPort(options.address, *credentials, &port);
  std::shared_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return BadInput("cannot listen on {}{}", options.address,
                    has_tls ? fmt::format(": {} and {} are not a PEM certificate and its key",
                                          options.tls_cert.native(), options.tls_key.native())
                            : "");
  }
  return Port{std::move(server), port};
}

void BecomeDaemon() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // Losing the reader of our log is no reason to stop serving.
  std::signal(SIGPIPE, SIG_IGN);
  SilenceGrpcLog();
}

void Announce(const ListenOptions& options, int port) {
  const std::string host = options.address.substr(0, options.address.rfind(':'));
  std::printf("listening on %s:%d\n", host.c_str(), port);
  std::fflush(stdout);
}

int AwaitStopSignal(std::chrono::milliseconds patience) {
  const sigset_t signals = StopSignals();
  const timespec timeout = absl::ToTimespec(absl::FromChrono(patience));
  return std::max(0, sigtimedwait(&signals, nullptr, &timeout));
}

void LogLine(const std::string& line) {
  const std::string now = absl::FormatTime("%F %T", absl::Now(), absl::LocalTimeZone());
  std::fputs(fmt::format("{} {}\n", now, line).c_str(), stderr);
}

}  // namespace tuner
