#include "trainer/slurm.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace khop {
namespace {

// Removes and returns the leading characters that pass `test`.
std::string_view TakeWhile(std::string_view& text, bool (*test)(unsigned char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

bool TakeCount(std::string_view& text, int& count) {
  return absl::SimpleAtoi(TakeWhile(text, absl::ascii_isdigit), &count);
}

bool IsOfHostName(unsigned char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_';
}

}  // namespace

bool IsReservedStep(std::string_view step_id) {
  constexpr int64_t kFirstReserved = 0xfffffff0;
  int64_t step = 0;
  // Printed as signed 32-bit numbers, they are just below 0.
  return absl::SimpleAtoi(step_id, &step) && static_cast<uint32_t>(step) >= kFirstReserved;
}

std::optional<int> TasksOnNode(std::string_view counts, int node) {
  std::optional<int> found;
  int64_t nodes = 0;
  for (std::string_view run : absl::StrSplit(counts, ',')) {
    int tasks = 0;
    int repeats = 1;
    if (!TakeCount(run, tasks)) return std::nullopt;
    if (!run.empty() &&
        !(absl::ConsumePrefix(&run, "(x") && TakeCount(run, repeats) && run == ")")) {
      return std::nullopt;
    }
    nodes += repeats;
    if (!found && node < nodes) found = tasks;
  }
  return found;
}

std::optional<std::string> FirstHost(std::string_view hosts) {
  std::string host(TakeWhile(hosts, IsOfHostName));
  while (absl::ConsumePrefix(&hosts, "[")) {
    const std::string_view first = TakeWhile(hosts, absl::ascii_isdigit);
    hosts.remove_prefix(std::min(hosts.find_first_not_of("0123456789,-"), hosts.size()));
    if (first.empty() || !absl::ConsumePrefix(&hosts, "]")) return std::nullopt;
    host.append(first).append(TakeWhile(hosts, IsOfHostName));
  }
  if (host.empty() || !(hosts.empty() || hosts.starts_with(','))) return std::nullopt;
  return host;
}

int PortOfStep(int job, int step) {
  // Jobs that share a node often have consecutive ids, so each gets a run of ports for its steps.
  constexpr int64_t kPortsPerJob = 101;
  return static_cast<int>(20000 + (job * kPortsPerJob + step) % 10000);
}

}  // namespace khop
