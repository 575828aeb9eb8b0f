#include "server/answers.h"

#include <algorithm>
#include <numeric>

#include "base/pool.h"
#include "proto/limits.h"
#include "proto/packing.h"
#include "sampler/find.h"
#include "sampler/gather.h"
#include "sampler/hubs.h"
#include "server/tasks.h"

namespace khop {
namespace {

// Large enough to hide the cost of a message, and small enough to stay in a core's cache between
// being gathered and being sent.
constexpr size_t kPieceBytes = size_t{512} << 10;
constexpr size_t kPieceWords = kPieceBytes / sizeof(int64_t);
// A sample's piece is sent once it has `kPieceWords`, and its last step may add as many again.
constexpr size_t kMaxPieceEdges = 2 * kPieceWords;

template <typename T>
std::span<const T> TakeFront(std::span<const T>& values, size_t count) {
  const std::span<const T> front = values.first(std::min(count, values.size()));
  values = values.subspan(front.size());
  return front;
}

struct Scratch {
  Buffer<Row> rows;
  TaskVertices::Step step;
  Neighbours neighbours;

  std::span<const Row> NextRows(Unpacker& packed) {
    rows.clear();
    packed.Read(kRowsPerStep, rows);
    return rows;
  }
};

// Shared by all calls, because gRPC's threads come and go. Never destroyed: gRPC may return a
// piece while the process exits.
template <typename T>
std::shared_ptr<T> Borrow() {
  constexpr size_t kMaxIdle = 8;
  static const auto* const kPool = new Pool<T>(kMaxIdle);
  return kPool->Take();
}

// A vertex's draw is never cut.
size_t PieceEdgesFor(int64_t fanout) { return std::max<int64_t>(kMaxPieceEdges, fanout); }

// Samples a call's tasks a piece at a time, until they end or the call reaches its limit.
class NeighbourWriter {
 public:
  NeighbourWriter(const StoredGraph& graph, Send<rpc::SampleReply> send)
      : graph_(graph), send_(send) {
    found_.clear();
  }

  bool has_ended_early() const { return has_ended_early_; }

  absl::Status Write(int index, const rpc::SampleRequest::Task& task, bool is_last_task) {
    task_ = index;
    const SampleSpec spec = SpecOf(task);
    KHOP_ASSIGN_OR_RETURN(TaskVertices left, TaskVertices::Open(task, scratch_->step));
    for (size_t skipped = task.skipped_edges(); !left.empty() && !has_ended_early_; skipped = 0) {
      left.Refill();
      if (skipped == 0) {
        const size_t room = std::min(PieceEdgesFor(spec.fanout), allowed_) - found_.sources.size();
        KHOP_ASSIGN_OR_RETURN(const size_t done,
                              SampleWithin(graph_, spec, left.step(), left.each(), room, found_));
        left.Drop(done);
      }
      if (found_.counts.empty()) {
        // The next vertex does not fit even alone.
        const Hub hub{left.step().front(), left.each().Part(0, 1)};
        left.Drop(1);
        KHOP_RETURN_IF_ERROR(spec.fanout == kAllNeighbours
                                 ? WriteHub(spec, hub, skipped, is_last_task && left.empty())
                                 : EndEarly());
      } else if (!left.step().empty() || left.empty() ||
                 found_.counts.size() + found_.sources.size() >= kPieceWords) {
        KHOP_RETURN_IF_ERROR(Flush(is_last_task && left.empty()));
      }
    }
    return absl::OkStatus();
  }

 private:
  absl::Status WriteHub(const SampleSpec& spec, const Hub& hub, size_t skipped, bool is_last) {
    for (size_t next = skipped;;) {
      const EdgeWindow window{next, std::min(kMaxPieceEdges, allowed_)};
      KHOP_ASSIGN_OR_RETURN(const size_t degree, TakeEdges(graph_, spec, hub, window, found_));
      if (next == skipped) found_.counts.push_back(static_cast<int64_t>(degree));
      next += found_.sources.size();
      if (next == degree) return Flush(is_last);
      if (found_.sources.size() == allowed_) return EndEarly();
      KHOP_RETURN_IF_ERROR(Flush(false));
    }
  }

  absl::Status EndEarly() {
    has_ended_early_ = true;
    return Flush(true);
  }

  absl::Status Flush(bool is_last) {
    rpc::SampleReply reply;
    reply.set_task(task_);
    reply.set_knows_strategies(true);
    reply.set_ends_early(has_ended_early_);
    Pack<int64_t>(found_.counts, *reply.mutable_counts());
    Pack<Vertex>(found_.sources, *reply.mutable_neighbours());
    if (!found_.edge_rows.empty()) Pack<Row>(found_.edge_rows, *reply.mutable_edge_rows());
    allowed_ -= found_.sources.size();
    found_.clear();
    return send_(reply, is_last);
  }

  const StoredGraph& graph_;
  Send<rpc::SampleReply> send_;
  std::shared_ptr<Scratch> scratch_ = Borrow<Scratch>();
  Neighbours& found_ = scratch_->neighbours;
  int task_ = 0;
  // Edges that the call may still send.
  size_t allowed_ = kMaxCallEdges;
  bool has_ended_early_ = false;
};

// Collects rows, and hands gRPC each full piece without copying it.
template <typename Reply>
class PieceWriter {
 public:
  explicit PieceWriter(Send<Reply> send) : send_(send) { piece_->clear(); }

  bool empty() const { return piece_->empty(); }

  // Adds `rows` rows, by calls of `fill(count, out)` that each write the next `count`.
  template <typename Fill>
  absl::Status Write(size_t rows, size_t row_bytes, const Fill& fill) {
    while (rows > 0) {
      if (!piece_->empty() && piece_->size() + row_bytes > kPieceBytes) {
        KHOP_RETURN_IF_ERROR(Flush(false));
      }
      const size_t count = std::clamp<size_t>((kPieceBytes - piece_->size()) / row_bytes, 1, rows);
      KHOP_RETURN_IF_ERROR(fill(count, piece_->extend(count * row_bytes)));
      rows -= count;
    }
    return absl::OkStatus();
  }

  absl::Status Flush(bool is_last) {
    const std::string_view bytes(reinterpret_cast<const char*>(piece_->data()), piece_->size());
    absl::Status sent;
    {
      Reply reply;
      reply.set_data(absl::MakeCordFromExternal(bytes, [held = std::move(piece_)] {}));
      sent = send_(reply, is_last);
    }
    piece_ = Borrow<Buffer<std::byte>>();
    piece_->clear();
    return sent;
  }

 private:
  Send<Reply> send_;
  std::shared_ptr<Buffer<std::byte>> piece_ = Borrow<Buffer<std::byte>>();
};

absl::Status WriteResults(const StoredGraph& graph, const rpc::ReduceRequest::Task& task,
                          PieceWriter<rpc::ReduceReply>& writer) {
  const ReduceSpec spec = SpecOf(task);
  KHOP_ASSIGN_OR_RETURN(const size_t width, WidthOf(graph.schema(), spec));
  KHOP_ASSIGN_OR_RETURN(Unpacker packed_sizes, Unpacker::Open(task.sizes()));
  KHOP_ASSIGN_OR_RETURN(Unpacker packed_rows, Unpacker::Open(task.rows()));
  const size_t result_bytes = width * spec.value_bytes();
  Buffer<int64_t> sizes;
  Buffer<Row> rows;
  Buffer<std::byte*> results;
  return writer.Write(packed_sizes.remaining(), result_bytes, [&](size_t groups, std::byte* out) {
    sizes.clear();
    rows.clear();
    packed_sizes.Read(groups, sizes);
    packed_rows.Read(std::reduce(sizes.begin(), sizes.end()), rows);
    results.resize(groups);
    for (size_t i = 0; i < groups; ++i) results[i] = out + i * result_bytes;
    return ReduceRows(graph, spec, {sizes, rows, results});
  });
}

}  // namespace

absl::Status Answer(const StoredGraph& graph, const rpc::FindRequest& request,
                    Send<rpc::FindReply> send) {
  std::span<const int64_t> ids(request.ids().data(), request.ids_size());
  while (!ids.empty()) {
    rpc::FindReply reply;
    const std::span<const int64_t> piece = TakeFront(ids, kPieceWords);
    reply.mutable_vertices()->resize(static_cast<int>(piece.size()), 0);
    KHOP_RETURN_IF_ERROR(
        FindVertices(graph, request.type(), ValuesOf<UserId>(std::as_bytes(piece)),
                     reinterpret_cast<Vertex*>(reply.mutable_vertices()->mutable_data())));
    KHOP_RETURN_IF_ERROR(send(reply, ids.empty()));
  }
  return absl::OkStatus();
}

absl::Status Answer(const StoredGraph& graph, const rpc::SampleRequest& request,
                    Send<rpc::SampleReply> send) {
  NeighbourWriter writer(graph, send);
  for (int index = 0; index < request.tasks_size() && !writer.has_ended_early(); ++index) {
    KHOP_RETURN_IF_ERROR(
        writer.Write(index, request.tasks(index), index + 1 == request.tasks_size()));
  }
  return absl::OkStatus();
}

absl::Status Answer(const StoredGraph& graph, const rpc::GatherRequest& request,
                    Send<rpc::GatherReply> send) {
  const std::shared_ptr<Scratch> scratch = Borrow<Scratch>();
  PieceWriter<rpc::GatherReply> writer(send);
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    for (const int column : task.columns()) {
      const ColumnRef ref{task.table(), column};
      KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), ref));
      KHOP_ASSIGN_OR_RETURN(Unpacker packed, Unpacker::Open(task.rows()));
      while (packed.remaining() > 0) {
        std::span<const Row> rows = scratch->NextRows(packed);
        KHOP_RETURN_IF_ERROR(
            writer.Write(rows.size(), row_bytes, [&](size_t count, std::byte* out) {
              return GatherRows(graph, ref, TakeFront(rows, count), out);
            }));
      }
    }
  }
  return writer.Flush(true);
}

absl::Status Answer(const StoredGraph& graph, const rpc::ReduceRequest& request,
                    Send<rpc::ReduceReply> send) {
  PieceWriter<rpc::ReduceReply> writer(send);
  for (const rpc::ReduceRequest::Task& task : request.tasks()) {
    // A piece of its own aligns a task's results.
    if (!writer.empty()) KHOP_RETURN_IF_ERROR(writer.Flush(false));
    KHOP_RETURN_IF_ERROR(WriteResults(graph, task, writer));
  }
  return writer.Flush(true);
}

size_t BytesToAnswer(const Schema& /*schema*/, const rpc::FindRequest& request) {
  // The parsed ids, and a piece as a message and as bytes.
  return request.ids_size() * sizeof(int64_t) + 2 * kPieceBytes;
}

size_t BytesToAnswer(const Schema& /*schema*/, const rpc::SampleRequest& request) {
  // A source and an edge row, each plain and packed.
  constexpr size_t kBytesPerEdge = 4 * sizeof(int64_t);
  size_t bytes = 0;
  for (const rpc::SampleRequest::Task& task : request.tasks()) {
    const size_t edges = PieceEdgesFor(task.fanout());
    // A larger piece is one draw, which needs as much again. So do the other strategies.
    const bool is_plain = edges == kMaxPieceEdges && task.strategy() == rpc::SampleRequest::UNIFORM;
    bytes = std::max(bytes, edges * kBytesPerEdge * (is_plain ? 1 : 2));
  }
  return bytes;
}

size_t BytesToAnswer(const Schema& schema, const rpc::GatherRequest& request) {
  size_t piece = kPieceBytes;
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    for (const int column : task.columns()) {
      piece = std::max(piece, RowBytes(schema, {task.table(), column}).value_or(0));
    }
  }
  // gRPC may still hold one while the next is filled.
  return 2 * piece;
}

size_t BytesToAnswer(const Schema& schema, const rpc::ReduceRequest& request) {
  size_t most = 0;
  for (const rpc::ReduceRequest::Task& task : request.tasks()) {
    const size_t widest = WidthOf(schema, SpecOf(task)).value_or(0) * sizeof(double);
    // A row, and a group's size and place, are unpacked to 8 bytes each.
    const size_t words = CountOf(task.rows()).value_or(0) + 2 * CountOf(task.sizes()).value_or(0);
    // Two pieces as for a gather, and the result so far.
    most = std::max(most, words * sizeof(int64_t) + 2 * std::max(kPieceBytes, widest) + widest);
  }
  return most;
}

}  // namespace khop
