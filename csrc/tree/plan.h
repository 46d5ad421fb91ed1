/* The settings and the training data of a classification tree. */
#ifndef SX_TREE_PLAN_H
#define SX_TREE_PLAN_H
#include "tree/bins.h"

typedef enum { SX_GINI, SX_ENTROPY, SX_AGREEMENT /* of surrogates only */ } sx_criterion;

/* What to grow. Of equal splits the first column wins, and then the lowest cut. */
typedef struct {
    const sx_bins *bins;
    const int32_t *y;
    ptrdiff_t n_classes;
    sx_criterion criterion;
    ptrdiff_t min_split, min_leaf, max_depth; /* in rows; the root has depth 0 */
    bool counts_cases; /* weights are whole numbers of cases, and the two least sizes count those */
    ptrdiff_t n_tried; /* columns drawn at each node; 0 for all */
    bool guards_categories; /* against fitting noise: see category_split.h */
    bool between_bins;      /* never cut within a bin */
    /* A leaf's vote is the mean risk factor of its rows. With `shares` it is shared out among their
     * classes; without, it all goes to the leaf's own. */
    bool shares;
    /* A row's weight is multiplied by its class's factor: one for choosing splits, and one for
     * shares, classes and risks. NULL stands for ones. */
    const double *split_factor, *risk_factor;
    const double *loss; /* [truth * n_classes + prediction]; NULL for 0-1 loss */
    /* With `surrogates`, a split is judged on the rows that have its column, and the others follow
     * up to max_surrogates surrogate splits. Without, they go to the side that gains more. */
    bool surrogates;
    ptrdiff_t max_surrogates;
    bool class_masses; /* keep them for every node; not with `shares` */
    /* Unless NULL, gets the leaf of each row in use. Not with `surrogates`, nor for two growers. */
    int32_t *leaves;
    bool shares_columns; /* of a large node among threads, where trees cannot be shared */
} sx_tree_plan;

static inline bool sx_tries_all_columns(const sx_tree_plan *plan) {
    return plan->n_tried == 0 || plan->n_tried >= plan->bins->x.n_columns;
}

/* The risk that a unit of weight bears. */
static inline double sx_cost(const sx_tree_plan *plan, int32_t truth, int32_t prediction) {
    double loss =
        plan->loss ? plan->loss[truth * plan->n_classes + prediction] : truth != prediction;
    return plan->risk_factor ? loss * plan->risk_factor[truth] : loss;
}

#endif
