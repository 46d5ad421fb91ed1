/* AdaBoost.M1, and SAMME for more than two classes, on exact Gini trees. */
#ifndef SX_BOOSTING_ADABOOST_H
#define SX_BOOSTING_ADABOOST_H
#include "tree/bins.h"
#include "tree/store.h"

typedef struct {
    const sx_bins *bins;
    const int32_t *y;
    const double *weight; /* positive */
    ptrdiff_t n_classes, n_rounds, max_depth;
} sx_adaboost_plan;

/* Adds a tree to the empty store for each round, and sets its error and alpha. A leaf adds alpha to
 * the score of its class; two classes have one score, the second's votes less the first's. Each
 * tree shares its alpha among the columns' gains. One unit of progress per round.
 *
 * Ends early after a tree without error, whose alpha outvotes all the others, or before one that is
 * no better than chance. */
sx_status sx_adaboost(sx_run *run, const sx_adaboost_plan *plan, sx_store *store, double *errors,
                      double *alphas, double *gains);

#endif
