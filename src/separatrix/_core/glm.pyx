"""Cross-products, Newton's method and penalised paths; csrc/glm states the contracts."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from separatrix._core.runtime cimport Run, as_matrix, sx_matrix, sx_run, sx_status

import numpy as np


cdef extern from "glm/products.h" nogil:
    ctypedef struct sx_centred_rows:
        sx_matrix x
        const int32_t *y
        const double *weight
        ptrdiff_t n_classes
        const double *shift
        const double *scale
    sx_status sx_cross_products(sx_run *, const sx_centred_rows *, double *, double *)
    sx_status sx_class_squares(sx_run *, const sx_centred_rows *, double *, double *)


cdef int check_rows(
    ptrdiff_t n_rows, const int32_t[::1] y, const double[::1] weight, ptrdiff_t n_classes
) except -1:
    cdef ptrdiff_t i
    if n_rows == 0 or y.shape[0] != n_rows or weight.shape[0] != n_rows:
        raise ValueError("x, y and weight must share one nonzero number of rows.")
    for i in range(n_rows):
        if not 0 <= y[i] < n_classes:
            raise ValueError("y holds a class that is out of range.")
    return 0


def cross_products(
    Run run not None,
    const double[:, :] x not None,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    const double[:, ::1] shift not None,
    const double[::1] scale not None,
    bint diagonal=False,
):
    """Return the class sums of w z and the sum of w z z', where z = (x - shift[y]) * scale.

    With `diagonal`, the second result is each class's sum of w z^2 instead.
    """
    cdef ptrdiff_t p = x.shape[1], n_classes = shift.shape[0]
    check_rows(x.shape[0], y, weight, n_classes)
    if p == 0 or shift.shape[1] != p or scale.shape[0] != p:
        raise ValueError("x, shift and scale must share one nonzero number of columns.")
    cdef sx_centred_rows rows = sx_centred_rows(
        as_matrix(x), &y[0], &weight[0], n_classes, &shift[0, 0], &scale[0]
    )
    results = np.empty((n_classes, p)), np.empty((n_classes if diagonal else p, p))
    cdef double[:, ::1] sums = results[0], products = results[1]
    cdef sx_status status
    with nogil:
        if diagonal:
            status = sx_class_squares(&run.c, &rows, &sums[0, 0], &products[0, 0])
        else:
            status = sx_cross_products(&run.c, &rows, &sums[0, 0], &products[0, 0])
    run.check(status)
    return results
