core_sources += files('passes.c')
simd_sources += files('../simd/splines.c')
