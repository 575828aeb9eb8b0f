#include <array>

#include "cli/flags.h"
#include "cli/text.h"
#include "ingest/generate.h"
#include "ingest/import.h"

namespace khop {
namespace {

absl::StatusOr<Dtype> ParseFeatureType(const std::string& text) {
  for (const Dtype type : kFeatureTypes) {
    if (text == NameOf(type)) return type;
  }
  return Invalid("'", text, "' is not float32, float16 or bfloat16");
}

}  // namespace

Action DefineGenerate(CLI::App& command) {
  const auto options = std::make_shared<GenerateOptions>();
  command.add_option("DIR", options->folder, "The folder for nodes.csv and edges.csv")->required();
  command.add_option("--nodes", options->nodes, "Vertices")
      ->transform(Between(1, kMaxInputVertices));
  command.add_option("--degree", options->degree, "Mean degree")->transform(Between(0, 1 << 20));
  AddSeed(command, options->seed);
  return [options]() -> absl::Status {
    KHOP_RETURN_IF_ERROR(GenerateTables(*options));
    Print(absl::StrCat("wrote nodes.csv and edges.csv to ", options->folder.native(),
                       "; import them with --undirected\n"));
    return absl::OkStatus();
  };
}

Action DefineImport(CLI::App& command) {
  const auto options = std::make_shared<ImportOptions>();
  CLI::Option* const folder = command.add_option(
      "DIR", options->folder, "A folder with edge_index.npy, or with edges.csv and nodes.csv");
  command.add_option("--edges", options->edge_files, "CSV files with the columns src and dst")
      ->type_name("FILE")
      ->default_str("")
      ->excludes(folder);
  command
      .add_option("--nodes", options->node_files,
                  "CSV files with the column id, and any of label, split and features")
      ->type_name("FILE")
      ->default_str("")
      ->excludes(folder);
  command.add_flag("--undirected", options->store.undirected, "Store each edge in both directions");
  AddParsed(command, "--feature-type", options->store.feature_type, ParseFeatureType,
            "How features are stored; the 16-bit types round them and halve their bytes")
      ->type_name("float32|float16|bfloat16")
      ->default_str("float32");
  command.add_option("--out", options->store.out, "The stored graph's folder")
      ->type_name("GRAPH")
      ->required();
  command.add_flag_callback(
      "--force", [options] { options->store.if_exists = IfExists::kReplace; },
      "Replace the graph that --out holds");
  command.final_callback([options] {
    if (!options->folder.empty() || !options->edge_files.empty()) return;
    RejectUnlessOk(Invalid("give a folder, or --edges"));
  });
  return [options]() -> absl::Status {
    KHOP_ASSIGN_OR_RETURN(const ImportReport report, Import(*options));
    for (const std::string& note : report.notes) Tell(note);
    Print(FormatSchema(report.schema));
    return absl::OkStatus();
  };
}

}  // namespace khop

int main(int argc, char** argv) {
  constexpr auto kCommands = std::to_array<khop::Command>(
      {{"generate", khop::DefineGenerate}, {"import", khop::DefineImport}});
  return khop::RunCommandLine(argc, argv, kCommands);
}
