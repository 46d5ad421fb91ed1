#include "boosting/sparse_bins.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { COLUMNS_PER_TASK = 64 };

typedef struct {
    sx_run *run;
    sx_sparse_bins *bins;
    const double *values, *weight;
    double total_weight;
    int max_bins;
    ptrdiff_t room;
    double *scratch; /* twice `room` for each worker */
} binning_job;

/* The column's entries, and one row that weighs as much as all its zeros, are binned as a table. */
static sx_status bin_column(const binning_job *job, ptrdiff_t j, double *values, double *weight) {
    const sx_sparse_pattern *pattern = &job->bins->pattern;
    ptrdiff_t first = (ptrdiff_t)pattern->starts[j], n = (ptrdiff_t)pattern->starts[j + 1] - first;
    double zeros = job->total_weight;
    for (ptrdiff_t i = 0; i < n; i++) {
        values[i] = job->values[first + i];
        weight[i] = job->weight ? job->weight[pattern->rows[first + i]] : 1;
        zeros -= weight[i];
    }
    values[n] = 0, weight[n] = fmax(zeros, DBL_MIN);
    sx_matrix x = {values, n + (n < pattern->n_rows), 1, 1, 1};
    sx_bins alone;
    sx_status status = sx_bin_columns(job->run, &x, &(int32_t){0}, weight, job->max_bins, &alone);
    if (status == SX_OK) {
        sx_binned_column *out = job->bins->columns + j;
        out->n_bins = alone.columns->n_bins, out->has_missing = alone.columns->has_missing;
        memcpy(out->lowest, alone.columns->lowest, (size_t)out->n_bins * sizeof(double));
        memcpy(out->highest, alone.columns->highest, (size_t)out->n_bins * sizeof(double));
        memcpy(job->bins->codes + first, alone.by_column, (size_t)n);
        job->bins->zero_bins[j] = alone.by_column[x.n_rows - 1];
    }
    sx_release(&alone.arena);
    return status;
}

static sx_status bin_columns(void *data, ptrdiff_t task, int worker) {
    const binning_job *job = data;
    double *scratch = job->scratch + 2 * job->room * worker;
    ptrdiff_t last = sx_min((task + 1) * COLUMNS_PER_TASK, job->bins->pattern.n_columns);
    for (ptrdiff_t j = task * COLUMNS_PER_TASK; j < last; j++)
        SX_TRY(bin_column(job, j, scratch, scratch + job->room));
    return SX_OK;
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
    binning_job job = {run, bins, values, weight, 0, max_bins, 0, NULL};
    ptrdiff_t p = pattern.n_columns, n_extremes = 0, n_tasks = sx_blocks(p, COLUMNS_PER_TASK);
    for (ptrdiff_t i = 0; i < pattern.n_rows; i++) job.total_weight += weight ? weight[i] : 1;
    for (ptrdiff_t j = 0; j < p; j++) {
        job.room = sx_max(job.room, count_values(pattern, j));
        n_extremes += count_extremes(pattern, j, max_bins);
    }
    bins->columns = SX_TAKE(&bins->arena, sx_binned_column, p);
    bins->codes = SX_TAKE(&bins->arena, uint8_t, (ptrdiff_t)pattern.starts[p]);
    bins->zero_bins = SX_TAKE(&bins->arena, uint8_t, p);
    double *extremes = SX_TAKE(&bins->arena, double, n_extremes);
    job.scratch = SX_TAKE(&bins->arena, double, 2 * job.room * sx_workers(run, n_tasks));
    if (bins->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t j = 0; j < p; j++) {
        ptrdiff_t n = count_extremes(pattern, j, max_bins);
        bins->columns[j] = (sx_binned_column){.lowest = extremes,
                                              .highest = extremes + (n > max_bins ? max_bins : 0)};
        extremes += n;
    }
    return sx_parallel_for(run, n_tasks, bin_columns, &job);
}
