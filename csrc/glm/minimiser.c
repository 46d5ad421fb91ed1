#include "glm/minimiser.h"

#include <math.h>
#include <string.h>

#include "glm/descent.h"
#include "simd/dense.h"

enum { MOST_STEPS = 1000, MOST_HALVINGS = 60, MOST_SWEEPS = 100, SETTLING_SWEEPS = 5 };
enum { LARGEST_FACE = 3000, STEPS_WHEN_FRESH = 2 };
static const double ROUNDING = 1e-13;

typedef struct {
    double steepest; /* slope over spread */
    ptrdiff_t n_members, n_entering;
} survey;

sx_status sx_open_minimiser(sx_working *set, sx_minimiser *m) {
    *m = (sx_minimiser){.set = set, .stretch = 1, .affordable = 10, .stale = true};
    return sx_open_face(set, &m->face);
}

static sx_status make_room(sx_minimiser *m) {
    sx_working *set = m->set;
    if (m->capacity == set->capacity) return SX_OK;
    ptrdiff_t n = m->capacity = set->capacity;
    m->start = sx_retake(&set->arena, m->start, 0, (4 + 2 * SX_REMEMBERED) * n, sizeof(double));
    if (set->arena.failed) return SX_NO_MEMORY;
    m->slope = m->start + n, m->direction = m->start + 2 * n, m->before = m->start + 3 * n;
    for (int i = 0; i < SX_REMEMBERED; i++)
        m->moves[i] = m->start + (4 + 2 * i) * n, m->changes[i] = m->moves[i] + n;
    return SX_OK;
}

static double objective(const sx_working *set) {
    double sum = set->deviance / 2;
    for (const sx_variable *v = set->variables; v < set->variables + set->size; v++) {
        double size = fabs(set->beta[v->id]);
        sum += size * (v->lasso + v->ridge * size / 2);
    }
    return sum;
}

static double smooth_slope(const sx_working *set, const sx_variable *v) {
    return set->gradient[v->id] - v->ridge * set->beta[v->id];
}

static survey look_around(sx_minimiser *m, double tolerance) {
    const sx_working *set = m->set;
    survey found = {0};
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        const sx_variable *v = set->variables + slot;
        m->start[slot] = set->beta[v->id];
        m->before[slot] = smooth_slope(set, v);
        m->slope[slot] = sx_downhill(set, v);
        double steepness = fabs(m->slope[slot]) / v->spread;
        if (!(steepness <= found.steepest)) found.steepest = steepness;
        if (!sx_belongs(set, v, tolerance)) continue;
        found.n_members++;
        found.n_entering += m->start[slot] == 0 && v->lasso > 0;
    }
    return found;
}

/* Of forming a factor, in evaluations. Products of dense columns share their loads. */
static double factor_cost(const sx_working *set, ptrdiff_t n_members) {
    double m = (double)n_members, rows = (double)set->problem->z->n_rows;
    double length = (double)set->n_entries / (double)set->size;
    double products = m * m * length / (length < rows / 2 ? 4 : 8) + m * m * m / 30;
    double weighing = m * rows * (double)set->problem->n_scores;
    return (products + weighing) / (2 * (double)set->n_entries + 20 * (double)set->stride);
}

/* The two loops of L-BFGS, around a solve with the factor. */
static void find_direction(const sx_minimiser *m) {
    const sx_dense_kernels *dense = sx_dense_kernels_at(m->set->run->level);
    ptrdiff_t n = m->set->size;
    double *direction = m->direction, shares[SX_REMEMBERED], curvatures[SX_REMEMBERED];
    memcpy(direction, m->slope, (size_t)n * sizeof *direction);
    for (ptrdiff_t i = m->n_remembered - 1; i >= 0; i--) {
        curvatures[i] = dense->dot(m->moves[i], m->changes[i], n);
        shares[i] = dense->dot(m->moves[i], direction, n) / curvatures[i];
        dense->add_multiple(-shares[i], m->changes[i], n, direction);
    }
    sx_solve_on_face(m->set, &m->face, direction);
    for (ptrdiff_t slot = 0; slot < n; slot++) direction[slot] *= m->stretch;
    for (ptrdiff_t i = 0; i < m->n_remembered; i++) {
        double share = shares[i] - dense->dot(m->changes[i], direction, n) / curvatures[i];
        dense->add_multiple(share, m->moves[i], n, direction);
    }
}

/* Shortens *length to where a variable would first change sign, and returns its slot, or -1. */
static ptrdiff_t first_crossing(const sx_minimiser *m, double *length) {
    ptrdiff_t first = -1;
    for (ptrdiff_t slot = 0; slot < m->set->size; slot++) {
        double sign = m->start[slot] != 0 ? m->start[slot] : m->slope[slot];
        double direction = m->direction[slot], value = m->start[slot] + m->set->step[slot];
        if (m->set->variables[slot].lasso == 0 || direction == 0) continue;
        if ((sign > 0) == (direction > 0) || fabs(value) >= *length * fabs(direction)) continue;
        *length = fabs(value / direction), first = slot;
    }
    return first;
}

/* Follows Newton's direction; a variable that reaches 0 leaves, and the rest go on without it. Sets
 * *straight unless one left that had moved. */
static sx_status step_on_face(sx_minimiser *m, bool *straight) {
    sx_working *set = m->set;
    memset(set->step, 0, (size_t)set->size * sizeof *set->step);
    *straight = true;
    for (double remaining = 1; !sx_stopped(set->run);) {
        find_direction(m);
        double length = remaining;
        ptrdiff_t slot = first_crossing(m, &length);
        sx_dense_kernels_at(set->run->level)
            ->add_multiple(length, m->direction, set->size, set->step);
        if (slot < 0) return SX_OK;
        if (m->start[slot] != 0 || remaining < 1 || length > 0)
            *straight = false, m->n_remembered = 0;
        set->step[slot] = -m->start[slot];
        sx_leave_face(set, &m->face, set->variables[slot].id);
        remaining -= length;
    }
    return SX_STOPPED;
}

static sx_status move(sx_minimiser *m, double length) {
    sx_working *set = m->set;
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        set->beta[set->variables[slot].id] = m->start[slot] + length * set->step[slot];
    return sx_evaluate(set);
}

/* Sets *length to the share of the step that was taken: 0 if none helps. */
static sx_status take_step(sx_minimiser *m, double *length) {
    double allowed = objective(m->set) * (1 + ROUNDING);
    *length = 1;
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++, *length /= 2) {
        SX_TRY(move(m, *length));
        if (objective(m->set) <= allowed) return SX_OK;
    }
    *length = 0;
    memset(m->set->step, 0, (size_t)m->set->size * sizeof *m->set->step);
    return move(m, 0);
}

/* Learns the curvature along a whole, straight step. */
static void remember(sx_minimiser *m) {
    const sx_working *set = m->set;
    const sx_dense_kernels *dense = sx_dense_kernels_at(set->run->level);
    if (m->n_remembered == SX_REMEMBERED) m->n_remembered = 0;
    double *change = m->changes[m->n_remembered];
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        change[slot] = m->before[slot] - smooth_slope(set, set->variables + slot);
    double found = dense->dot(set->step, change, set->size);
    double expected = dense->dot(set->step, m->slope, set->size);
    if (!(found > 1e-6 * expected && expected > 0)) return;
    if (m->n_remembered == 0) m->stretch = fmin(fmax(m->stretch * expected / found, 0.5), 2);
    memcpy(m->moves[m->n_remembered++], set->step, (size_t)set->size * sizeof *set->step);
}

static sx_status newton_step(sx_minimiser *m, const survey *here, double tolerance, bool *stuck) {
    bool afresh = m->stale || m->wasted > factor_cost(m->set, here->n_members), straight;
    SX_TRY(sx_update_face(m->set, &m->face, tolerance, &afresh));
    if (afresh) m->wasted = 0, m->stretch = 1, m->n_remembered = 0;
    SX_TRY(step_on_face(m, &straight));
    double length;
    SX_TRY(take_step(m, &length));
    if (straight && length == 1) remember(m);
    m->stale = length < 1;
    *stuck = length == 0 && afresh;
    return SX_OK;
}

static sx_status descent_step(sx_minimiser *m, double tolerance, ptrdiff_t *n_sweeps, bool *stuck) {
    double length;
    SX_TRY(sx_descend(m->set, tolerance, n_sweeps));
    SX_TRY(take_step(m, &length));
    m->n_remembered = 0;
    *stuck = length == 0;
    return SX_OK;
}

sx_status sx_minimise(sx_minimiser *m, double tolerance, bool *converged) {
    SX_TRY(make_room(m));
    SX_TRY(sx_evaluate(m->set));
    m->n_remembered = 0;
    bool stuck = false;
    double swept = 0;
    for (int n_steps = 0;; n_steps++) {
        survey here = look_around(m, tolerance / 2);
        *converged = here.steepest <= tolerance;
        if (*converged || stuck || n_steps == MOST_STEPS) return SX_OK;
        /* A factor serves several alphas, so it may cost a few times what sweeping does for one. */
        double cost =
            here.n_members > LARGEST_FACE ? INFINITY : factor_cost(m->set, here.n_members);
        if (cost > m->affordable && 4 * swept >= cost) m->affordable = 2 * cost;
        bool unsettled = n_steps < 3 && here.n_entering > 8 + here.n_members / 4;
        if (cost <= m->affordable && !unsettled) {
            m->wasted += n_steps >= STEPS_WHEN_FRESH;
            SX_TRY(newton_step(m, &here, tolerance / 2, &stuck));
        } else {
            ptrdiff_t n_sweeps =
                unsettled ? SETTLING_SWEEPS : (ptrdiff_t)fmin(MOST_SWEEPS, cost / 4 - swept + 1);
            SX_TRY(descent_step(m, fmax(here.steepest / 20, tolerance / 2), &n_sweeps, &stuck));
            swept += (double)n_sweeps + 2;
            m->wasted += 1;
        }
    }
}
