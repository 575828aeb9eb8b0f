#include "client/python/description.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace khop::python {
namespace {

nb::dict DescribeColumns(const Table& table) {
  nb::dict columns;
  for (const Column& column : table.columns) {
    columns[column.name.c_str()] = nb::make_tuple(NameOf(column.type), column.width);
  }
  return columns;
}

nb::dict DescribeType(const Schema& schema, const VertexType& type) {
  const Table& table = schema.tables[type.table];
  const nb::dict splits;
  for (const Split& split : type.splits)
    splits[split.name.c_str()] = schema.tables[split.table].rows();
  nb::list feature_names;
  for (const FeatureName& name : type.feature_names) feature_names.append(name.ToString());
  nb::dict described;
  described["name"] = type.name;
  described["count"] = table.rows();
  described["columns"] = DescribeColumns(table);
  described["splits"] = splits;
  described["feature_names"] = feature_names;
  described["classes"] = type.classes;
  return described;
}

nb::dict DescribeRelation(const Schema& schema, const Relation& relation) {
  const Table& table = schema.tables[relation.table];
  nb::dict described;
  described["name"] = relation.name;
  described["source"] = schema.types[relation.source_type].name;
  described["destination"] = schema.types[relation.destination_type].name;
  described["count"] = table.rows();
  described["columns"] = DescribeColumns(table);
  described["degree_column"] = relation.DegreeColumn();
  described["has_outgoing"] = relation.reverse.has_value();
  return described;
}

}  // namespace

nb::dict Describe(const Schema& schema) {
  nb::list types;
  for (const VertexType& type : schema.types) types.append(DescribeType(schema, type));
  nb::list relations;
  for (const Relation& each : schema.relations) relations.append(DescribeRelation(schema, each));
  nb::dict described;
  described["fingerprint"] = schema.fingerprint;
  described["time_unit"] = schema.time_unit;
  described["has_fractional_times"] = schema.has_fractional_times;
  described["types"] = types;
  described["relations"] = relations;
  return described;
}

}  // namespace khop::python
