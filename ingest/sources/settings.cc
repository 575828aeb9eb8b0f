#include "ingest/sources/settings.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace khop {
namespace {

absl::StatusOr<Words> AsWords(const Words& values) { return values; }
absl::StatusOr<Paths> AsPaths(const Words& values) { return Paths(values.begin(), values.end()); }
absl::StatusOr<std::string> AsText(const Words& values) { return values[0]; }

absl::StatusOr<bool> AsSwitch(const Words& values) {
  if (values[0] == "true" || values[0] == "false") return values[0] == "true";
  return Invalid(Quoted(values[0]), " is not true or false");
}

absl::StatusOr<bool> AsOpposite(const Words& values) {
  KHOP_ASSIGN_OR_RETURN(const bool value, AsSwitch(values));
  return !value;
}

absl::StatusOr<int64_t> AsCount(const Words& values) {
  int64_t count = 0;
  if (absl::SimpleAtoi(values[0], &count) && count >= 0 && count < int64_t{1} << 62) return count;
  return Invalid(Quoted(values[0]), " is not a whole number from 0");
}

absl::StatusOr<char> AsCharacter(const Words& values) {
  const std::string& text = values[0];
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return text[0];
  return Invalid(Quoted(text), " is not tab, space, or one character");
}

Words SplitAtCommas(const Words& values) { return absl::StrSplit(absl::StrJoin(values, ","), ','); }

absl::StatusOr<std::array<double, 3>> AsFractions(const Words& values) {
  const Words parts = SplitAtCommas(values);
  std::array<double, 3> shares{};
  bool sound = parts.size() == shares.size();
  for (size_t i = 0; sound && i < shares.size(); ++i) {
    sound = absl::SimpleAtod(parts[i], &shares[i]) && shares[i] >= 0;
  }
  if (sound && std::reduce(shares.begin(), shares.end()) <= 1 + 1e-9) return shares;
  return Invalid("give three shares that sum to at most 1, as in 0.8,0.1,0.1");
}

absl::StatusOr<Words> AsTwoTimes(const Words& values) {
  Words parts = SplitAtCommas(values);
  if (parts.size() == 2) return parts;
  return Invalid("give two times, as in 2023-01-01,2024-01-01");
}

// Takes one of the words that `value` lists, and gives the result of the same rank. Without
// `results`, that is the enumerator.
template <typename T>
auto OneOf(std::string_view value, std::vector<T> results = {}) {
  return [value, results = std::move(results)](const Words& values) -> absl::StatusOr<T> {
    const Words words = absl::StrSplit(value, '|');
    const size_t rank = std::ranges::find(words, values[0]) - words.begin();
    if (rank == words.size()) return Invalid(Quoted(values[0]), " is not one of ", value);
    return results.empty() ? static_cast<T>(rank) : results[rank];
  };
}

// A setting of whichever kinds of source are, or derive from, `Scope`.
template <typename Scope>
Setting Of(std::string_view name, std::string_view value, auto member, const auto& parse,
           std::string_view help) {
  const auto set = [member, parse = std::function(parse)](const Words& values,
                                                          Scope& source) -> absl::Status {
    KHOP_ASSIGN_OR_RETURN(source.*member, parse(values));
    return absl::OkStatus();
  };
  Setting setting{name, value, help};
  if constexpr (std::is_base_of_v<Scope, VertexSource>) setting.on_vertices = set;
  if constexpr (std::is_base_of_v<Scope, EdgeSource>) setting.on_edges = set;
  return setting;
}

template <typename Scope>
Setting Files(std::string_view name, Paths Scope::* member, std::string_view help) {
  return Of<Scope>(name, "FILE...", member, AsPaths, help);
}

template <typename Scope>
Setting Columns(std::string_view name, ColumnChoice Scope::* member, std::string_view help) {
  return Of<Scope>(name, "COLUMN,...", member, AsWords, help);
}

template <typename Scope>
Setting Column(std::string_view name, ColumnChoice Scope::* member, std::string_view help) {
  return Of<Scope>(name, "COLUMN", member, AsWords, help);
}

template <typename Scope, typename T>
Setting Option(std::string_view name, std::string_view value, auto member, std::string_view help) {
  return Of<Scope>(name, value, member, OneOf<T>(value), help);
}

std::vector<Setting> EdgeSettings() {
  using S = EdgeSource;
  return {
      Files<S>("edges", &S::files, "Tables or arrays of edges, or folders of part files"),
      Of<S>("undirected", "", &S::undirected, AsSwitch, "Store each edge in both directions"),
      Of<S>("directed", "", &S::undirected, AsOpposite, "Store the edges as they are listed"),
      Of<S>("outgoing", "", &S::with_outgoing, AsSwitch,
            "Also store outgoing edges, to sample or walk along them"),
      Of<S>("reverse", "", &S::with_reverse, AsSwitch,
            "Add the relation NAME_reverse to each directed one"),
      Of<S>("edge-ids", "", &S::with_ids, AsSwitch, "Store each edge's row in the input, from 0"),
      Of<S>("neighbour-degrees", "", &S::with_neighbour_degrees, AsSwitch,
            "Store what sampling by in-degree needs"),
      Column<S>("src", &S::source, "An edge's source"),
      Column<S>("dst", &S::destination, "An edge's destination"),
      Column<S>("weight", &S::weight, "An edge's weight"),
      Column<S>("time", &S::time, "An edge's time"),
      Columns<S>("edge-features", &S::features, "An edge's numeric features"),
      Columns<S>("edge-categorical", &S::categorical, "Edge columns that become indicators"),
      Files<S>("edge-feature-file", &S::feature_files, "Features, a row for each edge"),
      Files<S>("edge-weight-file", &S::weight_files, "Weights, a row for each edge"),
      Files<S>("edge-time-file", &S::time_files, "Times, a row for each edge"),
  };
}

std::vector<Setting> VertexSettings() {
  using S = VertexSource;
  return {
      Files<S>("nodes", &S::files, "Tables of vertices, or folders of part files"),
      Of<S>("num-nodes", "N", &S::count, AsCount, "Without --nodes, the ids are 0 to N-1"),
      Files<S>("feature-file", &S::feature_files, "Features kept apart from --nodes"),
      Files<S>("label-file", &S::label_files, "Labels kept apart from --nodes"),
      Option<S, Match>("match", "rows|ids", &S::match,
                       "Row i of a file without ids is row i of --nodes, or the id i"),
      Column<S>("id", &S::id, "A vertex's id; with none, its row from 0"),
      Option<S, IdType>("id-type", "integer|text", &S::id_type, "By default integer, if all are"),
      Option<S, IfRepeated>("repeated-ids", "error|first|last", &S::repeated_ids,
                            "Which row of a repeated id counts"),
      Columns<S>("features", &S::features, "Numeric features; by default all other columns"),
      Columns<S>("categorical", &S::categorical, "Columns that become indicator features"),
      Columns<S>("ignore", &S::ignore, "Columns to leave out"),
      Column<S>("node-weight", &S::weight, "A vertex's weight"),
      Column<S>("node-time", &S::time, "A vertex's time"),
      Columns<S>("label", &S::label, "A vertex's labels or targets"),
      Option<S, LabelKind>("label-kind", "class|several|real", &S::label_kind,
                           "One class, several, or real targets"),
      Of<S>("keep-class-numbers", "", &S::keep_class_numbers, AsSwitch,
            "Integer classes keep their values, and -1 means none"),
      Of<S>("labels-as-column", "", &S::labels_as_column, AsSwitch,
            "Python gets one label a vertex as N x 1"),
      Of<S>("unlabelled", "VALUE...", &S::unlabelled, AsWords, "Labels that mean none"),
      Column<S>("split", &S::split, "Holds train, val, test or nothing"),
      Files<S>("train-ids", &S::train_files, "Ids or a mask"),
      Files<S>("val-ids", &S::val_files, "Ids or a mask"),
      Files<S>("test-ids", &S::test_files, "Ids or a mask"),
      Of<S>("fold", "N", &S::fold, AsCount, "Which of an array's several splits, from 0"),
      Of<S>("split-fractions", "TRAIN,VAL,TEST...", &S::split_fractions, AsFractions,
            "Draw the splits; without others, 0.8,0.1,0.1"),
      Of<S>("split-seed", "N", &S::split_seed, AsCount, "Keys that draw"),
      Of<S>("split-by-time", "", &S::split_by_time, AsSwitch, "Cut the fractions in order of time"),
      Of<S>("split-at", "TIME,TIME...", &S::split_at, AsTwoTimes,
            "Where validation and test begin"),
  };
}

std::vector<Setting> TableSettings() {
  using S = TableSource;
  constexpr std::string_view kUnits = "s|ms|us|ns";
  return {
      Option<S, IfUnknown>("unknown-ids", "error|drop|add", &S::unknown_ids,
                           "For an edge or a row whose vertex is not listed"),
      Option<S, bool>("empty-ids", "error|drop", &S::drop_empty_ids, "For a row that lacks an id"),
      Option<S, IfMissing>("missing", "error|zero|mean", &S::missing,
                           "For an empty or non-finite feature; mean adds an indicator"),
      Of<S>("encoding", "NAME", &S::encoding, AsText, "Of text that is not UTF-8, as in cp1252"),
      Of<S>("delimiter", "CHAR", &S::delimiter, AsCharacter, "A character, tab or space"),
      Of<S>("header", "", &S::header, AsSwitch, "The first row names the columns"),
      Of<S>("no-header", "", &S::header, AsOpposite, "The first row is data"),
      Of<S>("skip-lines", "N", &S::skip_lines, AsCount, "Pass over the first lines"),
      Of<S>("comments", "", &S::comments, AsSwitch, "A line that starts with # or % is a comment"),
      Of<S>("no-comments", "", &S::comments, AsOpposite, "Such a line is a row"),
      Of<S>("no-quotes", "", &S::quotes, AsOpposite, "A quote is a character like any other"),
      Of<S>("decimal-comma", "", &S::decimal_comma, AsSwitch, "Numbers are written as 1,5"),
      Of<S>("decimal-point", "", &S::decimal_comma, AsOpposite, "Numbers are written as 1.5"),
      Of<S>("null", "TEXT...", &S::nulls, AsWords, "Cells that count as empty, as in NULL"),
      Of<S>("time-format", "FORMAT", &S::time_format, AsText,
            "Of other dates than ISO's, as in %d/%m/%Y"),
      Of<S>("list-separator", "CHAR", &S::list_separator, AsCharacter,
            "Between several features or labels in one cell"),
      Of<S>("time-unit", kUnits, &S::time_unit,
            OneOf<int64_t>(kUnits, {kNanosecondsPerSecond, 1'000'000, 1000, 1}),
            "Of times that are numbers; by default s"),
  };
}

}  // namespace

absl::Status Setting::Check(const Words& values) const {
  if (values.empty()) return Invalid("it needs a value");
  if (values.size() > 1 && !takes_many()) return Invalid("it takes one value");
  VertexSource vertices;
  EdgeSource edges;
  return on_vertices ? on_vertices(values, vertices) : on_edges(values, edges);
}

std::span<const Setting> AllSettings() {
  static const std::vector<Setting> kAll = [] {
    std::vector<Setting> all;
    for (const std::vector<Setting>& some : {EdgeSettings(), VertexSettings(), TableSettings()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return kAll;
}

void Apply(std::span<const Choice> choices, VertexSource& source) {
  for (const auto& [setting, values] : choices) {
    if (setting->on_vertices) setting->on_vertices(values, source).IgnoreError();
  }
}

void Apply(std::span<const Choice> choices, EdgeSource& source) {
  for (const auto& [setting, values] : choices) {
    if (setting->on_edges) setting->on_edges(values, source).IgnoreError();
  }
}

}  // namespace khop
