#include "svm/dual.h"

#include <float.h>

#include "svm/round.h"

/* The working set grows to hold the rows on the margin, as far as these allow. The counts are
 * multiples of every panel width. */
enum { LEAST_SLOTS = 96, MOST_SLOTS = 1200, MOST_SLOT_BYTES = 16 << 20 };
/* How far the exact violation may lie above the one that we see, in units of the noise. */
static const double NOISE_MULTIPLE = 3;
/* The squared ratio of the points' extent to the narrowest margin that float64 can resolve. */
static const double NARROWEST = 1e12;

sx_status sx_dual_open(sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, const double *y, double cache_bytes,
                       sx_dual **opened) {
    const sx_svm_loops *loops = sx_svm_loops_for(kernel, run->level);
    ptrdiff_t n = sx_round_up(points->n, loops->width);
    ptrdiff_t affordable = MOST_SLOT_BYTES / ((points->x.n_columns + 1) * loops->size);
    ptrdiff_t n_slots = sx_min(sx_min(n, MOST_SLOTS), sx_round_up(affordable + 1, LEAST_SLOTS));
    sx_dual *dual = *opened = SX_TAKE(arena, sx_dual, 1);
    if (!dual) return SX_NO_MEMORY;
    *dual = (sx_dual){
        .n_points = points->n,
        .n_active = n,
        .variables = SX_TAKE_ZEROED(arena, sx_dual_variable, n),
        .kkt.residual = SX_TAKE_ZEROED(arena, double, n),
        .kkt.up_barrier = SX_TAKE(arena, double, n),
        .kkt.low_barrier = SX_TAKE(arena, double, n),
        .swaps = SX_TAKE(arena, sx_swap, n / 2),
        .block.kernel = sx_take(arena, n_slots * n_slots, (size_t)loops->size),
        .block.stride = n_slots,
        .block.scratch = sx_take(arena, 4 * n_slots, (size_t)loops->size),
        .block.coefficient = SX_TAKE(arena, double, n_slots),
        .block.low = SX_TAKE(arena, double, n_slots),
        .block.high = SX_TAKE(arena, double, n_slots),
        .block.residual = SX_TAKE(arena, double, n_slots),
        .moved = SX_TAKE(arena, ptrdiff_t, n_slots),
        .decrease_of_moved = SX_TAKE(arena, double, n_slots),
    };
    sx_working_set_open(&dual->set, arena, n_slots, loops);
    double *half_squares = dual->kkt.up_barrier; /* borrowed until the first solve */
    SX_TRY(
        sx_gram_open(&dual->gram, run, arena, kernel, points, n_slots, cache_bytes, half_squares));
    for (ptrdiff_t i = 0; i < n; i++) dual->variables[i].point = i;
    for (ptrdiff_t i = 0; i < points->n; i++) {
        dual->variables[i].y = y[i];
        if (kernel->single) dual->variables[i].rounding = FLT_EPSILON / 4 * (1 + half_squares[i]);
        if (!isfinite(half_squares[i])) dual->kkt.residual[i] = NAN; /* an overflow */
    }
    return SX_OK;
}

static bool is_free(const sx_dual_variable *v) {
    return (v->coefficient > v->low) & (v->coefficient < v->high);
}

static void multiply_coefficient(sx_dual *dual, ptrdiff_t i, double factor) {
    sx_dual_variable *v = &dual->variables[i];
    v->coefficient *= factor;
    dual->kkt.residual[i] = v->y - factor * (v->y - dual->kkt.residual[i]);
}

/* A coefficient that grows with its bound must land on it, whatever the rounding. */
static void set_bounds(sx_dual *dual) {
    const sx_dual_settings *settings = dual->settings;
    dual->hard = false;
    dual->squared_noise = dual->largest_coefficient = 0;
    if (settings->growth == 0) dual->set.n = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        sx_dual_variable *v = &dual->variables[i];
        double bound = v->point < dual->n_points ? settings->bound[v->point] : 0;
        multiply_coefficient(dual, i, settings->growth);
        if (fabs(v->coefficient) > bound * (1 - 1e-14)) v->coefficient = v->y * bound;
        v->low = v->y > 0 ? 0 : -bound;
        v->high = v->y > 0 ? bound : 0;
        sx_mark_bounds(dual, i);
        dual->hard |= isinf(bound);
        dual->squared_noise += sx_squared_noise(v);
    }
}

/* With no bounds, go to the best multiple of the coefficients. If the classes overlap, that makes
 * them grow geometrically, where steps alone would add a little each. Returns false if so. */
static bool rescale_to_best(sx_dual *dual) {
    double total = 0, squared_norm = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        const sx_dual_variable *v = &dual->variables[i];
        total += v->coefficient * v->y;
        squared_norm += v->coefficient * (v->y - dual->kkt.residual[i]);
    }
    /* The margin is at most |w| / sum(alpha), so this says that it is too narrow to resolve. */
    if (total * total * dual->block.largest_diagonal >= NARROWEST * squared_norm) return false;
    double factor = total / squared_norm;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) multiply_coefficient(dual, i, factor);
    dual->squared_noise *= factor * factor;
    return true;
}

/* Finds the violation of the active rows, and whether there is reason to give up. */
static void measure_violation(sx_dual *dual) {
    bool finite = dual->gram.loops->measure_violation(&dual->kkt, dual->n_active);
    double allowance = NOISE_MULTIPLE * sqrt(fabs(dual->squared_noise));
    dual->solution->violation = dual->kkt.max_up - dual->kkt.min_low;
    dual->goal = dual->settings->tolerance - allowance;
    if (dual->goal < dual->settings->tolerance / 3)
        dual->solution->outcome = SX_IMPRECISE;
    else if (!finite || isinf(dual->block.largest_diagonal))
        dual->solution->outcome = dual->gram.kernel.single ? SX_IMPRECISE : SX_OVERFLOWED;
    /* Below the last digit of a residual's largest term, steps would only shuffle rounding errors.
     * The caller sees that the violation is above the tolerance. */
    double largest_term = fmax(1, dual->largest_coefficient * dual->block.largest_diagonal);
    dual->goal = fmax(dual->goal, 4 * DBL_EPSILON * largest_term);
}

static sx_status improve(sx_run *run, sx_dual *dual) {
    ptrdiff_t n_moved;
    SX_TRY(sx_dual_round(run, dual, &n_moved));
    if (n_moved == 0)
        dual->solution->outcome = dual->gram.kernel.single ? SX_IMPRECISE : SX_UNFINISHED;
    else if (dual->hard && !rescale_to_best(dual))
        dual->solution->outcome = SX_INSEPARABLE;
    sx_advance(run, 1);
    return sx_stopped(run) ? SX_STOPPED : SX_OK;
}

/* Whether this row is at a bound and forms no violating pair with any other, so cannot move now. */
static bool is_settled(const sx_svm_kkt *kkt, ptrdiff_t i) {
    return (kkt->residual[i] - kkt->up_barrier[i] < kkt->min_low) &
           (kkt->residual[i] + kkt->low_barrier[i] > kkt->max_up);
}

/* How many rows to keep active. Shrinking moves points about in memory, which pays only if there
 * are many and at least half of them go. */
static ptrdiff_t rows_to_keep(const sx_dual *dual) {
    ptrdiff_t n = dual->n_active, n_unsettled = 0;
    if (dual->hard || n <= SX_MANY_ROWS) return n;
    for (ptrdiff_t i = 0; i < n && n_unsettled <= n / 2; i++)
        n_unsettled += !is_settled(&dual->kkt, i);
    return n_unsettled > n / 2 ? n : sx_round_up(n_unsettled, dual->gram.loops->width);
}

/* Returns the number of swaps. */
static ptrdiff_t move_settled_rows_last(sx_dual *dual) {
    double *residual = dual->kkt.residual;
    for (ptrdiff_t a = 0, b = dual->n_active - 1, n_swaps = 0;; a++, b--) {
        while (a < b && !is_settled(&dual->kkt, a)) a++;
        while (a < b && is_settled(&dual->kkt, b)) b--;
        if (a >= b) return n_swaps;
        sx_dual_variable held = dual->variables[a];
        double its_residual = residual[a];
        dual->variables[a] = dual->variables[b];
        residual[a] = residual[b];
        dual->variables[b] = held;
        residual[b] = its_residual;
        sx_mark_bounds(dual, a);
        sx_mark_bounds(dual, b);
        dual->swaps[n_swaps++] = (sx_swap){a, b};
    }
}

/* Applies the active rows' net moves since `before` to the residuals from there up to `end`. */
static sx_status update_inactive_residuals(sx_run *run, sx_dual *dual, const double *before,
                                           ptrdiff_t end) {
    for (ptrdiff_t i = 0; i < dual->n_active;) {
        ptrdiff_t n_moved = 0;
        for (; i < dual->n_active && n_moved < dual->set.capacity; i++) {
            const sx_dual_variable *v = &dual->variables[i];
            dual->moved[n_moved] = i;
            dual->decrease_of_moved[n_moved] = before[v->point] - v->coefficient;
            n_moved += before[v->point] != v->coefficient;
        }
        SX_TRY(sx_gram_add_rows(&dual->gram, run, dual->moved, dual->decrease_of_moved, n_moved,
                                dual->n_active, end, dual->kkt.residual));
    }
    return SX_OK;
}

static sx_status solve_active(sx_run *run, sx_dual *dual);

/* Solves the problem of the unsettled rows alone, and then makes the others active again. Each
 * level of this recursion has at most half the rows of the last, so there are fewer than 20. */
static sx_status solve_shrunk(sx_run *run, sx_dual *dual, ptrdiff_t n_kept) {
    ptrdiff_t n_active = dual->n_active;
    SX_TRY(sx_gram_shrink(&dual->gram, run, dual->swaps, move_settled_rows_last(dual), n_kept));
    sx_arena arena = {0};
    double *before = SX_TAKE(&arena, double, dual->gram.n);
    if (!before) return SX_NO_MEMORY;
    for (ptrdiff_t i = 0; i < n_kept; i++)
        before[dual->variables[i].point] = dual->variables[i].coefficient;
    dual->n_active = n_kept;
    dual->set.n = 0;
    sx_status status = solve_active(run, dual);
    if (status == SX_OK) status = update_inactive_residuals(run, dual, before, n_active);
    dual->n_active = n_active;
    sx_gram_widen(&dual->gram, n_active);
    sx_release(&arena);
    return status;
}

static sx_status solve_active(sx_run *run, sx_dual *dual) {
    sx_dual_solution *solution = dual->solution;
    for (;;) {
        measure_violation(dual);
        if (solution->outcome != SX_SOLVED || solution->violation <= dual->goal) return SX_OK;
        if (solution->n_steps >= dual->settings->most_steps) {
            solution->outcome = SX_UNFINISHED;
            return SX_OK;
        }
        ptrdiff_t n_kept = rows_to_keep(dual);
        SX_TRY(n_kept < dual->n_active ? solve_shrunk(run, dual, n_kept) : improve(run, dual));
    }
}

/* Rows on the margin fix the intercept. With none, any value from max_up to min_low would do. */
static void report(const sx_dual *dual, sx_dual_solution *solution) {
    const sx_svm_kkt *kkt = &dual->kkt;
    double total = 0, n_free = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        const sx_dual_variable *v = &dual->variables[i];
        if (v->point >= dual->n_points) continue;
        solution->coefficient[v->point] = v->coefficient;
        solution->residual[v->point] = kkt->residual[i];
        total += is_free(v) ? kkt->residual[i] : 0;
        n_free += is_free(v);
    }
    solution->intercept = n_free > 0 ? total / n_free : kkt->max_up / 2 + kkt->min_low / 2;
}

sx_status sx_dual_solve(sx_run *run, sx_dual *dual, const sx_dual_settings *settings,
                        sx_dual_solution *solution) {
    dual->settings = settings;
    dual->solution = solution;
    solution->outcome = SX_SOLVED;
    solution->n_steps = 0;
    set_bounds(dual);
    SX_TRY(solve_active(run, dual));
    report(dual, solution);
    return SX_OK;
}
