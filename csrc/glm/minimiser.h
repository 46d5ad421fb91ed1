/* Proximal Newton's method on the working set.
 *
 * Coordinate descent gives the steps while the signs are in doubt. Then it would crawl, and steps
 * on the face of the nonzero variables take over: by the factor of face.h where that is affordable,
 * or else by the Hessian's diagonal, either corrected by L-BFGS. Any step is halved until the
 * objective falls. */
#ifndef SX_MINIMISER_H
#define SX_MINIMISER_H
#include "glm/face.h"
#include "glm/secants.h"

typedef struct {
    sx_working *set;
    sx_face face;
    sx_secants secants;
    /* By slot: beta, the downhill slope and that of the smooth part, all before the step. */
    double *start, *slope, *smooth;
    double *direction, *diagonal;
    ptrdiff_t capacity;
    double stretch; /* how much longer than the factor's own steps have proved right */
    /* Work, in evaluations: what the factor's age has cost, and what forming one may. */
    double wasted, affordable;
    double n_uses; /* the alphas that a factor formed now would serve; the caller may set it */
    bool stale;
} sx_minimiser;

sx_status sx_open_minimiser(sx_working *set, sx_minimiser *minimiser);

/* Works until no variable's slope over its spread exceeds `tolerance`, or no step helps. Leaves the
 * set evaluated. */
sx_status sx_minimise(sx_minimiser *minimiser, double tolerance, bool *converged);

#endif
