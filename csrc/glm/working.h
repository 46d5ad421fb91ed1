/* What the parts of the path solver share: the coefficients, the working set of variables that may
 * move, and the derivatives there.
 *
 * A variable has an `id` among all (score * n_columns + column) and a `slot` in the working set.
 * Gradients are those of the log-likelihood less the penalty, so a step goes along them. */
#ifndef SX_WORKING_H
#define SX_WORKING_H
#include "glm/elastic_net.h"
#include "glm/sweeps.h"

enum { SX_MOST_BLOCK_ROWS = 1 << 16 };

/* One column's coefficient in one score. The penalties are those at the present alpha. */
typedef struct {
    ptrdiff_t id, score;
    const sx_column *column;
    double lasso, ridge, spread;
} sx_coefficient;

typedef struct {
    sx_run *run;
    sx_arena arena;
    const sx_path_problem *problem;
    /* By column. A spread of 0 marks one that is left out. */
    double *spread, *lasso, *ridge;
    /* By id. Outside the working set, `gradient` is at least the size of the true one. */
    double *beta, *gradient;
    /* The working set, in the order of ids, and by slot in it the step that is proposed. */
    sx_coefficient *variables;
    double *step;
    ptrdiff_t size, capacity, n_entries;
    /* Its dense columns, with each score's from its start, and for each worker their partial sums.
     */
    sx_score_term *terms;
    ptrdiff_t *term_starts;
    double *partial_sums;
    /* The scores and derivatives of each row, laid out as in likelihood.h. */
    ptrdiff_t stride;
    double *score, *residual, *hessian, *proba;
    double deviance;
    double *block_sums;
    ptrdiff_t n_block_sums;
    float *coarse_residual;
} sx_working;

/* Starts with the intercepts alone. The caller releases set->arena, also after a failure. */
sx_status sx_open_working(sx_run *run, const sx_path_problem *problem, sx_working *set);

/* Makes the working set the variables that are free, not 0, or have a gradient above what the lasso
 * penalty would be at `entry`. */
sx_status sx_choose_working(sx_working *set, double alpha, double entry);

/* Sets the rows' arrays, the deviance, and the log-likelihood's gradient in the working set. */
sx_status sx_evaluate(sx_working *set);

/* Sets the gradient outside the working set, and gives the largest alpha at which the lasso might
 * let one of those variables in. */
sx_status sx_screen_columns(sx_working *set, bool exactly, double *entry);

/* Into blocks of how many rows to cut these columns, so that a block's entries stay in cache. */
ptrdiff_t sx_block_rows(const sx_working *set);

static inline double sx_smooth_gradient(const sx_working *set, const sx_coefficient *v) {
    return set->gradient[v->id] - v->ridge * set->beta[v->id];
}

/* The subgradient of least size in one variable. It is 0 at the minimum, and its size over the
 * column's spread is the variable's KKT violation. */
static inline double sx_pseudo_gradient(const sx_working *set, const sx_coefficient *v) {
    double beta = set->beta[v->id], smooth = sx_smooth_gradient(set, v);
    if (beta > 0 || (beta == 0 && smooth > v->lasso)) return smooth - v->lasso;
    return beta < 0 || smooth < -v->lasso ? smooth + v->lasso : 0;
}

#endif
