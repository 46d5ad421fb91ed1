core_sources += files(
  'adaboost.c',
  'cuts.c',
  'gradient.c',
  'layout.c',
  'leafwise.c',
  'partition.c',
  'risk.c',
  'search.c',
)
simd_sources += files('../simd/residuals.c')
exact_simd_sources += files('../simd/histogram.c')
