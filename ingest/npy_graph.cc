#include "ingest/npy_graph.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "ingest/labels.h"
#include "ingest/npy_file.h"

namespace khop {
namespace {

// One column of vertex ids below `vertices`.
absl::StatusOr<Buffer<InputRow>> ReadIds(const NpyFile& file, int64_t column, int64_t vertices) {
  return std::visit(
      [&]<typename T>(NpyFile::Matrix<T> matrix) -> absl::StatusOr<Buffer<InputRow>> {
        if constexpr (std::is_floating_point_v<T>) {
          return Invalid(file.name(), " holds floats; save ids as integers");
        } else {
          Buffer<InputRow> ids(file.rows());
          for (int64_t row = 0; row < file.rows(); ++row) {
            const auto id = +matrix(row, column);
            if (std::cmp_less(id, 0) || std::cmp_greater_equal(id, vertices)) {
              return file.At(row, column, Invalid(id, " is not an id from 0 to ", vertices - 1));
            }
            ids[row] = static_cast<InputRow>(id);
          }
          return ids;
        }
      },
      file.values());
}

absl::Status ReadFeatures(const NpyFile& file, InputVertices& vertices) {
  const size_t count = file.rows() * file.columns();
  vertices.feature_width = file.columns();
  const auto* const floats = std::get_if<NpyFile::Matrix<float>>(&file.values());
  if (floats != nullptr && floats->column_stride == 1) {
    vertices.features = {floats->data, count};
    vertices.feature_storage = std::make_shared<NpyFile>(file);
  } else {
    Buffer<float> values(count);
    std::visit(
        [&, out = values.data()](auto matrix) mutable {
          for (int64_t row = 0; row < file.rows(); ++row) {
            for (int64_t i = 0; i < file.columns(); ++i)
              *out++ = static_cast<float>(matrix(row, i));
          }
        },
        file.values());
    vertices.OwnFeatures(std::move(values));
  }
  const auto bad =
      std::ranges::find_if_not(vertices.features, [](float value) { return std::isfinite(value); });
  if (bad == vertices.features.end()) return absl::OkStatus();
  const int64_t index = bad - vertices.features.begin();
  return file.At(index / file.columns(), index % file.columns(),
                 Invalid(*bad, " is not a finite 32-bit float"));
}

absl::Status ReadLabels(const NpyFile& file, InputVertices& vertices) {
  if (file.columns() != 1 || file.rows() != vertices.ids.size()) {
    return Invalid(file.name(), " is ", file.rows(), " x ", file.columns(),
                   " and should hold one label for each of ", vertices.ids.size(), " vertices");
  }
  LabelEncoder labels;
  for (int64_t row = 0; row < file.rows(); ++row) {
    const std::string name = std::visit(
        [row]<typename T>(NpyFile::Matrix<T> matrix) {
          if constexpr (std::is_integral_v<T>) return absl::StrCat(+matrix(row, 0));
          const auto label = static_cast<double>(matrix(row, 0));
          return std::isnan(label) ? std::string() : absl::StrFormat("%.15g", label);
        },
        file.values());
    if (const absl::Status added = labels.Add(name); !added.ok()) return file.At(row, 0, added);
  }
  std::move(labels).MoveTo(vertices);
  return absl::OkStatus();
}

absl::Status ReadSplit(const NpyFile& file, SplitIndex split, InputVertices& vertices) {
  if (file.columns() != 1) return Invalid(file.name(), " should be a list of ids");
  KHOP_ASSIGN_OR_RETURN(const auto members, ReadIds(file, 0, std::ssize(vertices.ids)));
  vertices.splits.resize(vertices.ids.size(), kNoSplit);
  for (int64_t row = 0; row < file.rows(); ++row) {
    const InputRow id = members[row];
    if (const SplitIndex earlier = std::exchange(vertices.splits[id], split); earlier != kNoSplit) {
      return file.At(row, 0, Invalid(id, " is already in the split ", kSplitNames[earlier]));
    }
    if (!vertices.labels.empty() && vertices.labels[id] == kNoLabel) {
      return file.At(row, 0, Invalid(id, " is in a split and so needs a label"));
    }
  }
  return absl::OkStatus();
}

// Opens a folder's arrays, and remembers which were never asked for.
class Folder {
 public:
  explicit Folder(Path path) : path_(std::move(path)) {
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(path_, ignored)) {
      if (entry.path().extension() == ".npy") unread_.insert(entry.path().filename());
    }
  }

  absl::StatusOr<std::optional<NpyFile>> Take(const std::string& name) {
    if (unread_.erase(name) == 0) return std::nullopt;
    read_.push_back(name);
    return NpyFile::Open(path_ / name);
  }

  std::string Note() const {
    return absl::StrCat(path_.native(), ": read ", absl::StrJoin(read_, " "),
                        unread_.empty() ? "" : "; left out ", absl::StrJoin(unread_, " "));
  }

 private:
  Path path_;
  std::set<std::string> unread_;
  std::vector<std::string> read_;
};

absl::StatusOr<InputEdges> ReadEdges(Folder& folder, std::optional<int64_t>& vertices) {
  KHOP_ASSIGN_OR_RETURN(auto file, folder.Take(std::string(kNpyEdgeFile)));
  if (!file) return Invalid("cannot list ", kNpyEdgeFile);
  if (file->rows() != 2 && file->columns() != 2) {
    return Invalid(file->name(), " is ", file->rows(), " x ", file->columns(), ", not 2 x E");
  }
  if (file->rows() == 2) file->Transpose();
  // Without features or labels the largest id sets the size, so a stray one must not set it.
  const int64_t limit =
      vertices.value_or(std::min(kMaxInputVertices, (1 << 20) + 64 * file->rows()));
  InputEdges edges;
  KHOP_ASSIGN_OR_RETURN(edges.sources, ReadIds(*file, 0, limit));
  KHOP_ASSIGN_OR_RETURN(edges.destinations, ReadIds(*file, 1, limit));
  if (!vertices && !edges.sources.empty()) {
    vertices = 1 + std::max(std::ranges::max(edges.sources), std::ranges::max(edges.destinations));
  }
  return edges;
}

}  // namespace

absl::StatusOr<InputGraph> ReadNpyGraph(const Path& folder) {
  Folder files(folder);
  KHOP_ASSIGN_OR_RETURN(const auto features, files.Take("x.npy"));
  KHOP_ASSIGN_OR_RETURN(const auto labels, files.Take("y.npy"));
  std::optional<int64_t> count;
  for (const auto* file : {&labels, &features}) {
    if (!file->has_value()) continue;
    const NpyFile& array = **file;
    if (array.columns() == 0 || array.rows() > kMaxInputVertices) {
      return Invalid(array.name(), " needs a column, and at most ", kMaxInputVertices, " rows");
    }
    count = array.rows();
  }
  InputGraph graph;
  KHOP_ASSIGN_OR_RETURN(graph.relations.emplace_back(), ReadEdges(files, count));

  InputVertices& vertices = graph.types.emplace_back();
  vertices.ids.resize(count.value_or(0));
  for (int64_t id = 0; id < std::ssize(vertices.ids); ++id) vertices.ids[id] = UserId{id};
  if (features) KHOP_RETURN_IF_ERROR(ReadFeatures(*features, vertices));
  if (labels) KHOP_RETURN_IF_ERROR(ReadLabels(*labels, vertices));
  for (const auto& [name, split] : {std::pair<std::string, SplitIndex>{"train_idx.npy", 0},
                                    {"valid_idx.npy", 1},
                                    {"val_idx.npy", 1},
                                    {"test_idx.npy", 2}}) {
    KHOP_ASSIGN_OR_RETURN(const auto members, files.Take(name));
    if (members) KHOP_RETURN_IF_ERROR(ReadSplit(*members, split, vertices));
  }
  graph.notes.push_back(files.Note());
  return graph;
}

}  // namespace khop
