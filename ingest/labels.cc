#include "ingest/labels.h"

#include <algorithm>
#include <tuple>

#include "absl/strings/numbers.h"
#include "ingest/cells.h"

namespace khop {

absl::Status LabelEncoder::Add(std::string_view name) {
  constexpr size_t kMaxClasses = 1 << 20;
  if (name.empty()) {
    labels_.push_back(kNoLabel);
    return absl::OkStatus();
  }
  name = WithoutZeroFraction(name);
  auto found = first_seen_.find(name);
  if (found == first_seen_.end()) {
    double real = 0;
    int64_t integer = 0;
    if (absl::SimpleAtod(name, &real) && !absl::SimpleAtoi(name, &integer)) {
      return Invalid(Quoted(name), " is no class; a label is an integer, a name, or empty");
    }
    if (!IsUtf8(name)) return Invalid(Quoted(name), " is not UTF-8; save the file as UTF-8");
    if (first_seen_.size() == kMaxClasses) return Invalid("more than ", kMaxClasses, " classes");
    found = first_seen_.emplace(name, first_seen_.size()).first;
  }
  labels_.push_back(found->second);
  return absl::OkStatus();
}

void LabelEncoder::MoveTo(InputVertices& vertices) && {
  for (const auto& [name, index] : first_seen_) vertices.classes.push_back(name);
  std::ranges::sort(vertices.classes, {}, [](std::string_view name) {
    int64_t value = 0;
    const bool is_text = !absl::SimpleAtoi(name, &value);
    return std::tuple(is_text, is_text ? 0 : value, name);
  });
  std::vector<int32_t> sorted(vertices.classes.size());
  for (int32_t i = 0; i < sorted.size(); ++i) sorted[first_seen_.at(vertices.classes[i])] = i;
  for (int32_t& label : labels_) {
    if (label != kNoLabel) label = sorted[label];
  }
  if (!vertices.classes.empty()) vertices.labels = std::move(labels_);
}

}  // namespace khop
