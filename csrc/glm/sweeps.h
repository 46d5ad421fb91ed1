/* Loops along the columns of a penalised problem. */
#ifndef SX_SWEEPS_H
#define SX_SWEEPS_H
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "runtime/cpu.h"

enum { SX_CROSS_LEFT = 8, SX_CROSS_RIGHT = 3, SX_COARSE_GROUP = 8, SX_COARSE_ROWS = 16 };
/* So many rows of some dozens of columns stay in the nearest cache between two passes. */
enum { SX_STRIP_ROWS = 64 };

/* A dense column, and its coefficient. */
typedef struct {
    const double *values;
    double beta;
} sx_score_term;

typedef struct {
    /* The sum of weight z^2. */
    double (*weighted_squares)(const double *z, const double *weight, ptrdiff_t n);
    /* to += factor * weight * z */
    void (*add_weighted)(double factor, const double *z, const double *weight, ptrdiff_t n,
                         double *to);
    /* to = z p, or if there is a q, -z p q */
    void (*weigh)(const double *z, const double *p, const double *q, ptrdiff_t n, double *to);
    /* dots[j][i] = left[i] . right[j], for i below n_left. The rest of `left` must be readable. */
    void (*cross)(const double *const left[SX_CROSS_LEFT], ptrdiff_t n_left,
                  const double *const right[SX_CROSS_RIGHT], ptrdiff_t n,
                  double dots[SX_CROSS_RIGHT][SX_CROSS_LEFT]);
    /* Adds the terms to `score`, in the strip of rows from `first`. */
    void (*add_strip)(const sx_score_term *terms, ptrdiff_t count, ptrdiff_t first, double *score);
    /* Adds each column's product with `residual` in that strip to the column's SX_PADDING partial
     * sums. Meanwhile it fetches the next strip, if `fetches`. */
    void (*dot_strip)(const sx_score_term *terms, ptrdiff_t count, ptrdiff_t first, bool fetches,
                      const double *residual, double *partial_sums);
    /* The products of `other` with a group of columns of 16-bit integers, held as rows of n words:
     * 65536 times an even column plus the next. n is a multiple of SX_COARSE_ROWS. An even column's
     * values are read to within a half. */
    void (*coarse_dots)(const int32_t *words, const float *other, ptrdiff_t n,
                        double dots[SX_COARSE_GROUP]);
} sx_sweep_kernels;

SX_DECLARE_KERNELS(sx_sweep_kernels)

#endif
