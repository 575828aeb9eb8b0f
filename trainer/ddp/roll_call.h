#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/patience.h"
#include "trainer/ranks.h"

namespace khop {

// The part of a c10d store that a roll call needs. No call waits for a key.
class Noticeboard {
 public:
  virtual ~Noticeboard() = default;

  virtual std::optional<std::string> Read(const std::string& key) = 0;
  virtual void Write(const std::string& key, const std::string& value) = 0;
  // Returns the value that the key then has.
  virtual std::string WriteIfAbsent(const std::string& key, const std::string& value) = 0;
  virtual void Append(const std::string& key, const std::string& value) = 0;
};

// Waits until each rank is claimed by exactly one process, all with equal `settings`. c10d alone
// would hang or time out without a name. Returns a key prefix that no earlier attempt has used.
absl::StatusOr<std::string> CallRoll(Noticeboard& board, const Ranks& ranks,
                                     std::map<std::string, std::string> settings,
                                     const WaitPolicy& wait);

// A rank can end while it waits, and stays on the roll. This waits until each has shown that it
// heard the roll's outcome, `prefix`.
absl::Status ConfirmRoll(Noticeboard& board, const std::string& prefix, const Ranks& ranks,
                         WaitPolicy wait);

}  // namespace khop
