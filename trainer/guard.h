#pragma once

#include <exception>
#include <string_view>

#include "base/status.h"

namespace khop {

// LibTorch reports failures by exceptions, whose text goes on into a stack trace. This runs
// `action`, which returns a status, and turns an exception into one line that names `phase`.
template <typename Action>
auto Guard(std::string_view phase, const Action& action) -> decltype(action()) {
  try {
    return action();
  } catch (const std::exception& error) {
    const std::string_view text = error.what();
    return absl::InternalError(absl::StrCat(phase, ": ", text.substr(0, text.find('\n'))));
  }
}

}  // namespace khop
