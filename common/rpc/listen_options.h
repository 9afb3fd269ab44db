#pragma once

#include <filesystem>
#include <string>

namespace tuner {

// Where and how a daemon listens.
struct ListenOptions {
  // HOST:PORT. Port 0 takes any free one.
  std::string address;
  // Both or neither.
  std::filesystem::path tls_cert;
  std::filesystem::path tls_key;
  // Allows no TLS beyond loopback.
  bool insecure = false;
};

// Adds the flags that both daemons have to a CLI11 command.
void AddListenFlags(auto& command, ListenOptions& options) {
  command.add_option("--listen", options.address, "Where to serve; port 0 takes any free one")
      ->option_text("HOST:PORT")
      ->required();
  auto* certificate =
      command.add_option("--tls-cert", options.tls_cert, "Serve TLS with this certificate")
          ->option_text("FILE");
  command.add_option("--tls-key", options.tls_key, "The certificate's private key")
      ->option_text("FILE")
      ->needs(certificate);
  certificate->needs("--tls-key");
}

}  // namespace tuner
