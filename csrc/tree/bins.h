/* The one encoding of a table for all tree models: a byte per cell, in the order of the values.
 *
 * Histogram methods split between bins. The exact builder uses them to rule out most cuts of a
 * large node, and reads x itself for the rest. It sorts a small node by the ranks of its values. */
#ifndef SX_BINS_H
#define SX_BINS_H
#include "runtime/arena.h"
#include "runtime/matrix.h"
#include "runtime/run.h"
#include "tree/sort.h"

enum { SX_MOST_BINS = 255, SX_MISSING_BIN = 255 };

typedef struct {
    int32_t n_bins;   /* none is empty; 0 if every value is missing */
    int32_t n_levels; /* 0 for numbers */
    bool has_missing;
    double *lowest, *highest; /* numbers: the extreme values in each bin */
    uint8_t *level_bins;      /* categories: the bin of each level */
} sx_binned_column;

/* For each number, a whole number that keeps the order and the ties of its column. */
typedef struct {
    const void *start; /* a cell is at [row * row_step + column * column_step] */
    ptrdiff_t row_step, column_step;
    int n_bytes;      /* of a cell: 1, 2 or 4 */
    uint32_t missing; /* the rank of a missing value, above all others */
} sx_ranks;

typedef struct {
    sx_matrix x; /* borrowed */
    sx_binned_column *columns;
    int max_bins;
    uint8_t *by_column; /* [column * n_rows + row] */
    uint8_t *by_row;    /* [row * n_columns + column]; a wide table has none */
    sx_ranks ranks;     /* `start` is NULL if there are none */
    sx_arena arena;
} sx_bins;

/* Numbers get a bin per value if that takes at most `max_bins` (2 to SX_MOST_BINS), and otherwise
 * bins at weighted quantiles, where a value heavier than a bin stands alone. Levels get a bin each,
 * in order; past SX_MOST_BINS levels, the lightest share the last bin.
 *
 * Requires: no infinity; codes below n_levels[column], or NaN, where that is not 0; positive
 * weights, or NULL for equal ones. Release bins->arena afterwards, whatever the status. */
sx_status sx_make_bins(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                       const double *weight, int max_bins, sx_bins *bins);

/* The same, with `ranks` as well, which make the search for cuts within bins much quicker.
 * Few rows get fewer bins than `max_bins`, since the search hardly uses them. */
sx_status sx_make_ranked_bins(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                              const double *weight, int max_bins, sx_bins *bins);

/* As sx_make_bins, but with no `by_row`, which only the exact builder reads. */
sx_status sx_bin_columns(sx_run *run, const sx_matrix *x, const int32_t *n_levels,
                         const double *weight, int max_bins, sx_bins *bins);

/* The arguments and the result of sx_sort_column. */
typedef struct {
    sx_ranked *rows, *spare;
    ptrdiff_t n_sorted, n_rows;
} sx_sorted_values;

/* Bins one column of numbers. `out` comes with no bins, and with room for their extremes. */
void sx_bin_sorted(sx_sorted_values values, const double *weight, int max_bins,
                   sx_binned_column *out, uint8_t *codes);

static inline const uint8_t *sx_column_bins(const sx_bins *bins, ptrdiff_t column) {
    return bins->by_column + column * bins->x.n_rows;
}

static inline uint32_t sx_rank_at(const void *start, int n_bytes, ptrdiff_t at) {
    if (n_bytes == 1) return ((const uint8_t *)start)[at];
    return n_bytes == 2 ? ((const uint16_t *)start)[at] : ((const uint32_t *)start)[at];
}

#endif
