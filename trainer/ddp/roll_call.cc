#include "trainer/ddp/roll_call.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "trainer/guard.h"

// Rank 0 opens an attempt under a fresh token. Every process adds its claim to that attempt's
// roll, and rank 0 alone judges the roll, so all reach one verdict. torchrun's store can outlive a
// restart: a process that finds an old attempt is not in its verdict, and waits for the next.
namespace khop {
namespace {

constexpr const char* kAttemptKey = "khop/attempt";
constexpr std::string_view kRefusal = "refused: ";

struct Claim {
  int rank = 0;
  std::string token;
  std::string process;
  std::map<std::string, std::string> settings;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Claim, rank, token, process, settings)

std::optional<std::string> FindConflict(const std::vector<Claim>& roll) {
  std::map<int, const Claim*> by_rank;
  const Claim& first = roll.front();
  for (const Claim& claim : roll) {
    if (const auto [earlier, is_new] = by_rank.emplace(claim.rank, &claim); !is_new) {
      return absl::StrCat("two processes claim rank ", claim.rank, ": ", earlier->second->process,
                          " and ", claim.process, "; give each its own RANK or --node-rank");
    }
    for (const auto& [name, value] : claim.settings) {
      const auto other = first.settings.find(name);
      if (other == first.settings.end() || other->second == value) continue;
      return absl::StrCat("ranks ", first.rank, " and ", claim.rank, " differ in ", name, " ('",
                          other->second, "' and '", value, "'); start all ranks alike");
    }
  }
  return std::nullopt;
}

class RollCall {
 public:
  RollCall(Noticeboard& board, const Ranks& ranks, std::map<std::string, std::string> settings)
      : board_(board),
        ranks_(ranks),
        claim_{ranks.rank, absl::StrCat(absl::Hex(absl::Uniform<uint64_t>(absl::BitGen()))),
               absl::StrCat("process ", getpid(), " on ", HostName()), std::move(settings)} {}

  absl::StatusOr<std::string> Run(const WaitPolicy& wait) {
    if (ranks_.rank == 0 && ranks_.launcher_hosts_store) board_.Write(kAttemptKey, claim_.token);
    if (ranks_.rank == 0) board_.WriteIfAbsent(kAttemptKey, claim_.token);
    for (Patience patience(wait);;) {
      JoinLatestAttempt();
      if (is_judge()) Judge();
      const std::optional<std::string> verdict = board_.Read(Key("verdict"));
      if (verdict && absl::StrContains(*verdict, claim_.token)) return Obey(*verdict);
      absl::Status taken = Refused("rank ", ranks_.rank, " is already taken in this job; ",
                                   "give each process its own RANK or --node-rank");
      if (verdict && !ranks_.launcher_hosts_store) return taken;
      const absl::Status paused =
          patience.Pause(Absentees(), "start every rank with the same MASTER_ADDR and MASTER_PORT");
      if (paused.ok()) continue;
      if (!is_judge()) return verdict ? taken : paused;
      Pronounce(ReadRoll(), absl::StrCat(kRefusal, paused.message()));
    }
  }

 private:
  bool is_judge() const { return attempt_ == claim_.token; }
  std::string Key(std::string_view name) const {
    return absl::StrCat("khop/", attempt_, "/", name);
  }

  void JoinLatestAttempt() {
    const std::string latest = board_.Read(kAttemptKey).value_or("");
    if (std::exchange(attempt_, latest) == latest) return;
    board_.Append(Key("roll"), nlohmann::json(claim_).dump() + "\n");
  }

  std::vector<Claim> ReadRoll() {
    const std::string lines = board_.Read(Key("roll")).value_or("");
    std::vector<Claim> roll;
    for (const std::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      roll.push_back(nlohmann::json::parse(line).get<Claim>());
    }
    return roll;
  }

  std::string Absentees() {
    if (attempt_.empty()) return "rank 0";
    std::vector<bool> present(ranks_.world_size);
    for (const Claim& claim : ReadRoll()) {
      if (claim.rank < ranks_.world_size) present[claim.rank] = true;
    }
    std::vector<int> absent;
    for (int rank = 0; rank < ranks_.world_size; ++rank) {
      if (!present[rank]) absent.push_back(rank);
    }
    if (absent.empty()) return "rank 0";
    return absl::StrCat(absent.size() == 1 ? "rank " : "ranks ", absl::StrJoin(absent, ", "),
                        " of ", ranks_.world_size);
  }

  void Judge() {
    const std::vector<Claim> roll = ReadRoll();
    if (const std::optional<std::string> conflict = FindConflict(roll)) {
      Pronounce(roll, absl::StrCat(kRefusal, *conflict));
    } else if (roll.size() == ranks_.world_size) {
      Pronounce(roll, "complete");
    }
  }

  // A verdict is its outcome, and on a second line the tokens that it binds. The first one stands.
  void Pronounce(const std::vector<Claim>& roll, std::string verdict) {
    verdict += '\n';
    for (const Claim& claim : roll) absl::StrAppend(&verdict, claim.token, " ");
    board_.WriteIfAbsent(Key("verdict"), verdict);
  }

  absl::StatusOr<std::string> Obey(std::string_view verdict) {
    if (!verdict.starts_with(kRefusal)) return Key("group");
    // The store may end with rank 0, so that lets the others read the reason first. Of two that
    // claim the rank either may hold the store, and the other has its reason whatever happens.
    Guard("the store", [&] {
      board_.Append(Key("told"), ".");
      Patience patience({.timeout = Seconds(2)});
      while (ranks_.rank == 0 && board_.Read(Key("told")).value_or("").size() < ReadRoll().size() &&
             patience.Pause("", "").ok()) {
      }
      return absl::OkStatus();
    }).IgnoreError();
    return Refused(verdict.substr(kRefusal.size(), verdict.find('\n') - kRefusal.size()));
  }

  Noticeboard& board_;
  const Ranks& ranks_;
  Claim claim_;
  std::string attempt_;
};

}  // namespace

absl::StatusOr<std::string> CallRoll(Noticeboard& board, const Ranks& ranks,
                                     std::map<std::string, std::string> settings,
                                     const WaitPolicy& wait) {
  settings["WORLD_SIZE"] = absl::StrCat(ranks.world_size);
  return RollCall(board, ranks, std::move(settings)).Run(wait);
}

absl::Status ConfirmRoll(Noticeboard& board, const std::string& prefix, const Ranks& ranks,
                         WaitPolicy wait) {
  const auto key = [&](int rank) { return absl::StrCat(prefix, "/ready/", rank); };
  board.Write(key(ranks.rank), "yes");
  // The store may end with rank 0, so it gives up last.
  if (ranks.rank == 0) wait.timeout += Seconds(1);
  Patience patience(wait);
  for (int rank = 0; rank < ranks.world_size; ++rank) {
    while (!board.Read(key(rank))) {
      KHOP_RETURN_IF_ERROR(patience.Pause(absl::StrCat("rank ", rank, ", which came and has gone"),
                                          "see its output, and start all ranks again"));
    }
  }
  return absl::OkStatus();
}

}  // namespace khop
