#include "trainer/feature_table.h"

#include <ATen/ops/empty.h>

#include "trainer/guard.h"
#include "trainer/sweep.h"
#include "trainer/tensors.h"

namespace khop {

absl::StatusOr<at::Tensor> UploadFeatureTable(const std::shared_ptr<const Client>& client,
                                              const FeatureReader& reader, const Engine& engine) {
  const Schema& schema = client->schema();
  const int64_t vertices = schema.VerticesOf(0).rows();
  if (vertices * reader.column.width * sizeof(float) > engine.table_bytes()) return at::Tensor();
  struct Part {
    Buffer<float> widened;
    at::Tensor rows;
  };
  LoaderOptions loading =
      SweepOptions(schema, {.columns = {{.name = reader.column.name, .seeds_only = true}}}, {});
  loading.threads = engine.loader_threads();
  loading.finish = [&](Batch& batch) {
    return Guard("copying the features to the device", [&] {
      Part& part = batch.Attached<Part>();
      const Matrix<float> rows =
          reader.Read(batch.columns.front(), batch.types.front().vertices, {}, part.widened);
      part.rows = engine.Upload(ViewAsTensor(rows.data, {rows.rows, rows.width}));
      return absl::OkStatus();
    });
  };
  at::Tensor table = at::empty({vertices, reader.column.width}, engine.device());
  KHOP_RETURN_IF_ERROR(
      Sweep(client, Seeds::OfType(schema, 0), std::move(loading), [&](Batch& batch) {
        const at::Tensor& rows = batch.Attached<Part>().rows;
        table.narrow(0, batch.seed_ordinals[0], rows.size(0)).copy_(rows);
        engine.Synchronize();
        return absl::OkStatus();
      }));
  return table;
}

}  // namespace khop
