/* Proximal Newton's method on the working set.
 *
 * A step comes from coordinate descent while many signs are in doubt or the set is large, and
 * otherwise from the factor of face.h, corrected for its age by L-BFGS. Either is halved until the
 * objective falls. */
#ifndef SX_MINIMISER_H
#define SX_MINIMISER_H
#include "glm/face.h"

enum { SX_REMEMBERED = 8 };

typedef struct {
    sx_working *set;
    sx_face face;
    /* By slot. */
    double *start, *slope, *direction, *before;
    double *moves[SX_REMEMBERED], *changes[SX_REMEMBERED]; /* of beta, and of minus the gradient */
    ptrdiff_t capacity, n_remembered;
    double stretch; /* how much longer than the factor's own steps have proved right */
    /* Work, in evaluations: what the factor's age has cost, and what forming it may. */
    double wasted, affordable;
    bool stale;
} sx_minimiser;

sx_status sx_open_minimiser(sx_working *set, sx_minimiser *minimiser);

/* Works until no variable's slope over its spread exceeds `tolerance`, or no step helps. Leaves the
 * set evaluated. */
sx_status sx_minimise(sx_minimiser *minimiser, double tolerance, bool *converged);

#endif
