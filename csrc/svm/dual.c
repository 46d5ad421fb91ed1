#include "svm/dual.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "svm/gram.h"
#include "svm/working_set.h"

enum { BLOCK_ROWS = 240, STEPS_PER_BLOCK_ROW = 20 };
/* A block is left when its gap has fallen to this share of the whole problem's. */
static const double BLOCK_PROGRESS = 0.1;
/* The squared ratio of the points' extent to the narrowest margin that float64 can resolve. */
static const double NARROWEST = 1e12;

typedef struct {
    double coefficient, low, high;
    double y;
    double rounding; /* the error of its kernel values, roughly */
    ptrdiff_t point;
} variable;

/* Arrays are by position, which shrinking permutes. */
struct sx_dual {
    sx_gram gram;
    ptrdiff_t n_points;
    variable *variables;
    double *residual;
    double *rise, *fall; /* the residual and minus it, or -infinity where a bound is in the way */
    sx_working_set set;
    sx_svm_block block;
    ptrdiff_t *moved;
    double *fall_of_moved;

    const sx_dual_settings *settings;
    sx_dual_solution *solution;
    bool hard;
    double top, bottom; /* the gap lies between these */
};

sx_status sx_dual_open(sx_run *run, sx_arena *arena, const sx_kernel *kernel,
                       const sx_points *points, const double *y, double cache_bytes,
                       sx_dual **opened) {
    const sx_svm_loops *loops = sx_svm_loops_for(kernel, run->level);
    ptrdiff_t n = sx_round_up(points->n, loops->width), size = sx_min(n, BLOCK_ROWS);
    sx_dual *dual = *opened = SX_TAKE(arena, sx_dual, 1);
    if (!dual) return SX_NO_MEMORY;
    *dual = (sx_dual){
        .n_points = points->n,
        .variables = SX_TAKE_ZEROED(arena, variable, n),
        .residual = SX_TAKE_ZEROED(arena, double, n),
        .rise = SX_TAKE(arena, double, n),
        .fall = SX_TAKE(arena, double, n),
        .block.kernel = sx_take(arena, size * size, (size_t)loops->size),
        .block.scratch = sx_take(arena, 4 * size, (size_t)loops->size),
        .block.coefficient = SX_TAKE(arena, double, size),
        .block.low = SX_TAKE(arena, double, size),
        .block.high = SX_TAKE(arena, double, size),
        .block.residual = SX_TAKE(arena, double, size),
        .moved = SX_TAKE(arena, ptrdiff_t, size),
        .fall_of_moved = SX_TAKE(arena, double, size),
    };
    sx_working_set_open(&dual->set, arena, size);
    double *half_squares = dual->rise;
    SX_TRY(sx_gram_open(&dual->gram, run, arena, kernel, points, size, cache_bytes, half_squares));
    for (ptrdiff_t i = 0; i < n; i++) dual->variables[i].point = i;
    for (ptrdiff_t i = 0; i < points->n; i++) {
        dual->variables[i].y = y[i];
        if (kernel->single) dual->variables[i].rounding = FLT_EPSILON / 4 * (1 + half_squares[i]);
        if (!isfinite(half_squares[i])) dual->residual[i] = NAN; /* to be seen as an overflow */
    }
    return SX_OK;
}

static bool is_free(const variable *v) {
    return (v->coefficient > v->low) & (v->coefficient < v->high);
}

static void multiply_coefficient(sx_dual *dual, ptrdiff_t i, double factor) {
    variable *v = &dual->variables[i];
    v->coefficient *= factor;
    dual->residual[i] = v->y - factor * (v->y - dual->residual[i]);
}

/* When the bounds grow together, most rows that were at theirs stay so. */
static void set_bounds(sx_dual *dual) {
    const sx_dual_settings *settings = dual->settings;
    dual->hard = false;
    dual->set.n = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        variable *v = &dual->variables[i];
        if (v->point >= dual->n_points) continue;
        double bound = settings->bound[v->point];
        bool was_at_bound = settings->growth > 0 && v->coefficient != 0 && !is_free(v);
        multiply_coefficient(dual, i, settings->growth);
        if (was_at_bound || fabs(v->coefficient) > bound) v->coefficient = v->y * bound;
        v->low = v->y > 0 ? 0 : -bound;
        v->high = v->y > 0 ? bound : 0;
        dual->hard |= isinf(bound);
    }
}

/* With no bounds, go to the best multiple of the coefficients. If the classes overlap, that makes
 * them grow geometrically, where steps alone would add a little each. Returns false if so. */
static bool stretch(sx_dual *dual) {
    double total = 0, squared_norm = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        const variable *v = &dual->variables[i];
        total += v->coefficient * v->y;
        squared_norm += v->coefficient * (v->y - dual->residual[i]);
    }
    /* No margin is wider than the norm over the total. */
    if (total * total * dual->block.largest_diagonal >= NARROWEST * squared_norm) return false;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++)
        multiply_coefficient(dual, i, total / squared_norm);
    return true;
}

/* Finds the urges and the gap of the active rows, and whether there is reason to give up. */
static void survey(sx_dual *dual) {
    static const double barrier[] = {INFINITY, 0};
    double top = -INFINITY, deepest = -INFINITY, squared_noise = 0, total = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n_active; i++) {
        const variable *v = &dual->variables[i];
        double residual = dual->residual[i], noise = v->coefficient * v->rounding;
        double rise = dual->rise[i] = residual - barrier[v->coefficient < v->high];
        double fall = dual->fall[i] = -residual - barrier[v->coefficient > v->low];
        top = rise > top ? rise : top;
        deepest = fall > deepest ? fall : deepest;
        squared_noise += noise * noise;
        total += residual;
    }
    dual->top = top;
    dual->bottom = -deepest;
    dual->solution->gap = top + deepest;
    if (sqrt(squared_noise) > dual->settings->tolerance / 2)
        dual->solution->outcome = SX_IMPRECISE;
    else if (!isfinite(total))
        dual->solution->outcome = dual->gram.kernel.single ? SX_IMPRECISE : SX_OVERFLOWED;
}

/* Pads the block with copies of its first row that cannot move. */
static sx_status load_block(sx_run *run, sx_dual *dual) {
    sx_working_set *set = &dual->set;
    sx_svm_block *block = &dual->block;
    block->n = sx_round_up(set->n, dual->gram.loops->width);
    for (ptrdiff_t i = 0; i < block->n; i++) {
        if (i >= set->n) set->members[i] = set->members[0];
        variable v = i < set->n ? dual->variables[set->members[i]] : (variable){0};
        block->coefficient[i] = v.coefficient;
        block->low[i] = v.low;
        block->high[i] = v.high;
        /* The residuals that matter are then near 0, where float32 tells them apart best. */
        block->residual[i] = dual->residual[set->members[i]] - dual->top;
    }
    return sx_gram_block(&dual->gram, run, set->members, block->n, block->kernel);
}

/* Returns how many coefficients moved. */
static ptrdiff_t store_block(sx_dual *dual) {
    ptrdiff_t n_moved = 0;
    for (ptrdiff_t i = 0; i < dual->set.n; i++) {
        variable *v = &dual->variables[dual->set.members[i]];
        if (v->coefficient == dual->block.coefficient[i]) continue;
        dual->moved[n_moved] = dual->set.members[i];
        dual->fall_of_moved[n_moved++] = v->coefficient - dual->block.coefficient[i];
        v->coefficient = dual->block.coefficient[i];
    }
    return n_moved;
}

/* Keeps the newest free members, or successive blocks would undo each other's work. */
static void thin_working_set(sx_dual *dual) {
    sx_working_set *set = &dual->set;
    ptrdiff_t n_free = 0;
    for (ptrdiff_t i = 0; i < set->n; i++)
        if (is_free(&dual->variables[set->members[i]])) set->members[n_free++] = set->members[i];
    set->n = sx_min(n_free, set->capacity / 2);
    memmove(set->members, set->members + n_free - set->n, (size_t)set->n * sizeof(ptrdiff_t));
}

static sx_status run_round(sx_run *run, sx_dual *dual) {
    sx_gram *gram = &dual->gram;
    sx_dual_solution *solution = dual->solution;
    sx_working_set_fill(&dual->set, dual->rise, dual->fall, gram->n_active);
    SX_TRY(load_block(run, dual));
    double target = fmax(BLOCK_PROGRESS * solution->gap, dual->settings->tolerance / 2);
    ptrdiff_t n_steps =
        gram->loops->descend(&dual->block, target, STEPS_PER_BLOCK_ROW * dual->block.n);
    solution->n_steps += n_steps;
    ptrdiff_t n_moved = store_block(dual);
    thin_working_set(dual);
    SX_TRY(sx_gram_add_rows(gram, run, dual->moved, dual->fall_of_moved, n_moved, 0, gram->n_active,
                            dual->residual));
    if (n_moved == 0)
        solution->outcome = SX_UNFINISHED;
    else if (dual->hard && !stretch(dual))
        solution->outcome = SX_INSEPARABLE;
    sx_advance(run, 1);
    return sx_stopped(run) ? SX_STOPPED : SX_OK;
}

/* Whether no partner at present would let this row move. */
static bool is_settled(const sx_dual *dual, ptrdiff_t i) {
    return (dual->rise[i] < dual->bottom) & (dual->fall[i] < -dual->top);
}

/* How many rows to keep active. Shrinking empties the cache, so it must halve the rows, and be of
 * rows so many that a cache serves them badly; with more columns that takes more rows. */
static ptrdiff_t rows_to_keep(const sx_dual *dual) {
    const sx_gram *gram = &dual->gram;
    ptrdiff_t n = gram->n_active, n_unsettled = 0;
    if (dual->hard || n <= sx_min(2048 + 32 * gram->depth, 16384)) return n;
    for (ptrdiff_t i = 0; i < n; i++) n_unsettled += !is_settled(dual, i);
    return n_unsettled > n / 2 ? n : sx_round_up(n_unsettled, gram->loops->width);
}

static void move_settled_rows_last(sx_dual *dual) {
    for (ptrdiff_t a = 0, b = dual->gram.n_active - 1;; a++, b--) {
        while (a < b && !is_settled(dual, a)) a++;
        while (a < b && is_settled(dual, b)) b--;
        if (a >= b) return;
        variable held = dual->variables[a];
        dual->variables[a] = dual->variables[b];
        dual->variables[b] = held;
        double residual = dual->residual[a];
        dual->residual[a] = dual->residual[b];
        dual->residual[b] = residual;
        sx_gram_swap(&dual->gram, a, b);
    }
}

static void activate(sx_dual *dual, ptrdiff_t n_active) {
    sx_gram_activate(&dual->gram, n_active);
    dual->set.n = 0;
}

/* Applies the active rows' net moves since `before` to the residuals from there up to `end`. */
static sx_status catch_up(sx_run *run, sx_dual *dual, const double *before, ptrdiff_t end) {
    ptrdiff_t n_active = dual->gram.n_active;
    for (ptrdiff_t i = 0; i < n_active;) {
        ptrdiff_t n_moved = 0;
        for (; i < n_active && n_moved < dual->set.capacity; i++) {
            const variable *v = &dual->variables[i];
            dual->moved[n_moved] = i;
            dual->fall_of_moved[n_moved] = before[v->point] - v->coefficient;
            n_moved += before[v->point] != v->coefficient;
        }
        SX_TRY(sx_gram_add_rows(&dual->gram, run, dual->moved, dual->fall_of_moved, n_moved,
                                n_active, end, dual->residual));
    }
    return SX_OK;
}

static sx_status solve_active(sx_run *run, sx_dual *dual);

/* Each level has half the rows of the last, so there are fewer than 20. */
static sx_status solve_shrunk(sx_run *run, sx_dual *dual, ptrdiff_t n_kept) {
    ptrdiff_t n_active = dual->gram.n_active;
    sx_arena arena = {0};
    double *before = SX_TAKE(&arena, double, dual->gram.n);
    if (!before) return SX_NO_MEMORY;
    move_settled_rows_last(dual);
    for (ptrdiff_t i = 0; i < n_kept; i++)
        before[dual->variables[i].point] = dual->variables[i].coefficient;
    activate(dual, n_kept);
    sx_status status = solve_active(run, dual);
    if (status == SX_OK) status = catch_up(run, dual, before, n_active);
    activate(dual, n_active);
    sx_release(&arena);
    return status;
}

static sx_status solve_active(sx_run *run, sx_dual *dual) {
    sx_dual_solution *solution = dual->solution;
    for (;;) {
        survey(dual);
        if (solution->outcome != SX_SOLVED || solution->gap <= dual->settings->tolerance)
            return SX_OK;
        if (solution->n_steps >= dual->settings->most_steps) {
            solution->outcome = SX_UNFINISHED;
            return SX_OK;
        }
        ptrdiff_t n_kept = rows_to_keep(dual);
        SX_TRY(n_kept < dual->gram.n_active ? solve_shrunk(run, dual, n_kept)
                                            : run_round(run, dual));
    }
}

/* Rows on the margin fix the intercept. With none, any value in the gap would do. */
static void report(const sx_dual *dual, sx_dual_solution *solution) {
    double total = 0, n_free = 0;
    for (ptrdiff_t i = 0; i < dual->gram.n; i++) {
        const variable *v = &dual->variables[i];
        if (v->point >= dual->n_points) continue;
        solution->coefficient[v->point] = v->coefficient;
        solution->residual[v->point] = dual->residual[i];
        total += is_free(v) ? dual->residual[i] : 0;
        n_free += is_free(v);
    }
    solution->intercept = n_free > 0 ? total / n_free : dual->top / 2 + dual->bottom / 2;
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
