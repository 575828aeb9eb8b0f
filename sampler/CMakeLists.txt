khop_library(khop_sampler
  SOURCES copy_rows.cc destinations.cc find.cc floyd.cc fold_rows.cc gather.cc hubs.cc lowest.cc
          member_set.cc neighbours.cc reduce.cc relabeller.cc sample_spec.cc schedule.cc
  PUBLIC khop_graph
  PRIVATE hwy::hwy hwy::hwy_contrib)
# GCC would pack the unrolled bit scans into vectors, by shuffles that cost more than they save.
set_source_files_properties(relabeller.cc PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
