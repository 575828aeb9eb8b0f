find_package(Arrow CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)

khop_library(khop_ingest
  SOURCES bisection.cc cells.cc coarsening.cc csv_file.cc csv_graph.cc generate.cc halves.cc
          import.cc incoming.cc labels.cc locality_order.cc npy_file.cc npy_graph.cc
          placement.cc store.cc
  PUBLIC khop_graph
  PRIVATE Arrow::arrow_shared hwy::hwy hwy::hwy_contrib re2::re2 TBB::tbb ${METIS_LIBRARY})
