#include "base/mapping_faults.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdint>
#include <memory>
#include <string_view>

// All of this runs in a signal handler, so it neither allocates nor locks.
namespace khop {
namespace {

using Line = std::array<char, PATH_MAX + 256>;

// A line of /proc/self/maps is "BEGIN-END MODE OFFSET DEVICE INODE PATH".
std::string_view FileIfCovers(std::string_view line, uintptr_t address) {
  const char* const stop = line.data() + line.size();
  uintptr_t begin = 0;
  uintptr_t end = 0;
  const char* const dash = std::from_chars(std::to_address(line.begin()), stop, begin, 16).ptr;
  if (dash == stop) return {};
  std::from_chars(dash + 1, stop, end, 16);
  if (address < begin || address >= end) return {};
  return line.substr(std::min(line.find('/'), line.size()));
}

// Empty if no file is mapped there.
std::string_view FileAt(uintptr_t address, Line& line) {
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::array<char, 1024> block;
  size_t size = 0;
  for (ssize_t count = 0; (count = read(maps, block.data(), block.size())) > 0;) {
    for (const char each : std::string_view(block.data(), count)) {
      if (each != '\n') {
        if (size < line.size()) line[size++] = each;
        continue;
      }
      const std::string_view file = FileIfCovers({line.data(), size}, address);
      if (!file.empty()) return file;
      size = 0;
    }
  }
  return {};
}

iovec PartOf(std::string_view text) { return {const_cast<char*>(text.data()), text.size()}; }

void OnFault(int signal, siginfo_t* info, void* /*context*/) {
  // Several threads may meet the same hole, and one line is enough.
  static std::atomic_flag is_reporting;
  while (is_reporting.test_and_set()) pause();
  Line line;
  const std::string_view file = info->si_code == BUS_ADRERR
                                    ? FileAt(reinterpret_cast<uintptr_t>(info->si_addr), line)
                                    : std::string_view();
  if (file.empty()) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  const std::array parts = {
      PartOf("khop: "), PartOf(file),
      PartOf(" was truncated or became unreadable while in use; restore it and start again\n")};
  [[maybe_unused]] const ssize_t written = writev(STDERR_FILENO, parts.data(), parts.size());
  _exit(1);
}

}  // namespace

void ReportMappingFaults() {
  struct sigaction action{};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace khop
