core_sources += files('forest.c', 'out_of_bag.c', 'permutation.c')
