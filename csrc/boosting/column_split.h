/* The best split of one column, given its histogram in a node.
 *
 * A leaf whose gradients sum to G and Hessians to H has the value G / (H + l2), and a split gains
 *
 *     G_L^2 / (H_L + l2) + G_R^2 / (H_R + l2) - G^2 / (H + l2),
 *
 * which is twice equation 7 of Chen and Guestrin (2016), "XGBoost: a scalable tree boosting
 * system", with l2 for their lambda and no gamma. Our G has the opposite sign to theirs, so the
 * value lacks the minus of their equation 5. A split's score is its gain times the node's H.
 * set_scores computes it, in the rearranged form of SX_CUT_SCORE in histogram.h. */
#ifndef SX_BOOSTING_COLUMN_SPLIT_H
#define SX_BOOSTING_COLUMN_SPLIT_H
#include "boosting/layout.h"

/* The best subset of so few levels gains no more by chance than the best cut of a number does. */
enum { SX_FEW_LEVELS = 8 };
enum { SX_MOST_CHANNELS = 2 };

/* Which splits a tree may make. Amounts are on the scale of the histograms. */
typedef struct {
    /* A histogram has a second channel if min_weight is not 0, with weights in place of Hessians.
     */
    ptrdiff_t n_channels, channel_stride;
    double l2;
    double min_hessian, min_weight; /* of each side */
    /* What a degree of freedom gains on average when the gradients are noise. A subset pays this
     * for each level of the node beyond SX_FEW_LEVELS, since each could have gone either way. */
    double chance_gain;
    ptrdiff_t n_random_cuts; /* if not 0, only so many cuts of a column are tried in a node */
    const int8_t *monotone;  /* 1, -1 or 0 by the column's position, or NULL */
} sx_split_rules;

/* The values that monotone splits above a node leave open to its leaves. */
typedef struct {
    double lowest, highest;
} sx_bounds;

typedef struct {
    const sx_split_rules *rules;
    const sx_slotted_column *column;
    const sx_sums *slots;  /* of the first channel */
    const sx_sums *totals; /* by channel */
    sx_bounds bounds;
    uint64_t seed; /* the node's */
} sx_column_sums;

typedef struct {
    uint8_t goes_left[SX_MISSING_BIN + 1]; /* by bin */
    double threshold;                      /* for numbers: x < threshold goes left */
    sx_sums left[SX_MOST_CHANNELS];
} sx_bin_cut;

/* The histogram of one column. */
typedef struct {
    sx_split_rules rules;
    sx_sums slots[SX_MOST_CHANNELS * (SX_MISSING_BIN + 1)];
} sx_lone_histogram;

/* Returns `sums` with its slots in `room`, all empty. */
sx_column_sums sx_empty_column(sx_column_sums sums, sx_lone_histogram *room);

static inline double sx_leaf_value(sx_sums sums, double l2, sx_bounds bounds) {
    double value = sums.gradient / (sums.hessian + l2);
    return value < bounds.lowest ? bounds.lowest : value > bounds.highest ? bounds.highest : value;
}

/* The highest score of any split that the rules allow, or 0. A score below `to_beat` may be given
 * as 0. */
double sx_best_cut_score(const sx_histogram_kernels *kernels, const sx_column_sums *sums,
                         double to_beat);

/* Takes the first split whose score is at least `enough`, of which there must be one. Missing
 * values, if the node has none, go to the side of the larger Hessian, and levels that it lacks go
 * with them. */
void sx_choose_cut(const sx_column_sums *sums, double enough, sx_bin_cut *cut);

#endif
