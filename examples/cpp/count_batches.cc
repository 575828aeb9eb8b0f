// `count_batches TRACKER` prints the vertices and the edges of each batch of an epoch.
#include <khop/client/loader.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  auto access = khop::Access::ForClient({}).value();
  auto client = khop::Client::Open({.tracker = argv[1], .access = access}).value();
  auto seeds = khop::Seeds::OfType(client->schema(), /*type=*/0);
  auto loader = khop::Loader::Create(client, seeds, {.plan = {.fanouts = {15, 10}}}).value();
  while (auto batch = loader->Next().value()) {
    std::cout << batch->CountVertices() << ' ' << batch->CountEdges() << '\n';
  }
}
