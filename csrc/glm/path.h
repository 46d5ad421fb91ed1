/* The elastic net along a path of alphas:
 *
 *     minimise  deviance / 2 + alpha sum of factor (l1_ratio |b| + (1 - l1_ratio) b^2 / 2)
 *
 * where b is a coefficient times its column's unit. Each solution starts from those before it,
 * works on the variables that the strong rule keeps, and is then checked against all. */
#ifndef SX_PATH_H
#define SX_PATH_H
#include "glm/columns.h"

typedef struct {
    const sx_columns *z;
    const int32_t *y;
    const double *weight; /* sums to 1; 0 for rows that are held out */
    ptrdiff_t n_scores;   /* 1 for two classes, or else the number of classes */
    double l1_ratio;
    /* These two lack the intercept, which is free. */
    const double *factor; /* infinity leaves a column out */
    const double *unit;   /* NULL for the weighted standard deviations */
    const double *alphas; /* positive and descending */
    ptrdiff_t n_alphas;
    /* Of the optimality conditions, as a share of the steepest gradient where the path begins. It
     * narrows with the square root of alpha. */
    double tolerance;
} sx_path_problem;

typedef struct {
    /* The caller supplies these three. Solution t is entries starts[t] to starts[t + 1] below. */
    int64_t *starts;
    double *deviance;
    double *spread;     /* by column, its standard deviation; 0 if it is left out */
    int64_t *variables; /* score * n_columns + column */
    double *values;     /* not 0 */
    double first_alpha; /* below this the lasso begins to use penalised columns */
    ptrdiff_t n_unconverged;
} sx_path;

/* The entries are taken from `results`. Counts one unit of progress per alpha. */
sx_status sx_fit_path(sx_run *run, sx_arena *results, const sx_path_problem *problem,
                      sx_path *path);

#endif
