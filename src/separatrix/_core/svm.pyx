"""The SVM's dual solver and decision functions; the headers in csrc/svm state the contracts."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t

from separatrix._core.runtime cimport (
    Run,
    as_matrix,
    c_bool,
    sx_matrix,
    sx_run,
    sx_status,
)

import numpy as np


cdef extern from "svm/kernel.h" nogil:
    ctypedef enum sx_kernel_kind:
        SX_GAUSSIAN
        SX_LAPLACE
        SX_TABULATED
    ctypedef struct sx_kernel:
        sx_kernel_kind kind
        c_bool single
        int degree
        double offset
        sx_matrix table
    ctypedef struct sx_points:
        sx_matrix x
        const ptrdiff_t *rows
        ptrdiff_t n
        const double *center
        const double *scale
        double factor
        const float *packed


cdef extern from "svm/pairs.h" nogil:
    ctypedef struct sx_class_pair
    ctypedef struct sx_pairs_problem:
        sx_kernel kernel
        sx_points points
        ptrdiff_t n_classes
        const ptrdiff_t *class_starts
        const sx_class_pair *pairs
        const double *weights
        ptrdiff_t n_weightings
        const double *costs
        ptrdiff_t n_costs
        double easy_cost, kernel_size, tolerance, cache_bytes
        c_bool pair_per_thread
    ctypedef struct sx_pairs_solution:
        double *coefficient
        double *score
        double *intercept
        double *violation
        uint8_t *single
        uint8_t *outcome
    sx_status sx_solve_pairs(sx_run *, const sx_pairs_problem *, const sx_pairs_solution *)


cdef extern from "svm/expansion.h" nogil:
    ctypedef struct sx_expansion:
        sx_points vectors
        ptrdiff_t n_sums
        const ptrdiff_t *starts
        const ptrdiff_t *vector_of_term
        const double *factor_of_term
    sx_status sx_expand(
        sx_run *, const sx_kernel *, const sx_expansion *, const sx_points *, double *
    )


# In the order of sx_kernel_kind and of sx_dual_outcome.
KERNELS = ("linear", "poly", "rbf", "laplace", "precomputed")
OUTCOMES = ("solved", "unfinished", "imprecise", "inseparable", "overflowed")


cdef int check_indices(const ptrdiff_t[::1] indices, ptrdiff_t stop) except -1:
    cdef ptrdiff_t i
    for i in range(indices.shape[0]):
        if not 0 <= indices[i] < stop:
            raise ValueError("An index is out of range.")
    return 0


cdef class Points:
    """The points ``(x[rows] - center) / scale * factor``, which are never formed in float64."""

    cdef sx_points c
    cdef tuple arrays

    def __cinit__(
        self,
        const double[:, :] x not None,
        const ptrdiff_t[::1] rows not None,
        const double[::1] center not None,
        const double[::1] scale not None,
        double factor,
    ):
        if not center.shape[0] == scale.shape[0] == x.shape[1]:
            raise ValueError("center and scale must have an entry per column.")
        check_indices(rows, x.shape[0])
        self.c = sx_points(
            as_matrix(x), &rows[0], rows.shape[0], &center[0], &scale[0], factor, NULL
        )
        self.arrays = x, rows, center, scale, factor


cdef class Function:
    """A kernel function. `table` is for "precomputed" alone."""

    cdef sx_kernel c
    cdef object table

    def __cinit__(self, kind, bint single, int degree, double offset, const double[:, :] table):
        self.c.kind = <sx_kernel_kind><int>KERNELS.index(kind)
        self.c.single = single
        self.c.degree = degree
        self.c.offset = offset
        if degree < 1 or (single and self.c.kind not in (SX_GAUSSIAN, SX_LAPLACE)):
            raise ValueError("The kernel does not have this degree or precision.")
        if table is not None:
            self.c.table = as_matrix(table)
            self.table = table

    cdef check(self, Points first, Points second):
        if first.c.x.n_columns != second.c.x.n_columns:
            raise ValueError("The points differ in their number of columns.")
        if self.c.kind == SX_TABULATED:
            if first.c.x.n_columns != 2 or self.table is None:
                raise ValueError("A tabulated kernel needs a table, and points of two columns.")
            for axis, points in enumerate((first, second)):
                x, rows, center, scale, factor = map(np.asarray, (<Points>points).arrays)
                cells = (x[rows, axis] - center[axis]) / scale[axis] * factor
                check_indices(cells.astype(np.intp), np.shape(self.table)[axis])


def solve_pairs(
    Run run not None,
    Function function not None,
    Points points not None,
    const ptrdiff_t[::1] class_sizes not None,
    const double[:, ::1] weights not None,
    const double[::1] costs not None,
    double easy_cost,
    double kernel_size,
    double tolerance,
    double cache_bytes,
    bint pair_per_thread,
):
    """Return the arrays of sx_pairs_solution. The points are all the rows, sorted by class."""
    function.check(points, points)
    sizes, n_rows = np.asarray(class_sizes), points.c.x.n_rows
    if len(sizes) < 2 or sizes.min() < 1 or not sizes.sum() == points.c.n == n_rows:
        raise ValueError("Two or more classes must share out the rows.")
    if not (weights.size and weights.shape[1] == n_rows and costs.size and cache_bytes >= 0):
        raise ValueError("Every row needs a weight, and there must be a cost and a cache size.")
    first, second = np.triu_indices(len(sizes), 1)
    order = np.argsort(-sizes[first] - sizes[second], kind="stable")  # the threads end together
    cdef ptrdiff_t[:, ::1] pairs = np.column_stack([order, first[order], second[order]])
    cdef ptrdiff_t[::1] starts = np.append(0, np.cumsum(sizes))
    cdef sx_pairs_problem problem = sx_pairs_problem(
        function.c, points.c, len(sizes), &starts[0], <const sx_class_pair *>&pairs[0, 0],
        &weights[0, 0], weights.shape[0], &costs[0], costs.shape[0],
        easy_cost, kernel_size, tolerance, cache_bytes, pair_per_thread,
    )
    by_row, by_pair = (len(costs), len(sizes) - 1, n_rows), (len(costs), len(order))
    results = (
        np.empty(by_row),
        np.empty((len(weights), *by_row)),
        np.empty(by_pair),
        np.empty(by_pair),
        np.empty(by_pair, np.uint8),
        np.zeros(len(order), np.uint8),
    )
    cdef double[::1] coefficient, score, intercept, violation
    cdef uint8_t[::1] single, outcome
    coefficient, score, intercept, violation, single, outcome = map(np.ravel, results)
    cdef sx_pairs_solution solution = sx_pairs_solution(
        &coefficient[0], &score[0], &intercept[0], &violation[0], &single[0], &outcome[0]
    )
    cdef sx_status status
    with nogil:
        status = sx_solve_pairs(&run.c, &problem, &solution)
    run.check(status)
    return results


cdef class Expansion:
    """Weighted sums of kernel values at fixed vectors. Any number of threads may use it at once."""

    cdef sx_expansion c
    cdef Points vectors
    cdef tuple arrays

    def __cinit__(
        self,
        Points vectors not None,
        const ptrdiff_t[::1] starts not None,
        const ptrdiff_t[::1] vector_of_term not None,
        const double[::1] factor_of_term not None,
    ):
        if starts.shape[0] < 2 or vector_of_term.shape[0] != factor_of_term.shape[0]:
            raise ValueError("There must be a sum, and each term needs a vector and a factor.")
        check_indices(starts, vector_of_term.shape[0] + 1)
        check_indices(vector_of_term, vectors.c.n)
        self.c = sx_expansion(
            vectors.c, starts.shape[0] - 1, &starts[0], &vector_of_term[0], &factor_of_term[0]
        )
        self.vectors, self.arrays = vectors, (starts, vector_of_term, factor_of_term)

    def at(self, Run run not None, Function function not None, Points points not None):
        """Return a row for each point, with a column for each sum."""
        function.check(self.vectors, points)
        sums = np.empty((points.c.n, self.c.n_sums))
        cdef double[:, ::1] out = sums
        cdef sx_status status
        with nogil:
            status = sx_expand(&run.c, &function.c, &self.c, &points.c, &out[0, 0])
        run.check(status)
        return sums
