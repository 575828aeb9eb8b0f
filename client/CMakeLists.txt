khop_library(khop_client
  SOURCES arrays.cc batch.cc batch_builder.cc batch_columns.cc cache_filler.cc client.cc
          client_stats.cc edge_seeds.cc frontier.cc negatives.cc numbering.cc plan.cc target_filter.cc
          cluster_stats.cc cluster_stats_json.cc cover.cc directory.cc exchanges.cc loader.cc
          mapped_shard.cc portions.cc remote_shard.cc replicas.cc router.cc row_cache.cc scout.cc
          seeds.cc server_stats.cc throughput.cc user_ids.cc value_checks.cc
          seed_arrays.cc times.cc
          times.cc
          aggregate.cc edge_blocks.cc group_deal.cc node2vec.cc walks.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing hwy::hwy hwy::hwy_contrib nlohmann_json::nlohmann_json)
set_source_files_properties(arrays.cc PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
