#include "ingest/generate.h"

#include <fstream>

#include "absl/functional/function_ref.h"
#include "base/permutation.h"
#include "base/random.h"

namespace khop {
namespace {

constexpr int kClasses = 8;
constexpr int kFeatures = 16;
// A class's centre lies this far out in each feature, under noise of deviation 1.
constexpr double kSignal = 0.25;
constexpr double kEdgesWithinClass = 0.8;

enum class Use : uint8_t { kIds, kCentres, kNodes, kEdges };

// Near enough to a normal distribution, and the same on every machine.
double Noise(RandomStream& random) {
  double sum = -1.5;
  for (int i = 0; i < 3; ++i) sum += random.Unit();
  return 2 * sum;
}

// Vertex v has the class v % kClasses, and an id that does not show it.
class Generator {
 public:
  explicit Generator(const GenerateOptions& options)
      : options_(options), ids_(options.nodes, Key(Use::kIds)) {}

  void AppendNode(int64_t vertex, std::string& out) const {
    RandomStream random(Derive(Key(Use::kNodes), vertex));
    const int64_t label = vertex % kClasses;
    const int64_t fifth = vertex / kClasses % 5;
    const std::string_view held_out = fifth == 3 ? "val" : "test";
    absl::StrAppend(&out, ids_(vertex), ",", label, ",", fifth < 3 ? "train" : held_out);
    for (int feature = 0; feature < kFeatures; ++feature) {
      const double centre = Derive(Key(Use::kCentres), label, feature) % 2 ? kSignal : -kSignal;
      absl::StrAppend(&out, ",", centre + Noise(random));
    }
    out += '\n';
  }

  // Each vertex starts half of its edges.
  void AppendEdges(int64_t vertex, std::string& out) const {
    RandomStream random(Derive(Key(Use::kEdges), vertex));
    const int64_t label = vertex % kClasses;
    const int64_t classmates = (options_.nodes - label + kClasses - 1) / kClasses;
    const uint64_t id = ids_(vertex);
    for (int64_t i = 0; i < (options_.degree + vertex % 2) / 2; ++i) {
      const uint64_t other = random.Unit() < kEdgesWithinClass
                                 ? label + kClasses * random.Below(classmates)
                                 : random.Below(options_.nodes);
      if (other != vertex) absl::StrAppend(&out, id, ",", ids_(other), "\n");
    }
  }

 private:
  uint64_t Key(Use use) const { return Derive(Mix(options_.seed), use); }

  const GenerateOptions& options_;
  Permutation ids_;
};

absl::Status WriteTable(const Path& path, std::string text, int64_t vertices,
                        absl::FunctionRef<void(int64_t, std::string&)> append) {
  std::ofstream file(path);
  for (int64_t vertex = 0; vertex < vertices && file; ++vertex) {
    append(vertex, text);
    file << text;
    text.clear();
  }
  file.close();
  return file ? absl::OkStatus() : SystemError(LastError(), "cannot write ", path.native());
}

}  // namespace

absl::Status GenerateTables(const GenerateOptions& options) {
  const Path nodes = options.folder / "nodes.csv";
  const Path edges = options.folder / "edges.csv";
  for (const Path& path : {nodes, edges}) {
    std::error_code ignored;
    if (std::filesystem::exists(path, ignored)) {
      return Refused(path.native(), " exists; choose another folder");
    }
  }
  KHOP_RETURN_IF_ERROR(MakeFolders(options.folder));
  std::string header = "id,label,split";
  for (int feature = 0; feature < kFeatures; ++feature) absl::StrAppend(&header, ",f", feature);
  const Generator generator(options);
  KHOP_RETURN_IF_ERROR(WriteTable(nodes, header + "\n", options.nodes,
                                  std::bind_front(&Generator::AppendNode, &generator)));
  return WriteTable(edges, "src,dst\n", options.nodes,
                    std::bind_front(&Generator::AppendEdges, &generator));
}

}  // namespace khop
