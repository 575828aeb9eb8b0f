#include "cli/seed_flags.h"

#include "absl/strings/str_split.h"

namespace khop {

void AddSeedIds(CLI::App& command, std::vector<std::string>& ids) {
  const auto add_listed = [&ids](const std::string& text) {
    const std::vector<std::string> listed = absl::StrSplit(text, ',', absl::SkipEmpty());
    ids.insert_range(ids.begin(), listed);
  };
  command.add_option_function<std::string>("--seeds", add_listed, "The vertices to start from")
      ->type_name("ID,...");
  const auto add_whole = [&ids](const std::vector<std::string>& whole) {
    ids.append_range(whole);
    return true;
  };
  command.add_option("--seed-id", add_whole, "One more, whose id may hold commas")
      ->type_name("ID")
      ->take_all();
  command.final_callback([&ids] {
    if (ids.empty()) RejectUnlessOk(Invalid("--seeds is required"));
  });
}

absl::StatusOr<int> FindType(const Schema& schema, const std::string& name) {
  const auto found = std::ranges::find(schema.types, name, &VertexType::name);
  if (found == schema.types.end()) return Invalid("the graph has no vertex type ", name);
  return found - schema.types.begin();
}

Json IdAsJson(const VertexType& type, const std::string& id) {
  return type.text_table ? Json(id) : Json(std::stoll(id));
}

}  // namespace khop
