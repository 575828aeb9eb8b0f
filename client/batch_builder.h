#pragma once

#include <vector>

#include "client/batch.h"
#include "client/router.h"
#include "sampler/relabeller.h"

namespace khop {

absl::Status CheckPlan(const Schema& schema, const Plan& plan);

// Grows a batch from its seeds, hop by hop. It reuses its buffers, so each thread needs its own.
class BatchBuilder {
 public:
  // `plan` has passed `CheckPlan`. Both must outlive the builder.
  BatchBuilder(Router& router, const Plan& plan) : router_(router), plan_(plan) {}

  // `batch` holds its id and its seeds.
  absl::Status Grow(Batch& batch);

 private:
  absl::Status SampleHop(int hop, Batch& batch);
  absl::Status RelabelHop(int hop, int type, Batch& batch);
  absl::Status GatherColumns(Batch& batch);
  void AddEdgeQueries(Batch& batch, std::vector<GatherQuery>& queries) const;

  Router& router_;
  const Plan& plan_;
  Relabeller relabeller_;
  // By relation.
  std::vector<SampleQuery> samples_;
  std::vector<Relabeller::Piece> pieces_;
};

}  // namespace khop
