#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/files.h"

// A bundle is a folder of files as one string. Each file starts with a line "@@NAME".
namespace khop::fuzz {

ScratchFolder NewScratchFolder();

// Imports by the bundle's graph.toml if it has one, and otherwise by the names of its files. Large
// graphs, which a few bytes can declare, are refused.
absl::Status ImportBundle(std::string_view bundle, const Path& out, bool wide_edges = false);

// Small graphs in each of the layouts and text formats.
std::vector<std::string> SampleBundles();

// A file as numpy.save writes it.
std::string Npy(std::string_view type, std::string_view shape, std::string_view data);

}  // namespace khop::fuzz
