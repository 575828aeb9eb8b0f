#include "ingest/tables/scan.h"

#include <tbb/parallel_pipeline.h>
#include <tbb/task_arena.h>

#include <atomic>

#include "ingest/tables/parts.h"

namespace khop {
namespace {

struct Work {
  absl::StatusOr<std::unique_ptr<Block>> block;
  absl::StatusOr<Commit> commit;
  double share_read = 0;
};

absl::StatusOr<Commit> Prepare(const Work& work, const Convert& convert) {
  KHOP_RETURN_IF_ERROR(work.block.status());
  Block& block = **work.block;
  KHOP_RETURN_IF_ERROR(block.Decode());
  if (block.rows() == 0) return absl::OkStatus;
  return convert(block);
}

absl::Status ScanFile(TableFile& file, const Convert& convert, int64_t bytes, Phase& phase) {
  using Token = std::shared_ptr<Work>;
  std::atomic<bool> stopped = false;
  absl::Status outcome;
  int64_t reported = 0;
  const auto read = [&](tbb::flow_control& flow) -> Token {
    auto block = stopped ? nullptr : file.Next();
    if (block.ok() && *block == nullptr) flow.stop();
    if (!block.ok()) stopped = true;
    return std::make_shared<Work>(std::move(block), Commit(), file.share_read());
  };
  const auto prepare = [&](Token work) {
    work->commit = Prepare(*work, convert);
    return work;
  };
  const auto commit = [&](const Token& work) {
    if (outcome.ok()) outcome = work->commit.ok() ? (*work->commit)() : work->commit.status();
    if (!outcome.ok()) stopped = true;
    const auto done = static_cast<int64_t>(work->share_read * static_cast<double>(bytes));
    phase.Advance(done - std::exchange(reported, done));
  };
  tbb::parallel_pipeline(
      size_t{2} * tbb::this_task_arena::max_concurrency(),
      tbb::make_filter<void, Token>(tbb::filter_mode::serial_in_order, read) &
          tbb::make_filter<Token, Token>(tbb::filter_mode::parallel, prepare) &
          tbb::make_filter<Token, void>(tbb::filter_mode::serial_in_order, commit));
  return outcome;
}

}  // namespace

absl::Status ScanTable(std::span<const Path> paths, const TableOptions& options,
                       const ProgressObserver& observer,
                       absl::FunctionRef<absl::StatusOr<Convert>(const TableInfo&)> begin) {
  KHOP_ASSIGN_OR_RETURN(const std::vector<Part> parts, ListParts(paths));
  int64_t bytes = 0;
  for (const Part& part : parts) bytes += part.bytes;
  Phase phase(observer, {"reading " + paths.front().filename().native(), "bytes", bytes});
  std::optional<TableInfo> first;
  for (const Part& part : parts) {
    KHOP_ASSIGN_OR_RETURN(const std::unique_ptr<TableFile> file, OpenPart(part, options));
    TableInfo info = file->info();
    if (info.header.empty()) continue;
    if (!first) first = info;
    if (info.has_header && !first->has_header) {
      return Invalid(info.name, " seems to have a header and ", first->name,
                     " has none; if that is a row, pass --no-header");
    }
    if (!info.has_header && info.header.size() == first->header.size()) {
      info.header = first->header;
      info.has_header = first->has_header;
    }
    KHOP_ASSIGN_OR_RETURN(const Convert convert, begin(info));
    KHOP_RETURN_IF_ERROR(ScanFile(*file, convert, part.bytes, phase));
  }
  return first ? absl::OkStatus() : Invalid(paths.front().native(), " is empty");
}

}  // namespace khop
