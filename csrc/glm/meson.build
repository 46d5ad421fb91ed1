core_sources += files('cholesky.c', 'irls.c', 'newton.c', 'products.c', 'ranges.c', 'scores.c', 'tiles.c')
simd_sources += files('../simd/dense.c', '../simd/likelihood.c')
