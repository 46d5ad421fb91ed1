/* A kernel function, and the points that it is applied to. */
#ifndef SX_SVM_KERNEL_H
#define SX_SVM_KERNEL_H
#include <stdbool.h>

#include "runtime/matrix.h"

/* There is no gamma: the caller folds it into the factor of the points. */
typedef enum {
    SX_LINEAR,     /* a.b */
    SX_POLYNOMIAL, /* (a.b + offset)^degree */
    SX_GAUSSIAN,   /* exp(-|a - b|^2 / 2) */
    SX_LAPLACE,    /* exp(-|a - b|) */
    SX_TABULATED   /* table[a[0], b[1]], so a point is a row and a column of the table */
} sx_kernel_kind;

typedef struct {
    sx_kernel_kind kind;
    bool single; /* work in float32; for SX_GAUSSIAN and SX_LAPLACE only */
    int degree;
    double offset;
    sx_matrix table;
} sx_kernel;

/* Point i has the coordinates (x[rows[i], k] - center[k]) / scale[k] * factor. */
typedef struct {
    sx_matrix x;
    const ptrdiff_t *rows;
    ptrdiff_t n;
    const double *center, *scale;
    double factor;
    /* Every row of x as a lone float32 point (loops.h), or NULL. See sx_pack_rows in gram.h. */
    const float *packed;
} sx_points;

#endif
