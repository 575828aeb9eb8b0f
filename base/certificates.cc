#include "base/certificates.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <array>
#include <initializer_list>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"

namespace khop {
namespace {

void FreeChain(STACK_OF(X509) * chain) { sk_X509_pop_free(chain, X509_free); }

template <auto Free>
struct Freeing {
  void operator()(auto* object) const { Free(object); }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Chain = Owned<STACK_OF(X509), FreeChain>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Extensions = std::initializer_list<std::pair<int, std::string>>;

absl::Status CannotMake(std::string_view what) {
  const char* const reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return absl::InternalError(
      absl::StrCat("OpenSSL cannot make ", what, ": ", reason == nullptr ? "no reason" : reason));
}

// OpenSSL would otherwise ask for one on the terminal.
int NoPassword(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*user*/) { return -1; }

Bio Reading(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

Chain ReadChain(std::string_view text) {
  Chain chain(sk_X509_new_null());
  const Bio source = Reading(text);
  while (source != nullptr) {
    X509* const next = PEM_read_bio_X509(source.get(), nullptr, NoPassword, nullptr);
    if (next == nullptr) break;
    if (sk_X509_push(chain.get(), next) <= 0) X509_free(next);
  }
  // The end of the text counts as an error, which gRPC's next TLS call on this thread would find.
  ERR_clear_error();
  return chain;
}

std::string TextOf(const Bio& memory) {
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(memory.get(), &data));
  return {data, size};
}

struct Holder {
  Key key;
  Certificate certificate;

  absl::StatusOr<Identity> ToPem() const {
    const Bio open(BIO_new(BIO_s_mem()));
    const Bio secret(BIO_new(BIO_s_mem()));
    if (open == nullptr || secret == nullptr ||
        PEM_write_bio_X509(open.get(), certificate.get()) != 1 ||
        PEM_write_bio_PrivateKey(secret.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) !=
            1) {
      return CannotMake("PEM");
    }
    return Identity{.certificate = TextOf(open), .key = TextOf(secret)};
  }
};

bool Extend(X509* certificate, X509* issuer, Extensions extensions) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    if (extension == nullptr || X509_add_ext(certificate, extension.get(), -1) != 1) return false;
  }
  return true;
}

// Without an issuer, it signs itself.
absl::StatusOr<Holder> Issue(const std::string& name, const Holder* issuer,
                             std::chrono::days validity, Extensions extensions) {
  Holder holder{Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256")), Certificate(X509_new())};
  const Owned<BIGNUM, BN_free> serial(BN_new());
  if (holder.key == nullptr || holder.certificate == nullptr || serial == nullptr) {
    return CannotMake("a key");
  }
  const Holder& signer = issuer == nullptr ? holder : *issuer;
  X509* const own = holder.certificate.get();
  const auto* const text = reinterpret_cast<const unsigned char*>(name.c_str());
  const bool is_made =
      X509_set_version(own, X509_VERSION_3) == 1 &&
      BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(own)) != nullptr &&
      // From yesterday, for hosts whose clocks are behind.
      X509_time_adj_ex(X509_getm_notBefore(own), -1, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(own), validity.count(), 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(own), NID_commonName, MBSTRING_ASC, text, -1,
                                 -1, 0) == 1 &&
      X509_set_issuer_name(own, X509_get_subject_name(signer.certificate.get())) == 1 &&
      X509_set_pubkey(own, holder.key.get()) == 1 &&
      Extend(own, signer.certificate.get(), extensions) &&
      Extend(own, signer.certificate.get(),
             {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid"}}) &&
      X509_sign(own, signer.key.get(), EVP_sha256()) > 0;
  if (!is_made) return CannotMake("a certificate");
  return holder;
}

absl::StatusOr<Identity> IssueIdentity(Role role, const Holder& authority,
                                       std::chrono::days validity) {
  const bool is_server = role == Role::kServer;
  const std::string name = is_server ? kServerName : "khop-client";
  KHOP_ASSIGN_OR_RETURN(const Holder holder,
                        Issue(name, &authority, validity,
                              {{NID_basic_constraints, "critical,CA:FALSE"},
                               {NID_key_usage, "critical,digitalSignature"},
                               {NID_ext_key_usage, is_server ? "serverAuth" : "clientAuth"},
                               {NID_subject_alt_name, "DNS:" + name}}));
  return holder.ToPem();
}

}  // namespace

absl::StatusOr<Credentials> IssueCredentials(std::chrono::days validity) {
  KHOP_ASSIGN_OR_RETURN(const Holder authority,
                        Issue("khop-authority", nullptr, validity,
                              {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                               {NID_key_usage, "critical,keyCertSign"}}));
  KHOP_ASSIGN_OR_RETURN(const Identity root, authority.ToPem());
  Credentials credentials{.authority = root.certificate};
  KHOP_ASSIGN_OR_RETURN(credentials.server, IssueIdentity(Role::kServer, authority, validity));
  KHOP_ASSIGN_OR_RETURN(credentials.client, IssueIdentity(Role::kClient, authority, validity));
  KHOP_ASSIGN_OR_RETURN(credentials.token, NewToken());
  return credentials;
}

absl::StatusOr<std::string> NewToken() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_priv_bytes(bytes.data(), bytes.size()) != 1) return CannotMake("a token");
  return absl::BytesToHexString({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

bool IsSameToken(std::string_view shown, std::string_view own) {
  return shown.size() == own.size() && CRYPTO_memcmp(shown.data(), own.data(), own.size()) == 0;
}

bool HoldsCertificate(std::string_view text) { return sk_X509_num(ReadChain(text).get()) > 0; }

absl::Status CheckKey(const Identity& identity) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Bio source = Reading(identity.key);
  const Key key(source == nullptr
                    ? nullptr
                    : PEM_read_bio_PrivateKey(source.get(), nullptr, NoPassword, nullptr));
  if (key == nullptr) return Invalid("is not a PEM private key without a password");
  const Chain chain = ReadChain(identity.certificate);
  const X509* const certificate = sk_X509_value(chain.get(), 0);
  if (certificate == nullptr || X509_check_private_key(certificate, key.get()) != 1) {
    return Invalid("is not the key of the certificate beside it");
  }
  return absl::OkStatus();
}

absl::Status VerifyCertificate(std::string_view chain, std::string_view authority, Role role) {
  const absl::Cleanup forget_errors = ERR_clear_error;
  const Chain shown = ReadChain(chain);
  const Chain trusted = ReadChain(authority);
  X509* const leaf = sk_X509_value(shown.get(), 0);
  const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
  const char* const purpose = role == Role::kServer ? "ssl_server" : "ssl_client";
  if (leaf == nullptr || context == nullptr ||
      X509_STORE_CTX_init(context.get(), nullptr, leaf, shown.get()) != 1 ||
      X509_STORE_CTX_set_default(context.get(), purpose) != 1) {
    return Refused("unreadable certificate");
  }
  X509_STORE_CTX_set0_trusted_stack(context.get(), trusted.get());
  if (X509_verify_cert(context.get()) != 1) {
    return Refused(X509_verify_cert_error_string(X509_STORE_CTX_get_error(context.get())));
  }
  if (role == Role::kServer && X509_check_host(leaf, kServerName, 0, 0, nullptr) != 1) {
    return Refused(X509_verify_cert_error_string(X509_V_ERR_HOSTNAME_MISMATCH));
  }
  return absl::OkStatus();
}

std::string ExplainDistrust(std::string_view reason) {
  const auto is = [&](int error) {
    return absl::StrContains(reason, X509_verify_cert_error_string(error));
  };
  if (is(X509_V_ERR_CERT_HAS_EXPIRED)) {
    return "has expired; make a new folder with `khop credentials` and restart every process "
           "with it";
  }
  if (is(X509_V_ERR_CERT_NOT_YET_VALID)) return "is not valid yet; check the hosts' clocks";
  if (is(X509_V_ERR_HOSTNAME_MISMATCH)) {
    return absl::StrCat("is not for the name ", kServerName, "; issue it for that DNS name");
  }
  return absl::StrCat("is not trusted (", reason,
                      "); give every process credentials from the same `khop credentials` folder");
}

}  // namespace khop
