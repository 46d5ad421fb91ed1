#include "glm/newton.h"

#include <math.h>
#include <string.h>

#include "glm/irls.h"
#include "glm/truncated.h"

enum { MOST_HALVINGS = 60 };
/* The error left by a step this short is about its square. */
static const double SHORT_STEP = 1e-4;
/* Rounding in the sum of the deviance must not veto a good step. */
static const double ROUNDING = 1e-12;
/* Times `enough`: just under 2 log 2 times the least weight, the deviance of one row at even odds.
 */
static const double ALL_RIGHT = 13;
static const double MUCH_OF_DERIVATIVE = 0.25;

typedef struct {
    sx_run *run;
    const sx_newton_settings *settings;
    const sx_cholesky *factor;
    sx_packing packing;
    /* With a factor: the pass, and the free coefficients as score * width + column. */
    sx_irls irls;
    ptrdiff_t *free;
    /* Without one. */
    sx_truncated truncated;
    const double *sums; /* of the latest pass of either: the gradient, and then the deviance */
    double *beta, *gradient, *step, *trial; /* packed */
    double objective;
    /* The multiple of the last step that was taken, and the derivative along it at its end. */
    double length, derivative_left;
} search;

static ptrdiff_t cell_of(const search *s, ptrdiff_t coefficient) {
    sx_cells cells = sx_cells_of(&s->packing, coefficient % s->packing.width);
    return cells.first + coefficient / s->packing.width * cells.step;
}

static double penalty_at(const search *s, const double *beta) {
    double sum = 0;
    for (ptrdiff_t j = 0; j < s->packing.width; j++) {
        sx_cells cells = sx_cells_of(&s->packing, j);
        double penalty = s->settings->penalty[j];
        for (ptrdiff_t k = 0, at = cells.first; k < s->packing.n_scores && isfinite(penalty);
             k++, at += cells.step)
            sum += penalty * beta[at] * beta[at];
    }
    return sum;
}

static sx_status evaluate(search *s, const double *beta, double *objective) {
    SX_TRY(s->factor ? sx_irls_pass(s->run, &s->irls, beta)
                     : sx_gradient_pass(s->run, &s->truncated, beta));
    *objective = s->sums[s->packing.size] + penalty_at(s, beta);
    return SX_OK;
}

static double gradient_along_step(const search *s) {
    return sx_dense_kernels_at(s->run->level)->dot(s->gradient, s->step, s->packing.size);
}

static sx_status solve_by_factor(search *s) {
    const sx_cholesky *factor = s->factor;
    ptrdiff_t n_free = factor->n_leading + factor->size;
    double *solution = s->trial;
    sx_irls_information(&s->irls, s->free, factor);
    for (ptrdiff_t a = 0; a < n_free; a++)
        *sx_diagonal_cell(factor, a) += s->settings->penalty[s->free[a] % s->packing.width];
    SX_TRY(sx_factorise(s->run, factor, solution));
    for (ptrdiff_t a = 0; a < n_free; a++) solution[a] = s->gradient[cell_of(s, s->free[a])];
    sx_solve(s->run->level, factor, solution);
    for (ptrdiff_t a = 0; a < n_free; a++) s->step[cell_of(s, s->free[a])] = solution[a];
    return SX_OK;
}

static sx_status propose_step(search *s, sx_truncated_step *found) {
    for (ptrdiff_t j = 0; j < s->packing.width; j++) {
        sx_cells cells = sx_cells_of(&s->packing, j);
        double penalty = s->settings->penalty[j];
        for (ptrdiff_t k = 0, at = cells.first; k < s->packing.n_scores; k++, at += cells.step)
            s->gradient[at] = isinf(penalty) ? 0 : s->sums[at] - penalty * s->beta[at];
    }
    s->derivative_left = gradient_along_step(s);
    if (!s->factor)
        return sx_solve_truncated(s->run, &s->truncated, s->settings->tolerance, s->gradient,
                                  s->trial, s->step, found);
    SX_TRY(solve_by_factor(s));
    *found = (sx_truncated_step){gradient_along_step(s), true, false};
    return SX_OK;
}

static bool step_is_short(const search *s) {
    for (ptrdiff_t at = 0; at < s->packing.size; at++)
        if (!(fabs(s->step[at]) <= SHORT_STEP)) return false;
    return true;
}

/* Where probabilities head for 0 or 1, the gradient decays like an exponential and each step falls
 * short. So a step that left much of its directional derivative is followed by a double one. */
static double next_length(const search *s, double derivative_before) {
    return s->derivative_left > pow(MUCH_OF_DERIVATIVE, s->length) * derivative_before ? 2 : 1;
}

static sx_status take_step(search *s, double length, bool *taken) {
    *taken = false;
    for (int halvings = 0; halvings <= MOST_HALVINGS && !*taken; halvings++, length /= 2) {
        for (ptrdiff_t at = 0; at < s->packing.size; at++)
            s->trial[at] = s->beta[at] + length * s->step[at];
        double objective;
        SX_TRY(evaluate(s, s->trial, &objective));
        *taken = objective <= s->objective * (1 + ROUNDING);
        if (*taken) s->objective = objective, s->length = length;
    }
    if (*taken) memcpy(s->beta, s->trial, (size_t)s->packing.size * sizeof *s->beta);
    return SX_OK;
}

/* Once every row's own class is the likeliest, doubling the coefficients is the cheapest way on. */
static sx_status scale_up_if_separated(search *s) {
    double enough = s->settings->enough;
    for (bool taken = true; taken && s->objective >= enough && s->objective < ALL_RIGHT * enough;) {
        memcpy(s->step, s->beta, (size_t)s->packing.size * sizeof *s->step);
        SX_TRY(take_step(s, 1, &taken));
        taken = taken && s->length == 1;
    }
    return SX_OK;
}

static sx_status iterate(search *s, sx_newton_fit *fit) {
    const sx_newton_settings *settings = s->settings;
    SX_TRY(evaluate(s, s->beta, &s->objective));
    sx_truncated_step found = {INFINITY, false, false};
    for (bool moving = true; moving; fit->n_steps += moving) {
        double before = found.decrement;
        SX_TRY(propose_step(s, &found));
        bool flat = found.exact && found.decrement < settings->tolerance;
        fit->settled = flat && step_is_short(s);
        fit->converged = fit->settled || (flat && found.decrement > before / 10) ||
                         s->objective < settings->enough;
        if (fit->converged || fit->n_steps >= settings->most_steps) break;
        SX_TRY(take_step(s, next_length(s, before), &moving));
        sx_advance(s->run, 1);
        if (s->factor) continue;
        SX_TRY(scale_up_if_separated(s));
        /* A truncated step is too dear to propose only to report it. */
        fit->converged = s->objective < settings->enough;
        if (fit->converged || (found.cut_short && settings->gives_up)) break;
        sx_adapt_damping(&s->truncated, s->length);
    }
    if (fit->settled) {
        for (ptrdiff_t at = 0; at < s->packing.size; at++) s->beta[at] += s->step[at];
        s->objective -= found.decrement;
        fit->n_steps++;
    }
    fit->deviance = fmax(0, s->objective - penalty_at(s, s->beta));
    return SX_OK;
}

static void list_free(search *s) {
    ptrdiff_t width = s->packing.width, n_scores = s->packing.n_scores, n_free = 0;
    for (ptrdiff_t a = 0; a < n_scores * width; a++) {
        double penalty = s->settings->penalty[a % width];
        if (isfinite(penalty) && (a >= width || n_scores == 1 || penalty != 0))
            s->free[n_free++] = a;
    }
}

/* Between a packed vector and one with a row per score. */
static void copy_cells(const sx_packing *packing, bool unpack, double *packed, double *by_score) {
    for (ptrdiff_t j = 0; j < packing->width; j++) {
        sx_cells cells = sx_cells_of(packing, j);
        for (ptrdiff_t k = 0; k < packing->n_scores; k++) {
            double *own = packed + cells.first + k * cells.step,
                   *given = by_score + k * packing->width + j;
            *(unpack ? given : own) = *(unpack ? own : given);
        }
    }
}

sx_status sx_newton(sx_run *run, const sx_logistic_rows *rows, const sx_newton_settings *settings,
                    sx_newton_fit *fit) {
    sx_arena arena = {0};
    search s = {run, settings, fit->factor, sx_pack(rows->design, rows->n_scores), .free = NULL};
    if (s.factor) {
        s.irls = sx_plan_irls(run, &arena, rows), s.sums = s.irls.tiling.sums;
        s.free = SX_TAKE(&arena, ptrdiff_t, s.packing.size);
    } else {
        s.truncated =
            sx_plan_truncated(run, &arena, rows, settings->penalty, settings->most_products);
        s.sums = s.truncated.tiling.sums;
    }
    double **vectors[] = {&s.beta, &s.gradient, &s.step, &s.trial};
    for (int v = 0; v < 4; v++) *vectors[v] = SX_TAKE_ZEROED(&arena, double, s.packing.size);
    sx_status status = SX_NO_MEMORY;
    if (!arena.failed) {
        if (s.factor) list_free(&s);
        copy_cells(&s.packing, false, s.beta, fit->beta);
        fit->n_steps = 0;
        status = iterate(&s, fit);
        copy_cells(&s.packing, true, s.beta, fit->beta);
        copy_cells(&s.packing, true, s.step, fit->step);
    }
    sx_release(&arena);
    return status;
}

sx_status sx_partition_sums(sx_run *run, sx_arena *arena, const sx_logistic_rows *rows,
                            const sx_pass *pass, sx_tiling *tiling) {
    if (pass->kind == SX_IRLS_PASS) {
        sx_irls irls = sx_plan_irls(run, arena, rows);
        *tiling = irls.tiling;
        return arena->failed ? SX_NO_MEMORY : sx_irls_pass(run, &irls, pass->beta);
    }
    /* A partition keeps nothing between passes, so it finds its rows' probabilities again. */
    sx_truncated solver = sx_plan_truncated(run, arena, rows, NULL, 0);
    *tiling = solver.tiling;
    SX_TRY(arena->failed ? SX_NO_MEMORY : sx_gradient_pass(run, &solver, pass->beta));
    if (pass->kind == SX_GRADIENT_PASS) return SX_OK;
    return sx_hessian_pass(run, &solver, pass->kind, pass->direction);
}
