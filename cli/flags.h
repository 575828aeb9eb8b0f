#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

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
