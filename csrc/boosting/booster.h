/* Gradient boosting: each round adds a tree of shrunken Newton steps to each score.
 *
 * The problem is to minimise sum_i w_i loss(y_i, f(x_i)) over sums of trees f. A round replaces the
 * loss by its second-order expansion at the present scores, and grows a tree greedily on that.
 * histogram.h has the split gain, and residuals.h the losses.
 *
 * Friedman (2001), "Greedy function approximation: a gradient boosting machine", with the Newton
 * gain of Chen and Guestrin (2016), "XGBoost: a scalable tree boosting system", and the histograms
 * and leaf-wise growth of Ke and others (2017), "LightGBM". */
#ifndef SX_BOOSTING_BOOSTER_H
#define SX_BOOSTING_BOOSTER_H
#include "boosting/leafwise.h"
#include "boosting/record.h"

/* The layout and the arrays are borrowed, and many boosters can share them. */
typedef struct {
    const sx_histogram_layout *layout;
    const int32_t *y;
    /* NULL if all are 1. Held-out rows may have weight 0: they are scored but teach nothing. */
    const double *weight;
    const double *held_out_weight; /* of the rows in the held-out loss; NULL if there are none */
    ptrdiff_t n_scores;            /* 1 for two classes, else one for each */
    const double *start;           /* the scores of every row before the first round */
    sx_loss loss;
    double learning_rate, subsample; /* both in (0, 1] */
    ptrdiff_t n_drawn_columns;
    /* As in sx_split_rules, but in units of the loss times the rows' weights. */
    double l2, min_hessian, min_weight;
    double row_weight; /* the weight that counts as one independent row */
    ptrdiff_t n_random_cuts;
    const int8_t *monotone; /* needs one score */
    uint64_t seed;
    sx_leafwise_limits limits; /* at least 2 leaves and depth 1 */
} sx_gradient_plan;

/* Callers read `record`, the scores in `rows`, and `losses`. It must stay where it is. */
typedef struct {
    sx_record record;
    sx_boosted_rows rows;
    sx_losses losses;

    sx_gradient_plan plan;
    ptrdiff_t n_rounds;
    sx_leafwise tree;
    double total_weight;
    bool has_many_levels;
    double *steps;        /* by node */
    double *leaf_weights; /* by block and node */
    sx_losses *block_losses;
    sx_sums *block_sums;
    sx_arena arena, workspace;
} sx_booster;

/* Later runs must have no more threads than this one. Close the booster whatever the status. */
sx_status sx_open_booster(sx_run *run, const sx_gradient_plan *plan, sx_booster *booster);
void sx_close_booster(sx_booster *booster);

/* A booster at rest holds only its record and its scores, and borrows no layout and no weights. To
 * wake it, first point its plan to ones that equal those that it had. */
void sx_rest_booster(sx_booster *booster);
sx_status sx_wake_booster(sx_run *run, sx_booster *booster);

/* Sets the step and the size of later trees. Requires from 2 leaves to as many as the plan had. */
static inline void sx_steer_booster(sx_booster *booster, double learning_rate,
                                    ptrdiff_t max_leaves) {
    booster->plan.learning_rate = learning_rate;
    booster->tree.limits.max_leaves = max_leaves;
}

/* Some rounds to add to a booster. */
typedef struct {
    sx_booster *booster;
    ptrdiff_t n_rounds;
    /* Unless NULL, the rounds learn from these weights and draw no subsample of their own. None
     * may exceed the row's weight in the plan, and some row's must be positive. */
    const double *sample;
    sx_losses *losses; /* set after each round */
} sx_rounds;

/* Boosts side by side, a thread for each booster; one booster alone has all the threads. One
 * unit of progress for each round of each. After a failure the boosters can only be closed. */
sx_status sx_boost(sx_run *run, const sx_rounds *rounds, ptrdiff_t n_boosters);

/* The rest are the steps of a round, for a table in shards, where each is taken apart. */

/* The weighted sums of one score's squared gradients, and of its Hessians. */
sx_status sx_sum_squared_residuals(sx_run *run, sx_booster *booster, ptrdiff_t score,
                                   sx_sums *total);

/* The scales follow `losses` and `total_weight`. `squares` is needed only with has_many_levels. */
sx_targets sx_targets_of(const sx_booster *booster, ptrdiff_t score, const double *sample,
                         sx_sums squares);

/* Sets `steps` for the nodes of `tree`. l2 is that of the targets. */
void sx_set_steps(sx_booster *booster, double l2);

/* Adds a step to one score of a node's rows in a block, and returns their training weight. */
double sx_add_to_node(const sx_boosted_rows *rows, ptrdiff_t score, const sx_partition *nodes,
                      ptrdiff_t node, ptrdiff_t block, double step);

#endif
