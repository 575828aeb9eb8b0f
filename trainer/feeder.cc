#include "trainer/feeder.h"

#include "trainer/feature_table.h"
#include "trainer/guard.h"
#include "trainer/tensors.h"

namespace khop {
namespace {

// The order of the plan's columns.
enum ColumnIndex : uint8_t { kLabels, kFeatures };

}  // namespace

at::Tensor Minibatch::Input() const {
  if (!vertices.defined()) return features;
  return Drop(input_dropout, vertices, features.index_select(0, vertices));
}

absl::StatusOr<Feeder> Feeder::Create(const std::shared_ptr<const Client>& client,
                                      const ModelOptions& options, Task task,
                                      const Scaling& scaling, BlockMaker blocks,
                                      const Engine& engine) {
  Feeder feeder(client->schema(), options, std::move(task), scaling, std::move(blocks), engine);
  KHOP_ASSIGN_OR_RETURN(feeder.feature_table_,
                        UploadFeatureTable(client, feeder.features_, engine));
  return feeder;
}

Feeder::Feeder(const Schema& schema, const ModelOptions& options, Task task, const Scaling& scaling,
               BlockMaker blocks, const Engine& engine)
    : features_{schema.VerticesOf(0).GetColumn(kFeaturesColumn), options.normalize_features,
                scaling.features},
      options_(options),
      task_(std::move(task)),
      target_scaling_(scaling.targets),
      blocks_(std::move(blocks)),
      engine_(engine) {}

bool Feeder::ReadsInPlace(Mode mode) const {
  return engine_.is_fused() && KindOf(options_.architecture).only_convolves && !options_.residual &&
         features_.changes_nothing() && (mode == Mode::kEvaluation || options_.input_dropout == 0);
}

LoaderOptions Feeder::Options(std::vector<int64_t> fanouts, Mode mode) const {
  Plan plan{.fanouts = std::move(fanouts),
            .columns = {{.name = std::string(task_.column()), .seeds_only = true}}};
  if (!feature_table_.defined()) {
    plan.columns.push_back({.name = features_.column.name, .in_place = ReadsInPlace(mode)});
  }
  return {.plan = blocks_.Extend(std::move(plan)),
          .threads = engine_.loader_threads(),
          .finish = [this, mode](Batch& batch) {
            return Guard("preparing a batch", [&] { return Attach(batch, mode); });
          }};
}

std::span<const std::byte> Feeder::LabelsOf(const Batch& batch) { return batch.columns[kLabels]; }

absl::StatusOr<std::shared_ptr<Batch>> Feeder::EmptyBatch(
    const std::vector<int64_t>& fanouts) const {
  const LoaderOptions options = Options(fanouts, Mode::kTraining);
  auto batch = std::make_shared<Batch>();
  batch->global_size = 1;
  batch->types.emplace_back().ends.resize(fanouts.size() + 1);
  batch->hops.resize(fanouts.size());
  for (std::vector<EdgeSet>& hop : batch->hops) hop.emplace_back().offsets.push_back(0);
  batch->columns.resize(options.plan.columns.size());
  KHOP_RETURN_IF_ERROR(options.finish(*batch));
  return batch;
}

void Feeder::AttachFeatures(Batch& batch, Mode mode) const {
  auto& made = batch.Attached<Minibatch>();
  const VertexSet& reached = batch.types.front();
  const Dropout dropout{static_cast<float>(mode == Mode::kTraining ? options_.input_dropout : 0),
                        DropoutKey(batch.id, 0)};
  if (feature_table_.defined()) {
    made.features = feature_table_;
    made.vertices = engine_.Upload(ViewAsTensor(
        reinterpret_cast<const int64_t*>(reached.vertices.data()), std::ssize(reached.vertices)));
    made.input_dropout = dropout;
    return;
  }
  const Matrix<float> features =
      features_.Read(batch.columns[kFeatures], reached.vertices, dropout, made.widened_features);
  made.features = engine_.Upload(ViewAsTensor(features.data, {features.rows, features.width}));
  if (ReadsInPlace(mode)) {
    const std::span<const int32_t> columns = SpanOf<int32_t>(made.blocks.front().columns);
    made.feature_addresses.resize(columns.size());
    std::ranges::transform(columns, made.feature_addresses.begin(), [&](int32_t position) {
      return reinterpret_cast<const float*>(batch.addresses[kFeatures][position]);
    });
    made.blocks.front().addresses = made.feature_addresses.data();
  }
}

absl::Status Feeder::Attach(Batch& batch, Mode mode) const {
  auto& made = batch.Attached<Minibatch>();
  made.id = batch.id;
  made.global_size = batch.global_size;
  KHOP_RETURN_IF_ERROR(blocks_.Weigh(batch, made.block_storage));
  made.blocks = blocks_.Upload(batch, made.block_storage);

  AttachFeatures(batch, mode);

  const int64_t seeds = batch.types.front().ends.front();
  if (task_.kind == TaskKind::kSingleLabel) {
    made.labels = engine_.Upload(ViewAsTensor(ValuesOf<int32_t>(LabelsOf(batch)).data(), seeds));
    return absl::OkStatus();
  }
  made.scaled_targets.clear();
  made.scaled_targets.append(ValuesOf<float>(LabelsOf(batch)));
  target_scaling_.Apply(made.scaled_targets);
  made.labels = engine_.Upload(ViewAsTensor(made.scaled_targets.data(), {seeds, task_.outputs}));
  return absl::OkStatus();
}

}  // namespace khop
