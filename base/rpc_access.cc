#include "base/rpc_access.h"

#include <glog/logging.h>
#include <grpc/credentials.h>
#include <grpc/grpc_security.h>

#include <span>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/certificates.h"
#include "base/gate.h"
#include "base/network.h"

namespace khop {
namespace {

constexpr char kTokenKey[] = "authorization";
constexpr std::string_view kTokenPrefix = "Bearer ";

// Sends the header of `grpc::AccessTokenCredentials`, which insists on TLS even over loopback.
class LoopbackToken final : public grpc::CallCredentials {
 public:
  explicit LoopbackToken(std::string_view token)
      : CallCredentials(grpc_metadata_credentials_create_from_plugin(
            {.get_metadata = Fill,
             .destroy = [](void* header) { delete static_cast<std::string*>(header); },
             .state = new std::string(absl::StrCat(kTokenPrefix, token)),
             .type = "khop"},
            GRPC_SECURITY_NONE, nullptr)) {}

 private:
  static int Fill(void* header, grpc_auth_metadata_context /*call*/,
                  grpc_credentials_plugin_metadata_cb /*later*/, void* /*user*/,
                  grpc_metadata* metadata, size_t* count, grpc_status_code* status,
                  const char** error) {
    metadata[0] = {
        .key = grpc_slice_from_static_string(kTokenKey),
        .value = grpc_slice_from_copied_string(static_cast<std::string*>(header)->c_str())};
    *count = 1;
    *status = GRPC_STATUS_OK;
    *error = nullptr;
    // Done already, so `later` is not called.
    return 1;
  }
};

std::string_view ViewOf(const grpc_slice& text) {
  return {reinterpret_cast<const char*>(GRPC_SLICE_START_PTR(text)), GRPC_SLICE_LENGTH(text)};
}

std::string_view PropertyOf(const grpc_auth_context* connection, const char* name) {
  grpc_auth_property_iterator found = grpc_auth_context_find_properties_by_name(connection, name);
  const grpc_auth_property* const first = grpc_auth_property_iterator_next(&found);
  return first == nullptr ? "" : std::string_view(first->value, first->value_length);
}

Visitor VisitorOf(const grpc_auth_context* connection, std::span<const grpc_metadata> metadata) {
  const std::string_view security =
      PropertyOf(connection, GRPC_TRANSPORT_SECURITY_TYPE_PROPERTY_NAME);
  Visitor visitor{.uses_tls = security == GRPC_SSL_TRANSPORT_SECURITY_TYPE ||
                              security == GRPC_TLS_TRANSPORT_SECURITY_TYPE,
                  .certificate = PropertyOf(connection, GRPC_X509_PEM_CERT_PROPERTY_NAME),
                  .intermediates = PropertyOf(connection, GRPC_X509_PEM_CERT_CHAIN_PROPERTY_NAME)};
  for (const grpc_metadata& header : metadata) {
    const std::string_view key = ViewOf(header.key);
    if (key == ":path") visitor.method = ViewOf(header.value);
    if (key == kTokenKey) visitor.token = absl::StripPrefix(ViewOf(header.value), kTokenPrefix);
  }
  return visitor;
}

// On gRPC's C interface, since the C++ one takes no processor for connections without TLS.
class GatedCredentials final : public grpc::ServerCredentials {
 public:
  GatedCredentials(grpc_server_credentials* transport, const Access& access)
      : ServerCredentials(transport) {
    grpc_server_credentials_set_auth_metadata_processor(
        transport, {.process = Process,
                    .destroy = [](void* gate) { delete static_cast<Gate*>(gate); },
                    .state = new Gate(access)});
  }

 private:
  static void Process(void* gate, grpc_auth_context* connection, const grpc_metadata* metadata,
                      size_t count, grpc_process_auth_metadata_done_cb done, void* call) {
    const Visitor visitor = VisitorOf(connection, {metadata, count});
    const absl::Status verdict = static_cast<Gate*>(gate)->Admit(visitor);
    VLOG_IF(1, !verdict.ok()) << "refused " << absl::CHexEscape(visitor.method) << ": "
                              << verdict.message();
    done(call, nullptr, 0, nullptr, 0, static_cast<grpc_status_code>(verdict.code()),
         std::string(verdict.message()).c_str());
  }
};

}  // namespace

std::shared_ptr<grpc::ChannelCredentials> ClientCredentials(const std::string& address,
                                                            const Access& access) {
  const Credentials& own = access.credentials();
  if (own.uses_tls()) {
    auto tls = grpc::SslCredentials({.pem_root_certs = own.authority,
                                     .pem_private_key = own.client.key,
                                     .pem_cert_chain = own.client.certificate});
    if (own.token.empty()) return tls;
    return grpc::CompositeChannelCredentials(tls, grpc::AccessTokenCredentials(own.token));
  }
  if (own.token.empty() || !IsLoopback(HostPort::Parse(address).value_or(HostPort()).host)) {
    return grpc::InsecureChannelCredentials();
  }
  // Local credentials check the connected socket, whatever a name resolved to.
  return grpc::CompositeChannelCredentials(grpc::experimental::LocalCredentials(LOCAL_TCP),
                                           std::make_shared<LoopbackToken>(own.token));
}

std::shared_ptr<grpc::ServerCredentials> PlainServerCredentials(const Access& access) {
  const Credentials& own = access.credentials();
  if (!own.uses_tls() && !own.identifies_clients()) return grpc::InsecureServerCredentials();
  return std::make_shared<GatedCredentials>(grpc_insecure_server_credentials_create(), access);
}

std::shared_ptr<grpc::ServerCredentials> TlsServerCredentials(const Access& access) {
  const Credentials& own = access.credentials();
  grpc_ssl_pem_key_cert_pair identity{own.server.key.c_str(), own.server.certificate.c_str()};
  // The gate verifies the certificate. A handshake that did could only hang up on a bad one.
  grpc_server_credentials* const transport = grpc_ssl_server_credentials_create_ex(
      own.authority.c_str(), &identity, 1, GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_BUT_DONT_VERIFY,
      nullptr);
  return std::make_shared<GatedCredentials>(transport, access);
}

// gRPC gives these causes only as text. A server that has gone cannot bring any of them about.
std::optional<std::string> ExplainHandshake(std::string_view reason) {
  const auto says = [&](std::string_view text) { return absl::StrContains(reason, text); };
  if (says("wrong version number")) {
    return "the client uses TLS and the server does not; give the server the same "
           "credentials, or the client none (KHOP_CREDENTIALS may be set)";
  }
  if (says("is not in peer certificate")) {
    return "the server certificate " + ExplainDistrust("hostname mismatch");
  }
  if (constexpr std::string_view kFailed = "certificate verify failed"; says(kFailed)) {
    const std::pair<std::string_view, std::string_view> parts = absl::StrSplit(reason, kFailed);
    return "the server certificate " + ExplainDistrust(absl::StripPrefix(parts.second, ": "));
  }
  return std::nullopt;
}

}  // namespace khop
