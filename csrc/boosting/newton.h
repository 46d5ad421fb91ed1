/* The values of a tree's leaves: shrunken Newton steps that cannot raise the loss. */
#ifndef SX_BOOSTING_NEWTON_H
#define SX_BOOSTING_NEWTON_H
#include "boosting/leafwise.h"
#include "simd/residuals.h"

typedef struct {
    const sx_scored_rows *rows;
    double rate, longest;
    double *steps;     /* by node; 0 unless it is a leaf */
    sx_sums *by_block; /* by block and node: slope and curvature */
} sx_newton;

/* Requires 0 < learning_rate <= 1. Test the arena afterwards. */
sx_newton sx_new_newton(sx_arena *arena, const sx_scored_rows *rows, double learning_rate,
                        ptrdiff_t max_leaves);

/* Sets `steps` from the sampled rows of each leaf, and adds them to score k of all rows. */
sx_status sx_step_leaves(sx_run *run, const sx_newton *newton, const sx_leafwise *tree,
                         ptrdiff_t k);

#endif
