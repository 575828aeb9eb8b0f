khop_library(khop_client
  SOURCES batch.cc batch_builder.cc client.cc cluster_stats.cc cover.cc directory.cc exchanges.cc
          loader.cc mapped_shard.cc remote_shard.cc router.cc seeds.cc throughput.cc
  PUBLIC khop_sampler khop_tracker
  PRIVATE khop_proto_packing)
