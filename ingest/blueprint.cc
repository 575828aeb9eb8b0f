#include "ingest/blueprint.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

#include <numeric>

namespace khop {

int Blueprint::AddTable(std::string name, const std::function<size_t(int)>& count_rows) {
  Table& table = schema_.tables.emplace_back(std::move(name), std::vector<int64_t>(chunks_ + 1));
  tbb::parallel_for(0, chunks_, [&](int chunk) { table.bounds[chunk + 1] = count_rows(chunk); });
  std::partial_sum(table.bounds.begin(), table.bounds.end(), table.bounds.begin());
  return static_cast<int>(schema_.tables.size()) - 1;
}

int Blueprint::AddColumn(int table, Column column) {
  schema_.tables[table].columns.push_back(std::move(column));
  return static_cast<int>(schema_.tables[table].columns.size()) - 1;
}

absl::Status Blueprint::WriteChunks(GraphWriter& writer, const ProgressObserver& observer) const {
  Phase phase(observer, {"writing", "chunks", chunks_});
  tbb::enumerable_thread_specific<ChunkDraft> drafts;
  std::vector<absl::Status> outcomes(chunks_);
  std::atomic<bool> failed = false;
  tbb::parallel_for(0, chunks_, [&](int chunk) {
    if (failed) return;
    ChunkDraft& draft = drafts.local();
    draft.Reset(writer.schema().tables, chunk);
    for (const Filler& fill : fillers_) fill(chunk, draft);
    outcomes[chunk] = writer.Write(draft);
    if (!outcomes[chunk].ok()) failed = true;
    phase.Advance(1);
  });
  for (const absl::Status& outcome : outcomes) KHOP_RETURN_IF_ERROR(outcome);
  return absl::OkStatus();
}

}  // namespace khop
