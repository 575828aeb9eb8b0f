#include "server/answers.h"

#include <algorithm>

#include "base/pool.h"
#include "proto/packing.h"
#include "sampler/find.h"
#include "sampler/gather.h"
#include "sampler/neighbours.h"

namespace khop {
namespace {

// Large enough to hide the cost of a message, and small enough to stay in a core's cache between
// being gathered and being sent.
constexpr size_t kPieceBytes = size_t{512} << 10;
constexpr size_t kPieceWords = kPieceBytes / sizeof(int64_t);
// A request's rows are unpacked in steps, so that a call's memory does not grow with them.
constexpr size_t kRowsPerStep = 1024;

template <typename T>
std::span<const T> TakeFront(std::span<const T>& values, size_t count) {
  const std::span<const T> front = values.first(std::min(count, values.size()));
  values = values.subspan(front.size());
  return front;
}

struct Scratch {
  Buffer<Row> rows;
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

absl::Status SendNeighbours(int task, const Neighbours& neighbours, bool is_last,
                            Send<rpc::SampleReply> send) {
  std::span<const int64_t> counts = neighbours.counts;
  std::span<const Vertex> sources = neighbours.sources;
  std::span<const Row> edge_rows = neighbours.edge_rows;
  // A hub's neighbours can fill many pieces.
  while (!counts.empty() || !sources.empty()) {
    rpc::SampleReply reply;
    reply.set_task(task);
    Pack(TakeFront(counts, 2 * kPieceWords), *reply.mutable_counts());
    Pack(TakeFront(sources, 2 * kPieceWords), *reply.mutable_neighbours());
    if (!edge_rows.empty()) Pack(TakeFront(edge_rows, 2 * kPieceWords), *reply.mutable_edge_rows());
    KHOP_RETURN_IF_ERROR(send(reply, is_last && counts.empty() && sources.empty()));
  }
  return absl::OkStatus();
}

// Collects gathered rows, and hands gRPC each full piece without copying it.
class PieceWriter {
 public:
  explicit PieceWriter(Send<rpc::GatherReply> send) : send_(send) { piece_->clear(); }

  absl::Status Write(const StoredGraph& graph, ColumnRef column, std::span<const Row> rows) {
    KHOP_ASSIGN_OR_RETURN(const size_t row_bytes, RowBytes(graph.schema(), column));
    while (!rows.empty()) {
      if (!piece_->empty() && piece_->size() + row_bytes > kPieceBytes) {
        KHOP_RETURN_IF_ERROR(Flush(false));
      }
      const size_t room = std::max<size_t>(1, (kPieceBytes - piece_->size()) / row_bytes);
      const std::span<const Row> part = TakeFront(rows, room);
      KHOP_RETURN_IF_ERROR(
          GatherRows(graph, column, part, piece_->extend(part.size() * row_bytes)));
    }
    return absl::OkStatus();
  }

  absl::Status Flush(bool is_last) {
    const std::string_view bytes(reinterpret_cast<const char*>(piece_->data()), piece_->size());
    absl::Status sent;
    {
      rpc::GatherReply reply;
      reply.set_data(absl::MakeCordFromExternal(bytes, [held = std::move(piece_)] {}));
      sent = send_(reply, is_last);
    }
    piece_ = Borrow<Buffer<std::byte>>();
    piece_->clear();
    return sent;
  }

 private:
  Send<rpc::GatherReply> send_;
  std::shared_ptr<Buffer<std::byte>> piece_ = Borrow<Buffer<std::byte>>();
};

}  // namespace

absl::Status Answer(const StoredGraph& graph, const rpc::FindRequest& request,
                    Send<rpc::FindReply> send) {
  std::span<const int64_t> ids(request.ids().data(), request.ids_size());
  while (!ids.empty()) {
    rpc::FindReply reply;
    const std::span<const int64_t> piece = TakeFront(ids, kPieceWords);
    reply.mutable_vertices()->Resize(static_cast<int>(piece.size()), 0);
    KHOP_RETURN_IF_ERROR(
        FindVertices(graph, request.type(), ValuesOf<UserId>(std::as_bytes(piece)),
                     reinterpret_cast<Vertex*>(reply.mutable_vertices()->mutable_data())));
    KHOP_RETURN_IF_ERROR(send(reply, ids.empty()));
  }
  return absl::OkStatus();
}

absl::Status Answer(const StoredGraph& graph, const rpc::SampleRequest& request,
                    Send<rpc::SampleReply> send) {
  const std::shared_ptr<Scratch> scratch = Borrow<Scratch>();
  for (int index = 0; index < request.tasks_size(); ++index) {
    const rpc::SampleRequest::Task& task = request.tasks(index);
    const SampleSpec spec{.relation = task.relation(),
                          .fanout = task.fanout(),
                          .key = task.key(),
                          .with_edge_rows = task.with_edge_rows()};
    KHOP_ASSIGN_OR_RETURN(Unpacker vertices, Unpacker::Open(task.vertices()));
    while (vertices.remaining() > 0) {
      Neighbours& found = scratch->neighbours;
      found.clear();
      while (vertices.remaining() > 0 && found.counts.size() + found.sources.size() < kPieceWords) {
        KHOP_RETURN_IF_ERROR(SampleNeighbours(graph, spec, scratch->NextRows(vertices), found));
      }
      const bool is_last = vertices.remaining() == 0 && index + 1 == request.tasks_size();
      KHOP_RETURN_IF_ERROR(SendNeighbours(index, found, is_last, send));
    }
  }
  return absl::OkStatus();
}

absl::Status Answer(const StoredGraph& graph, const rpc::GatherRequest& request,
                    Send<rpc::GatherReply> send) {
  const std::shared_ptr<Scratch> scratch = Borrow<Scratch>();
  PieceWriter writer(send);
  for (const rpc::GatherRequest::Task& task : request.tasks()) {
    for (const int column : task.columns()) {
      KHOP_ASSIGN_OR_RETURN(Unpacker rows, Unpacker::Open(task.rows()));
      while (rows.remaining() > 0) {
        KHOP_RETURN_IF_ERROR(writer.Write(graph, {task.table(), column}, scratch->NextRows(rows)));
      }
    }
  }
  return writer.Flush(true);
}

}  // namespace khop
