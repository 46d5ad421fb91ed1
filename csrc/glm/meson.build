core_sources += files('products.c', 'tiles.c')
simd_sources += files('../simd/dense.c')
