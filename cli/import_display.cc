#include "cli/import_display.h"

#include "absl/strings/str_format.h"
#include "cli/text.h"

namespace khop {

ProgressObserver DisplayImport(ProgressBar& bar) {
  return [&bar](const Progress& progress) {
    constexpr size_t kMaxTitle = 28;
    if (progress.done == 0) {
      bar.Start(Printable(progress.phase).substr(0, kMaxTitle), progress.total);
      return bar.Show(0, "");
    }
    const double rate = static_cast<double>(progress.done) / bar.elapsed().count();
    bar.Show(progress.done, rate < 1e6 ? absl::StrFormat("%.0f %s/s", rate, progress.unit)
                                       : absl::StrFormat("%.1f M %s/s", rate / 1e6, progress.unit));
  };
}

std::string FormatImport(const StoreReport& report) {
  SchemaDetails details;
  for (const int64_t isolated : report.isolated)
    details.types.push_back({{"  isolated", Grouped(isolated)}});
  for (const EdgeCensus& edges : report.edges) {
    details.relations.push_back(
        {{"  listed", Grouped(edges.listed) + (edges.undirected ? ", undirected" : ", directed")},
         {"  repeats", Grouped(edges.repeats) + (edges.repeats == 0 ? ""
                                                 : edges.undirected ? ", stored once"
                                                                    : ", kept")},
         {"  self-loops", Grouped(edges.self_loops)}});
  }
  return FormatSchema(report.schema, details);
}

}  // namespace khop
