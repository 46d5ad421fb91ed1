#include "additive/passes.h"

#include <string.h>

#include "additive/splines.h"

enum { ROWS = SX_TILE_ROWS, TASK_ROWS = 8 * ROWS, FEWEST_CHUNK_ROWS = 512, ROWS_PER_COLUMN = 8 };

typedef struct {
    const sx_additive_rows *rows;
    const sx_spline_kernels *kernels;
    ptrdiff_t width;
    const double *coef, *symmetric;
    bool with_information;
} pass;

typedef struct {
    sx_runs runs;
    double deviance, residual[ROWS], hessian[ROWS], third[ROWS];
} fitted_tile;

static void fit_tile(const pass *job, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                     fitted_tile *tile) {
    const sx_additive_rows *rows = job->rows;
    double eta[ROWS] = {0}, y[ROWS] = {0}, weight[ROWS] = {0};
    for (ptrdiff_t i = 0; i < n_rows; i++) y[i] = rows->y[first + i];
    memcpy(weight, rows->weight + first, (size_t)n_rows * sizeof *weight);
    job->kernels->expand(&rows->basis, &rows->x, first, n_rows, scratch, &tile->runs);
    job->kernels->score(&tile->runs, job->coef, eta);
    tile->deviance =
        job->kernels->differentiate(eta, y, weight, tile->residual, tile->hessian, tile->third);
}

/* The sums are the score, the half of the information if it is wanted, and the deviance. */
static ptrdiff_t deviance_position(const pass *job) {
    return job->width * (job->with_information ? 1 + job->width : 1);
}

static void add_likelihood(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                           double *sums) {
    const pass *job = data;
    fitted_tile tile;
    fit_tile(job, first, n_rows, scratch, &tile);
    sums[deviance_position(job)] += tile.deviance;
    if (job->with_information)
        job->kernels->add_products(&tile.runs, tile.residual, tile.hessian, sums, sums + job->width,
                                   job->width);
    else
        job->kernels->add_rows(&tile.runs, tile.residual, sums);
}

sx_status sx_additive_likelihood(sx_run *run, const sx_additive_rows *rows, const double *coef,
                                 double *deviance, double *score, double *half) {
    ptrdiff_t width = sx_basis_width(&rows->basis);
    pass job = {rows, sx_spline_kernels_at(run->level), width, coef, NULL, half != NULL};
    sx_arena arena = {0};
    sx_tiling plan = sx_plan_long_chunks(
        run, &arena, rows->x.n_rows, deviance_position(&job) + 1, sx_runs_scratch(&rows->basis),
        sx_max(FEWEST_CHUNK_ROWS, half ? ROWS_PER_COLUMN * width : 0));
    sx_status status = arena.failed ? SX_NO_MEMORY : sx_sum_tiles(run, &plan, add_likelihood, &job);
    if (status == SX_OK) {
        *deviance = plan.sums[deviance_position(&job)];
        memcpy(score, plan.sums, (size_t)width * sizeof *score);
        if (half) memcpy(half, plan.sums + width, (size_t)(width * width) * sizeof *half);
    }
    sx_release(&arena);
    return status;
}

static void add_trace_gradient(const void *data, ptrdiff_t first, ptrdiff_t n_rows, double *scratch,
                               double *sums) {
    const pass *job = data;
    fitted_tile tile;
    double forms[ROWS];
    fit_tile(job, first, n_rows, scratch, &tile);
    job->kernels->quadratic_forms(&tile.runs, job->symmetric, job->width, forms);
    for (ptrdiff_t i = 0; i < n_rows; i++) forms[i] *= tile.third[i];
    job->kernels->add_rows(&tile.runs, forms, sums);
}

sx_status sx_additive_trace_gradient(sx_run *run, const sx_additive_rows *rows, const double *coef,
                                     const double *symmetric, double *gradient) {
    ptrdiff_t width = sx_basis_width(&rows->basis);
    pass job = {rows, sx_spline_kernels_at(run->level), width, coef, symmetric, false};
    sx_arena arena = {0};
    sx_tiling plan = sx_plan_long_chunks(run, &arena, rows->x.n_rows, width,
                                         sx_runs_scratch(&rows->basis), FEWEST_CHUNK_ROWS);
    sx_status status =
        arena.failed ? SX_NO_MEMORY : sx_sum_tiles(run, &plan, add_trace_gradient, &job);
    if (status == SX_OK) memcpy(gradient, plan.sums, (size_t)width * sizeof *gradient);
    sx_release(&arena);
    return status;
}

typedef struct {
    const sx_spline_kernels *kernels;
    const sx_basis *basis;
    const sx_matrix *x;
    const double *coef;
    ptrdiff_t n_models;
    double *scores, *scratch;
} scoring;

static sx_status score_rows(void *data, ptrdiff_t task, int worker) {
    const scoring *job = data;
    ptrdiff_t width = sx_basis_width(job->basis);
    ptrdiff_t end = sx_min((task + 1) * TASK_ROWS, job->x->n_rows);
    double *scratch = job->scratch + worker * sx_runs_scratch(job->basis), eta[ROWS];
    for (ptrdiff_t first = task * TASK_ROWS; first < end; first += ROWS) {
        sx_runs runs;
        job->kernels->expand(job->basis, job->x, first, sx_min(ROWS, end - first), scratch, &runs);
        for (ptrdiff_t k = 0; k < job->n_models; k++) {
            job->kernels->score(&runs, job->coef + k * width, eta);
            for (ptrdiff_t i = 0; i < runs.n_rows; i++)
                job->scores[(first + i) * job->n_models + k] = eta[i];
        }
    }
    return SX_OK;
}

sx_status sx_additive_scores(sx_run *run, const sx_basis *basis, const sx_matrix *x,
                             const double *coef, ptrdiff_t n_models, double *scores) {
    ptrdiff_t n_tasks = sx_blocks(x->n_rows, TASK_ROWS);
    sx_arena arena = {0};
    double *scratch = SX_TAKE(&arena, double, sx_workers(run, n_tasks) * sx_runs_scratch(basis));
    scoring job = {sx_spline_kernels_at(run->level), basis, x, coef, n_models, scores, scratch};
    sx_status status = scratch ? sx_parallel_for(run, n_tasks, score_rows, &job) : SX_NO_MEMORY;
    sx_release(&arena);
    return status;
}
