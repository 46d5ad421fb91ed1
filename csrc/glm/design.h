/* The rows z of a linear model, made a tile at a time from blocks that are never expanded.
 *
 * The columns of z are the sparse ones, then (numbers - centre) * scale, and last the
 * intercept's 1. The sparse ones are either the indicators of coded categories or the columns of a
 * sparse matrix. A row costs what its nonzero entries do, however many columns they are spread
 * over. */
#ifndef SX_DESIGN_H
#define SX_DESIGN_H
#include "runtime/table.h"
#include "simd/dense.h"
#include "simd/tiles.h"

/* Row i is the entries from starts[i] to starts[i + 1], whose columns ascend. */
typedef struct {
    const double *values;
    const int32_t *columns;
    const int64_t *starts;
} sx_sparse_rows;

typedef struct {
    ptrdiff_t n_sparse;
    /* Level l of category c has the column column_of_level[level_starts[c] + l], or -1 for none.
     * Each category's columns lie after those of the one before. */
    sx_table codes;
    const int32_t *column_of_level;
    const int64_t *level_starts;
    /* The first category's columns. No row has two of them, so their products are diagonal. */
    ptrdiff_t n_exclusive;
    sx_sparse_rows sparse; /* all NULL if there are codes, or no sparse columns */
    sx_table numbers;
    const double *centre, *scale;
} sx_design;

static inline ptrdiff_t sx_design_width(const sx_design *design) {
    return design->n_sparse + design->numbers.n_columns + 1;
}

/* Of a tile's numbers, with the intercept and padding. */
static inline ptrdiff_t sx_dense_stride(const sx_design *design) {
    return sx_padded(design->numbers.n_columns + 1);
}

/* The mean number of entries in a row, rounded up. */
ptrdiff_t sx_entries_per_row(const sx_design *design);

typedef struct {
    ptrdiff_t n_rows, stride;
    double *numbers;       /* the caller may change them, but must leave the padding 0 */
    sx_sparse_rows sparse; /* all NULL if there are no sparse columns */
} sx_design_tile;

/* The doubles of scratch for a tile of up to n_rows, at most SX_TILE_ROWS. They start as zeros. */
ptrdiff_t sx_tile_scratch(const sx_design *design, ptrdiff_t n_rows);

/* `room` is the number of rows for which the scratch was taken. */
sx_design_tile sx_read_tile(sx_level level, const sx_design *design, ptrdiff_t first,
                            ptrdiff_t n_rows, double *scratch, ptrdiff_t room);

/* Where the kernels keep a coefficient, or a sum, for each column and score. The scores of a sparse
 * column lie side by side, so that one entry is one vector operation. After all those, each score
 * has a padded row for the numbers and the intercept. Cells between them stay 0. */
typedef struct {
    ptrdiff_t n_scores, n_sparse, width, dense_start, stride, size;
} sx_packing;

static inline sx_packing sx_pack(const sx_design *design, ptrdiff_t n_scores) {
    ptrdiff_t start = sx_padded(design->n_sparse * n_scores), stride = sx_dense_stride(design);
    return (sx_packing){n_scores, design->n_sparse, sx_design_width(design),
                        start,    stride,           start + n_scores * stride};
}

/* A column's cell for score k is first + k * step. */
typedef struct {
    ptrdiff_t first, step;
} sx_cells;

static inline sx_cells sx_cells_of(const sx_packing *packing, ptrdiff_t column) {
    if (column < packing->n_sparse) return (sx_cells){column * packing->n_scores, 1};
    return (sx_cells){packing->dense_start + column - packing->n_sparse, packing->stride};
}

/* The passes over the rows that Newton's method makes: that of irls.h, and those of truncated.h. */
typedef enum {
    SX_IRLS_PASS,
    SX_GRADIENT_PASS,
    SX_PRODUCT_PASS, /* the Hessian times a direction */
    SX_SUMS_PASS,    /* of the columns, under the rows' Hessians */
    SX_SQUARES_PASS
} sx_pass_kind;

typedef struct {
    sx_pass_kind kind;
    const double *beta, *direction; /* packed; only a product has the second */
    ptrdiff_t size;                 /* of each */
} sx_pass;

/* Rows that lie in other processes. `sum` sets the tiling's sums to the total of what
 * sx_partition_sums gives for each partition. It is called on the thread that owns the run. */
typedef struct {
    sx_status (*sum)(void *data, const sx_pass *pass, const sx_tiling *tiling);
    void *data;
} sx_elsewhere;

/* The training rows of a logistic model. */
typedef struct {
    const sx_design *design;
    const int32_t *y;
    const double *weight;
    ptrdiff_t n_scores;   /* 1 for two classes, or else the number of classes */
    const double *offset; /* NULL, or for two classes what is added to each row's log-odds */
    /* If given, the design only says what the columns are, and no row is read here. */
    const sx_elsewhere *elsewhere;
} sx_logistic_rows;

static inline void sx_add_offset(const double *offset, ptrdiff_t first, ptrdiff_t n,
                                 double *scores) {
    for (ptrdiff_t i = 0; offset && i < n; i++) scores[i] += offset[first + i];
}

#endif
