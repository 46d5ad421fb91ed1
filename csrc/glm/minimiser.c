#include "glm/minimiser.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "glm/descent.h"
#include "simd/dense.h"

enum { MOST_STEPS = 10000, MOST_HALVINGS = 60, SWEEPS = 4, STEPS_BETWEEN_SWEEPS = 50 };
enum { LARGEST_ACTIVE_SET = 3000, STEPS_WHEN_FRESH = 2 };
enum { LEAST_PATIENCE = 2 * STEPS_BETWEEN_SWEEPS };
static const double LEAST_ROUNDING = 1e-13;
/* A search that rounding ends within this factor of the tolerance still counts as converged. */
static const double NEAR_ENOUGH = 100;

typedef struct {
    double worst_violation;
    ptrdiff_t n_members, n_entering;
} kkt_state;

sx_status sx_open_minimiser(sx_working *set, sx_minimiser *m) {
    *m = (sx_minimiser){.set = set, .scaling = 1, .affordable = 10, .n_uses = 1, .stale = true};
    m->secants.level = set->run->level;
    return sx_open_active_set(set, &m->active);
}

static sx_status make_room(sx_minimiser *m) {
    sx_working *set = m->set;
    m->secants.size = set->size, m->secants.count = 0;
    if (m->capacity == set->capacity) return SX_OK;
    ptrdiff_t n = m->capacity = set->capacity;
    m->start = sx_retake(&set->arena, m->start, 0, (5 + 2 * SX_SECANTS) * n, sizeof(double));
    if (set->arena.failed) return SX_NO_MEMORY;
    m->gradient = m->start + n, m->smooth = m->start + 2 * n;
    m->direction = m->start + 3 * n, m->diagonal = m->start + 4 * n;
    for (int i = 0; i < SX_SECANTS; i++) {
        m->secants.moves[i] = m->start + (5 + 2 * i) * n;
        m->secants.changes[i] = m->secants.moves[i] + n;
    }
    return SX_OK;
}

static double dot(const sx_minimiser *m, const double *a, const double *b) {
    return sx_dense_kernels_at(m->set->run->level)->dot(a, b, m->set->size);
}

static double objective(const sx_working *set) {
    double sum = set->deviance / 2;
    for (const sx_coefficient *v = set->variables; v < set->variables + set->size; v++) {
        double size = fabs(set->beta[v->id]);
        sum += size * (v->lasso + v->ridge * size / 2);
    }
    return sum;
}

/* The objective's relative error. Rounding adds up, rather than cancels, over terms that are equal.
 */
static double rounding(const sx_working *set) {
    return fmax(LEAST_ROUNDING, DBL_EPSILON * (double)(set->size + set->problem->z->n_rows) / 8);
}

/* The best that a search has seen, and the step at which it last did clearly better. */
typedef struct {
    double objective, violation;
    int step;
} progress;

/* Whether as many steps have gone by without progress as it took to get here. */
static bool has_stalled(progress *best, const sx_working *set, double violation, int step) {
    double reached = objective(set);
    if (reached < best->objective * (1 - rounding(set)))
        best->objective = reached, best->step = step;
    if (violation < best->violation / 2) best->violation = violation, best->step = step;
    return step - best->step > sx_max(best->step, LEAST_PATIENCE);
}

static kkt_state check_kkt(sx_minimiser *m, double tolerance) {
    const sx_working *set = m->set;
    kkt_state found = {0};
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        const sx_coefficient *v = set->variables + slot;
        m->start[slot] = set->beta[v->id];
        m->smooth[slot] = sx_smooth_gradient(set, v);
        m->gradient[slot] = sx_pseudo_gradient(set, v);
        double violation = fabs(m->gradient[slot]) / v->spread;
        if (violation > found.worst_violation) found.worst_violation = violation;
        if (!sx_is_active(set, v, tolerance)) continue;
        found.n_members++;
        found.n_entering += m->start[slot] == 0 && v->lasso > 0;
    }
    return found;
}

static sx_status move(sx_minimiser *m, double length) {
    sx_working *set = m->set;
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        set->beta[set->variables[slot].id] = m->start[slot] + length * set->step[slot];
    return sx_evaluate(set);
}

/* Sets *length to the share of the step that was taken, 0 if none helps, and shortens it to that.
 */
static sx_status take_step(sx_minimiser *m, double *length) {
    sx_working *set = m->set;
    double allowed = objective(set) * (1 + rounding(set));
    *length = 1;
    for (int halvings = 0; halvings < MOST_HALVINGS; halvings++, *length /= 2) {
        SX_TRY(move(m, *length));
        if (!(objective(set) <= allowed)) continue;
        for (ptrdiff_t slot = 0; slot < set->size; slot++) set->step[slot] *= *length;
        return SX_OK;
    }
    *length = 0;
    memset(set->step, 0, (size_t)set->size * sizeof *set->step);
    return move(m, 0);
}

/* Adds the step just taken to the secant pairs and returns its curvature, or 0 if that is too
 * slight to trust.
 */
static double add_secant(sx_minimiser *m) {
    const sx_working *set = m->set;
    double *change = m->direction;
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        change[slot] = m->smooth[slot] - sx_smooth_gradient(set, set->variables + slot);
    double found = dot(m, set->step, change), expected = dot(m, set->step, m->gradient);
    if (!(found > 1e-6 * expected && expected > 0)) return 0;
    sx_add_secant(&m->secants, set->step, change);
    return found;
}

static bool would_cross(const sx_minimiser *m, ptrdiff_t slot, double value, double length) {
    double sign = m->start[slot] != 0 ? m->start[slot] : m->gradient[slot];
    double direction = m->direction[slot];
    return m->set->variables[slot].lasso > 0 && (sign > 0) != (direction > 0) &&
           fabs(value) < length * fabs(direction);
}

static void newton_direction(sx_minimiser *m) {
    memcpy(m->direction, m->gradient, (size_t)m->set->size * sizeof *m->direction);
    sx_before_inverse(&m->secants, m->direction);
    sx_solve_active(m->set, &m->active, m->direction);
    for (ptrdiff_t slot = 0; slot < m->set->size; slot++) m->direction[slot] *= m->scaling;
    sx_after_inverse(&m->secants, m->direction);
}

/* Follows Newton's direction; a variable that reaches 0 leaves the active set, and the rest go on
 * without it. Sets *straight if the whole step has one direction, as a secant pair needs. */
static sx_status follow_active_set(sx_minimiser *m, bool *straight) {
    sx_working *set = m->set;
    memset(set->step, 0, (size_t)set->size * sizeof *set->step);
    *straight = true;
    for (double remaining = 1; !sx_stopped(set->run);) {
        newton_direction(m);
        double length = remaining;
        ptrdiff_t first = -1;
        for (ptrdiff_t slot = 0; slot < set->size; slot++) {
            double value = m->start[slot] + set->step[slot];
            if (would_cross(m, slot, value, length))
                length = fabs(value / m->direction[slot]), first = slot;
        }
        for (ptrdiff_t slot = 0; slot < set->size; slot++)
            set->step[slot] += length * m->direction[slot];
        if (first < 0) return SX_OK;
        remaining -= length;
        if (m->start[first] != 0 || remaining < 1) *straight = false, m->secants.count = 0;
        set->step[first] = -m->start[first];
        sx_deactivate(set, &m->active, set->variables[first].id);
    }
    return SX_STOPPED;
}

static sx_status step_by_factor(sx_minimiser *m, double cost, double tolerance, bool *stuck) {
    bool afresh = m->stale || m->wasted > 1.5 * cost, straight;
    SX_TRY(sx_update_active_set(m->set, &m->active, tolerance, &afresh));
    if (afresh) m->wasted = 0, m->scaling = 1, m->secants.count = 0;
    SX_TRY(follow_active_set(m, &straight));
    double length;
    SX_TRY(take_step(m, &length));
    if (straight && length == 1 && add_secant(m) > 0 && m->secants.count == 1) {
        double overshoot = m->secants.curvatures[0] / dot(m, m->set->step, m->gradient);
        m->scaling = fmin(fmax(m->scaling / overshoot, 0.5), 2);
    }
    m->stale = length < 1;
    *stuck = length == 0 && afresh;
    return SX_OK;
}

/* Multiplies by the inverse of the Hessian's diagonal on the active set, and by 0 elsewhere. */
static double inverse_diagonal(const sx_minimiser *m, ptrdiff_t slot) {
    const sx_coefficient *v = m->set->variables + slot;
    bool member = m->start[slot] != 0 || m->gradient[slot] != 0;
    return member && m->diagonal[slot] > 0 ? 1 / (m->diagonal[slot] + v->ridge) : 0;
}

/* A variable that would pass through 0 stops there. Sets *helped if the step led downhill. */
static sx_status step_by_diagonal(sx_minimiser *m, bool *helped) {
    sx_working *set = m->set;
    sx_secants *secants = &m->secants;
    const double *change = secants->changes[secants->count - 1];
    memcpy(m->direction, m->gradient, (size_t)set->size * sizeof *m->direction);
    sx_before_inverse(secants, m->direction);
    double squares = 0, *inverse = set->step;
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        inverse[slot] = inverse_diagonal(m, slot);
        squares += change[slot] * change[slot] * inverse[slot];
    }
    double scaling = secants->curvatures[secants->count - 1] / squares;
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        m->direction[slot] *= scaling * inverse[slot];
    sx_after_inverse(secants, m->direction);
    for (ptrdiff_t slot = 0; slot < set->size; slot++) {
        bool stops =
            inverse[slot] == 0 ? m->start[slot] == 0 : would_cross(m, slot, m->start[slot], 1);
        set->step[slot] = stops ? -m->start[slot] : m->direction[slot];
    }
    double length = 0;
    if (dot(m, set->step, m->gradient) > 0) SX_TRY(take_step(m, &length));
    *helped = length > 0 && add_secant(m) > 0;
    return SX_OK;
}

static sx_status step_by_descent(sx_minimiser *m, double tolerance, bool *stuck) {
    double length;
    SX_TRY(sx_descend(m->set, tolerance, SWEEPS, m->diagonal));
    SX_TRY(take_step(m, &length));
    add_secant(m);
    *stuck = length == 0;
    return SX_OK;
}

/* What forming a factor costs, in evaluations of the gradient. Products of dense columns are
 * cheaper, since they share their loads. */
static double factor_cost(const sx_working *set, ptrdiff_t n_members) {
    if (n_members > LARGEST_ACTIVE_SET) return INFINITY;
    double m = (double)n_members, rows = (double)set->problem->z->n_rows;
    double length = (double)set->n_entries / (double)set->size;
    double products = m * m * length / (length < rows / 2 ? 4 : 8) + m * m * m / 30;
    double weighing = m * rows * (double)set->problem->n_scores;
    return (products + weighing) / (2 * (double)set->n_entries + 20 * (double)set->stride);
}

sx_status sx_minimise(sx_minimiser *m, double tolerance, bool *converged) {
    SX_TRY(make_room(m));
    SX_TRY(sx_evaluate(m->set));
    bool stuck = false, on_factor = false;
    int until_sweeps = 0;
    progress best = {INFINITY, INFINITY, 0};
    for (int n_steps = 0;; n_steps++) {
        kkt_state here = check_kkt(m, tolerance / 2);
        stuck = stuck || has_stalled(&best, m->set, here.worst_violation, n_steps);
        *converged = here.worst_violation <= tolerance * (stuck ? NEAR_ENOUGH : 1) &&
                     isfinite(m->set->deviance);
        if (*converged || stuck || n_steps == MOST_STEPS) return SX_OK;
        /* A factor is worth forming once as much work has gone into doing without it. */
        double cost = factor_cost(m->set, here.n_members);
        if (cost > m->affordable && cost <= m->n_uses * (n_steps + SWEEPS))
            m->affordable = 2 * cost;
        bool unsettled = n_steps < 3 && here.n_entering > 8 + here.n_members / 4;
        bool by_factor = cost <= m->affordable && !unsettled;
        if (by_factor != on_factor) m->secants.count = until_sweeps = 0;
        on_factor = by_factor;
        m->wasted += !by_factor || n_steps >= STEPS_WHEN_FRESH;
        if (by_factor) {
            SX_TRY(step_by_factor(m, cost, tolerance / 2, &stuck));
        } else if (unsettled || until_sweeps == 0 || m->secants.count == 0) {
            SX_TRY(step_by_descent(m, tolerance / 2, &stuck));
            until_sweeps = STEPS_BETWEEN_SWEEPS;
        } else {
            bool helped;
            SX_TRY(step_by_diagonal(m, &helped));
            until_sweeps = helped ? until_sweeps - 1 : 0;
        }
    }
}
