core_sources += files(
  'adaboost.c',
  'bands.c',
  'batch.c',
  'booster.c',
  'column_split.c',
  'layout.c',
  'leafwise.c',
  'lookahead.c',
  'node_split.c',
  'partition.c',
  'ranked.c',
  'rare_split.c',
  'record.c',
  'risk.c',
  'shard.c',
  'sparse_bins.c',
)
simd_sources += files('residuals.c', 'tile.c')
exact_simd_sources += files('division.c', 'histogram.c')
