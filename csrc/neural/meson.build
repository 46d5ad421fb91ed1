core_sources += files('net.c')
simd_sources += files('layers_double.c', 'layers_single.c')
