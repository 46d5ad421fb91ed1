/* Minimises a smooth function without constraints by limited-memory BFGS, with a line search that
 * meets Wolfe's conditions.
 *
 * Liu and Nocedal (1989), "On the limited memory BFGS method for large scale optimization",
 * Mathematical Programming 45, 503-528. */
#ifndef SX_LBFGS_H
#define SX_LBFGS_H
#include "runtime/run.h"

typedef struct {
    /* Sets the value, which may be infinite or NaN far from the start, and the gradient. */
    sx_status (*evaluate)(void *data, const double *at, double *value, double *gradient);
    void *data;
    ptrdiff_t size;
    /* Unless NULL, `evaluate` is quicker with this in place of `data`, but only as precise as
     * float32. The search begins with it, and changes to `data` when its gains come near that
     * rounding. Convergence and the final value always rest on `data`. */
    void *rough_data;
} sx_objective;

/* The search has converged when ten iterations together gain less than `tolerance` times the value,
 * when the value is under `low_enough`, when half the gradient's squared length is under
 * `gradient_tolerance` times the value, or when no step downhill lowers it. */
typedef struct {
    ptrdiff_t max_iterations;
    double tolerance, low_enough, gradient_tolerance;
    bool uncounted; /* the iterations are not units of progress */
} sx_stopping;

typedef struct {
    double value;
    ptrdiff_t n_iterations;
    bool converged;
} sx_minimum;

/* Moves `at` from the start to the minimum. Counts a unit of progress per iteration. */
sx_status sx_lbfgs(sx_run *run, const sx_objective *objective, const sx_stopping *stopping,
                   double *at, sx_minimum *minimum);

#endif
