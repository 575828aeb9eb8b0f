khop_library(khop_client
  SOURCES aggregate.cc arrays.cc batch.cc batch_builder.cc batch_columns.cc cache_filler.cc
          client.cc client_stats.cc cluster_stats.cc cluster_stats_json.cc cover.cc directory.cc
          edge_blocks.cc edge_seeds.cc exchanges.cc frontier.cc group_deal.cc loader.cc
          mapped_shard.cc negatives.cc node2vec.cc numbering.cc plan.cc portions.cc remote_shard.cc
          replicas.cc router.cc row_cache.cc scout.cc seed_arrays.cc seeds.cc server_stats.cc
          target_filter.cc throughput.cc times.cc user_ids.cc value_checks.cc walks.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing hwy::hwy hwy::hwy_contrib nlohmann_json::nlohmann_json)
set_source_files_properties(arrays.cc PROPERTIES
  COMPILE_OPTIONS "-fno-math-errno;-fno-trapping-math")
