find_package(Arrow CONFIG REQUIRED)
find_package(Parquet CONFIG REQUIRED)
find_package(re2 CONFIG REQUIRED)
find_package(TBB CONFIG REQUIRED)
find_package(tomlplusplus CONFIG REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)
find_library(METIS_LIBRARY metis REQUIRED)
find_library(ZIP_LIBRARY zip REQUIRED)

khop_library(khop_ingest
  SOURCES aliases.cc array.cc blueprint.cc edge_tables.cc generate.cc halves.cc id_list.cc import.cc
          incoming.cc placement.cc result_table.cc reverses.cc store.cc vertex_tables.cc
          columns/attributes.cc columns/categories.cc columns/id_cells.cc columns/id_map.cc
          columns/label_columns.cc columns/label_kinds.cc columns/names.cc columns/numbers.cc
          columns/roles.cc
          order/bisection.cc order/coarsening.cc order/locality_order.cc
          readers/drawn_splits.cc readers/edge_reader.cc readers/edge_roles.cc readers/splits.cc
          readers/vertex_reader.cc readers/vertex_roles.cc readers/vertex_table.cc
          results/csv_sink.cc results/parquet_sink.cc
          sources/layouts.cc sources/named_files.cc sources/ogb.cc sources/schema_file.cc
          sources/settings.cc
          tables/array_table.cc tables/cells.cc tables/index_lists.cc tables/line_reader.cc
          tables/npy_file.cc tables/parquet_table.cc tables/parse.cc tables/parts.cc
          tables/row_filter.cc tables/scan.cc tables/table_file.cc tables/text_formats.cc
          tables/text_head.cc tables/text_layout.cc tables/text_marks.cc tables/text_table.cc
  PUBLIC khop_graph
  PRIVATE absl::time Arrow::arrow_shared Parquet::parquet_shared hwy::hwy hwy::hwy_contrib
          nlohmann_json::nlohmann_json re2::re2 TBB::tbb tomlplusplus::tomlplusplus
          ${ICONV_LIBRARY} ${METIS_LIBRARY} ${ZIP_LIBRARY})
