core_sources += files('bins.c', 'sort.c', 'store.c', 'walk.c')
core_sources += files('cuts.c', 'divide.c', 'grow.c', 'search.c', 'subsets.c', 'surrogates.c')
core_sources += files('folds.c', 'prune.c')
exact_simd_sources += files('../simd/screen.c')
