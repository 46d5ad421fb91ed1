#include "glm/columns.h"

#include <math.h>
#include <string.h>

#include "glm/sweeps.h"
#include "simd/dense.h"

enum { GROUP = SX_COARSE_GROUP, ROWS_PER_TASK = 1024, FEWEST_COARSE_COLUMNS = 200 };

typedef struct {
    const sx_design *design;
    sx_table_part *numbers; /* a part for each column */
    double *values;
    int32_t *coarse;
} copying;

/* Between dense columns. Were it a multiple of 1,024 bytes, their strips would compete for a few
 * sets of the cache. */
static ptrdiff_t column_stride(ptrdiff_t n_rows) {
    ptrdiff_t stride = sx_padded(n_rows);
    return stride + (stride >= 512 && stride % 128 == 0 ? SX_STRIP_ROWS : 0);
}

/* Room for dense columns, with zeros after each. The last strip of one may reach into the next. */
static double *take_columns(sx_arena *arena, ptrdiff_t n_rows, ptrdiff_t n_columns) {
    ptrdiff_t stride = column_stride(n_rows);
    double *values = SX_TAKE(arena, double, stride *n_columns + SX_STRIP_ROWS);
    for (ptrdiff_t j = 0; values && j < n_columns; j++)
        memset(values + j * stride + n_rows, 0,
               (size_t)(stride - n_rows + (j == n_columns - 1) * SX_STRIP_ROWS) * sizeof *values);
    return values;
}

static void round_pair(const double *even, const double *odd, ptrdiff_t n, int32_t *words) {
    /* A cast rounds towards zero, so the values are made positive for it. */
    const double lift = SX_COARSE_UNIT + 1.5;
    for (ptrdiff_t i = 0; i < n; i++) {
        int32_t high = (int32_t)(even[i] * SX_COARSE_UNIT + lift) - (SX_COARSE_UNIT + 1);
        int32_t low = (int32_t)(odd[i] * SX_COARSE_UNIT + lift) - (SX_COARSE_UNIT + 1);
        words[i] = high * 65536 + low;
    }
}

/* A task is a group of columns in a block of rows. */
static sx_status copy_block(void *data, ptrdiff_t task, int worker) {
    (void)worker;
    const copying *job = data;
    ptrdiff_t n = job->design->numbers.n_rows, p = job->design->numbers.n_columns,
              stride = column_stride(n);
    ptrdiff_t left = task % sx_blocks(p, GROUP) * GROUP, right = sx_min(left + GROUP, p);
    ptrdiff_t first = task / sx_blocks(p, GROUP) * ROWS_PER_TASK;
    ptrdiff_t end = sx_min(first + ROWS_PER_TASK, n);
    for (ptrdiff_t j = left; j < right; j++) {
        double *z = job->values + j * stride, centre = job->design->centre[j],
               scale = job->design->scale[j];
        sx_read_column(job->numbers + j, 0, first, end - first, z + first, 1);
        for (ptrdiff_t i = first; i < end; i++) z[i] = (z[i] - centre) * scale;
    }
    for (ptrdiff_t j = left; job->coarse && j < right; j += 2)
        round_pair(job->values + j * stride + first,
                   job->values + sx_min(j + 1, right - 1) * stride + first, end - first,
                   job->coarse + j / 2 * sx_round_up(n, SX_COARSE_ROWS) + first);
    return SX_OK;
}

static sx_status copy_numbers(sx_run *run, sx_arena *arena, const sx_design *design,
                              sx_columns *z) {
    const sx_table *x = &design->numbers;
    ptrdiff_t n = x->n_rows, p = x->n_columns, j = 0;
    if (p >= FEWEST_COARSE_COLUMNS)
        z->coarse = SX_TAKE_ZEROED(arena, int32_t,
                                   sx_round_up(p, GROUP) / 2 * sx_round_up(n, SX_COARSE_ROWS));
    copying job = {design, SX_TAKE(arena, sx_table_part, p), take_columns(arena, n, p + 1),
                   z->coarse};
    if (arena->failed) return SX_NO_MEMORY;
    for (const sx_table_part *part = x->parts; part < x->parts + x->n_parts; part++)
        for (ptrdiff_t column = 0; column < part->n_columns; column++)
            job.numbers[j++] = sx_only_column(part, column);
    for (j = 0; j <= p; j++)
        z->columns[z->first_number + j] =
            (sx_column){job.values + j * column_stride(n), NULL, 0, n};
    for (ptrdiff_t i = 0; i < n; i++) job.values[p * column_stride(n) + i] = 1;
    return sx_parallel_for(run, sx_blocks(p, GROUP) * sx_blocks(n, ROWS_PER_TASK), copy_block,
                           &job);
}

/* Takes the sparse entries by rows, and moves each one's column on by one in `next`. With `values`,
 * it first puts the entry there. */
static sx_status deal_entries(sx_run *run, const sx_design *design, double *scratch,
                              ptrdiff_t *next, double *values, int32_t *rows) {
    ptrdiff_t n = design->numbers.n_rows;
    for (ptrdiff_t first = 0; first < n; first += SX_TILE_ROWS) {
        if (sx_stopped(run)) return SX_STOPPED;
        ptrdiff_t count = sx_min(SX_TILE_ROWS, n - first);
        sx_sparse_rows x =
            sx_read_tile(run->level, design, first, count, scratch, SX_TILE_ROWS).sparse;
        for (ptrdiff_t i = 0; i < count; i++)
            for (int64_t at = x.starts[i]; at < x.starts[i + 1]; at++) {
                ptrdiff_t place = next[x.columns[at]]++;
                if (values) values[place] = x.values[at], rows[place] = (int32_t)(first + i);
            }
    }
    return SX_OK;
}

static sx_status copy_sparse(sx_run *run, sx_arena *arena, sx_design design, const double *centre,
                             sx_columns *z) {
    ptrdiff_t n = z->n_rows, p = design.n_sparse;
    design.numbers.n_columns = design.numbers.n_parts = 0;
    double *scratch = SX_TAKE_ZEROED(arena, double, sx_tile_scratch(&design, SX_TILE_ROWS));
    ptrdiff_t *next = SX_TAKE_ZEROED(arena, ptrdiff_t, p + 1);
    if (arena->failed) return SX_NO_MEMORY;
    SX_TRY(deal_entries(run, &design, scratch, next + 1, NULL, NULL));
    for (ptrdiff_t j = 0; j < p; j++) next[j + 1] += next[j];
    double *values = SX_TAKE(arena, double, next[p]);
    int32_t *rows = SX_TAKE(arena, int32_t, next[p]);
    if (arena->failed) return SX_NO_MEMORY;
    SX_TRY(deal_entries(run, &design, scratch, next, values, rows));
    for (ptrdiff_t j = 0, start = 0; j < p; start = next[j++]) {
        z->columns[j] = (sx_column){values + start, rows + start, 0, next[j] - start};
        if (centre[j] == 0) continue;
        double *all = take_columns(arena, n, 1);
        if (!all) return SX_NO_MEMORY;
        for (ptrdiff_t i = 0; i < n; i++) all[i] = -centre[j];
        for (ptrdiff_t at = start; at < next[j]; at++) all[rows[at]] += values[at];
        z->columns[j] = (sx_column){all, NULL, 0, n};
    }
    return SX_OK;
}

sx_status sx_copy_columns(sx_run *run, sx_arena *arena, const sx_design *design,
                          const double *centre, sx_columns *z) {
    ptrdiff_t width = sx_design_width(design);
    *z = (sx_columns){design->numbers.n_rows, width, SX_TAKE(arena, sx_column, width),
                      design->n_sparse, NULL};
    SX_TRY(copy_numbers(run, arena, design, z));
    return design->n_sparse ? copy_sparse(run, arena, *design, centre, z) : SX_OK;
}

static ptrdiff_t entries_before(const sx_column *column, ptrdiff_t row) {
    ptrdiff_t low = 0, high = column->count;
    if (high == 0 || column->rows[0] >= row) return 0;
    if (column->rows[high - 1] < row) return high;
    while (low < high) {
        ptrdiff_t middle = low + (high - low) / 2;
        if (column->rows[middle] < row)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

sx_column sx_column_part(const sx_column *column, ptrdiff_t first, ptrdiff_t end) {
    if (!column->rows) return (sx_column){column->values + first, NULL, first, end - first};
    ptrdiff_t start = entries_before(column, first), count = entries_before(column, end) - start;
    return (sx_column){column->values + start, column->rows + start, 0, count};
}

double sx_column_dot(sx_level level, const sx_column *z, const double *other) {
    if (!z->rows) return sx_dense_kernels_at(level)->dot(z->values, other + z->first, z->count);
    double even = 0, odd = 0;
    ptrdiff_t at = 0;
    for (; at + 1 < z->count; at += 2) {
        even += z->values[at] * other[z->rows[at]];
        odd += z->values[at + 1] * other[z->rows[at + 1]];
    }
    return even + odd + (at < z->count ? z->values[at] * other[z->rows[at]] : 0);
}

double sx_column_squares(sx_level level, const sx_column *z, const double *weight) {
    if (!z->rows)
        return sx_sweep_kernels_at(level)->weighted_squares(z->values, weight + z->first, z->count);
    double sum = 0;
    for (ptrdiff_t at = 0; at < z->count; at++)
        sum += weight[z->rows[at]] * z->values[at] * z->values[at];
    return sum;
}

void sx_column_add(sx_level level, double factor, const sx_column *z, double *to) {
    if (!z->rows)
        sx_dense_kernels_at(level)->add_multiple(factor, z->values, z->count, to + z->first);
    else
        for (ptrdiff_t at = 0; at < z->count; at++) to[z->rows[at]] += factor * z->values[at];
}

void sx_column_add_weighted(sx_level level, double factor, const sx_column *z, const double *weight,
                            double *to) {
    if (!z->rows)
        sx_sweep_kernels_at(level)->add_weighted(factor, z->values, weight + z->first, z->count,
                                                 to + z->first);
    else
        for (ptrdiff_t at = 0; at < z->count; at++)
            to[z->rows[at]] += factor * weight[z->rows[at]] * z->values[at];
}
