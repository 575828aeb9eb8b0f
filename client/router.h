#pragma once

#include <memory>
#include <span>
#include <vector>

#include "client/client.h"
#include "client/group_deal.h"

namespace khop {

struct SampleQuery {
  SampleSpec spec;
  std::span<const Vertex> vertices;
  // The sample of `vertices[i]` is [offsets[i], offsets[i + 1]) of all the pieces joined. The
  // pieces stay valid until the router samples again.
  Buffer<int64_t>* offsets = nullptr;
  std::vector<std::span<const Vertex>> pieces;
  // If `spec` asks for them, receives the edges' rows in the order of the pieces.
  Buffer<Row>* edge_rows = nullptr;
  PerVertex each;

  // The pieces in one, which lies in `room` if they are several.
  std::span<const Vertex> Joined(Buffer<Vertex>& room) const;
};

struct GatherQuery {
  int table = 0;
  std::span<const Row> rows;
  std::vector<GatherTarget> targets;
};

// Splits queries among the shards, one request to each and all at once, and puts the answers in
// the queries' order. Work beyond the limits of a call takes further rounds. It reuses its buffers,
// so each thread needs its own.
class Router {
 public:
  explicit Router(std::shared_ptr<const Client> client, Caller caller = {},
                  std::shared_ptr<const RowCache> cache = nullptr)
      : client_(std::move(client)), caller_(std::move(caller)), cache_(std::move(cache)) {}

  const Client& client() const { return *client_; }
  const Schema& schema() const { return client_->schema(); }

  absl::Status Sample(std::span<SampleQuery> queries);
  absl::Status Gather(std::span<const GatherQuery> queries);
  // The same, with little memory for routing however many the rows are.
  absl::Status GatherInPieces(GatherQuery query);
  // Each shard reduces its own rows. For each group that lies in several, this holds a row of
  // float64 from each.
  absl::Status Reduce(const ReduceQuery& query);

  // One column of a table, as stored. `T` is its values' type, or `std::byte`.
  template <typename T>
  absl::StatusOr<Buffer<T>> Read(int table, std::string_view name, std::span<const Row> rows) {
    const int column = schema().tables[table].ColumnIndex(name);
    const size_t row_bytes = schema().tables[table].columns[column].row_bytes();
    Buffer<T> values(rows.size() * row_bytes / sizeof(T));
    KHOP_RETURN_IF_ERROR(GatherInPieces(
        {table, rows, {{column, row_bytes, reinterpret_cast<std::byte*>(values.data())}}}));
    return values;
  }

  // Of edges of one of the stored relations.
  absl::StatusOr<Buffer<Vertex>> ReadDestinations(int relation, std::span<const Row> edges);
  absl::StatusOr<Buffer<Vertex>> ReadSources(int relation, std::span<const Row> edges);

  // By integer ids, or by the keys of text ids. An unknown one gives `kNoVertex`.
  absl::StatusOr<std::vector<Vertex>> Find(int type, std::span<const UserId> ids);

 private:
  // One query's rows, dealt out to the routes.
  struct Deal {
    struct Turn {
      size_t route;
      size_t size;
    };
    std::vector<Turn> turns;
    std::vector<std::vector<RowRun>> runs;
    std::vector<Neighbours> neighbours;
    // Of a gather: the runs that the cache lacks, and its targets with the cached ones first.
    std::vector<std::vector<RowRun>> misses;
    std::vector<GatherTarget> targets;
  };

  absl::Status DealOut(const Table& table, std::span<const Row> rows, Deal& deal) const;
  absl::Status FindAtOnce(int type, std::span<const UserId> ids, std::vector<Vertex>& vertices);
  static void Collect(const Deal& deal, SampleQuery& query);
  template <typename Task>
  absl::Status Perform(const std::vector<std::vector<Task>>& tasks_by_route);
  template <typename Portions, typename Task>
  absl::Status PerformInPortions(std::vector<std::vector<Task>>& tasks_by_route);

  std::shared_ptr<const Client> client_;
  Caller caller_;
  std::shared_ptr<const RowCache> cache_;
  std::vector<Deal> deals_;
  GroupDeal group_deal_;
};

}  // namespace khop
