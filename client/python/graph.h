#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/negatives.h"
#include "client/python/lending.h"
#include "client/seeds.h"

namespace khop::python {

using Integers = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Reals = nb::ndarray<const double, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Ids = std::variant<Integers, std::vector<std::string>>;

template <typename Id>
std::span<const Id> SpanOf(const Integers& integers) {
  return {reinterpret_cast<const Id*>(integers.data()), integers.size()};
}

// Calls `use` with a span of integer ids or of text ids.
template <typename Use>
auto WithIds(const Ids& ids, const Use& use) {
  const auto* const integers = std::get_if<Integers>(&ids);
  return integers != nullptr ? use(SpanOf<UserId>(*integers)) : use(std::span(std::get<1>(ids)));
}

absl::StatusOr<std::vector<Vertex>> VerticesOf(Router& router, int type, const Ids& ids);

struct Inputs;

// A client for Python. Types are the schema's numbers, and failures raise. Threads may share it.
class Graph {
 public:
  explicit Graph(const Source& source);

  const std::shared_ptr<const Client>& client() const { return *client_; }

  // The value of `work(Router&)`, which runs without the GIL. A mapped graph never waits, so it
  // needs no thread.
  template <typename Work>
  auto Ask(const Work& work) const {
    const std::shared_ptr<const Client>& own = client();
    const auto ask = [&](const std::stop_token& stop) {
      Router router(own, {.stop = stop});
      return work(router);
    };
    return ValueOf(own->has_remote_shards() ? Interruptibly(ask)
                                            : WithoutGil([&] { return ask({}); }));
  }

  // As `khop stats --json`.
  std::string Stats() const;

  // As nanoseconds.
  template <typename Counts>
  NumpyArray FromUserTimes(const Counts& counts) const;

  NumpyArray LookUp(int type, const std::string& column, const Ids& ids) const;
  // Of a split or else of the whole type, by ascending id and as a batch's `n_id` has them.
  NumpyArray Members(int type, const std::optional<std::string>& split) const;
  std::vector<std::string> TextsOf(int type, const Integers& vertices) const;
  // One batch of all the seeds, as `Lender` gives it.
  nb::dict Sample(const Inputs& inputs, const ArrayOptions& options, uint64_t seed) const;
  // Such a batch of all edges among these vertices, which may repeat.
  nb::dict Induce(const std::vector<Ids>& ids_by_type) const;
  // One source's after another's, as `n_id`.
  NumpyArray Negatives(int relation, const Ids& ids, const NegativeOptions& options,
                       uint64_t seed) const;

 private:
  std::string tracker_;
  Access access_;
  ProcessLocal<std::shared_ptr<const Client>> client_;
};

}  // namespace khop::python
