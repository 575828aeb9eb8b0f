#pragma once

#include <grpcpp/grpcpp.h>

#include <functional>
#include <memory>
#include <stop_token>

#include "base/rpc.h"

namespace khop {

// One call with a stream of replies, which its thread can wait for a little at a time. Destroying
// it cancels the call.
template <typename Reply>
class StreamCall {
 public:
  enum class Event : uint8_t { kNothing, kReply, kEnd };

  // `begin(context, queue, tag)` starts the call and returns its reader.
  template <typename Begin>
  StreamCall(Seconds timeout, const std::stop_token& stop, const Begin& begin)
      : on_stop_(stop, [this] { context_.TryCancel(); }) {
    SetTimeout(context_, timeout);
    reader_ = begin(&context_, &queue_, this);
  }
  StreamCall(const StreamCall&) = delete;
  ~StreamCall() {
    if (phase_ != Phase::kEnded) context_.TryCancel();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  // Not after `kEnd`.
  Event Await(std::chrono::milliseconds timeout) {
    while (true) {
      if (phase_ == Phase::kIdle) {
        reply_.Clear();
        reader_->Read(&reply_, this);
        phase_ = Phase::kReading;
      }
      void* tag = nullptr;
      bool ok = false;
      const gpr_timespec span = gpr_time_from_millis(timeout.count(), GPR_TIMESPAN);
      if (queue_.AsyncNext(&tag, &ok, span) != grpc::CompletionQueue::GOT_EVENT)
        return Event::kNothing;
      if (phase_ == Phase::kFinishing) {
        phase_ = Phase::kEnded;
        return Event::kEnd;
      }
      if (!ok) {
        reader_->Finish(&status_, this);
        phase_ = Phase::kFinishing;
      } else if (std::exchange(phase_, Phase::kIdle) == Phase::kReading) {
        return Event::kReply;
      }
    }
  }

  const Reply& reply() const { return reply_; }
  absl::Status status() const { return FromGrpc(status_); }

 private:
  enum class Phase : uint8_t { kStarting, kIdle, kReading, kFinishing, kEnded };

  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::stop_callback<std::function<void()>> on_stop_;
  std::unique_ptr<grpc::ClientAsyncReader<Reply>> reader_;
  Phase phase_ = Phase::kStarting;
  Reply reply_;
  grpc::Status status_;
};

}  // namespace khop
