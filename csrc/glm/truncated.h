/* Newton steps without the Hessian: preconditioned conjugate gradients on
 *
 *     (information + penalty) step = gradient,
 *
 * stopped early while the minimum is far (Dembo and Steihaug, 1983, "Truncated-Newton algorithms
 * for large-scale unconstrained optimization"; for this model Lin, Weng and Keerthi, 2008, "Trust
 * region Newton method for large-scale logistic regression"). A product with the Hessian is one
 * pass over the design, and memory is a few vectors and the rows' probabilities.
 *
 * Where probabilities near 0 or 1 leave the Hessian almost singular, a step can overshoot by far.
 * The next ones are then damped as in Levenberg and Marquardt's method, which also shortens their
 * solves.
 *
 * The preconditioner is the diagonal that the Hessian would have if each score's columns were
 * centred under its own row weights. Among many classes only differences of scores matter, so the
 * search stays where each column's coefficients sum to 0. All vectors are packed as in design.h. */
#ifndef SX_TRUNCATED_H
#define SX_TRUNCATED_H
#include "glm/design.h"

typedef struct {
    const sx_logistic_rows *rows;
    const double *penalty; /* by column; infinity holds its coefficients */
    sx_level level;
    sx_packing packing;
    sx_tiling tiling;
    ptrdiff_t tile_rows;
    double *proba; /* of each row and class; for two classes the row's Hessian */
    double *centre, *inverse_diagonal;
    double *by_score;
    double *beta; /* of the latest gradient pass, if the rows lie elsewhere and keep no `proba` */
    const double *vector; /* of the pass that is running */
    double first_residual, last_decrement;
    double damping, last_curvature; /* the second along the latest step, per unit of length */
    ptrdiff_t most_products;        /* with the Hessian, in one step */
} sx_truncated;

/* Test arena->failed afterwards. */
sx_truncated sx_plan_truncated(const sx_run *run, sx_arena *arena, const sx_logistic_rows *rows,
                               const double *penalty, ptrdiff_t most_products);

/* Reads the rows at these coefficients. Then the tiling's sums are the gradient of the
 * log-likelihood, followed by the deviance. */
sx_status sx_gradient_pass(sx_run *run, sx_truncated *solver, const double *beta);

/* Makes one of the other passes, at the coefficients of the latest gradient pass. */
sx_status sx_hessian_pass(sx_run *run, sx_truncated *solver, sx_pass_kind kind,
                          const double *direction);

typedef struct {
    double decrement; /* gradient . step */
    bool exact;       /* the step is as accurate as the last must be */
    bool cut_short;   /* it is less accurate than was wanted */
} sx_truncated_step;

/* Sets `step` from the gradient at the latest pass, which it spoils, as it does `work`. `tolerance`
 * is the Newton decrement at which the caller will stop. In a column without a penalty, the first
 * of many scores does not move. */
sx_status sx_solve_truncated(sx_run *run, sx_truncated *solver, double tolerance, double *gradient,
                             double *work, double *step, sx_truncated_step *found);

/* Tells the solver what multiple of its step was taken. */
void sx_adapt_damping(sx_truncated *solver, double length);

#endif
