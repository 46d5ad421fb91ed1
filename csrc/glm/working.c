#include "glm/working.h"

#include <math.h>
#include <string.h>

#include "glm/likelihood.h"
#include "simd/dense.h"

enum { FEWEST_BLOCK_ROWS = 512, ENTRIES_PER_PART = 256 };
enum { COLUMNS_PER_TASK = 32 * SX_COARSE_GROUP };
/* Bounds the error of a coarse gradient, per unit of the residuals' total size. It comes from
 * rounding the columns to 16 bits, and from summing in float32. */
static const double COARSE_ERROR = 1.0 / SX_COARSE_UNIT + 2e-5;
/* Stands for the share of a class that a fold lacks, so that its intercept is finite. */
static const double LEAST_SHARE = 1e-30;

static sx_status measure_column(void *data, ptrdiff_t j, int worker) {
    (void)worker;
    sx_working *set = data;
    const sx_path_problem *problem = set->problem;
    double mean = sx_column_dot(set->run->level, problem->z->columns + j, problem->weight);
    double squares = sx_column_squares(set->run->level, problem->z->columns + j, problem->weight);
    double variance = squares - mean * mean, factor = problem->factor[j];
    if (variance <= 1e-12 * squares || isinf(factor)) return SX_OK;
    set->spread[j] = sqrt(variance);
    double unit = problem->unit ? problem->unit[j] : set->spread[j];
    set->lasso[j] = factor * unit;
    set->ridge[j] = factor * unit * unit;
    return SX_OK;
}

static void start_intercepts(sx_working *set) {
    const sx_path_problem *problem = set->problem;
    ptrdiff_t width = problem->z->n_columns, n_scores = problem->n_scores;
    double *intercept = set->beta + width - 1, first = 0;
    for (ptrdiff_t i = 0; i < problem->z->n_rows; i++) {
        ptrdiff_t k = problem->y[i] - (n_scores == 1);
        *(k < 0 ? &first : intercept + k * width) += problem->weight[i];
    }
    double against = n_scores == 1 ? fmax(first, LEAST_SHARE) : 1;
    for (ptrdiff_t k = 0; k < n_scores; k++)
        intercept[k * width] = log(fmax(intercept[k * width], LEAST_SHARE) / against);
    for (ptrdiff_t i = 0; problem->offset && i < problem->z->n_rows; i++)
        *intercept -= problem->weight[i] * problem->offset[i];
}

sx_status sx_open_working(sx_run *run, const sx_path_problem *problem, sx_working *set) {
    ptrdiff_t width = problem->z->n_columns, n_scores = problem->n_scores;
    ptrdiff_t stride = sx_round_up(problem->z->n_rows, SX_STRIP_ROWS), cells = n_scores * stride;
    *set = (sx_working){.run = run, .problem = problem, .stride = stride};
    sx_arena *arena = &set->arena;
    set->spread = SX_TAKE_ZEROED(arena, double, width);
    set->lasso = SX_TAKE_ZEROED(arena, double, width);
    set->ridge = SX_TAKE_ZEROED(arena, double, width);
    set->beta = SX_TAKE_ZEROED(arena, double, width *n_scores);
    set->gradient = SX_TAKE_ZEROED(arena, double, width *n_scores);
    set->score = SX_TAKE_ZEROED(arena, double, cells);
    set->residual = SX_TAKE_ZEROED(arena, double, cells);
    set->hessian = SX_TAKE(arena, double, cells);
    set->proba = SX_TAKE(arena, double, cells);
    set->term_starts = SX_TAKE(arena, ptrdiff_t, n_scores + 1);
    set->coarse_residual = SX_TAKE_ZEROED(arena, float, problem->z->coarse ? stride : 0);
    if (arena->failed) return SX_NO_MEMORY;
    set->spread[width - 1] = 1;
    start_intercepts(set);
    return sx_parallel_for(run, width - 1, measure_column, set);
}

static sx_status widen(sx_working *set) {
    ptrdiff_t n_workers = sx_workers(set->run, sx_blocks(set->stride, FEWEST_BLOCK_ROWS));
    set->capacity = 2 * set->capacity + 64;
    set->variables =
        sx_retake(&set->arena, set->variables, set->size, set->capacity, sizeof *set->variables);
    set->step = sx_retake(&set->arena, set->step, 0, set->capacity, sizeof *set->step);
    set->terms = sx_retake(&set->arena, set->terms, 0, set->capacity, sizeof *set->terms);
    set->partial_sums = sx_retake(&set->arena, set->partial_sums, 0,
                                  n_workers * set->capacity * SX_PADDING, sizeof(double));
    return set->arena.failed ? SX_NO_MEMORY : SX_OK;
}

sx_status sx_choose_working(sx_working *set, double alpha, double entry) {
    const sx_path_problem *problem = set->problem;
    double lasso = alpha * problem->l1_ratio, ridge = alpha * (1 - problem->l1_ratio);
    set->size = set->n_entries = 0;
    for (ptrdiff_t k = 0, id = 0; k < problem->n_scores; k++)
        for (ptrdiff_t j = 0; j < problem->z->n_columns; j++, id++) {
            bool stays_out = set->lasso[j] > 0 && fabs(set->gradient[id]) < entry * set->lasso[j];
            if ((stays_out && set->beta[id] == 0) || set->spread[j] == 0) continue;
            if (set->size == set->capacity) SX_TRY(widen(set));
            set->variables[set->size++] = (sx_coefficient){id,
                                                           k,
                                                           problem->z->columns + j,
                                                           lasso * set->lasso[j],
                                                           ridge * set->ridge[j],
                                                           set->spread[j]};
            set->n_entries += problem->z->columns[j].count;
        }
    return SX_OK;
}

ptrdiff_t sx_block_rows(const sx_working *set) {
    double share = (double)set->n_entries / (double)set->size / (double)set->problem->z->n_rows;
    double rows = fmin(fmax(ENTRIES_PER_PART / share, FEWEST_BLOCK_ROWS), SX_MOST_BLOCK_ROWS);
    return sx_round_up((ptrdiff_t)rows, SX_STRIP_ROWS);
}

static void list_terms(const sx_working *set) {
    const sx_coefficient *v = set->variables, *end = v + set->size;
    for (ptrdiff_t k = 0, count = 0; k <= set->problem->n_scores; k++)
        for (set->term_starts[k] = count; v < end && v->score == k; v++)
            if (!v->column->rows)
                set->terms[count++] = (sx_score_term){v->column->values, set->beta[v->id]};
}

/* Finishes the scores of a strip of rows, differentiates, and adds to the dense columns' gradients
 * while the strip is in the cache. Returns its deviance. */
static double evaluate_strip(const sx_working *set, ptrdiff_t first, double *partial_sums) {
    const sx_path_problem *problem = set->problem;
    const sx_sweep_kernels *sweeps = sx_sweep_kernels_at(set->run->level);
    const ptrdiff_t *starts = set->term_starts;
    ptrdiff_t n_scores = problem->n_scores, n_left = problem->z->n_rows - first;
    for (ptrdiff_t k = 0; k < n_scores; k++)
        sweeps->add_strip(set->terms + starts[k], starts[k + 1] - starts[k], first,
                          set->score + k * set->stride);
    sx_likelihood_rows rows = {sx_min(n_left, SX_STRIP_ROWS),
                               n_scores,
                               set->stride,
                               problem->y + first,
                               problem->weight + first,
                               set->score + first,
                               set->residual + first,
                               set->hessian + first,
                               set->proba + first};
    double deviance = sx_likelihood_kernels_at(set->run->level)->differentiate(&rows);
    for (ptrdiff_t k = 0; k < n_scores; k++)
        sweeps->dot_strip(set->terms + starts[k], starts[k + 1] - starts[k], first,
                          k == n_scores - 1 && n_left > SX_STRIP_ROWS,
                          set->residual + k * set->stride, partial_sums + starts[k] * SX_PADDING);
    return deviance;
}

/* A block's sums are a gradient per slot, and then its deviance. */
static sx_status evaluate_block(void *data, ptrdiff_t block, int worker) {
    const sx_working *set = data;
    const sx_path_problem *problem = set->problem;
    const sx_coefficient *variables = set->variables;
    ptrdiff_t first = block * sx_block_rows(set), n_terms = set->term_starts[problem->n_scores];
    ptrdiff_t end = sx_min(first + sx_block_rows(set), problem->z->n_rows);
    double *sums = set->block_sums + block * (set->size + 1);
    double *partial = set->partial_sums + worker * set->capacity * SX_PADDING;
    memset(partial, 0, (size_t)n_terms * SX_PADDING * sizeof *partial);
    for (ptrdiff_t k = 0; k < problem->n_scores; k++)
        memset(set->score + k * set->stride + first, 0,
               (size_t)sx_round_up(end - first, SX_STRIP_ROWS) * sizeof *set->score);
    sx_add_offset(problem->offset, first, end - first, set->score + first);
    for (const sx_coefficient *v = variables; n_terms < set->size && v < variables + set->size; v++)
        if (v->column->rows && set->beta[v->id] != 0) {
            sx_column part = sx_column_part(v->column, first, end);
            sx_column_add(set->run->level, set->beta[v->id], &part,
                          set->score + v->score * set->stride);
        }
    sums[set->size] = 0;
    for (ptrdiff_t row = first; row < end; row += SX_STRIP_ROWS)
        sums[set->size] += evaluate_strip(set, row, partial);
    for (const sx_coefficient *v = variables; v < variables + set->size; v++, sums++)
        if (v->column->rows) {
            sx_column part = sx_column_part(v->column, first, end);
            *sums = sx_column_dot(set->run->level, &part, set->residual + v->score * set->stride);
        } else {
            *sums = ((partial[0] + partial[4]) + (partial[2] + partial[6])) +
                    ((partial[1] + partial[5]) + (partial[3] + partial[7]));
            partial += SX_PADDING;
        }
    return SX_OK;
}

sx_status sx_evaluate(sx_working *set) {
    ptrdiff_t n_blocks = sx_blocks(set->problem->z->n_rows, sx_block_rows(set));
    ptrdiff_t n_sums = set->size + 1;
    if (n_blocks * n_sums > set->n_block_sums) {
        set->n_block_sums = 2 * n_blocks * n_sums;
        set->block_sums =
            sx_retake(&set->arena, set->block_sums, 0, set->n_block_sums, sizeof(double));
        if (set->arena.failed) return SX_NO_MEMORY;
    }
    list_terms(set);
    SX_TRY(sx_parallel_for(set->run, n_blocks, evaluate_block, set));
    double *sums = set->block_sums;
    for (ptrdiff_t block = 1; block < n_blocks; block++)
        sx_dense_kernels_at(set->run->level)->add_multiple(1, sums + block * n_sums, n_sums, sums);
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        set->gradient[set->variables[slot].id] = sums[slot];
    set->deviance = sums[set->size];
    return SX_OK;
}

/* Screening marks the working set's gradients as NaN, and puts them back from block_sums. */

static sx_status screen_exactly(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const sx_working *set = data;
    const sx_columns *z = set->problem->z;
    ptrdiff_t end = sx_min((task + 1) * SX_COARSE_GROUP, z->n_columns);
    for (ptrdiff_t j = task * SX_COARSE_GROUP; j < end; j++)
        for (ptrdiff_t k = 0; k < set->problem->n_scores && set->spread[j] > 0; k++) {
            double *gradient = set->gradient + k * z->n_columns + j;
            if (isnan(*gradient)) continue;
            *gradient =
                sx_column_dot(set->run->level, z->columns + j, set->residual + k * set->stride);
        }
    return SX_OK;
}

typedef struct {
    const sx_working *set;
    ptrdiff_t score;
    double size; /* of the residuals, which are divided by it */
} coarse_pass;

static sx_status screen_coarsely(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const coarse_pass *pass = data;
    const sx_working *set = pass->set;
    const sx_columns *z = set->problem->z;
    double *gradient = set->gradient + pass->score * z->n_columns + z->first_number,
           dots[SX_COARSE_GROUP];
    ptrdiff_t n = sx_round_up(z->n_rows, SX_COARSE_ROWS);
    ptrdiff_t end = sx_min((task + 1) * COLUMNS_PER_TASK, z->n_columns - 1 - z->first_number);
    for (ptrdiff_t j = task * COLUMNS_PER_TASK; j < end; j += SX_COARSE_GROUP) {
        sx_sweep_kernels_at(set->run->level)
            ->coarse_dots(z->coarse + j / 2 * n, set->coarse_residual, n, dots);
        for (ptrdiff_t at = j; at < sx_min(j + SX_COARSE_GROUP, end); at++)
            if (!isnan(gradient[at]))
                gradient[at] = (fabs(dots[at - j]) / SX_COARSE_UNIT + COARSE_ERROR) * pass->size;
    }
    return SX_OK;
}

/* Reading a quarter of the bytes is what makes the check of a wide matrix affordable. */
static sx_status bound_gradients(sx_working *set) {
    const sx_columns *z = set->problem->z;
    SX_TRY(sx_parallel_for(set->run, sx_blocks(z->first_number, SX_COARSE_GROUP), screen_exactly,
                           set));
    for (coarse_pass pass = {set, 0, 0}; pass.score < set->problem->n_scores; pass.score++) {
        const double *residual = set->residual + pass.score * set->stride;
        pass.size = 1e-300;
        for (ptrdiff_t i = 0; i < z->n_rows; i++) pass.size += fabs(residual[i]);
        for (ptrdiff_t i = 0; i < z->n_rows; i++) {
            double share = residual[i] / pass.size;
            set->coarse_residual[i] = fabs(share) < 1e-20 ? 0 : (float)share; /* no denormals */
        }
        SX_TRY(sx_parallel_for(set->run,
                               sx_blocks(z->n_columns - 1 - z->first_number, COLUMNS_PER_TASK),
                               screen_coarsely, &pass));
    }
    return SX_OK;
}

sx_status sx_screen_columns(sx_working *set, bool exactly, double *entry) {
    ptrdiff_t width = set->problem->z->n_columns, n_scores = set->problem->n_scores;
    for (ptrdiff_t slot = 0; slot < set->size; slot++) set->gradient[set->variables[slot].id] = NAN;
    if (exactly || !set->problem->z->coarse || 5 * set->size > 4 * width * n_scores)
        SX_TRY(sx_parallel_for(set->run, sx_blocks(width, SX_COARSE_GROUP), screen_exactly, set));
    else
        SX_TRY(bound_gradients(set));
    double largest = 0;
    for (ptrdiff_t k = 0; k < n_scores; k++)
        for (ptrdiff_t j = 0; j < width; j++) {
            double size = fabs(set->gradient[k * width + j]);
            if (size > largest * set->lasso[j] && set->lasso[j] > 0) largest = size / set->lasso[j];
        }
    *entry = largest;
    for (ptrdiff_t slot = 0; slot < set->size; slot++)
        set->gradient[set->variables[slot].id] = set->block_sums[slot];
    return SX_OK;
}
