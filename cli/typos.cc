#include "cli/typos.h"

#include <algorithm>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace khop {
namespace {

using Names = std::vector<std::string>;

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t Edits(std::string_view a, std::string_view b) {
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& least = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      least = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                        edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        least = std::min(least, edits[i - 2][j - 2] + 1);
      }
    }
  }
  return edits.back().back();
}

// For a name that is one slip away, or else one of which `word` is a part, or else one with a slip
// in every third letter at most.
std::string Suggestion(std::string_view word, const Names& names, std::string_view dashes) {
  constexpr size_t kShortestPart = 3;
  const std::string typed = absl::AsciiStrToLower(word);
  const auto edits = [&](const std::string& name) { return Edits(typed, name); };
  const auto nearest = std::ranges::min_element(names, {}, edits);
  auto best = std::ranges::find_if(names, [&](const std::string& name) {
    return typed.size() >= kShortestPart && absl::StrContains(name, typed);
  });
  const size_t slips = best == names.end() ? std::max(typed.size(), nearest->size()) / 3 : 1;
  if (edits(*nearest) <= slips) best = nearest;
  return best == names.end() ? "" : absl::StrCat("; did you mean ", dashes, *best, "?");
}

std::vector<const CLI::App*> PartsOf(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* /*part*/) { return true; });
}

void AddFlags(const CLI::App& command, Names& names) {
  for (const CLI::Option* flag : command.get_options()) {
    std::ranges::copy(flag->get_lnames(), std::back_inserter(names));
  }
  // A group of flags is a command without a name.
  for (const CLI::App* group : PartsOf(command)) {
    if (group->get_name().empty()) AddFlags(*group, names);
  }
}

std::optional<std::string> ExplainUnknownFlag(const CLI::App& command) {
  for (const std::string& word : command.remaining(/*recurse=*/true)) {
    if (word == "--") break;
    const std::string flag = word.substr(0, word.find('='));
    const size_t start = flag.find_first_not_of('-');
    if (start == 0 || start == std::string::npos || !absl::ascii_isalpha(flag[start])) continue;
    Names names;
    AddFlags(command, names);
    return absl::StrCat("there is no flag ", flag, Suggestion(flag.substr(start), names, "--"));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> ExplainUnknownWord(const CLI::App& app) {
  const Names unknown = app.remaining();
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  if (!chosen.empty()) return ExplainUnknownFlag(*chosen.front());
  if (unknown.empty()) return std::nullopt;
  if (unknown.front().starts_with('-')) return ExplainUnknownFlag(app);
  Names names;
  for (const CLI::App* command : PartsOf(app)) names.push_back(command->get_name());
  return absl::StrCat("there is no command '", unknown.front(), "'",
                      Suggestion(unknown.front(), names, ""));
}

}  // namespace khop
