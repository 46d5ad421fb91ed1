core_sources += files('cache.c', 'dual.c', 'expansion.c', 'gram.c', 'round.c', 'working_set.c')
simd_sources += files('../simd/svm_double.c', '../simd/svm_single.c')
