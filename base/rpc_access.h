#pragma once

#include <grpcpp/grpcpp.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/access.h"

// An `Access` in gRPC's terms, for rpc.cc.
namespace khop {

// They send the token only over TLS or loopback.
std::shared_ptr<grpc::ChannelCredentials> ClientCredentials(const std::string& address,
                                                            const Access& access);

// Both put every call through a `Gate`, before its request is read.
std::shared_ptr<grpc::ServerCredentials> PlainServerCredentials(const Access& access);
std::shared_ptr<grpc::ServerCredentials> TlsServerCredentials(const Access& access);

// The cause and the remedy, if gRPC's reason for not connecting shows that a server is there and
// that its TLS does not suit the client.
std::optional<std::string> ExplainHandshake(std::string_view reason);

}  // namespace khop
