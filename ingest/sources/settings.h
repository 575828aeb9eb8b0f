#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "ingest/sources/source.h"

namespace khop {

// Both a flag of `khop import` and a key of a schema file.
struct Setting {
  template <typename Source>
  using Setter = std::function<absl::Status(const Words& values, Source& source)>;

  std::string_view name;
  // As help shows it. A switch has none, and takes "true" or "false".
  std::string_view value;
  std::string_view help;
  // At least one is set.
  Setter<VertexSource> on_vertices;
  Setter<EdgeSource> on_edges;

  bool takes_many() const { return value.ends_with("..."); }
  bool takes_files() const { return value == "FILE..."; }

  // Fails if it cannot take these values.
  absl::Status Check(const Words& values) const;
};

std::span<const Setting> AllSettings();

// A setting with values that passed its check.
struct Choice {
  const Setting* setting = nullptr;
  Words values;
};

// Each applies the choices that concern it. A later one wins.
void Apply(std::span<const Choice> choices, VertexSource& source);
void Apply(std::span<const Choice> choices, EdgeSource& source);

}  // namespace khop
