/* The caller's float64 matrix, in whatever layout it has, and the arithmetic of blocks. */
#ifndef SX_MATRIX_H
#define SX_MATRIX_H
#include <stddef.h>

typedef struct {
    const double *values;
    ptrdiff_t n_rows, n_columns;
    ptrdiff_t row_stride, column_stride; /* in doubles; may be zero or negative */
} sx_matrix;

static inline const double *sx_cell(const sx_matrix *x, ptrdiff_t row, ptrdiff_t column) {
    return x->values + row * x->row_stride + column * x->column_stride;
}

static inline ptrdiff_t sx_min(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
static inline ptrdiff_t sx_max(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
static inline ptrdiff_t sx_blocks(ptrdiff_t n, ptrdiff_t size) { return (n + size - 1) / size; }
static inline ptrdiff_t sx_round_up(ptrdiff_t n, ptrdiff_t size) {
    return sx_blocks(n, size) * size;
}

#endif
