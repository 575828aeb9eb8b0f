khop_library(khop_sampler
  SOURCES find.cc floyd.cc gather.cc neighbours.cc relabeller.cc schedule.cc
  PUBLIC khop_graph
  PRIVATE hwy::hwy hwy::hwy_contrib)
