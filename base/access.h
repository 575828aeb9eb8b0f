#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "base/status.h"

namespace khop {

inline constexpr char kCredentialsVariable[] = "KHOP_CREDENTIALS";
inline constexpr char kTokenVariable[] = "KHOP_TOKEN";

// A certificate, followed by any intermediate ones, and its private key. Both are PEM.
struct Identity {
  std::string certificate;
  std::string key;

  bool empty() const { return certificate.empty(); }
};

// Any part may be empty. A server demands of its clients what it would show as a client itself.
struct Credentials {
  // The certificates, as PEM, that vouch for peers.
  std::string authority;
  Identity server;
  Identity client;
  std::string token;

  bool uses_tls() const { return !authority.empty(); }
  bool identifies_clients() const { return !client.empty() || !token.empty(); }
};

// What a process shows to its peers, and demands of them: by default nothing. It is checked when it
// is loaded, and copies share it.
class Access {
 public:
  // Without one, KHOP_CREDENTIALS names it. An empty path is no folder.
  using Folder = std::optional<std::filesystem::path>;

  Access() = default;
  explicit Access(Credentials credentials, bool is_insecure = false)
      : credentials_(std::make_shared<const Credentials>(std::move(credentials))),
        is_insecure_(is_insecure) {}

  // For both, KHOP_TOKEN takes the place of the folder's token.
  static absl::StatusOr<Access> ForClient(const Folder& folder);
  static absl::StatusOr<Access> ForServer(const Folder& folder, bool is_insecure);

  const Credentials& credentials() const;

  // Whether a server may listen where other hosts reach it.
  absl::Status CheckFitForNetwork() const;

 private:
  std::shared_ptr<const Credentials> credentials_;
  bool is_insecure_ = false;
};

}  // namespace khop
