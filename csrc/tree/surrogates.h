/* Stand-ins for a split, for the rows that lack its column. */
#ifndef SX_SURROGATES_H
#define SX_SURROGATES_H
#include "tree/search.h"

typedef struct {
    double value;
    double score; /* the share of the rows against the majority that it gets right, net */
    int32_t node, rule;
} sx_surrogate;

/* Requires a question whose two groups are the sides of the split on column `primary`. Finds up to
 * `most` columns that agree with it more than its heavier side does, the best first, and adds
 * their subsets to the store. `ranking` gets their splits, and needs room for most + 1. */
sx_status sx_find_surrogates(sx_run *run, sx_search *search, int32_t primary, ptrdiff_t most,
                             sx_split *ranking, sx_store *store, sx_surrogate *found,
                             ptrdiff_t *n_found);

#endif
