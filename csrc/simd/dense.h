/* Dense float64 linear algebra on pieces that fit in cache. */
#ifndef SX_DENSE_H
#define SX_DENSE_H
#include "runtime/cpu.h"
#include "runtime/table.h"

/* The doubles in the widest vector. */
enum { SX_PADDING = 8 };

static inline ptrdiff_t sx_padded(ptrdiff_t n) { return sx_round_up(n, SX_PADDING); }

/* How many rows to read at once in a pass that does little with each: a few cache lines' worth of
 * every column, unless they are so many that the tile would leave the cache. */
enum { SX_MOST_LIGHT_ROWS = 32 };
static inline ptrdiff_t sx_light_rows(ptrdiff_t n_columns) {
    return sx_min(sx_blocks(1 << 14, sx_max(n_columns, 1)), SX_MOST_LIGHT_ROWS);
}

typedef struct {
    /* Row i of the tile = (row first + i of x - shift) * scale. Unless y is NULL, `shift` has a row
     * for each class. The tile's cells beyond the columns of x are left as they are. */
    void (*centre_tile)(const sx_table *x, ptrdiff_t first, ptrdiff_t n_rows, const double *shift,
                        const int32_t *y, const double *scale, double *tile, ptrdiff_t stride);
    /* Row i of `to` = sqrt(weight[i]) * row i of `tile`, which may be the same. The stride is
     * padded. */
    void (*weigh_rows)(const double *tile, ptrdiff_t n_rows, ptrdiff_t stride, const double *weight,
                       double *to);
    /* products += sign * tile' tile, for n columns. Only the upper triangle is meaningful. Both
     * matrices must have sx_padded(n) columns, and `products` as many rows. */
    void (*add_products)(const double *tile, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t tile_stride,
                         double sign, double *products, ptrdiff_t stride);
    /* The same with a sign of 1. Meanwhile as many rows of x, from `next` on, are brought into the
     * cache: reading a tile from memory can take as long as its products. */
    void (*add_products_and_fetch)(const double *tile, ptrdiff_t n_rows, ptrdiff_t n,
                                   ptrdiff_t tile_stride, double *products, ptrdiff_t stride,
                                   const sx_table *x, ptrdiff_t next);
    double (*dot)(const double *a, const double *b, ptrdiff_t n);
    /* to += factor * from */
    void (*add_multiple)(double factor, const double *from, ptrdiff_t n, double *to);
    /* to += factor * from * from */
    void (*add_squares)(double factor, const double *from, ptrdiff_t n, double *to);
    /* dots[i] = vectors[i] . other */
    void (*dots)(const double *const *vectors, ptrdiff_t count, const double *other, ptrdiff_t n,
                 double *dots);
    /* to += the sum of factors[i] * vectors[i] */
    void (*add_multiples)(const double *factors, const double *const *vectors, ptrdiff_t count,
                          ptrdiff_t n, double *to);
    /* Takes each row into the columns' lowest and highest values, and its share of it into their
     * means. The stride is padded, and so are these three. */
    void (*survey_tile)(const double *tile, ptrdiff_t n_rows, ptrdiff_t stride, const double *share,
                        double *low, double *high, double *mean);
    /* (a, b) = (cosine a + sine b, cosine b - sine a) */
    void (*rotate)(double cosine, double sine, ptrdiff_t n, double *a, double *b);
} sx_dense_kernels;

SX_DECLARE_KERNELS(sx_dense_kernels)

#endif
