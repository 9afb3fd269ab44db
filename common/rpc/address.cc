#include "common/rpc/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <re2/re2.h>
#include <sys/socket.h>

#include <cstring>
#include <memory>
#include <optional>

#include "common/files/files.h"

namespace tuner {
namespace {

constexpr uint32_t kLastPort = 65535;

struct HostAndPort {
  std::string host;
  uint32_t port = 0;
};

std::optional<HostAndPort> Split(const std::string& address) {
  HostAndPort parts;
  const bool matches = RE2::FullMatch(address, R"(([\w.-]+):(\d+))", &parts.host, &parts.port) ||
                       RE2::FullMatch(address, R"(\[([\w:.%]+)\]:(\d+))", &parts.host, &parts.port);
  return matches && parts.port <= kLastPort ? std::optional(parts) : std::nullopt;
}

bool IsLoopback(const addrinfo& address) {
  if (address.ai_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr);
  }
  const in_addr_t host = reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr.s_addr;
  return ntohl(host) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

// The errno of binding to it, or 0.
int TryBind(const addrinfo& address) {
  const Descriptor probe(socket(address.ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (probe.get() < 0) return errno;
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  return bind(probe.get(), address.ai_addr, address.ai_addrlen) == 0 ? 0 : errno;
}

absl::Status Check(const std::string& address, bool beyond_loopback) {
  const std::optional<HostAndPort> parts = Split(address);
  if (!parts) return BadInput("expected HOST:PORT, such as 127.0.0.1:7070");
  const auto& [host, port] = *parts;

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first)) {
    return BadInput("{}", gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  int last_error = 0;
  bool bound = false;
  for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
    if (!beyond_loopback && !IsLoopback(*each)) {
      return BadInput(
          "beyond loopback the token would travel unencrypted; give --tls-cert and --tls-key, "
          "use an SSH tunnel, or give --insecure");
    }
    last_error = TryBind(*each);
    if (last_error == EADDRINUSE) return BadInput("the port is already in use");
    bound = bound || last_error == 0;
  }
  return bound ? absl::OkStatus() : BadInput("{}", std::strerror(last_error));
}

}  // namespace

bool IsAddress(const std::string& text) { return Split(text).has_value(); }

bool NamesLoopback(const std::string& address) {
  const std::optional<HostAndPort> parts = Split(address);
  return parts && RE2::FullMatch(parts->host, R"((?i)localhost|127(\.\d+){3}|::1)");
}

absl::Status CheckListenAddress(const std::string& address, bool beyond_loopback) {
  return WithContext(Check(address, beyond_loopback), "cannot listen on " + address);
}

}  // namespace tuner
