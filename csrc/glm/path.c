#include "glm/path.h"

#include <math.h>
#include <string.h>

#include "glm/minimiser.h"

/* The strong rule needs small gaps between alphas, so wider ones are crossed by rough fits at
 * intermediate alphas. */
static const double WIDEST_GAP = 0.7, INTERMEDIATE_TOLERANCE = 1e-3;
enum { MOST_GAPS = 30, MOST_USES = 4 };
/* The KKT violation that rounding alone can leave. */
static const double TIGHTEST = 1e-12;

typedef struct {
    sx_working set;
    sx_minimiser minimiser;
    double *earlier, *earliest;                  /* by id, the two solutions before the latest */
    double alpha, earlier_alpha, earliest_alpha; /* of those three */
    double first_alpha, first_gradient;
    ptrdiff_t room; /* for entries of the result */
} path_state;

/* Fits the free columns alone, and finds where the others begin to matter. */
static sx_status begin(path_state *state) {
    sx_working *set = &state->set;
    const sx_path_problem *problem = set->problem;
    ptrdiff_t width = problem->z->n_columns, n_ids = width * problem->n_scores;
    state->earlier = SX_TAKE_ZEROED(&set->arena, double, n_ids);
    state->earliest = SX_TAKE_ZEROED(&set->arena, double, n_ids);
    SX_TRY(sx_open_minimiser(set, &state->minimiser));
    SX_TRY(sx_choose_working(set, 0, INFINITY));
    bool converged;
    SX_TRY(sx_minimise(&state->minimiser, TIGHTEST, &converged));
    SX_TRY(sx_screen_columns(set, true, &state->first_alpha));
    for (ptrdiff_t id = 0; id < n_ids; id++)
        if (set->spread[id % width] > 0)
            state->first_gradient =
                fmax(state->first_gradient, fabs(set->gradient[id]) / set->spread[id % width]);
    state->alpha = state->earlier_alpha = state->earliest_alpha =
        problem->l1_ratio > 0 ? state->first_alpha / problem->l1_ratio : INFINITY;
    return SX_OK;
}

/* Carries each coefficient on in log alpha, but not through 0. The curve is a parabola if the last
 * three solutions have the same variables in use, since the path is then smooth, and else a line.
 */
static void extrapolate(path_state *state, double alpha) {
    sx_working *set = &state->set;
    const sx_coefficient *end = set->variables + set->size;
    double ahead = log(state->alpha / alpha), behind = log(state->earlier_alpha / state->alpha);
    double before = log(state->earliest_alpha / state->earlier_alpha);
    double reach = ahead > 0 && behind > ahead / 2 && behind < INFINITY ? ahead / behind : 0;
    double bend = reach > 0 && before > ahead / 2 && before < INFINITY
                      ? ahead * (ahead + behind) / (behind + before)
                      : 0;
    for (const sx_coefficient *v = set->variables; v < end; v++)
        if ((set->beta[v->id] == 0) != (state->earliest[v->id] == 0)) bend = 0;
    for (const sx_coefficient *v = set->variables; v < end; v++) {
        double latest = set->beta[v->id], earlier = state->earlier[v->id],
               earliest = state->earliest[v->id];
        double next = latest + reach * (latest - earlier);
        if (bend > 0) next += bend * ((latest - earlier) / behind - (earlier - earliest) / before);
        set->beta[v->id] = v->lasso == 0 || next * latest > 0 ? next : 0;
        state->earliest[v->id] = earlier, state->earlier[v->id] = latest;
    }
}

static sx_status solve_at(path_state *state, double alpha, double tolerance, bool *converged) {
    sx_working *set = &state->set;
    double l1_ratio = set->problem->l1_ratio;
    tolerance = fmax(tolerance * state->first_gradient * sqrt(fmin(alpha / state->first_alpha, 1)),
                     TIGHTEST);
    double strong = l1_ratio > 0 ? l1_ratio * fmin(2 * alpha - state->alpha, alpha) : 0, entry;
    extrapolate(state, alpha);
    for (int round = 0;; round++) {
        SX_TRY(sx_choose_working(set, alpha, strong));
        SX_TRY(sx_minimise(&state->minimiser, tolerance, converged));
        SX_TRY(sx_screen_columns(set, false, &entry));
        if (entry <= l1_ratio * alpha || !*converged) break;
        /* Each round lets in more variables, and the last lets in all, so the loop ends. */
        strong = round < 20 ? strong * 0.98 : 0;
    }
    state->earliest_alpha = state->earlier_alpha;
    state->earlier_alpha = state->alpha, state->alpha = fmin(alpha, state->alpha);
    return SX_OK;
}

static sx_status advance_to(path_state *state, double alpha, bool *converged) {
    double from = state->alpha, gaps = ceil(log(alpha / from) / log(WIDEST_GAP));
    int n_gaps = isfinite(gaps) && gaps > 1 ? (int)fmin(gaps, MOST_GAPS) : 1;
    for (int gap = 1; gap < n_gaps; gap++) {
        double between = from * pow(alpha / from, (double)gap / n_gaps);
        SX_TRY(solve_at(state, between, INTERMEDIATE_TOLERANCE, converged));
    }
    return solve_at(state, alpha, state->set.problem->tolerance, converged);
}

static sx_status record(path_state *state, sx_arena *results, ptrdiff_t t, sx_path *path) {
    const sx_working *set = &state->set;
    ptrdiff_t used = (ptrdiff_t)path->starts[t];
    if (used + set->size > state->room) {
        state->room = 2 * (used + set->size);
        path->variables = sx_retake(results, path->variables, used, state->room, sizeof(int64_t));
        path->values = sx_retake(results, path->values, used, state->room, sizeof(double));
        if (results->failed) return SX_NO_MEMORY;
    }
    for (const sx_coefficient *v = set->variables; v < set->variables + set->size; v++)
        if (set->beta[v->id] != 0)
            path->variables[used] = v->id, path->values[used++] = set->beta[v->id];
    path->starts[t + 1] = used;
    path->deviance[t] = set->deviance;
    return SX_OK;
}

static sx_status follow_path(path_state *state, sx_arena *results, sx_path *path) {
    const sx_path_problem *problem = state->set.problem;
    SX_TRY(begin(state));
    path->first_alpha = state->first_alpha;
    memcpy(path->spread, state->set.spread, (size_t)problem->z->n_columns * sizeof *path->spread);
    for (ptrdiff_t t = 0; t < problem->n_alphas; t++) {
        bool converged;
        state->minimiser.n_uses = (double)sx_min(problem->n_alphas - t, MOST_USES);
        SX_TRY(advance_to(state, problem->alphas[t], &converged));
        SX_TRY(record(state, results, t, path));
        path->n_unconverged += !converged;
        sx_advance(state->set.run, 1);
    }
    return SX_OK;
}

sx_status sx_fit_path(sx_run *run, sx_arena *results, const sx_path_problem *problem,
                      sx_path *path) {
    *path = (sx_path){.starts = path->starts, .deviance = path->deviance, .spread = path->spread};
    path->starts[0] = 0;
    path_state state = {0};
    sx_status status = sx_open_working(run, problem, &state.set);
    if (status == SX_OK) status = follow_path(&state, results, path);
    sx_release(&state.set.arena);
    return status;
}
