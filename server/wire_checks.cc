#include "server/wire_checks.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include "proto/limits.h"

namespace khop {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;

// A task has under 16 fields besides its columns, or under 32 with none. A column's number takes
// up to 3 bytes.
constexpr int64_t kMaxFields = kMaxCallTasks * (16 + 3 * kMaxTaskColumns);

// Reads a message without keeping any of it. False if it is malformed or `room` runs out.
bool CountFields(CodedInputStream& input, const google::protobuf::Descriptor& type, int64_t& room) {
  while (const uint32_t tag = input.ReadTag()) {
    const WireFormatLite::WireType wire = WireFormatLite::GetTagWireType(tag);
    if (--room < 0 || wire == WireFormatLite::WIRETYPE_START_GROUP) return false;
    if (wire != WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      if (!WireFormatLite::SkipField(&input, tag)) return false;
      continue;
    }
    int size = 0;
    if (!input.ReadVarintSizeAsInt(&size) || size > input.BytesUntilLimit()) return false;
    const FieldDescriptor* field = type.FindFieldByNumber(WireFormatLite::GetTagFieldNumber(tag));
    if (field != nullptr && field->message_type() != nullptr) {
      const CodedInputStream::Limit outer = input.PushLimit(size);
      if (!CountFields(input, *field->message_type(), room)) return false;
      input.PopLimit(outer);
      continue;
    }
    // Each byte of a packed list can be a value.
    if (field != nullptr && field->type() == FieldDescriptor::TYPE_INT32) room -= size;
    if (room < 0 || !input.Skip(size)) return false;
  }
  return input.ConsumedEntireMessage();
}

}  // namespace

absl::Status ParseRequest(const grpc::ByteBuffer& bytes, google::protobuf::Message& request) {
  // The readers only read, but do not say so.
  auto* const buffer = const_cast<grpc::ByteBuffer*>(&bytes);
  int64_t room = kMaxFields;
  bool is_sound = false;
  {
    grpc::ProtoBufferReader reader(buffer);
    if (!reader.status().ok()) return Invalid("the request cannot be read");
    CodedInputStream input(&reader);
    std::ignore = input.PushLimit(static_cast<int>(bytes.Length()));
    is_sound = CountFields(input, *request.GetDescriptor(), room);
  }
  if (room < 0) {
    return Invalid("the request has more fields than ", kMaxCallTasks, " tasks of ",
                   kMaxTaskColumns, " columns, which is the limit");
  }
  grpc::ProtoBufferReader reader(buffer);
  if (is_sound && request.ParseFromZeroCopyStream(&reader)) return absl::OkStatus();
  return Invalid("the request is no ", request.GetTypeName());
}

}  // namespace khop
