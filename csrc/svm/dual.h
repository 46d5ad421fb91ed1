/* Solves the dual problem of dual_problem.h by decomposition on two levels.
 *
 * A round (round.h) selects a working set of up to 1,200 rows (working_set.h), improves their
 * coefficients two at a time with the others held fixed (smo.h), and then updates every residual.
 * Rounds repeat until the KKT violation is within the tolerance.
 *
 * Rows that cannot move for now are set aside, and all are checked again before the end. This is
 * the shrinking of Joachims (1999), "Making large-scale SVM learning practical". The result is the
 * same, bit for bit, for any number of threads and any size of cache. */
#ifndef SX_SVM_DUAL_H
#define SX_SVM_DUAL_H
#include "runtime/arena.h"
#include "runtime/run.h"
#include "svm/dual_problem.h"
#include "svm/kernel.h"

typedef struct sx_dual sx_dual;

/* Copies what it needs, except the kernel's table and the packed rows, which a `single` kernel
 * requires. The solver lives until the arena is released. It takes the points as float32 or
 * float64, at most `cache_bytes` of kernel rows, and O(n). */
sx_status sx_dual_open(sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, const double *y, double cache_bytes,
                       sx_dual **opened);

/* May be called again, with a run of no more threads, unless it failed. Counts a unit of progress
 * per round. */
sx_status sx_dual_solve(sx_run *run, sx_dual *dual, const sx_dual_settings *settings,
                        sx_dual_solution *solution);

#endif
