// The fuzz targets' seeds, and what fuzzing has found.
#include "tests/cpp/support.h"
#include "tests/fuzz/target.h"

namespace khop::fuzz {
namespace {

TEST(Fuzz, EverySeedIsAccepted) {
  for (const Target* target : kTargets) {
    const std::vector<std::string> seeds = target->seeds();
    EXPECT_FALSE(seeds.empty()) << target->name;
    for (const std::string& seed : seeds) {
      EXPECT_EQ(target->run(seed), absl::OkStatus()) << target->name << ": " << seed;
    }
  }
}

}  // namespace
}  // namespace khop::fuzz
