#include "runners/daemon/listen_address.h"

#include <absl/strings/numbers.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>
#include <memory>

#include "common/files/files.h"

namespace tuner {
namespace {

constexpr uint32_t kLastPort = 65535;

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
  const size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  uint32_t port = 0;
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  if (colon == std::string::npos || host.empty() ||
      (!bracketed && host.find(':') != std::string::npos) ||
      !absl::SimpleAtoi(address.substr(colon + 1), &port) || port > kLastPort) {
    return BadInput("expected HOST:PORT, such as 127.0.0.1:7070");
  }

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
          "beyond loopback the token would travel unencrypted; use an SSH tunnel, or --insecure");
    }
    last_error = TryBind(*each);
    if (last_error == EADDRINUSE) return BadInput("the port is already in use");
    bound = bound || last_error == 0;
  }
  return bound ? absl::OkStatus() : BadInput("{}", std::strerror(last_error));
}

}  // namespace

absl::Status CheckListenAddress(const std::string& address, bool beyond_loopback) {
  return WithContext(Check(address, beyond_loopback), "cannot listen on " + address);
}

}  // namespace tuner
