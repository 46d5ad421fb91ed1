core_sources += files('bins.c', 'sort.c', 'store.c', 'walk.c')
