/* Newton's method with step halving for
 *
 *     minimise  deviance(beta) + sum of penalty[column] beta[score, column]^2
 *
 * This is iteratively reweighted least squares (Nelder and Wedderburn, 1972, "Generalized linear
 * models"). Steps come from the factor of the Hessian, or from truncated.h. */
#ifndef SX_NEWTON_H
#define SX_NEWTON_H
#include "glm/cholesky.h"
#include "glm/design.h"

typedef struct {
    /* By column. Infinity holds a column's coefficients at their start. Of many scores, 0 holds the
     * first, since only differences matter; a penalised column's must start with a sum of 0. The
     * coefficients that are not held are free. */
    const double *penalty;
    /* The search ends when the Newton decrement, the fall that a step predicts, is below this, and
     * either the step is short or the decrement has stopped shrinking. Steps that stay long are the
     * mark of separation. */
    double tolerance;
    double
        enough; /* it also ends below this: 0, or without a penalty a tenth of the least weight */
    int most_steps;
    /* Of truncated steps: the most products with the Hessian in one, and whether to end after a
     * step that wanted more, since the caller has a cheaper way. */
    ptrdiff_t most_products;
    bool gives_up;
} sx_newton_settings;

/* The caller supplies the arrays. The first two have a row per score. */
typedef struct {
    double *beta; /* the start, and then the result */
    double *step; /* the last that was proposed; it is part of beta if `settled` */
    /* The factor of half the Hessian behind that step, by the free coefficients. Only a lone
     * score's exclusive columns may be leading. NULL asks for truncated steps. */
    const sx_cholesky *factor;
    double deviance;
    int n_steps;
    bool converged; /* the tolerance was met */
    bool settled;   /* and the last step was short */
} sx_newton_fit;

/* Requires z to lie within [-1, 1], the scale on which steps are short or long. */
sx_status sx_newton(sx_run *run, const sx_logistic_rows *rows, const sx_newton_settings *settings,
                    sx_newton_fit *fit);

/* One partition's part of a pass that sx_newton asks of rows elsewhere. It is left in the sums of
 * `tiling`, which the arena holds. */
sx_status sx_partition_sums(sx_run *run, sx_arena *arena, const sx_logistic_rows *rows,
                            const sx_pass *pass, sx_tiling *tiling);

#endif
