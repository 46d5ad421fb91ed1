#include "tree/bins.h"

#include <math.h>
#include <string.h>

enum { TILE_ROWS = 512, RANK_TILE_ROWS = 64, COLUMNS_PER_LINE = 8, ROWS_AHEAD = 16 };
enum { FEW_BINS = 32, ROWS_PER_RANKED_BIN = 12 };

typedef struct {
    sx_bins *bins;
    const double *weight;
    int max_bins;
    sx_run *run;
    ptrdiff_t room;
    ptrdiff_t width;  /* the columns of one task */
    sx_ranked *items; /* twice `room` for each worker */
    double *copies;   /* of a task's columns, for each worker; NULL if x is by column already */
    void *ranks;      /* those of the bins, to write; or NULL */
    char *task_ranks; /* by column, for each worker; NULL if `ranks` are by column too */
} binning_job;

/* Sorted rows, and in `runs` their distinct values: the weight as `value`, the end as `index`. */
typedef struct {
    const sx_ranked *rows, *runs;
    ptrdiff_t n_runs;
} sorted_column;

static ptrdiff_t find_runs(const sx_ranked *rows, ptrdiff_t n, const double *weight,
                           sx_ranked *runs) {
    ptrdiff_t n_runs = 0;
    for (ptrdiff_t i = 0; i < n;) {
        double total = 0, value = rows[i].value;
        for (; i < n && rows[i].value == value; i++) total += weight ? weight[rows[i].index] : 1;
        runs[n_runs++] = (sx_ranked){total, (int32_t)i, 0};
    }
    return n_runs;
}

/* The values that are too light for a bin of their own, and the bins that they share. */
typedef struct {
    double heavy_from, weight;
    ptrdiff_t n_bins;
} light_values;

static light_values find_light_values(const sorted_column *column, int max_bins) {
    light_values light = {INFINITY, 0, 0};
    for (;;) {
        light_values next = {light.heavy_from, 0, max_bins};
        for (ptrdiff_t r = 0; r < column->n_runs; r++) {
            bool heavy = column->runs[r].value >= light.heavy_from;
            next.weight += heavy ? 0 : column->runs[r].value;
            next.n_bins -= heavy;
        }
        if (next.n_bins < 1) return light;
        if (next.n_bins == light.n_bins) return next;
        light = next;
        light.heavy_from = fmin(light.heavy_from, light.weight / (double)light.n_bins);
    }
}

/* Returns the end of the bin that begins at run `first`, and takes its share from `light`. */
static ptrdiff_t end_of_bin(const sorted_column *column, ptrdiff_t first, light_values *light) {
    const sx_ranked *runs = column->runs;
    if (runs[first].value >= light->heavy_from) return first + 1;
    double wanted = light->weight / (double)sx_max(light->n_bins, 1), held = runs[first].value;
    ptrdiff_t end = first + 1;
    for (; end < column->n_runs && runs[end].value < light->heavy_from; end++) {
        if (held + runs[end].value / 2 > wanted) break;
        held += runs[end].value;
    }
    light->weight -= held;
    light->n_bins--;
    return end;
}

static inline void set_rank(void *start, int n_bytes, ptrdiff_t at, uint32_t rank) {
    if (n_bytes == 1)
        ((uint8_t *)start)[at] = (uint8_t)rank;
    else if (n_bytes == 2)
        ((uint16_t *)start)[at] = (uint16_t)rank;
    else
        ((uint32_t *)start)[at] = rank;
}

static void rank_numbers(const binning_job *job, const sx_ranked *rows, ptrdiff_t n, void *out) {
    const sx_ranks ranks = job->bins->ranks;
    const ptrdiff_t n_rows = job->bins->x.n_rows;
    for (ptrdiff_t row = 0; row < n_rows && n < n_rows; row++)
        set_rank(out, ranks.n_bytes, row, ranks.missing);
    uint32_t rank = 0;
    for (ptrdiff_t i = 0; i < n; i++) {
        rank += i > 0 && rows[i].value > rows[i - 1].value;
        set_rank(out, ranks.n_bytes, rows[i].index, rank);
    }
}

void sx_bin_sorted(sx_sorted_values values, const double *weight, int max_bins,
                   sx_binned_column *out, uint8_t *codes) {
    const sx_ranked *rows = values.rows, *runs = values.spare;
    sorted_column column = {rows, runs, find_runs(rows, values.n_sorted, weight, values.spare)};
    light_values light = {0};
    if (column.n_runs > max_bins) light = find_light_values(&column, max_bins);

    out->has_missing = values.n_sorted < values.n_rows;
    if (out->has_missing) memset(codes, SX_MISSING_BIN, (size_t)values.n_rows);
    for (ptrdiff_t run = 0, i = 0; run < column.n_runs; out->n_bins++) {
        int bin = out->n_bins, bins_left = max_bins - bin;
        if (column.n_runs - run <= bins_left) light.heavy_from = 0;
        run = bins_left == 1 ? column.n_runs : end_of_bin(&column, run, &light);
        out->lowest[bin] = rows[i].value;
        for (ptrdiff_t end = runs[run - 1].index; i < end; i++) codes[rows[i].index] = (uint8_t)bin;
        out->highest[bin] = rows[i - 1].value;
    }
}

static void bin_numbers(const binning_job *job, ptrdiff_t j, const double *values, sx_ranked *rows,
                        uint8_t *codes, void *ranks) {
    sx_ranked *spare = rows + job->room;
    ptrdiff_t n_rows = job->bins->x.n_rows, n = sx_sort_column(values, n_rows, rows, spare);
    if (ranks) rank_numbers(job, rows, n, ranks);
    sx_bin_sorted((sx_sorted_values){rows, spare, n, n_rows}, job->weight, job->max_bins,
                  job->bins->columns + j, codes);
}

static void keep_heaviest_levels(const binning_job *job, ptrdiff_t j, const double *values,
                                 sx_ranked *levels) {
    const sx_matrix *x = &job->bins->x;
    sx_binned_column *out = &job->bins->columns[j];
    for (int32_t level = 0; level < out->n_levels; level++)
        levels[level] = (sx_ranked){0, level, 0};
    for (ptrdiff_t row = 0; row < x->n_rows; row++) {
        double level = values[row];
        if (!isnan(level)) levels[(ptrdiff_t)level].value -= job->weight ? job->weight[row] : 1;
    }
    sx_sort(levels, levels + job->room, out->n_levels);
    for (ptrdiff_t i = 0; i < out->n_levels; i++)
        out->level_bins[levels[i].index] = (uint8_t)sx_min(i, SX_MOST_BINS - 1);
}

static void bin_levels(const binning_job *job, ptrdiff_t j, const double *values,
                       sx_ranked *scratch, uint8_t *codes) {
    const sx_matrix *x = &job->bins->x;
    sx_binned_column *out = &job->bins->columns[j];
    out->n_bins = (int32_t)sx_min(out->n_levels, SX_MOST_BINS);
    for (int bin = 0; bin < out->n_bins; bin++) out->level_bins[bin] = (uint8_t)bin;
    if (out->n_levels > SX_MOST_BINS) keep_heaviest_levels(job, j, values, scratch);
    for (ptrdiff_t row = 0; row < x->n_rows; row++) {
        double level = values[row];
        out->has_missing |= isnan(level) != 0;
        codes[row] = isnan(level) ? SX_MISSING_BIN : out->level_bins[(ptrdiff_t)level];
    }
}

/* Reads each cache line of a table by rows once for several columns, and not once for each. */
static void copy_columns(const sx_matrix *x, ptrdiff_t first, ptrdiff_t width, double *copies) {
    const ptrdiff_t n = x->n_rows, step = x->column_stride;
    for (ptrdiff_t row = 0; row < n; row++) {
        const double *cells = sx_cell(x, row, first);
        const double *ahead = sx_cell(x, sx_min(row + ROWS_AHEAD, n - 1), first);
        __builtin_prefetch(ahead), __builtin_prefetch(ahead + (width - 1) * step);
        for (ptrdiff_t c = 0; c < width; c++) copies[c * n + row] = cells[c * step];
    }
}

/* Copies rows `first` up to `end` of `width` columns into a table by rows. */
static inline void transpose(const sx_matrix *x, const int n_bytes, const void *from, void *to,
                             ptrdiff_t first, ptrdiff_t end, ptrdiff_t width) {
    const ptrdiff_t n = x->n_rows, p = x->n_columns;
    for (ptrdiff_t j = 0; j < width; j++)
        for (ptrdiff_t row = first; row < end; row++)
            set_rank(to, n_bytes, row * p + j, sx_rank_at(from, n_bytes, j * n + row));
}

static void write_ranks_by_row(const binning_job *job, const void *ranks, ptrdiff_t first,
                               ptrdiff_t width) {
    const sx_matrix *x = &job->bins->x;
    for (ptrdiff_t row = 0; row < x->n_rows; row += RANK_TILE_ROWS) {
        const ptrdiff_t end = sx_min(row + RANK_TILE_ROWS, x->n_rows);
        if (job->bins->ranks.n_bytes == 2)
            transpose(x, 2, ranks, (uint16_t *)job->ranks + first, row, end, width);
        else
            transpose(x, 4, ranks, (uint32_t *)job->ranks + first, row, end, width);
    }
}

static sx_status bin_some_columns(void *data, ptrdiff_t task, int worker) {
    const binning_job *job = data;
    const sx_matrix *x = &job->bins->x;
    const ptrdiff_t n = x->n_rows, first = task * job->width;
    const ptrdiff_t width = sx_min(job->width, x->n_columns - first);
    const ptrdiff_t rank_bytes = n * job->bins->ranks.n_bytes;
    sx_ranked *scratch = job->items + 2 * job->room * worker;
    double *copies = job->copies ? job->copies + worker * job->width * n : NULL;
    char *ranks = job->task_ranks ? job->task_ranks + worker * job->width * rank_bytes
                  : job->ranks    ? (char *)job->ranks + first * rank_bytes
                                  : NULL;
    if (copies) copy_columns(x, first, width, copies);
    for (ptrdiff_t c = 0, j = first; c < width; c++, j++) {
        const double *values = copies ? copies + c * n : sx_cell(x, 0, j);
        uint8_t *codes = job->bins->by_column + j * n;
        if (sx_stopped(job->run)) return SX_STOPPED;
        if (job->bins->columns[j].n_levels)
            bin_levels(job, j, values, scratch, codes);
        else
            bin_numbers(job, j, values, scratch, codes, ranks ? ranks + c * rank_bytes : NULL);
    }
    if (job->task_ranks) write_ranks_by_row(job, ranks, first, width);
    return SX_OK;
}

static sx_status transpose_tile(void *data, ptrdiff_t tile, int worker) {
    (void)worker;
    const sx_bins *bins = data;
    transpose(&bins->x, 1, bins->by_column, bins->by_row, tile * TILE_ROWS,
              sx_min((tile + 1) * TILE_ROWS, bins->x.n_rows), bins->x.n_columns);
    return SX_OK;
}

static sx_status copy_by_row(sx_run *run, sx_bins *bins) {
    const ptrdiff_t n = bins->x.n_rows;
    bins->by_row = sx_take(&bins->arena, n * bins->x.n_columns, 1);
    if (!bins->by_row) return SX_NO_MEMORY;
    return sx_parallel_for(run, sx_blocks(n, TILE_ROWS), transpose_tile, bins);
}

static sx_status take_room(sx_bins *bins, const int32_t *n_levels, int max_bins) {
    ptrdiff_t n = bins->x.n_rows, p = bins->x.n_columns, width = sx_min(n, max_bins);
    ptrdiff_t all_levels = 0;
    for (ptrdiff_t j = 0; j < p; j++) all_levels += n_levels[j];
    bins->columns = SX_TAKE(&bins->arena, sx_binned_column, p);
    bins->by_column = SX_TAKE(&bins->arena, uint8_t, n *p);
    double *extremes = SX_TAKE(&bins->arena, double, 2 * width * p);
    uint8_t *level_bins = SX_TAKE(&bins->arena, uint8_t, all_levels);
    if (bins->arena.failed) return SX_NO_MEMORY;
    for (ptrdiff_t j = 0; j < p; level_bins += n_levels[j++]) {
        double *lowest = extremes + 2 * width * j;
        bins->columns[j] =
            (sx_binned_column){0, n_levels[j], false, lowest, lowest + width, level_bins};
    }
    return SX_OK;
}

static sx_status encode(sx_run *run, const int32_t *n_levels, binning_job job) {
    const sx_matrix *x = &job.bins->x;
    job.bins->max_bins = job.max_bins;
    SX_TRY(take_room(job.bins, n_levels, job.max_bins));
    job.room = x->n_rows;
    for (ptrdiff_t j = 0; j < x->n_columns; j++) job.room = sx_max(job.room, n_levels[j]);

    sx_arena scratch = {0};
    /* The copies of several columns take at most a quarter of the room of x. */
    const bool by_column = x->row_stride == 1;
    job.run = run;
    const bool stages_ranks = job.ranks && job.bins->ranks.row_step > 1;
    const ptrdiff_t most_columns = by_column && !stages_ranks ? 1 : COLUMNS_PER_LINE;
    job.width = sx_min(sx_max(x->n_columns / (4 * run->n_threads), 1), most_columns);
    const ptrdiff_t n_tasks = sx_blocks(x->n_columns, job.width),
                    n_workers = sx_workers(run, n_tasks);
    job.items = SX_TAKE(&scratch, sx_ranked, 2 * job.room * n_workers);
    if (stages_ranks)
        job.task_ranks = sx_take_zeroed(&scratch, n_workers * job.width * x->n_rows,
                                        (size_t)job.bins->ranks.n_bytes);
    if (!by_column) job.copies = SX_TAKE(&scratch, double, n_workers *job.width * x->n_rows);
    sx_status status =
        scratch.failed ? SX_NO_MEMORY : sx_parallel_for(run, n_tasks, bin_some_columns, &job);
    sx_release(&scratch);
    return status;
}

sx_status sx_bin_columns(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                         const double *weight, int max_bins, sx_bins *bins) {
    *bins = (sx_bins){.x = *x};
    return encode(run, n_levels, (binning_job){bins, weight, max_bins, .ranks = NULL});
}

sx_status sx_make_bins(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                       const double *weight, int max_bins, sx_bins *bins) {
    SX_TRY(sx_bin_columns(run, x, n_levels, weight, max_bins, bins));
    return copy_by_row(run, bins);
}

sx_status sx_make_ranked_bins(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                              const double *weight, int max_bins, sx_bins *bins) {
    const ptrdiff_t n = x->n_rows, p = x->n_columns;
    const int n_bytes = n <= UINT16_MAX ? 2 : 4;
    max_bins = (int)sx_min(max_bins, sx_max(n / ROWS_PER_RANKED_BIN, FEW_BINS));
    *bins = (sx_bins){.x = *x};
    void *ranks = sx_take(&bins->arena, n * p, (size_t)n_bytes);
    if (!ranks) return SX_NO_MEMORY;
    /* Ranks by row keep a small node in the cache. In a wide table, though, few of the columns that
     * a node draws would share a cache line. */
    const bool is_wide = p > n;
    bins->ranks = (sx_ranks){ranks, is_wide ? 1 : p, is_wide ? n : 1, n_bytes, (uint32_t)n};
    SX_TRY(encode(run, n_levels, (binning_job){bins, weight, max_bins, .ranks = ranks}));
    return is_wide ? SX_OK : copy_by_row(run, bins);
}
