/* Newton steps on the active set: the variables that are not 0, with their signs held fixed
 * (Osborne, Presnell and Turlach, 2000, "A new approach to variable selection in least squares
 * problems").
 *
 * The Cholesky factor of the active set's Hessian outlives many steps and alphas. Variables join
 * and leave it one at a time, under the row weights at which it was last formed afresh. */
#ifndef SX_ACTIVE_SET_H
#define SX_ACTIVE_SET_H
#include "glm/cholesky.h"
#include "glm/working.h"

typedef struct {
    sx_cholesky factor;
    sx_coefficient *members; /* by place in the factor */
    int32_t *place;          /* by id; -1 outside the active set */
    sx_column *parts;        /* of the members, in one block of rows */
    /* The members' places by score, each score's ascending from its start. */
    ptrdiff_t *by_score, *score_starts;
    double *work;
    /* As they were when the factor was formed, the second times the root of the row's weight. */
    double *hessian, *proba;
    double *weighed; /* for each worker, a few columns times the rows' Hessians */
} sx_active_set;

/* Takes from set->arena. */
sx_status sx_open_active_set(sx_working *set, sx_active_set *active);

/* Whether a variable is active, or is 0 and should enter since its KKT violation exceeds
 * `tolerance`. */
static inline bool sx_is_active(const sx_working *set, const sx_coefficient *v, double tolerance) {
    double gradient = sx_pseudo_gradient(set, v), least = tolerance * v->spread;
    return set->beta[v->id] != 0 || v->lasso == 0 || gradient > least || gradient < -least;
}

/* Makes the active set the variables that belong. With *afresh, or when it has to, it forms the
 * factor anew at the present coefficients, and then sets *afresh. */
sx_status sx_update_active_set(sx_working *set, sx_active_set *active, double tolerance,
                               bool *afresh);

void sx_deactivate(const sx_working *set, sx_active_set *active, ptrdiff_t id);

/* Multiplies a vector over the working set by the inverse Hessian; it is 0 outside the active set.
 */
void sx_solve_active(const sx_working *set, const sx_active_set *active, double *vector);

#endif
