#include "simd/lbfgs.h"

#include <math.h>
#include <string.h>

#include "runtime/arena.h"
#include "simd/dense.h"

/* A long memory saves many passes over the rows, and costs little unless the problem is large. */
enum { MOST_PAIRS = 40, FEWEST_PAIRS = 10, MOST_REMEMBERED = 1 << 17 };
enum { WINDOW = 10, MOST_TRIALS = 40, MOST_ROUGH_TRIALS = 10 };

static const double SUFFICIENT_DECREASE = 1e-4, WOLFE_CURVATURE = 0.9, ROUNDING = 1e-14;
/* The relative error of a rough value, and the least that a window of rough steps must gain. */
static const double ROUGH_ROUNDING = 1e-7, LEAST_ROUGH_GAIN = 3e-7;

typedef struct {
    double value, *at, *gradient;
} point;

typedef struct {
    const sx_objective *objective;
    const sx_dense_kernels *dense;
    bool rough;
    point here, trial;
    double *direction;
    /* The latest pairs (s, y) of a step and the change of gradient over it, with s'y, in a ring. */
    double *steps, *gradient_changes, step_dot_change[MOST_PAIRS];
    ptrdiff_t stride, capacity, n_pairs, n_seen;
    double initial_inverse_hessian; /* the multiple of the identity that the pairs update */
} search;

static void set_multiple(double factor, const double *from, ptrdiff_t n, double *to) {
    for (ptrdiff_t i = 0; i < n; i++) to[i] = factor * from[i];
}

/* Multiplies minus the gradient by the approximate inverse Hessian, with Nocedal's two-loop
 * recursion. With no pairs yet, the direction is minus the gradient, scaled to unit length. */
static void choose_direction(search *s) {
    const sx_dense_kernels *dense = s->dense;
    ptrdiff_t n = s->objective->size;
    double *direction = s->direction, alphas[MOST_PAIRS];
    set_multiple(-1, s->here.gradient, n, direction);
    for (ptrdiff_t age = 1; age <= s->n_pairs; age++) {
        ptrdiff_t k = (s->n_seen - age) % s->capacity;
        alphas[k] = dense->dot(s->steps + k * s->stride, direction, n) / s->step_dot_change[k];
        dense->add_multiple(-alphas[k], s->gradient_changes + k * s->stride, n, direction);
    }
    double scale =
        s->n_pairs ? s->initial_inverse_hessian : 1 / sqrt(dense->dot(direction, direction, n));
    set_multiple(scale, direction, n, direction);
    for (ptrdiff_t age = s->n_pairs; age >= 1; age--) {
        ptrdiff_t k = (s->n_seen - age) % s->capacity;
        double beta =
            dense->dot(s->gradient_changes + k * s->stride, direction, n) / s->step_dot_change[k];
        dense->add_multiple(alphas[k] - beta, s->steps + k * s->stride, n, direction);
    }
}

static sx_status evaluate(const search *s, point *p) {
    void *data = s->rough ? s->objective->rough_data : s->objective->data;
    return s->objective->evaluate(data, p->at, &p->value, p->gradient);
}

/* Looks for a step that meets Wolfe's conditions, and leaves its point in s->trial. Derivatives
 * are those of the objective along the direction. */
static sx_status search_line(search *s, bool *found) {
    ptrdiff_t n = s->objective->size;
    double first_derivative = s->dense->dot(s->here.gradient, s->direction, n);
    double step = 1, too_short = 0, too_long = INFINITY;
    *found = false;
    if (!(first_derivative < 0)) return SX_OK;
    for (int trial = 0; trial < (s->rough ? MOST_ROUGH_TRIALS : MOST_TRIALS); trial++) {
        memcpy(s->trial.at, s->here.at, (size_t)n * sizeof(double));
        s->dense->add_multiple(step, s->direction, n, s->trial.at);
        SX_TRY(evaluate(s, &s->trial));
        double rise = s->trial.value - s->here.value;
        double derivative = s->dense->dot(s->trial.gradient, s->direction, n);
        /* Where the decrease is lost in rounding, the derivative still shows a good step. */
        bool fell = rise <= SUFFICIENT_DECREASE * step * first_derivative ||
                    (rise <= (s->rough ? ROUGH_ROUNDING : ROUNDING) * fabs(s->here.value) &&
                     derivative <= -WOLFE_CURVATURE * first_derivative);
        *found = fell && derivative >= WOLFE_CURVATURE * first_derivative;
        if (*found) break;
        *(fell ? &too_short : &too_long) = step;
        if (too_short > 0) {
            step = fmin(4 * step, (too_short + too_long) / 2);
        } else {
            double parabola = first_derivative * step / (2 * (first_derivative * step - rise));
            step *= fmin(0.5, fmax(0.1, parabola));
        }
    }
    return SX_OK;
}

static void move_to_trial(search *s) {
    ptrdiff_t n = s->objective->size, k = s->n_seen++ % s->capacity;
    double *step = s->steps + k * s->stride, *change = s->gradient_changes + k * s->stride;
    for (ptrdiff_t i = 0; i < n; i++) {
        step[i] = s->trial.at[i] - s->here.at[i];
        change[i] = s->trial.gradient[i] - s->here.gradient[i];
    }
    s->step_dot_change[k] = s->dense->dot(step, change, n);
    s->initial_inverse_hessian = s->step_dot_change[k] / s->dense->dot(change, change, n);
    /* Wolfe's conditions make s'y positive. If rounding has undone that, drop the pairs. */
    s->n_pairs = s->step_dot_change[k] > 0 ? sx_min(s->n_pairs + 1, s->capacity) : 0;
    point left = s->here;
    s->here = s->trial;
    s->trial = left;
}

/* Goes on from the iterations that `minimum` has counted. A rough search "converges" as soon as it
 * is in any trouble. */
static sx_status descend(sx_run *run, search *s, const sx_stopping *stopping, sx_minimum *minimum) {
    double recent[WINDOW], tolerance = fmax(stopping->tolerance, s->rough ? LEAST_ROUGH_GAIN : 0);
    SX_TRY(evaluate(s, &s->here));
    minimum->converged = false;
    for (ptrdiff_t done = 1;
         !minimum->converged && minimum->n_iterations < stopping->max_iterations; done++) {
        recent[(done - 1) % WINDOW] = s->here.value;
        minimum->n_iterations++;
        bool found;
        choose_direction(s);
        SX_TRY(search_line(s, &found));
        sx_advance(run, !stopping->uncounted);
        if (found) {
            move_to_trial(s);
        } else if (s->rough || s->n_pairs == 0) {
            minimum->converged = true;
        } else {
            s->n_pairs = 0;
        }
        double value = s->here.value;
        minimum->converged |= value < stopping->low_enough;
        double squares = s->dense->dot(s->here.gradient, s->here.gradient, s->objective->size);
        minimum->converged |= squares / 2 < stopping->gradient_tolerance * value;
        if (done >= WINDOW)
            minimum->converged |= recent[done % WINDOW] - value <= tolerance * value;
    }
    minimum->value = s->here.value;
    return SX_OK;
}

sx_status sx_lbfgs(sx_run *run, const sx_objective *objective, const sx_stopping *stopping,
                   double *at, sx_minimum *minimum) {
    ptrdiff_t n = objective->size;
    sx_arena arena = {0};
    search s = {.objective = objective, .dense = sx_dense_kernels_at(run->level)};
    s.stride = sx_padded(n);
    s.capacity = sx_max(FEWEST_PAIRS, sx_min(MOST_PAIRS, MOST_REMEMBERED / n));
    s.here = (point){0, SX_TAKE(&arena, double, n), SX_TAKE(&arena, double, n)};
    s.trial = (point){0, SX_TAKE(&arena, double, n), SX_TAKE(&arena, double, n)};
    s.direction = SX_TAKE(&arena, double, n);
    s.steps = SX_TAKE(&arena, double, (s.capacity * s.stride));
    s.gradient_changes = SX_TAKE(&arena, double, (s.capacity * s.stride));
    sx_status status = SX_NO_MEMORY;
    if (!arena.failed) {
        memcpy(s.here.at, at, (size_t)n * sizeof *at);
        *minimum = (sx_minimum){0};
        s.rough = objective->rough_data != NULL;
        status = s.rough ? descend(run, &s, stopping, minimum) : SX_OK;
        s.rough = false;
        if (status == SX_OK) status = descend(run, &s, stopping, minimum);
        memcpy(at, s.here.at, (size_t)n * sizeof *at);
    }
    sx_release(&arena);
    return status;
}
