/* Gradient boosting: each round adds a tree of shrunken Newton steps to each score. */
#ifndef SX_BOOSTING_GRADIENT_H
#define SX_BOOSTING_GRADIENT_H
#include "boosting/leafwise.h"
#include "simd/residuals.h"
#include "tree/store.h"

typedef struct {
    const sx_bins *bins;
    const int32_t *y;
    const double *weight; /* positive; NULL if all are equal */
    ptrdiff_t n_scores;   /* 1 for two classes, else one for each */
    const double *start;  /* the scores of every row before the first round */
    sx_loss loss;
    ptrdiff_t n_rounds;
    ptrdiff_t n_credited;            /* the first rounds, which count towards the gains */
    double learning_rate, subsample; /* both in (0, 1] */
    uint64_t seed;
    sx_leafwise_limits limits; /* at least 2 leaves and depth 1 */
} sx_gradient_plan;

/* Appends n_scores trees for each round, whose leaves add to the score of that position. Sets the
 * mean loss after each round, and adds to each column's gain, in arbitrary units. One unit of
 * progress per round. */
sx_status sx_boost_gradient(sx_run *run, const sx_gradient_plan *plan, sx_store *store,
                            double *risks, double *gains);

#endif
