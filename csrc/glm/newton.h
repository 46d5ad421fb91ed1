/* Newton's method with step halving for
 *
 *     minimise  deviance(beta) + sum of penalty[a] beta[a]^2
 *
 * over the coefficients of finite penalty. The others keep their values. */
#ifndef SX_NEWTON_H
#define SX_NEWTON_H
#include "glm/irls.h"

typedef struct {
    const double *penalty;
    /* The search ends when a step promises less than this fall, and either is short or promises
     * nearly as much as the one before. Steps that stay long are the mark of separation. */
    double tolerance;
    double enough; /* it also ends when the objective is below this */
    int most_steps;
} sx_newton_settings;

/* The caller supplies the arrays. */
typedef struct {
    double *beta; /* the start, and then the result */
    double *step; /* the last that was proposed; it is part of beta if `settled` */
    /* The factor of half the Hessian behind that step, as in cholesky.h: of the free coefficients,
     * in a square whose side is their number, padded. */
    double *factor;
    double deviance;
    int n_steps;
    bool converged; /* the tolerance was met */
    bool settled;   /* and the last step was short */
} sx_newton_fit;

/* Requires z to lie within [-1, 1], the scale on which steps are short or long. */
sx_status sx_newton(sx_run *run, const sx_logistic_rows *rows, const sx_newton_settings *settings,
                    sx_newton_fit *fit);

#endif
