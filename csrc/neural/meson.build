core_sources += files('lbfgs.c', 'net.c')
simd_sources += files('../simd/layers.c')
