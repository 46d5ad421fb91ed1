core_sources += files()
simd_sources += files()
