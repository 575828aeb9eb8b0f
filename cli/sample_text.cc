#include "cli/sample_text.h"

#include <algorithm>
#include <bit>
#include <format>
#include <numeric>

#include "absl/strings/str_join.h"
#include "cli/seed_flags.h"
#include "cli/text.h"
#include "client/user_ids.h"

namespace khop {
namespace {

const Array* Find(const ArraySet& set, std::string_view name) {
  const auto found = std::ranges::find(set.arrays, name, &Array::name);
  return found == set.arrays.end() ? nullptr : &*found;
}

// The shortest text that reads back as the same value.
std::string NumberAt(const Array& array, int64_t index) {
  if (array.holds_doubles) return std::format("{}", array.values<double>()[index]);
  if (array.type == Dtype::kInt64) return absl::StrCat(array.values<int64_t>()[index]);
  if (array.type == Dtype::kFloat32) return std::format("{}", array.values<float>()[index]);
  const uint16_t bits = array.values<uint16_t>()[index];
  return std::format("{}", array.type == Dtype::kFloat16
                               ? static_cast<float>(std::bit_cast<_Float16>(bits))
                               : std::bit_cast<float>(uint32_t{bits} << 16));
}

std::vector<std::string> NumbersOf(const Array& array, int64_t row) {
  const int64_t width = array.width.value_or(1);
  std::vector<std::string> numbers(width);
  for (int64_t i = 0; i < width; ++i) numbers[i] = NumberAt(array, row * width + i);
  return numbers;
}

Json CellToJson(const Array* array, int64_t row) {
  if (array == nullptr) return nullptr;
  Json cell = Json::array();
  // JSON has no NaN or infinity.
  for (const std::string& number : NumbersOf(*array, row)) {
    cell.push_back(Json::accept(number) ? Json::parse(number) : Json());
  }
  return array->width ? cell : cell.front();
}

}  // namespace

absl::StatusOr<SampleText> SampleText::Of(Router& router, const Plan& plan, Batch& batch) {
  SampleText text(router.schema(), plan, batch);
  for (int type = 0; type < batch.types.size(); ++type) {
    std::vector<std::string>& ids = text.ids_.emplace_back();
    if (text.schema_.types[type].text_table) {
      KHOP_ASSIGN_OR_RETURN(ids, ReadIds(router, type, batch.types[type].vertices));
      continue;
    }
    const Array& numbers = *Find(text.arrays_.vertices[type], "n_id");
    for (int64_t row = 0; row < numbers.rows; ++row) ids.push_back(NumberAt(numbers, row));
  }
  return text;
}

std::vector<SampleText::Edge> SampleText::EdgesOfHop(size_t hop) const {
  std::vector<Edge> edges;
  for (int relation = 0; relation < arrays_.edges.size(); ++relation) {
    const ArraySet& set = arrays_.edges[relation];
    const Array& ends = *Find(set, "edge_index");
    const int64_t* const sources = ends.values<int64_t>();
    const int64_t* const destinations = sources + ends.width.value_or(0);
    const int64_t first = std::reduce(set.counts.data(), set.counts.data() + hop);
    for (int64_t i = first; i < first + set.counts[hop]; ++i) {
      edges.push_back({relation, i, sources[i], destinations[i]});
    }
  }
  return edges;
}

std::vector<SampleText::Edge> SampleText::Negatives() const {
  const Links& links = batch_.links;
  std::vector<Edge> pairs;
  for (size_t i = 0; links.relation && i < links.negatives.size(); ++i) {
    const Position source = links.sources[i / (links.negatives.size() / links.sources.size())];
    pairs.push_back({*links.relation, 0, Number(source), Number(links.negatives[i])});
  }
  return pairs;
}

int64_t SampleText::OwnerOf(const Edge& edge) const {
  const ArraySet& sources = arrays_.vertices[schema_.relations[edge.relation].source_type];
  return Find(sources, "batch")->values<int64_t>()[edge.source];
}

const Array* SampleText::ColumnOf(const Edge& edge, std::string_view column) const {
  return Find(arrays_.edges[edge.relation], EdgeArrayName(column));
}

Json SampleText::EndsToJson(std::span<const Edge> edges) const {
  const auto id = [&](int type, int64_t position) {
    return IdAsJson(schema_.types[type], ids_[type][position]);
  };
  Json pairs = Json::array();
  for (const Edge& edge : edges) {
    const Relation& relation = schema_.relations[edge.relation];
    pairs.push_back(Json::array(
        {id(relation.source_type, edge.source), id(relation.destination_type, edge.destination)}));
  }
  return pairs;
}

Json SampleText::ToJson() const {
  Json json = {{"hops", Json::array()}};
  for (size_t hop = 0; hop < batch_.hops.size(); ++hop) {
    const std::vector<Edge> edges = EdgesOfHop(hop);
    json["hops"].push_back(EndsToJson(edges));
    const auto add = [&](const std::string& key, const auto& value_of) {
      Json values = Json::array();
      for (const Edge& edge : edges) values.push_back(value_of(edge));
      json[key].push_back(std::move(values));
    };
    if (schema_.relations.size() > 1) {
      add("relations", [&](const Edge& edge) { return schema_.relations[edge.relation].name; });
    }
    if (batch_.trees.grows_apart) add("tree", [&](const Edge& edge) { return OwnerOf(edge); });
    for (const std::string& column : columns_) {
      add(column, [&](const Edge& edge) { return CellToJson(ColumnOf(edge, column), edge.index); });
    }
  }
  if (batch_.links.relation) json["negatives"] = EndsToJson(Negatives());
  return json;
}

void SampleText::AppendRow(std::string_view hop, const Edge& edge, bool is_sampled,
                           std::string& table) const {
  const Relation& relation = schema_.relations[edge.relation];
  absl::StrAppend(&table, hop, "\t", Printable(ids_[relation.source_type][edge.source]), "\t",
                  Printable(ids_[relation.destination_type][edge.destination]));
  if (schema_.relations.size() > 1) absl::StrAppend(&table, "\t", Printable(relation.name));
  if (batch_.trees.grows_apart) absl::StrAppend(&table, "\t", OwnerOf(edge));
  for (const std::string& column : columns_) {
    const Array* const array = is_sampled ? ColumnOf(edge, column) : nullptr;
    absl::StrAppend(&table, "\t",
                    array == nullptr ? "" : absl::StrJoin(NumbersOf(*array, edge.index), ","));
  }
  table += '\n';
}

std::string SampleText::ToTable() const {
  std::string table =
      absl::StrCat("hop\tsrc\tdst", schema_.relations.size() > 1 ? "\trelation" : "",
                   batch_.trees.grows_apart ? "\ttree" : "");
  for (const std::string& column : columns_) absl::StrAppend(&table, "\t", column);
  table += '\n';
  for (const Edge& pair : Negatives()) AppendRow("negative", pair, false, table);
  for (size_t hop = 0; hop < batch_.hops.size(); ++hop) {
    for (const Edge& edge : EdgesOfHop(hop)) AppendRow(absl::StrCat(hop + 1), edge, true, table);
  }
  return table;
}

}  // namespace khop
