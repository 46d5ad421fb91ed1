/* Sums of many small trees, on rows that are ranked once against the trees' own cuts.
 *
 * A row becomes a few bytes, one for each "scale": its rank among up to 254 cuts of a number, or a
 * bit for which of 8 levels it has. Every split is then a test of a byte, and is applied to all
 * rows, a vector at a time and with no branch. Ranks lose nothing, so the sums are those of a walk
 * down the trees, bit for bit. Compare Lucchese and others (2016), "Exploiting CPU SIMD extensions
 * to speed-up document scoring with tree ensembles". */
#ifndef SX_BOOSTING_RANKED_H
#define SX_BOOSTING_RANKED_H
#include "tree/walk.h"

/* As sx_sum_leaves, which it calls if the rows or trees are too few, or the trees too large. */
sx_status sx_sum_boosted_leaves(sx_run *run, const sx_trees *trees, ptrdiff_t first, ptrdiff_t last,
                                const sx_matrix *x, ptrdiff_t n_outputs, double *sums);

/* Sets each row's rank in a column: how many of 1 to 254 ascending cuts it is not below. A missing
 * value gets 255. */
void sx_rank_column(const sx_matrix *x, ptrdiff_t column, const double *cuts, int n_cuts,
                    uint8_t *ranks);

#endif
