#include "glm/descent.h"

#include <math.h>
#include <string.h>

enum { SLOTS_PER_POLL = 64 };

/* Moves one variable to the minimum of the model, and returns the slope that it had. */
static double update(sx_working *set, ptrdiff_t slot, double curvature) {
    const sx_variable *v = set->variables + slot;
    double *residual = set->residual + v->score * set->stride;
    double before = set->beta[v->id] + set->step[slot];
    double pull = sx_column_dot(set->run->level, v->column, residual) + curvature * before;
    double excess = fabs(pull) - v->lasso;
    double after =
        excess > 0 && curvature > 0 ? copysign(excess, pull) / (curvature + v->ridge) : 0;
    if (after == before) return 0;
    set->step[slot] = after - set->beta[v->id];
    sx_column_add_weighted(set->run->level, before - after, v->column,
                           set->curvature + v->score * set->stride, residual);
    return fabs(after - before) * (curvature + v->ridge) / v->spread;
}

/* What score k's residuals have lost since they were `before`, the other classes gain. */
static void pass_on(sx_working *set, ptrdiff_t k, double *before) {
    const double *weight = set->problem->weight;
    ptrdiff_t n = set->problem->z->n_rows, at = k * set->stride;
    for (ptrdiff_t i = 0; i < n; i++) {
        double lost = before[i] - set->residual[at + i], curvature = set->curvature[at + i];
        before[i] = lost * (weight[i] * set->proba[at + i] / (curvature + 1e-300));
    }
    for (ptrdiff_t l = 0; l < set->problem->n_scores; l++) {
        double *residual = set->residual + l * set->stride;
        const double *proba = set->proba + l * set->stride;
        for (ptrdiff_t i = 0; l != k && i < n; i++) residual[i] += proba[i] * before[i];
    }
}

static sx_status sweep(sx_working *set, const double *curvatures, double *steepest) {
    ptrdiff_t n_scores = set->problem->n_scores, slot = 0;
    *steepest = 0;
    for (ptrdiff_t k = 0; k < n_scores; k++) {
        if (n_scores > 1)
            memcpy(set->score, set->residual + k * set->stride,
                   (size_t)set->problem->z->n_rows * sizeof *set->score);
        for (; slot < set->size && set->variables[slot].score == k; slot++) {
            if (slot % SLOTS_PER_POLL == 0 && sx_stopped(set->run)) return SX_STOPPED;
            double slope = update(set, slot, curvatures[slot]);
            if (slope > *steepest) *steepest = slope;
        }
        if (n_scores > 1) pass_on(set, k, set->score);
    }
    return SX_OK;
}

sx_status sx_descend(sx_working *set, double tolerance, ptrdiff_t n_sweeps, double *curvatures) {
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        const sx_variable *v = set->variables + slot;
        if (slot % SLOTS_PER_POLL == 0 && sx_stopped(set->run)) return SX_STOPPED;
        curvatures[slot] =
            sx_column_squares(set->run->level, v->column, set->curvature + v->score * set->stride);
        set->step[slot] = 0;
    }
    for (double steepest = INFINITY; steepest > tolerance && n_sweeps > 0; n_sweeps--)
        SX_TRY(sweep(set, curvatures, &steepest));
    return SX_OK;
}
