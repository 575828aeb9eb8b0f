#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "cli/command.h"
#include "client/batch.h"
#include "client/client.h"
#include "server/shard_server.h"

// Flags that several commands share. Each writes to an object that must outlive the parse.
namespace khop {

// A flag whose text `parse` turns into a StatusOr of the value.
template <typename T, typename Parse>
CLI::Option* AddParsed(CLI::App& command, const std::string& name, T& value, Parse parse,
                       const std::string& help) {
  return command.add_option_function<std::string>(
      name,
      [&value, name, parse](const std::string& text) {
        auto parsed = parse(text);
        RejectUnlessOk(Within(parsed.status(), name));
        value = *std::move(parsed);
      },
      help);
}

// A flag that takes one of `names`, which are those of an enum's values in their order.
template <typename Enum, size_t kCount>
CLI::Option* AddChoice(CLI::App& command, const std::string& name, Enum& value,
                       const std::array<std::string_view, kCount>& names, const std::string& help) {
  const auto parse = [names](const std::string& text) -> absl::StatusOr<Enum> {
    const auto found = std::ranges::find(names, text);
    if (found != names.end()) return static_cast<Enum>(found - names.begin());
    return Invalid("'", text, "' is not ", absl::StrJoin(names.begin(), names.end() - 1, ", "),
                   " or ", names.back());
  };
  return AddParsed(command, name, value, parse, help)
      ->type_name(absl::StrJoin(names, "|"))
      ->default_str(std::string(names[std::to_underlying(value)]));
}

// A whole number from `low` to `high`.
CLI::Validator Between(int64_t low, int64_t high);
inline constexpr int64_t kMaxCount = int64_t{1} << 40;

CLI::Option* AddBytes(CLI::App& command, const std::string& name, size_t& bytes,
                      const std::string& help);
CLI::Option* AddSeconds(CLI::App& command, const std::string& name, Seconds& seconds,
                        const std::string& help);
// For a command that needs one. KHOP_TRACKER may stand in for the flag.
void AddTracker(CLI::App& command, std::string& uri);
CLI::Option* AddFanouts(CLI::App& command, std::vector<int64_t>& fanouts);
void AddLayout(CLI::App& command, Layout& layout);
void AddStrategy(CLI::App& command, Strategy& strategy);
void AddReplace(CLI::App& command, bool& with_replacement);
// Its default is the present value.
void AddDirection(CLI::App& command, Direction& direction);
// The graph's unit decides what they mean, so `ParseUserTimes` reads them later.
CLI::Option* AddTimes(CLI::App& command, std::vector<std::string>& texts);
void AddSeed(CLI::App& command, uint64_t& seed);

// How a client treats its servers. Returns the flags.
std::vector<CLI::Option*> AddClientFlags(CLI::App& command, Source& source);
// Those, --credentials, and one of --graph and --tracker, or else KHOP_TRACKER.
void AddSource(CLI::App& command, Source& source);

void AddCredentials(CLI::App& command);
CLI::Option* AddInsecure(CLI::App& command);
// Once parsed: what --credentials says, if it was given.
Access::Folder CredentialsFolder(const CLI::App& command);
// Once parsed, for a command with both flags.
absl::StatusOr<Access> ServerAccess(const CLI::App& command);

// HOST, HOST:PORT, or a PORT on loopback.
absl::StatusOr<HostPort> ParseListenAddress(const std::string& text);
CLI::Option* AddListen(CLI::App& command, HostPort& listen);
// --listen, --advertise and --insecure. Returns the flags.
std::vector<CLI::Option*> AddAddressFlags(CLI::App& command, ServerOptions& options);

}  // namespace khop
