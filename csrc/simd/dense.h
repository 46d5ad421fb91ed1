/* Dense float64 linear algebra on pieces that fit in cache. */
#ifndef SX_DENSE_H
#define SX_DENSE_H
#include "runtime/cpu.h"
#include "runtime/matrix.h"

/* The doubles in the widest vector. */
enum { SX_PADDING = 8 };

static inline ptrdiff_t sx_padded(ptrdiff_t n) { return sx_round_up(n, SX_PADDING); }

typedef struct {
    /* to = (a row of x - shift) * scale */
    void (*centre_row)(const sx_matrix *x, ptrdiff_t row, const double *shift, const double *scale,
                       double *to);
    /* Row i of `to` = sqrt(weight[i]) * row i of `tile`, which may be the same. The stride is
     * padded. */
    void (*weigh_rows)(const double *tile, ptrdiff_t n_rows, ptrdiff_t stride, const double *weight,
                       double *to);
    /* products += sign * tile' tile, for n columns. Only the upper triangle is meaningful. Both
     * matrices must have sx_padded(n) columns, and `products` as many rows. */
    void (*add_products)(const double *tile, ptrdiff_t n_rows, ptrdiff_t n, ptrdiff_t tile_stride,
                         double sign, double *products, ptrdiff_t stride);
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
    /* Takes a row of x into each column's lowest and highest value, and share times it into mean.
     */
    void (*survey_row)(const sx_matrix *x, ptrdiff_t row, double share, double *low, double *high,
                       double *mean);
    /* (a, b) = (cosine a + sine b, cosine b - sine a) */
    void (*rotate)(double cosine, double sine, ptrdiff_t n, double *a, double *b);
} sx_dense_kernels;

SX_DECLARE_KERNELS(sx_dense_kernels)

#endif
