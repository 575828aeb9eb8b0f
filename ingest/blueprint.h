#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graph/graph_writer.h"
#include "ingest/progress.h"

namespace khop {

// Builds a schema, and with each column the way to fill it for any chunk.
class Blueprint {
 public:
  // Threads call it at once, for different chunks.
  using Filler = std::function<void(int chunk, ChunkDraft& draft)>;

  explicit Blueprint(int chunks) : chunks_(chunks) {}

  Schema& schema() { return schema_; }
  int chunks() const { return chunks_; }

  int AddTable(std::string name, const std::function<size_t(int chunk)>& count_rows);

  // Returns its index, for a filler that writes several columns.
  int AddColumn(int table, Column column);
  void AddFiller(Filler filler) { fillers_.push_back(std::move(filler)); }

  // `fill(chunk, out)` writes the chunk's values.
  template <typename T>
  void AddColumn(int table, Column column, std::function<void(int, T*)> fill) {
    AddFiller(
        [table, index = AddColumn(table, std::move(column)), fill = std::move(fill)](
            int chunk, ChunkDraft& draft) { fill(chunk, draft.Section<T>(table, index).data()); });
  }

  absl::Status WriteChunks(GraphWriter& writer, const ProgressObserver& observer) const;

 private:
  int chunks_;
  Schema schema_;
  std::vector<Filler> fillers_;
};

}  // namespace khop
