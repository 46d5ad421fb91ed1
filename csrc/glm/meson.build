core_sources += files(
  'cholesky.c',
  'columns.c',
  'descent.c',
  'face.c',
  'irls.c',
  'minimiser.c',
  'newton.c',
  'path.c',
  'products.c',
  'ranges.c',
  'scores.c',
  'secants.c',
  'tiles.c',
  'working.c',
)
simd_sources += files('../simd/dense.c', '../simd/likelihood.c', '../simd/sweeps.c')
