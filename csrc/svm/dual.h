/* The dual problem of the two-class SVM, for labels y of -1 and +1:
 *
 *     minimise c'Kc / 2 - y'c   subject to   sum(c) = 0   and   0 <= y[i] c[i] <= bound[i].
 *
 * The residuals y - Kc are minus the gradient. The gap is the largest residual whose coefficient
 * can rise less the smallest whose coefficient can fall; at the optimum it is not positive.
 *
 * Each round improves a block of the worst rows and those on the margin, and then brings the
 * residuals up to date. Rows that look settled are set aside, and all are checked again before the
 * end. The result is the same, bit for bit, for any number of threads and any size of cache. */
#ifndef SX_SVM_DUAL_H
#define SX_SVM_DUAL_H
#include <stdint.h>

#include "runtime/arena.h"
#include "runtime/run.h"
#include "svm/kernel.h"

typedef struct sx_dual sx_dual;

typedef enum {
    SX_SOLVED,
    SX_UNFINISHED,  /* the steps ran out, or became too small to change a coefficient */
    SX_IMPRECISE,   /* the kernel is `single`, and its rounding could pass the tolerance */
    SX_INSEPARABLE, /* the bounds are infinite, and no margin is 1e-6 of the points' extent */
    SX_OVERFLOWED   /* a residual or kernel value is not finite */
} sx_dual_outcome;

typedef struct {
    const double *bound; /* by point: not negative, and either 0 or infinite if one is infinite */
    /* Starts from this multiple of the last solve's coefficients, which must lie within the bounds.
     * 0 starts afresh, and is required at first. */
    double growth;
    double tolerance; /* for the gap */
    int64_t most_steps;
} sx_dual_settings;

typedef struct {
    double *coefficient, *residual; /* by point; the caller's memory */
    double intercept, gap;
    int64_t n_steps;
    sx_dual_outcome outcome;
} sx_dual_solution;

/* Copies what it needs, except the kernel's table. The solver lives until the arena is released.
 * It takes the points as float32 or float64, at most `cache_bytes` of kernel rows, and O(n). */
sx_status sx_dual_open(sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, const double *y, double cache_bytes,
                       sx_dual **opened);

/* May be called again, with a run of no more threads, unless it failed. Counts a unit of progress
 * per round. */
sx_status sx_dual_solve(sx_run *run, sx_dual *dual, const sx_dual_settings *settings,
                        sx_dual_solution *solution);

#endif
