/* Newton steps on a face: the variables that are not 0, their signs held fixed.
 *
 * The Cholesky factor of the face's Hessian outlives many steps and alphas. Variables join and
 * leave it one at a time, under the row weights at which it was last formed afresh. */
#ifndef SX_FACE_H
#define SX_FACE_H
#include "glm/cholesky.h"
#include "glm/working.h"

typedef struct {
    sx_cholesky factor;
    sx_variable *members; /* by place in the factor */
    int32_t *place;       /* by id; -1 outside the face */
    sx_column *parts;     /* of the members, in one block of rows */
    double *work;
    double *curvature, *proba; /* as they were when the factor was formed */
    double *weighed;           /* for each worker, a few columns times the curvature */
} sx_face;

/* Takes from set->arena. */
sx_status sx_open_face(sx_working *set, sx_face *face);

/* Whether a variable is on the face or should be: its slope, if it is 0, exceeds `tolerance`. */
static inline bool sx_belongs(const sx_working *set, const sx_variable *v, double tolerance) {
    double slope = sx_downhill(set, v), least = tolerance * v->spread;
    return set->beta[v->id] != 0 || v->lasso == 0 || slope > least || slope < -least;
}

/* Makes the face the variables that belong. With *afresh, or when it has to, it forms the factor
 * anew at the present curvature, and then sets *afresh. */
sx_status sx_update_face(sx_working *set, sx_face *face, double tolerance, bool *afresh);

void sx_leave_face(const sx_working *set, sx_face *face, ptrdiff_t id);

/* Multiplies a vector over the working set by the inverse Hessian; it is 0 outside the face. */
void sx_solve_on_face(const sx_working *set, const sx_face *face, double *vector);

#endif
