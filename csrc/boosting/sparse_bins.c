#include "boosting/sparse_bins.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { COLUMNS_PER_TASK = 64 };

/* A worker's room for the longest column. */
typedef struct {
    double *values, *weight;
    sx_ranked *rows, *spare;
    uint8_t *codes;
} workspace;

typedef struct {
    sx_sparse_bins *bins;
    const double *values, *weight;
    double total_weight;
    int max_bins;
    workspace *spaces;
} binning_job;

/* The column's entries, and one row that weighs as much as all its zeros, are binned as a table. */
static void bin_column(const binning_job *job, ptrdiff_t j, workspace space) {
    const sx_sparse_pattern *pattern = &job->bins->pattern;
    ptrdiff_t first = (ptrdiff_t)pattern->starts[j], n = (ptrdiff_t)pattern->starts[j + 1] - first;
    double zeros = job->total_weight;
    for (ptrdiff_t i = 0; i < n; i++) {
        space.values[i] = job->values[first + i];
        space.weight[i] = job->weight ? job->weight[pattern->rows[first + i]] : 1;
        zeros -= space.weight[i];
    }
    space.values[n] = 0, space.weight[n] = fmax(zeros, DBL_MIN);
    ptrdiff_t n_rows = n + (n < pattern->n_rows);
    ptrdiff_t n_sorted = sx_sort_column(space.values, n_rows, space.rows, space.spare);
    sx_bin_sorted((sx_sorted_values){space.rows, space.spare, n_sorted, n_rows}, space.weight,
                  job->max_bins, job->bins->columns + j, space.codes);
    memcpy(job->bins->codes + first, space.codes, (size_t)n);
    job->bins->zero_bins[j] = space.codes[n_rows - 1];
}

static sx_status bin_columns(void *data, ptrdiff_t task, int worker) {
    const binning_job *job = data;
    ptrdiff_t last = sx_min((task + 1) * COLUMNS_PER_TASK, job->bins->pattern.n_columns);
    for (ptrdiff_t j = task * COLUMNS_PER_TASK; j < last; j++)
        bin_column(job, j, job->spaces[worker]);
    return SX_OK;
}

static sx_status bin_all_columns(sx_run *run, binning_job job, ptrdiff_t room) {
    ptrdiff_t n_tasks = sx_blocks(job.bins->pattern.n_columns, COLUMNS_PER_TASK);
    sx_arena arena = {0};
    job.spaces = SX_TAKE(&arena, workspace, sx_workers(run, n_tasks));
    for (int i = 0; i < sx_workers(run, n_tasks) && !arena.failed; i++)
        job.spaces[i] =
            (workspace){SX_TAKE(&arena, double, room), SX_TAKE(&arena, double, room),
                        SX_TAKE(&arena, sx_ranked, room), SX_TAKE(&arena, sx_ranked, room),
                        SX_TAKE(&arena, uint8_t, room)};
    sx_status status =
        arena.failed ? SX_NO_MEMORY : sx_parallel_for(run, n_tasks, bin_columns, &job);
    sx_release(&arena);
    return status;
}

static ptrdiff_t count_values(sx_sparse_pattern pattern, ptrdiff_t j) {
    return (ptrdiff_t)(pattern.starts[j + 1] - pattern.starts[j]) + 1;
}

/* A bin of one value has it as both its lowest and its highest. */
static ptrdiff_t count_extremes(sx_sparse_pattern pattern, ptrdiff_t j, int max_bins) {
    ptrdiff_t n = count_values(pattern, j);
    return n <= max_bins ? n : 2 * max_bins;
}

sx_status sx_make_sparse_bins(sx_run *run, sx_sparse_pattern pattern, const double *values,
                              const double *weight, int max_bins, sx_sparse_bins *bins) {
    *bins = (sx_sparse_bins){.pattern = pattern};
    binning_job job = {bins, values, weight, 0, max_bins, NULL};
    ptrdiff_t p = pattern.n_columns, n_extremes = 0, room = 0;
    for (ptrdiff_t i = 0; i < pattern.n_rows; i++) job.total_weight += weight ? weight[i] : 1;
    for (ptrdiff_t j = 0; j < p; j++) {
        room = sx_max(room, count_values(pattern, j));
        n_extremes += count_extremes(pattern, j, max_bins);
    }
    bins->columns = SX_TAKE(&bins->arena, sx_binned_column, p);
    bins->codes = SX_TAKE(&bins->arena, uint8_t, (ptrdiff_t)pattern.starts[p]);
    bins->zero_bins = SX_TAKE(&bins->arena, uint8_t, p);
    double *extremes = SX_TAKE(&bins->arena, double, n_extremes);
    if (bins->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t j = 0; j < p; j++) {
        ptrdiff_t n = count_extremes(pattern, j, max_bins);
        bins->columns[j] = (sx_binned_column){.lowest = extremes,
                                              .highest = extremes + (n > max_bins ? max_bins : 0)};
        extremes += n;
    }
    return bin_all_columns(run, job, room);
}
