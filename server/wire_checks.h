#pragma once

#include "base/status.h"

namespace google::protobuf {
class Message;
}
namespace grpc {
class ByteBuffer;
}

namespace khop {

// Parses a request, unless it has more fields than a lawful one can. Protobuf would otherwise turn
// each two bytes into an object of fifty, before anyone could count them.
absl::Status ParseRequest(const grpc::ByteBuffer& bytes, google::protobuf::Message& request);

}  // namespace khop
