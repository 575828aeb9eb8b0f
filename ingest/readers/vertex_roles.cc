#include "ingest/readers/vertex_roles.h"

#include <algorithm>

namespace khop {

Words UsualIdNames(const VertexSource& source) {
  const std::string type = PlainName(source.name);
  Words names = NamesIn(source.id);
  names.insert(names.end(), {"id", "node", "nodeid", "vertex", "vertexid", type, type + "id"});
  return names;
}

VertexRoles::VertexRoles(const VertexSource& source, Purpose purpose)
    : AttributeRoles{
          .features = {"features", "--features", {}, {}, true},
          .categorical = {"categories", "--categorical", {}, {}, true},
          .weight = {"weight", "--node-weight"},
          .time = {"time", "--node-time", {}, {"time", "timestamp", "date", "datetime"}}},
      id{"id", "--id", {}, UsualIdNames(source)},
      label{"label", "--label", {}, {"label", "labels"}, true},
      split{"split", "--split", {}, {"split"}},
      ignore{"", "--ignore", {}, {}, true},
      masks{{{"train mask", "--split", {}, {"trainmask", "istrain"}},
             {"val mask", "--split", {}, {"valmask", "validmask", "isval"}},
             {"test mask", "--split", {}, {"testmask", "istest"}}}},
      source_(source),
      purpose_(purpose) {
  // The flags speak of the first table that there is, and --label of the file of labels.
  Purpose first = source.feature_files.empty() ? Purpose::kLabels : Purpose::kFeatures;
  if (!source.files.empty()) first = Purpose::kVertices;
  if (purpose == first) {
    features.given = source.features;
    categorical.given = source.categorical;
    weight.given = source.weight;
    time.given = source.time;
    split.given = source.split;
    ignore.given = source.ignore;
  }
  if (purpose == (source.label_files.empty() ? first : Purpose::kLabels)) {
    label.given = source.label;
  } else if (!source.label.empty() || !source.label_files.empty()) {
    label.given = {"none"};
  }
  if (purpose == Purpose::kVertices) id.given = source.id;
  const bool splits_otherwise = source.has_split_files() || source.draws_splits();
  if (splits_otherwise && split.given.empty()) split.given = {"none"};
  for (Role& mask : masks) {
    if (!split.given.empty()) mask.given = {"none"};
  }
}

std::vector<Role*> VertexRoles::All() {
  std::vector<Role*> all = {&id, &label, &split, &time, &weight, &features, &categorical, &ignore};
  for (Role& mask : masks) all.push_back(&mask);
  return all;
}

TableOptions VertexRoles::Options() {
  return {.text = source_,
          .shape = ArrayShape::kVectors,
          .keep_empty_rows = source_.match || source_.id == ColumnChoice{"none"},
          .is_column_name = NamesOneOf(All())};
}

absl::Status VertexRoles::FindId(const TableInfo& info, Roles& roles) {
  if (!id.is_open()) return absl::OkStatus();
  const bool is_single = info.header.size() == 1;
  if (purpose_ == Purpose::kVertices) {
    if (is_single || !info.types.empty()) roles.Give(id, {0});
    if (!id.is_open()) return absl::OkStatus();
    return Invalid(info.name, " has ", roles.ListAll(),
                   "; name the id's column with --id, or pass --id none to number the rows");
  }
  if (is_single || source_.match || source_.id == ColumnChoice{"none"}) return absl::OkStatus();
  return Invalid(info.name, " has ", roles.ListAll(),
                 "; name the id's column with --id, or pass --match rows if it has none");
}

absl::Status VertexRoles::FindLabel(const TableInfo& info, Roles& roles) {
  for (const size_t column : info.types.empty() ? ColumnList() : roles.Free()) {
    const std::string& type = info.types.at(column);
    if (label.is_open() && (type.starts_with("int") || type == "long")) roles.Give(label, {column});
  }
  if (label.is_open() && !roles.FreeNamed({"x"}).empty() && !roles.FreeNamed({"y"}).empty()) {
    return Invalid(info.name,
                   ": 'y' could be a label or a feature; pass --label y or --label none");
  }
  const Words others = {"class", "classlabel", "target", "y"};
  KHOP_RETURN_IF_ERROR(roles.Guess(label, others));
  // As features, they might give the labels away.
  if (!source_.label_files.empty() && purpose_ != Purpose::kLabels &&
      roles.FreeNamed({"x"}).empty())
    roles.LeaveOut(others);
  if (!label.is_open()) return absl::OkStatus();
  if (purpose_ == Purpose::kLabels) {
    roles.Give(label, roles.Free());
  } else if (purpose_ == Purpose::kVertices && !info.has_header && features.given.empty() &&
             !roles.Free().empty()) {
    return Invalid(
        info.name,
        " has no header; name the label's column, as in --label last, or pass --label none");
  }
  return absl::OkStatus();
}

absl::Status VertexRoles::Find(const TableInfo& info, Roles& roles) {
  if (purpose_ != Purpose::kVertices && !source_.match && info.header.size() > 1) {
    // Ids are then needed, and the flag names them unless a usual name does.
    if (roles.FreeNamed(id.usual).empty()) id.given = source_.id;
  }
  if (info.matrix_size)
    return Invalid(info.name, ": import reads Matrix Market only as edges; save this as .npy");
  // Without `train` beside it, a column `valid` or `test` is as likely a feature.
  if (!roles.FreeNamed({"train"}).empty()) {
    masks[0].usual.emplace_back("train");
    masks[1].usual.insert(masks[1].usual.end(), {"val", "valid", "validation"});
    masks[2].usual.emplace_back("test");
  }
  KHOP_RETURN_IF_ERROR(roles.Assign(All()));
  KHOP_RETURN_IF_ERROR(FindId(info, roles));
  KHOP_RETURN_IF_ERROR(FindLabel(info, roles));
  TakeByType(info, roles);
  as_indices = info.holds_indices;
  if (as_indices) roles.Give(categorical, roles.Free());
  if (features.is_open() && purpose_ != Purpose::kLabels) roles.Give(features, roles.Free());
  return absl::OkStatus();
}

}  // namespace khop
