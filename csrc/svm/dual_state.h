/* What dual.c, which steers the solver, shares with round.c, which takes its steps. */
#ifndef SX_SVM_DUAL_STATE_H
#define SX_SVM_DUAL_STATE_H
#include <math.h>

#include "svm/dual.h"
#include "svm/gram.h"
#include "svm/working_set.h"

typedef struct {
    double coefficient, low, high;
    double y;
    double rounding; /* the error of its kernel values, roughly */
    ptrdiff_t point;
} sx_variable;

/* Arrays are by position, which shrinking permutes. */
struct sx_dual {
    sx_gram gram;
    ptrdiff_t n_points, n_active;
    sx_variable *variables;
    sx_svm_urges urges;
    double squared_noise; /* what rounding in the kernel may have done to a residual */
    double goal;          /* for the gap: the tolerance, less what the noise could hide */
    sx_swap *swaps;

    sx_working_set set;
    sx_svm_block block;
    ptrdiff_t *moved;
    double *fall_of_moved;

    const sx_dual_settings *settings;
    sx_dual_solution *solution;
    bool hard;
};

static inline void sx_mark_bounds(sx_dual *dual, ptrdiff_t i) {
    const sx_variable *v = &dual->variables[i];
    dual->urges.no_rise[i] = v->coefficient < v->high ? 0 : INFINITY;
    dual->urges.no_fall[i] = v->coefficient > v->low ? 0 : INFINITY;
}

static inline double sx_squared_noise(const sx_variable *v) {
    return v->coefficient * v->rounding * (v->coefficient * v->rounding);
}

/* Solves a block of the worst active rows, and updates the active residuals. The urges must have
 * been surveyed. */
sx_status sx_dual_round(sx_run *run, sx_dual *dual, ptrdiff_t *n_moved);

#endif
