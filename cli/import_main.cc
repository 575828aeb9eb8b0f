#include <array>
#include <csignal>

#include "absl/strings/strip.h"
#include "cli/flags.h"
#include "cli/import_display.h"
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

void AddSetting(CLI::App& command, const Setting& setting, std::vector<Choice>& choices) {
  const std::string flag = absl::StrCat("--", setting.name);
  const std::string help(setting.help);
  const auto choose = [&setting, &choices, flag](const Words& values) {
    RejectUnlessOk(Within(setting.Check(values), flag));
    choices.push_back({&setting, values});
  };
  CLI::Option* option = nullptr;
  if (setting.value.empty()) {
    option = command.add_flag_callback(flag, [choose] { choose({"true"}); }, help);
  } else if (setting.takes_files()) {
    option = command.add_option_function<Words>(flag, choose, help)->type_name("FILE");
  } else {
    // One word at a time, so that it does not swallow the input's path.
    option = command
                 .add_option(
                     flag,
                     [choose](const Words& values) {
                       choose(values);
                       return true;
                     },
                     help)
                 ->type_name(std::string(absl::StripSuffix(setting.value, "...")) +
                             (setting.value.ends_with(",...") ? "..." : ""));
    if (setting.takes_many()) option->take_all();
  }
  option->group(!setting.on_vertices ? "Edges" : setting.on_edges ? "Files" : "Vertices");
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
  command.add_option("INPUT", options->input,
                     "A folder, an .npz archive, a .toml schema, or a file of edges");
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
  AddBytes(command, "--memory", options->memory,
           "Spill to disk beyond this; by default, half of the host's or the cgroup's")
      ->default_str("");
  command.add_option("--scratch", options->scratch, "Where to spill; by default, beside --out")
      ->type_name("DIR")
      ->check(CLI::ExistingDirectory.description(""));
  for (const Setting& setting : AllSettings()) AddSetting(command, setting, options->choices);
  for (const auto& [one, other] : {std::pair("--directed", "--undirected"),
                                   {"--header", "--no-header"},
                                   {"--decimal-comma", "--decimal-point"},
                                   {"--comments", "--no-comments"},
                                   {"--split-at", "--split-fractions"}}) {
    command.get_option(one)->excludes(other);
  }
  command.final_callback([options, &command] {
    if (options->input.empty() && command.count("--edges") == 0)
      RejectUnlessOk(Invalid("give a folder, a schema, or --edges"));
    if (command.count("--memory") > 0 && options->memory < kMinImportMemory) {
      RejectUnlessOk(Invalid("--memory: import needs at least ", kMinImportMemory >> 20, "M"));
    }
  });
  return [options]() -> absl::Status {
    // A limit on file sizes then gives an error, as a full disk does.
    std::signal(SIGXFSZ, SIG_IGN);
    ProgressBar bar;
    options->store.observer = DisplayImport(bar);
    KHOP_ASSIGN_OR_RETURN(const ImportReport report, Import(*options));
    bar.Erase();
    for (const std::string& note : report.notes) Tell(note);
    Print(FormatImport(report.stored));
    return absl::OkStatus();
  };
}

}  // namespace khop

int main(int argc, char** argv) {
  constexpr auto kCommands = std::to_array<khop::Command>(
      {{"generate", khop::DefineGenerate}, {"import", khop::DefineImport}});
  return khop::RunCommandLine(argc, argv, kCommands);
}
