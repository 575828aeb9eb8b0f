#include "trainer/run/checkpoint.h"

#include "graph/checksum.h"
#include "proto/checkpoint.pb.h"

namespace khop {
namespace {

constexpr std::string_view kMagic = "KHOPCKP\n";
constexpr uint32_t kVersion = 1;

template <typename Values>
std::vector<float> Listed(const Values& values) {
  return {values.begin(), values.end()};
}

void Store(const std::vector<float>& values, google::protobuf::RepeatedField<float>* out) {
  out->Add(values.begin(), values.end());
}

void Store(const ColumnScaling& scaling, stored::ColumnScaling* out) {
  Store(scaling.shifts, out->mutable_shifts());
  Store(scaling.scales, out->mutable_scales());
}

void Store(const StepTimes& times, stored::StepTimes* out) {
  out->set_waiting(times.waiting);
  out->set_computing(times.computing);
  out->set_synchronizing(times.synchronizing);
}

void Store(const Metrics& metrics, stored::Metrics* out) {
  out->set_loss(metrics.loss);
  for (const auto& [metric, score] : metrics.scores)
    (*out->mutable_scores())[Spell(metric)] = score;
}

void Store(const EpochReport& report, stored::Epoch* out) {
  out->set_steps(report.steps);
  Store(report.train, out->mutable_train());
  if (report.validation) Store(*report.validation, out->mutable_validation());
  Store(report.times, out->mutable_times());
  out->set_seconds(report.seconds);
  out->set_wall_time(report.wall_time);
}

ColumnScaling Load(const stored::ColumnScaling& scaling) {
  return {Listed(scaling.shifts()), Listed(scaling.scales())};
}

StepTimes Load(const stored::StepTimes& times) {
  return {times.waiting(), times.computing(), times.synchronizing()};
}

Metrics Load(const stored::Metrics& encoded) {
  Metrics metrics{encoded.loss()};
  for (const auto& [name, score] : encoded.scores()) {
    if (const auto metric = ParseChoice<Metric>(name); metric.ok()) metrics.scores[*metric] = score;
  }
  return metrics;
}

EpochReport Load(const stored::Epoch& epoch, int64_t number) {
  return {
      .epoch = number,
      .steps = epoch.steps(),
      .train = Load(epoch.train()),
      .validation = epoch.has_validation() ? std::optional(Load(epoch.validation())) : std::nullopt,
      .times = Load(epoch.times()),
      .seconds = epoch.seconds(),
      .wall_time = epoch.wall_time()};
}

}  // namespace

std::string Checkpoint::Encode() const {
  stored::Checkpoint out;
  out.set_fingerprint(fingerprint);
  out.mutable_recipe()->insert(recipe.begin(), recipe.end());
  Store(scaling.features, out.mutable_feature_scaling());
  Store(scaling.targets, out.mutable_target_scaling());
  out.set_steps(steps);
  Store(weights, out.mutable_weights());
  Store(moments, out.mutable_moments());
  for (const EpochReport& report : history) Store(report, out.add_history());
  Store(best_weights, out.mutable_best_weights());
  out.set_loss(tally.loss);
  out.set_correct(tally.correct);
  out.set_labelled(tally.labelled);
  Store(times, out.mutable_times());
  stored::CheckpointFile file;
  file.set_format_version(kVersion);
  file.set_checkpoint(out.SerializeAsString());
  file.set_checksum(Fingerprint(file.checkpoint()));
  return absl::StrCat(kMagic, file.SerializeAsString());
}

absl::StatusOr<Checkpoint> Checkpoint::Decode(std::string_view file) {
  absl::Status damaged = Damaged("it is damaged; restore it, or start afresh with --force");
  stored::CheckpointFile outer;
  if (!file.starts_with(kMagic) || !outer.ParseFromString(file.substr(kMagic.size()))) {
    return damaged;
  }
  if (outer.format_version() > kVersion) {
    return Refused("it is in format ", outer.format_version(), " and this khop reads up to ",
                   kVersion, "; upgrade khop");
  }
  stored::Checkpoint in;
  if (outer.checksum() != Fingerprint(outer.checkpoint()) ||
      !in.ParseFromString(outer.checkpoint())) {
    return damaged;
  }
  Checkpoint checkpoint{.fingerprint = in.fingerprint(),
                        .recipe = {in.recipe().begin(), in.recipe().end()},
                        .scaling = {Load(in.feature_scaling()), Load(in.target_scaling())},
                        .steps = in.steps(),
                        .weights = Listed(in.weights()),
                        .moments = Listed(in.moments()),
                        .best_weights = Listed(in.best_weights()),
                        .tally = {in.loss(), in.correct(), in.labelled()},
                        .times = Load(in.times())};
  for (const stored::Epoch& epoch : in.history()) {
    checkpoint.history.push_back(Load(epoch, std::ssize(checkpoint.history) + 1));
  }
  return checkpoint;
}

absl::Status Checkpoint::CheckResumable(const TrainOptions& options, std::string_view graph) const {
  if (graph != fingerprint) {
    return Refused("it was trained on the graph ", fingerprint, " and this is ", graph,
                   "; use that graph, or another --out");
  }
  std::vector<std::string> differences;
  for (const auto& [name, value] : options.Recipe()) {
    const auto found = recipe.find(name);
    if (found == recipe.end() || found->second == value) continue;
    differences.push_back(absl::StrCat(name, " was '", found->second, "' and is '", value, "'"));
  }
  if (differences.empty()) return absl::OkStatus();
  return Refused(absl::StrJoin(differences, ", "), "; keep the settings, or use another --out");
}

}  // namespace khop
