#include "trainer/predict/predict.h"

#include <ATen/ATen.h>
#include <ATen/core/grad_mode.h>

#include <limits>

#include "client/user_ids.h"
#include "trainer/blocks.h"
#include "trainer/features.h"
#include "trainer/guard.h"
#include "trainer/predict/reach.h"
#include "trainer/predict/spill.h"
#include "trainer/run/folder.h"
#include "trainer/sweep.h"
#include "trainer/tensors.h"

namespace khop {
namespace {

// What the loader's threads make of a batch, on the engine's device.
struct Portion {
  Block block;
  // The features, or what the block's columns point into.
  at::Tensor input;
  at::Tensor own_rows;

  BlockMaker::Storage block_storage;
  Buffer<int64_t> rows;
  Buffer<float> widened;
};

// Level 0 is the features, and level l + 1 the result of layer l. All but the last are kept in the
// form that the next layer reads along the edges.
class Prediction {
 public:
  Prediction(const SavedModel& saved, const std::shared_ptr<const Client>& client,
             const PredictOptions& options, const Engine& engine, Group& alone,
             PredictionSink& sink)
      : saved_(saved),
        client_(client),
        options_(options),
        engine_(engine),
        alone_(alone),
        sink_(sink),
        router_(client),
        last_level_(saved.layers - (options.embeddings ? 1 : 0)),
        model_(saved.options, {saved.layers, saved.features, saved.task.outputs}, 0, engine, alone),
        features_{client->schema().VerticesOf(0).GetColumn(kFeaturesColumn),
                  saved.options.normalize_features, saved.scaling.features, saved.match.places} {}

  absl::Status Run(Reach asked) {
    KHOP_RETURN_IF_ERROR(
        Within(model_.parameters().ReadTorchFile(saved_.weights), "cannot use ", kWeightsFile));
    reaches_.push_back(std::move(asked));
    while (reaches_.size() <= last_level_) {
      KHOP_ASSIGN_OR_RETURN(Reach wider, reaches_.front().Widen(client_));
      reaches_.insert(reaches_.begin(), std::move(wider));
    }
    KHOP_RETURN_IF_ERROR(MakeRoom());
    KHOP_ASSIGN_OR_RETURN(blocks_, BlockMaker::Create(client_, saved_.options, engine_, alone_));
    for (int64_t level = 0; level <= last_level_; ++level) KHOP_RETURN_IF_ERROR(Compute(level));
    return absl::OkStatus();
  }

 private:
  // A level reads only the one before it, so two spills serve them all in turn.
  absl::Status MakeRoom() {
    std::vector<std::array<int64_t, 2>> sizes;
    std::array<size_t, 2> bytes{};
    for (int64_t level = 0; level < last_level_; ++level) {
      const int64_t rows = reaches_[level].seeds().size();
      if (rows > std::numeric_limits<int32_t>::max()) {
        return Refused("a layer has 2^31 vertices or more; list fewer with --ids");
      }
      const int64_t inputs = level == 0 ? saved_.features : saved_.options.hidden;
      const int64_t width = model_.Send(level, at::empty({0, inputs}, engine_.device())).size(1);
      sizes.push_back({rows, width});
      bytes[level % 2] = std::max(bytes[level % 2], rows * width * sizeof(float));
    }
    size_t memory = options_.memory_bytes;
    for (size_t turn = 0; turn < spills_.size() && bytes[turn] > 0; ++turn) {
      const bool fits = bytes[turn] <= memory;
      if (fits) memory -= bytes[turn];
      KHOP_ASSIGN_OR_RETURN(spills_[turn], fits ? Spill::InMemory(bytes[turn])
                                                : Spill::InFolder(options_.scratch, bytes[turn]));
    }
    for (const auto& size : sizes)
      levels_.push_back(ViewAsTensor(spills_[levels_.size() % 2].data(), size));
    return absl::OkStatus();
  }

  absl::Status ReadFeatures(Batch& batch, Portion& portion) const {
    const Matrix<float> rows =
        features_.Read(batch.columns.front(), batch.types.front().vertices, {}, portion.widened);
    portion.input = engine_.Upload(ViewAsTensor(rows.data, {rows.rows, rows.width}));
    return absl::OkStatus();
  }

  absl::Status ReadEdges(int64_t layer, const Batch& batch, Portion& portion) const {
    KHOP_RETURN_IF_ERROR(blocks_->Weigh(batch, portion.block_storage));
    const VertexSet& reached = batch.types.front();
    portion.rows.resize(reached.vertices.size());
    std::ranges::transform(reached.vertices, portion.rows.begin(),
                           [&](Vertex vertex) { return reaches_[layer].RowOf(vertex); });
    const at::Tensor rows = ViewAsTensor(portion.rows.data(), std::ssize(portion.rows));
    if (engine_.is_fused()) {
      portion.block_storage.matrices.front().Renumber(portion.rows);
      portion.input = levels_[layer];
      portion.own_rows = rows.narrow(0, 0, reached.ends.front());
    } else {
      portion.input = engine_.Upload(levels_[layer].index_select(0, rows));
      portion.own_rows = engine_.Upload(at::arange(reached.ends.front()));
    }
    portion.block = blocks_->Upload(batch, portion.block_storage).front();
    return absl::OkStatus();
  }

  absl::Status Compute(int64_t level) {
    Plan plan;
    if (level == 0) {
      plan.columns.push_back({.name = features_.column.name, .seeds_only = true});
    } else {
      plan = blocks_->Extend({.fanouts = {kAllNeighbours}});
    }
    LoaderOptions loading = SweepOptions(client_->schema(), plan, {});
    loading.threads = engine_.loader_threads();
    loading.finish = [&](Batch& batch) {
      return Guard("preparing a batch", [&] {
        auto& portion = batch.Attached<Portion>();
        return level == 0 ? ReadFeatures(batch, portion) : ReadEdges(level - 1, batch, portion);
      });
    };
    const Seeds& seeds = reaches_[level].seeds();
    int64_t done = 0;
    return Sweep(client_, seeds, std::move(loading), [&](Batch& batch) {
      const auto& portion = batch.Attached<Portion>();
      const at::Tensor values =
          level == 0 ? portion.input
                     : model_.Receive(level - 1, portion.block, portion.input, portion.own_rows);
      if (level == 0) KHOP_RETURN_IF_ERROR(CheckUnits(values));
      const int64_t first = std::exchange(done, done + values.size(0));
      sink_.OnProgress(level, done, seeds.size());
      if (level == last_level_) return Deliver(batch, values);
      levels_[level].narrow(0, first, values.size(0)).copy_(model_.Send(level, values));
      return absl::OkStatus();
    });
  }

  // Seconds that have become milliseconds would otherwise give confident nonsense.
  absl::Status CheckUnits(const at::Tensor& features) const {
    constexpr int64_t kMinRows = 20;
    constexpr double kDeviations = 1000;
    if (saved_.scaling.features.empty() || features.size(0) < kMinRows ||
        saved_.fingerprint == client_->schema().fingerprint) {
      return absl::OkStatus();
    }
    const auto [far, place] = features.abs().gt(kDeviations).sum(0).max(0);
    if (2 * far.item<int64_t>() < features.size(0)) return absl::OkStatus();
    int64_t rest = place.item<int64_t>();
    const auto& names = saved_.feature_names;
    const auto name = std::ranges::find_if(
        names, [&](const FeatureName& each) { return (rest -= each.width) < 0; });
    return Refused("most values of the feature ",
                   name == names.end() ? absl::StrCat(rest) : name->ToString(), " lie over ",
                   kDeviations, " deviations from those of training; check its unit");
  }

  absl::Status Deliver(const Batch& batch, at::Tensor values) {
    const std::span<const Vertex> seeds(batch.types.front().vertices.data(), values.size(0));
    KHOP_ASSIGN_OR_RETURN(const auto ids, ReadIds(router_, 0, seeds));
    const TaskKind kind = saved_.task.kind;
    at::Tensor labels = at::empty(0, at::kInt);
    if (!options_.embeddings && kind == TaskKind::kSingleLabel) {
      labels = values.argmax(1).to(at::kCPU, at::kInt);
      values = values.softmax(1);
    }
    if (!options_.embeddings && kind == TaskKind::kMultiLabel) values = values.sigmoid();
    values = values.cpu().contiguous();
    const std::span<float> numbers = SpanOf<float>(values);
    if (!options_.embeddings) saved_.scaling.targets.Undo(numbers);
    if (!AreFinite(numbers)) {
      return Refused("a prediction is not finite; the features are too large for this model");
    }
    return sink_.Take({ids, SpanOf<int32_t>(labels), numbers});
  }

  const SavedModel& saved_;
  const std::shared_ptr<const Client>& client_;
  const PredictOptions& options_;
  const Engine& engine_;
  Group& alone_;
  PredictionSink& sink_;
  Router router_;
  int64_t last_level_;
  Model model_;
  FeatureReader features_;
  std::optional<BlockMaker> blocks_;
  std::array<Spill, 2> spills_;
  // Both by level.
  std::vector<Reach> reaches_;
  std::vector<at::Tensor> levels_;
};

}  // namespace

absl::Status Predict(const SavedModel& model, const std::shared_ptr<const Client>& client,
                     std::optional<Seeds> seeds, const PredictOptions& options,
                     const Engine& engine, PredictionSink& sink) {
  if (options.embeddings && model.layers == 1) {
    return Refused("the model has one layer, so no hidden one to give embeddings");
  }
  KHOP_ASSIGN_OR_RETURN(const auto alone, Group::Join({}, {}, {}, engine.device()));
  return Guard("predicting", [&] {
    const at::NoGradGuard no_gradient;
    return Prediction(model, client, options, engine, *alone, sink)
        .Run(seeds ? Reach(*std::move(seeds)) : Reach(client->schema()));
  });
}

}  // namespace khop
