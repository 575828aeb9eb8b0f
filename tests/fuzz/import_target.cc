// The input is a bundle of tables. Whatever import accepts must become a sound graph.
#include "tests/fuzz/bundle.h"
#include "tests/fuzz/target.h"
#include "tests/fuzz/walk.h"

namespace khop::fuzz {
namespace {

absl::Status Run(std::string_view input) {
  const ScratchFolder folder = NewScratchFolder();
  KHOP_RETURN_IF_ERROR(ImportBundle(input, folder.path() / "graph"));
  RequireOk(WalkGraph(folder.path() / "graph"));
  return absl::OkStatus();
}

}  // namespace

const Target kImport{"import", SampleBundles, Run};

}  // namespace khop::fuzz
