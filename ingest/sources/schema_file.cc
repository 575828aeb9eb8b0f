#include "ingest/sources/schema_file.h"

#include <re2/re2.h>

#include <algorithm>
#include <sstream>

#include "absl/strings/str_replace.h"
#include "ingest/sources/settings.h"
#include "ingest/sources/toml.h"

namespace khop {
namespace {

struct Entry {
  std::string key;
  const toml::node* value;
};

std::vector<Entry> InFileOrder(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, value] : table) entries.push_back({std::string(key.str()), &value});
  std::ranges::sort(entries, [](const Entry& a, const Entry& b) {
    return a.value->source().begin < b.value->source().begin;
  });
  return entries;
}

std::string TextOf(const toml::node& value) {
  if (value.is_string()) return value.ref<std::string>();
  std::ostringstream text;
  text << toml::node_view(value);
  return text.str();
}

class SchemaReader {
 public:
  explicit SchemaReader(Path path) : path_(std::move(path)) {}

  absl::StatusOr<GraphSource> Read(const toml::table& root) && {
    for (const Entry& entry : InFileOrder(root)) {
      if (entry.key == "nodes" || entry.key == "edges") continue;
      KHOP_ASSIGN_OR_RETURN(shared_.emplace_back(), ChoiceOf(entry, entry.key));
    }
    KHOP_ASSIGN_OR_RETURN(const std::vector<Entry> types, SectionsOf(root, "nodes"));
    for (const Entry& type : types) KHOP_RETURN_IF_ERROR(AddType(type));
    KHOP_ASSIGN_OR_RETURN(const std::vector<Entry> relations, SectionsOf(root, "edges"));
    for (const Entry& relation : relations) KHOP_RETURN_IF_ERROR(AddRelation(relation));
    return std::move(graph_);
  }

 private:
  absl::Status At(const Entry& entry, const absl::Status& status) const {
    return Within(status, path_.native(), ", line ", entry.value->source().begin.line, ", ",
                  Quoted(entry.key));
  }

  absl::StatusOr<std::vector<Entry>> SectionsOf(const toml::table& root,
                                                std::string_view kind) const {
    constexpr size_t kMaxSections = 1000;
    const toml::table* const table = root[kind].as_table();
    if (table == nullptr || table->empty() || table->size() > kMaxSections) {
      return Invalid(path_.native(), " needs from 1 to ", kMaxSections, " sections such as [", kind,
                     ".NAME]");
    }
    std::vector<Entry> sections = InFileOrder(*table);
    for (const Entry& section : sections) {
      if (section.value->is_table() && RE2::FullMatch(section.key, R"(\P{Cc}+)")) continue;
      return At(section, Invalid("expected [", kind, ".NAME], with a name of printable text"));
    }
    return sections;
  }

  absl::StatusOr<Choice> ChoiceOf(const Entry& entry, std::string_view name) const {
    const auto setting =
        std::ranges::find(AllSettings(), absl::StrReplaceAll(name, {{"_", "-"}}), &Setting::name);
    if (setting == AllSettings().end() || entry.value->is_table()) {
      return At(entry, Invalid("unknown; the keys are files, from, to, and the flags under Edges, ",
                               "Vertices and Files in `khop import --help`"));
    }
    Choice choice{&*setting};
    if (const toml::array* const items = entry.value->as_array()) {
      for (const toml::node& item : *items) choice.values.push_back(TextOf(item));
    } else {
      choice.values = {TextOf(*entry.value)};
    }
    for (std::string& value : choice.values) {
      if (setting->takes_files()) value = path_.parent_path() / value;
    }
    KHOP_RETURN_IF_ERROR(At(entry, setting->Check(choice.values)));
    return choice;
  }

  absl::Status AddType(const Entry& section) {
    std::vector<Choice> choices = shared_;
    for (const Entry& entry : InFileOrder(*section.value->as_table())) {
      KHOP_ASSIGN_OR_RETURN(choices.emplace_back(),
                            ChoiceOf(entry, entry.key == "files" ? "nodes" : entry.key));
      if (!choices.back().setting->on_vertices) return At(entry, Invalid("it is for relations"));
    }
    VertexSource& type = graph_.types.emplace_back();
    type.name = section.key;
    Apply(choices, type);
    if (type.count && !type.files.empty())
      return At(section, Invalid("both --num-nodes and its table list the vertices; choose one"));
    return absl::OkStatus();
  }

  absl::StatusOr<int> TypeAt(const Entry& section, std::string_view end) const {
    const toml::node* const name = section.value->as_table()->get(end);
    if (name == nullptr && graph_.types.size() == 1) return 0;
    if (name == nullptr) return At(section, Invalid("name its vertex types with `from` and `to`"));
    const auto type = std::ranges::find(graph_.types, TextOf(*name), &VertexSource::name);
    if (type != graph_.types.end()) return type - graph_.types.begin();
    return At({std::string(end), name}, Invalid("[nodes] lists no type ", Quoted(TextOf(*name))));
  }

  absl::Status AddRelation(const Entry& section) {
    std::vector<Choice> choices = shared_;
    for (const Entry& entry : InFileOrder(*section.value->as_table())) {
      if (entry.key == "from" || entry.key == "to") continue;
      KHOP_ASSIGN_OR_RETURN(choices.emplace_back(),
                            ChoiceOf(entry, entry.key == "files" ? "edges" : entry.key));
      if (!choices.back().setting->on_edges) return At(entry, Invalid("it is for vertex types"));
    }
    EdgeSource& relation = graph_.relations.emplace_back();
    relation.name = section.key;
    KHOP_ASSIGN_OR_RETURN(relation.source_type, TypeAt(section, "from"));
    KHOP_ASSIGN_OR_RETURN(relation.destination_type, TypeAt(section, "to"));
    Apply(choices, relation);
    return relation.files.empty() ? At(section, Invalid("it needs `files`")) : absl::OkStatus();
  }

  Path path_;
  std::vector<Choice> shared_;
  GraphSource graph_;
};

}  // namespace

absl::StatusOr<GraphSource> ReadSchemaFile(const Path& path) try {
  constexpr size_t kMaxBytes = 1 << 20;
  KHOP_ASSIGN_OR_RETURN(const std::string text, ReadFile(path, kMaxBytes));
  // toml++ recurses for each part of a dotted key, without a limit.
  static const RE2 kDeepKey(R"((?:(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*\.[ \t]*){32})");
  if (RE2::PartialMatch(text, kDeepKey)) {
    return Invalid(path.native(), " has a dotted key of more than 32 parts");
  }
  return SchemaReader(path).Read(toml::parse(text));
} catch (const toml::parse_error& error) {
  return Invalid(path.native(), ", line ", error.source().begin.line, ", column ",
                 error.source().begin.column, ": ", error.description());
}

}  // namespace khop
