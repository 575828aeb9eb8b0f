#include "base/resources.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <vector>

#include "absl/strings/str_split.h"

namespace khop {
namespace {

// The least quota that the file `name` sets in any cgroup above this process. It holds a number or
// "max", and perhaps a period to divide by.
size_t CgroupLimit(std::string_view name) {
  size_t least = std::numeric_limits<size_t>::max();
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    std::filesystem::path folder = "/sys/fs/cgroup/" + fields.at(1);
    for (const std::filesystem::path& step : std::filesystem::path(fields.at(2))) {
      folder /= step.relative_path();
      std::ifstream file(folder / name);
      size_t quota = 0;
      size_t period = 1;
      if (!(file >> quota)) continue;
      file >> period;
      least = std::min(least, (quota + period - 1) / period);
    }
  }
  return least;
}

}  // namespace

int AvailableCores() {
  cpu_set_t cores;
  const int allowed = sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : 1;
  return static_cast<int>(std::min<size_t>(allowed, CgroupLimit("cpu.max")));
}

size_t AvailableMemory() {
  rlimit data{};
  getrlimit(RLIMIT_DATA, &data);
  return std::min<size_t>({static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)),
                           data.rlim_cur, CgroupLimit("memory.max"),
                           CgroupLimit("memory.limit_in_bytes")});
}

}  // namespace khop
