#pragma once

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "client/python/lending.h"
#include "client/seeds.h"

namespace khop::python {

using Integers = nb::ndarray<const int64_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Ids = std::variant<Integers, std::vector<std::string>>;

// A client for Python. Types are the schema's numbers, and failures raise. Threads may share it.
class Graph {
 public:
  explicit Graph(const Source& source);

  const std::shared_ptr<const Client>& client() const { return *client_; }

  // The fingerprint, and lists of `types` and `relations`.
  nb::dict Describe() const;
  // As `khop stats --json`.
  std::string Stats() const;

  Seeds SeedsOfIds(int type, const Ids& ids) const;
  // Without a split, all of the type.
  Seeds SeedsOfSplit(int type, const std::optional<std::string>& split, bool in_id_order) const;

  NumpyArray LookUp(int type, const std::string& column, const Ids& ids) const;
  // Of listed seeds, as a batch has it.
  NumpyArray NumbersOf(const Seeds& seeds) const;
  std::vector<std::string> TextsOf(int type, const Integers& vertices) const;
  // One batch of all the seeds, as `Lender` gives it.
  nb::dict Sample(const Seeds& seeds, const ArrayOptions& options, uint64_t seed) const;

 private:
  template <typename Work>
  auto Ask(const Work& work) const;

  std::string tracker_;
  Access access_;
  ProcessLocal<std::shared_ptr<const Client>> client_;
};

}  // namespace khop::python
