/* What a tree is fitted to: each row's gradient and Hessian, as whole numbers. */
#ifndef SX_BOOSTING_TARGETS_H
#define SX_BOOSTING_TARGETS_H
#include "boosting/column_split.h"
#include "boosting/residuals.h"

/* Scores this close, relative to their size, count as tied. Otherwise rounding would tell a row of
 * weight 2 from the row given twice. */
#define SX_TIE_FACTOR (1 - 1e-9)
/* A gain below this could be made by rounding the targets. */
#define SX_NOISE_GAIN 4096.0

/* Gradients and Hessians are multiplied by `scale` and rounded to whole numbers, and so are weights
 * by `weight_scale`. No sum of their sizes may pass 2^50. */
typedef struct {
    sx_loss loss;
    const double *residuals;
    const double *weight; /* NULL if all are 1 */
    double scale, weight_scale;
    sx_split_rules rules;
    ptrdiff_t n_drawn_columns; /* each node searches so many, drawn at random */
} sx_targets;

/* A score under the result can neither win nor tie, so how columns are shared changes nothing. */
static inline double sx_raise_bar(double to_beat, double score) {
    double lead = score * (SX_TIE_FACTOR * SX_TIE_FACTOR);
    return lead > to_beat ? lead : to_beat;
}

#endif
