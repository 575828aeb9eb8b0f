#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "trainer/run/results.h"

namespace khop {

using Json = nlohmann::ordered_json;

inline Json ToJson(const std::optional<Metrics>& metrics) {
  Json json;
  if (!metrics) return json;
  for (const auto& [name, value] : metrics->Named()) json[name] = value;
  return json;
}

}  // namespace khop
