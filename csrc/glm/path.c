#include "glm/path.h"

#include <math.h>
#include <string.h>

#include "glm/minimiser.h"

/* Wider gaps between alphas get stepping stones, since the strong rule needs small ones. */
static const double WIDEST_GAP = 0.7, STONE_TOLERANCE = 1e-3;
enum { MOST_STONES = 30, MOST_USES = 4 };
/* Of a slope over its spread: about what rounding leaves. */
static const double TIGHTEST = 1e-12;

typedef struct {
    sx_working set;
    sx_minimiser minimiser;
    double *earlier;             /* by id, the solution before the latest */
    double alpha, earlier_alpha; /* of those two */
    double first_alpha, first_slope;
    ptrdiff_t room; /* for entries of the result */
} walk;

/* Fits the free columns alone, and finds where the others begin to matter. */
static sx_status begin(walk *w) {
    sx_working *set = &w->set;
    const sx_path_problem *problem = set->problem;
    ptrdiff_t width = problem->z->n_columns, n_ids = width * problem->n_scores;
    w->earlier = SX_TAKE_ZEROED(&set->arena, double, n_ids);
    SX_TRY(sx_open_minimiser(set, &w->minimiser));
    SX_TRY(sx_choose_working(set, 0, INFINITY));
    bool converged;
    SX_TRY(sx_minimise(&w->minimiser, TIGHTEST, &converged));
    SX_TRY(sx_screen(set, true, &w->first_alpha));
    for (ptrdiff_t id = 0; id < n_ids; id++)
        if (set->spread[id % width] > 0)
            w->first_slope =
                fmax(w->first_slope, fabs(set->gradient[id]) / set->spread[id % width]);
    w->alpha = w->earlier_alpha =
        problem->l1_ratio > 0 ? w->first_alpha / problem->l1_ratio : INFINITY;
    return SX_OK;
}

/* Carries each coefficient on in a straight line in log alpha, but not through 0. */
static void extrapolate(walk *w, double alpha) {
    sx_working *set = &w->set;
    double ahead = log(w->alpha / alpha), behind = log(w->earlier_alpha / w->alpha);
    double reach = ahead > 0 && behind > ahead / 2 && behind < INFINITY ? ahead / behind : 0;
    for (const sx_variable *v = set->variables; v < set->variables + set->size; v++) {
        double latest = set->beta[v->id], next = latest + reach * (latest - w->earlier[v->id]);
        set->beta[v->id] = v->lasso == 0 || next * latest > 0 ? next : 0;
        w->earlier[v->id] = latest;
    }
}

static sx_status solve_at(walk *w, double alpha, double tolerance, bool *converged) {
    sx_working *set = &w->set;
    double l1_ratio = set->problem->l1_ratio;
    tolerance = fmax(tolerance * w->first_slope * sqrt(fmin(alpha / w->first_alpha, 1)), TIGHTEST);
    double strong = l1_ratio > 0 ? l1_ratio * fmin(2 * alpha - w->alpha, alpha) : 0, entry;
    extrapolate(w, alpha);
    for (int round = 0;; round++) {
        SX_TRY(sx_choose_working(set, alpha, strong));
        SX_TRY(sx_minimise(&w->minimiser, tolerance, converged));
        SX_TRY(sx_screen(set, false, &entry));
        if (entry <= l1_ratio * alpha || !*converged) break;
        /* Each round casts a wider net, so that they must end. */
        strong = round < 20 ? strong * 0.98 : 0;
    }
    w->earlier_alpha = w->alpha, w->alpha = fmin(alpha, w->alpha);
    return SX_OK;
}

static sx_status walk_to(walk *w, double alpha, bool *converged) {
    double from = w->alpha, gaps = ceil(log(alpha / from) / log(WIDEST_GAP));
    int n_gaps = isfinite(gaps) && gaps > 1 ? (int)fmin(gaps, MOST_STONES) : 1;
    for (int stone = 1; stone < n_gaps; stone++) {
        double between = from * pow(alpha / from, (double)stone / n_gaps);
        SX_TRY(solve_at(w, between, STONE_TOLERANCE, converged));
    }
    return solve_at(w, alpha, w->set.problem->tolerance, converged);
}

static sx_status record(walk *w, sx_arena *results, ptrdiff_t t, sx_path *path) {
    const sx_working *set = &w->set;
    ptrdiff_t used = (ptrdiff_t)path->starts[t];
    if (used + set->size > w->room) {
        w->room = 2 * (used + set->size);
        path->variables = sx_retake(results, path->variables, used, w->room, sizeof(int64_t));
        path->values = sx_retake(results, path->values, used, w->room, sizeof(double));
        if (results->failed) return SX_NO_MEMORY;
    }
    for (const sx_variable *v = set->variables; v < set->variables + set->size; v++)
        if (set->beta[v->id] != 0)
            path->variables[used] = v->id, path->values[used++] = set->beta[v->id];
    path->starts[t + 1] = used;
    path->deviance[t] = set->deviance;
    return SX_OK;
}

static sx_status walk_path(walk *w, sx_arena *results, sx_path *path) {
    const sx_path_problem *problem = w->set.problem;
    SX_TRY(begin(w));
    path->first_alpha = w->first_alpha;
    memcpy(path->spread, w->set.spread, (size_t)problem->z->n_columns * sizeof *path->spread);
    for (ptrdiff_t t = 0; t < problem->n_alphas; t++) {
        bool converged;
        w->minimiser.n_uses = (double)sx_min(problem->n_alphas - t, MOST_USES);
        SX_TRY(walk_to(w, problem->alphas[t], &converged));
        SX_TRY(record(w, results, t, path));
        path->n_unconverged += !converged;
        sx_advance(w->set.run, 1);
    }
    return SX_OK;
}

sx_status sx_fit_path(sx_run *run, sx_arena *results, const sx_path_problem *problem,
                      sx_path *path) {
    *path = (sx_path){.starts = path->starts, .deviance = path->deviance, .spread = path->spread};
    path->starts[0] = 0;
    walk w = {0};
    sx_status status = sx_open_working(run, problem, &w.set);
    if (status == SX_OK) status = walk_path(&w, results, path);
    sx_release(&w.set.arena);
    return status;
}
