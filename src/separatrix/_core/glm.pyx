"""Passes over X for linear models, and Newton's method; csrc/glm states the contracts."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from separatrix._core.runtime cimport (
    SX_OK,
    SX_STOPPED,
    Run,
    TableView,
    c_bool,
    sx_arena,
    sx_release,
    sx_run,
    sx_status,
    sx_table,
)

import numpy as np


cdef extern from "glm/products.h" nogil:
    ctypedef struct sx_centred_rows:
        sx_table x
        const int32_t *y
        const double *weight
        ptrdiff_t n_classes
        const double *shift
        const double *scale
    sx_status sx_cross_products(sx_run *, const sx_centred_rows *, double *, double *)
    sx_status sx_class_squares(sx_run *, const sx_centred_rows *, double *, double *)


cdef extern from "glm/ranges.h" nogil:
    sx_status sx_column_ranges(sx_run *, const sx_table *, const double *, double, double *)


cdef extern from "glm/scores.h" nogil:
    ctypedef struct sx_linear_model:
        ptrdiff_t n_scores
        const double *centre
        const double *slope
        const double *at_centre
    sx_status sx_linear_scores(sx_run *, const sx_table *, const sx_linear_model *, double *)


cdef extern from "simd/dense.h" nogil:
    ptrdiff_t sx_padded(ptrdiff_t)


cdef extern from "glm/newton.h" nogil:
    ctypedef struct sx_packing:
        ptrdiff_t size
    sx_packing sx_pack(const sx_design *, ptrdiff_t)
    ctypedef struct sx_tiling:
        double *sums
        ptrdiff_t n_sums
    ctypedef enum sx_pass_kind:
        SX_PRODUCT_PASS
    ctypedef struct sx_pass:
        sx_pass_kind kind
        const double *beta
        const double *direction
        ptrdiff_t size
    ctypedef struct sx_elsewhere:
        sx_status (*sum)(void *, const sx_pass *, const sx_tiling *) noexcept nogil
        void *data
    ctypedef struct sx_logistic_rows:
        const sx_design *design
        const int32_t *y
        const double *weight
        ptrdiff_t n_scores
        const double *offset
        const sx_elsewhere *elsewhere
    ctypedef struct sx_cholesky:
        double *cells
        ptrdiff_t size, stride, n_leading
        double *leading
        double *border
    ctypedef struct sx_newton_settings:
        const double *penalty
        double tolerance, enough
        int most_steps
        ptrdiff_t most_products
        c_bool gives_up
    ctypedef struct sx_newton_fit:
        double *beta
        double *step
        const sx_cholesky *factor
        double deviance
        int n_steps
        c_bool converged, settled
    sx_status sx_newton(
        sx_run *, const sx_logistic_rows *, const sx_newton_settings *, sx_newton_fit *
    )
    sx_status sx_partition_sums(
        sx_run *, sx_arena *, const sx_logistic_rows *, const sx_pass *, sx_tiling *
    )


cdef extern from "glm/irls.h" nogil:
    sx_status sx_design_products(
        sx_run *, const sx_logistic_rows *, const sx_cholesky *, ptrdiff_t *
    )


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
    x,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    const double[:, ::1] shift not None,
    const double[::1] scale not None,
    bint diagonal=False,
):
    """Return the class sums of w z and the sum of w z z', where z = (x - shift[y]) * scale.

    With `diagonal`, the second result is each class's sum of w z^2 instead.
    """
    cdef TableView table = TableView(x)
    cdef ptrdiff_t p = table.c.n_columns, n_classes = shift.shape[0]
    check_rows(table.c.n_rows, y, weight, n_classes)
    if p == 0 or shift.shape[1] != p or scale.shape[0] != p:
        raise ValueError("x, shift and scale must share one nonzero number of columns.")
    cdef sx_centred_rows rows = sx_centred_rows(
        table.c, &y[0], &weight[0], n_classes, &shift[0, 0], &scale[0]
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


def column_ranges(
    Run run not None, x, const double[::1] weight not None
):
    """Return three rows: each column's lowest value, highest value and weighted mean."""
    cdef TableView table = TableView(x)
    if table.c.n_rows == 0 or table.c.n_columns == 0 or weight.shape[0] != table.c.n_rows:
        raise ValueError("x must have rows and columns, and each row a weight.")
    result = np.empty((3, table.c.n_columns))
    cdef double[:, ::1] ranges = result
    cdef double total = np.sum(weight)
    cdef sx_status status
    with nogil:
        status = sx_column_ranges(&run.c, &table.c, &weight[0], total, &ranges[0, 0])
    run.check(status)
    return result


def linear_scores(
    Run run not None,
    x,
    const double[::1] centre not None,
    const double[:, ::1] slope not None,
    const double[::1] at_centre not None,
):
    """Return (x - centre) @ slope.T + at_centre."""
    cdef TableView table = TableView(x)
    cdef ptrdiff_t p = table.c.n_columns, n_scores = slope.shape[0]
    if p == 0 or centre.shape[0] != p or slope.shape[1] != p:
        raise ValueError("x, centre and slope must share one nonzero number of columns.")
    if n_scores == 0 or at_centre.shape[0] != n_scores:
        raise ValueError("slope and at_centre must share one nonzero number of scores.")
    result = np.empty((table.c.n_rows, n_scores))
    cdef double[:, ::1] scores = result
    cdef sx_linear_model model = sx_linear_model(n_scores, &centre[0], &slope[0, 0], &at_centre[0])
    cdef sx_status status
    with nogil:
        status = sx_linear_scores(&run.c, &table.c, &model, &scores[0, 0])
    run.check(status)
    return result


cdef class DesignView:
    """An sx_design: numbers, and before them at most one of `set_categories` and `set_sparse`."""

    def __cinit__(
        self, numbers, const double[::1] centre not None, const double[::1] scale not None
    ):
        cdef TableView table = TableView(numbers)
        if table.c.n_rows == 0 or not table.c.n_columns == centre.shape[0] == scale.shape[0]:
            raise ValueError("The numbers must have rows, and each column a centre and a scale.")
        self.arrays = [table, centre, scale]
        self.c.numbers, self.c.centre, self.c.scale = table.c, &centre[0], &scale[0]

    def set_categories(
        self, codes, const int32_t[::1] column_of_level not None, const int64_t[::1] starts not None
    ):
        cdef TableView table = TableView(codes)
        cdef ptrdiff_t c, at, n_sparse = 0, n_exclusive = 0
        if self.c.n_sparse or table.c.n_rows != self.c.numbers.n_rows:
            raise ValueError("The codes must be the only sparse block, with a row for each row.")
        if starts.shape[0] != table.c.n_columns + 1:
            raise ValueError("Each category must have a start, and the last an end.")
        for c in range(table.c.n_columns):
            if not 0 <= starts[c] <= starts[c + 1] <= column_of_level.shape[0]:
                raise ValueError("The categories' starts must ascend within the levels.")
            for at in range(starts[c], starts[c + 1]):
                if column_of_level[at] not in (-1, n_sparse):
                    raise ValueError("The levels' columns must count up from 0.")
                n_sparse += column_of_level[at] >= 0
            if c == 0:
                n_exclusive = n_sparse
        self.arrays += [table, column_of_level, starts]
        self.c.n_sparse, self.c.n_exclusive, self.c.codes = n_sparse, n_exclusive, table.c
        self.c.column_of_level, self.c.level_starts = &column_of_level[0], &starts[0]

    def set_sparse(
        self,
        ptrdiff_t n_columns,
        const double[::1] values not None,
        const int32_t[::1] columns not None,
        const int64_t[::1] starts not None,
    ):
        cdef ptrdiff_t i, at, previous, n_values = min(values.shape[0], columns.shape[0])
        if self.c.n_sparse or n_columns <= 0 or starts.shape[0] != self.c.numbers.n_rows + 1:
            raise ValueError("The matrix must be the only sparse block, with a row for each row.")
        for i in range(self.c.numbers.n_rows):
            if not 0 <= starts[i] <= starts[i + 1] <= n_values:
                raise ValueError("The rows' starts must ascend within the values.")
            previous = -1
            for at in range(starts[i], starts[i + 1]):
                if not previous < columns[at] < n_columns:
                    raise ValueError("Each row's columns must ascend within the matrix.")
                previous = columns[at]
        self.arrays += [values, columns, starts]
        self.c.n_sparse = n_columns
        self.c.sparse = sx_sparse_rows(&values[0], &columns[0], &starts[0])


cdef class _Matrix:
    """Room for an sx_cholesky."""

    cdef sx_cholesky c
    cdef tuple arrays

    def __cinit__(self, ptrdiff_t n_leading, ptrdiff_t size):
        cdef ptrdiff_t side = sx_padded(size)
        self.arrays = np.zeros(n_leading), np.zeros((n_leading, side)), np.zeros((side, side))
        cdef double[::1] leading = self.arrays[0]
        cdef double[:, ::1] border = self.arrays[1], cells = self.arrays[2]
        self.c = sx_cholesky(&cells[0, 0], size, side, n_leading, &leading[0], &border[0, 0])

    cdef tuple parts(self):
        leading, border, cells = self.arrays
        return leading, border[:, : self.c.size], np.triu(cells[: self.c.size, : self.c.size])


def design_products(
    Run run not None, DesignView design not None, const double[::1] weight not None
):
    """Return the sum of weight z z' as a diagonal, a border and an upper triangle.

    Also return the most rows that were added one after another.
    """
    if weight.shape[0] != design.c.numbers.n_rows:
        raise ValueError("Each row must have a weight.")
    cdef ptrdiff_t n_leading = design.c.n_exclusive, longest_sum = 0
    cdef _Matrix matrix = _Matrix(n_leading, sx_design_width(&design.c) - n_leading)
    cdef sx_logistic_rows rows = sx_logistic_rows(&design.c, NULL, &weight[0], 1, NULL, NULL)
    cdef sx_status status
    with nogil:
        status = sx_design_products(&run.c, &rows, &matrix.c, &longest_sum)
    run.check(status)
    return matrix.parts(), longest_sum


cdef _Matrix room_for_factor(DesignView design, penalty, ptrdiff_t n_scores):
    free = np.isfinite(penalty)
    if n_scores > 1:
        return _Matrix(0, n_scores * np.count_nonzero(free) - np.count_nonzero(penalty == 0))
    n_leading = np.count_nonzero(free[: design.c.n_exclusive])
    return _Matrix(n_leading, np.count_nonzero(free) - n_leading)


cdef sx_logistic_rows logistic_rows(
    DesignView design,
    const int32_t[::1] y,
    const double[::1] weight,
    const double[::1] offset,
    ptrdiff_t n_scores,
) except *:
    check_rows(design.c.numbers.n_rows, y, weight, max(n_scores, 2))
    cdef sx_logistic_rows rows = sx_logistic_rows(
        &design.c, &y[0], &weight[0], n_scores, NULL, NULL
    )
    if offset is not None:
        if n_scores != 1 or offset.shape[0] != y.shape[0]:
            raise ValueError("An offset needs two classes, and a value for each row.")
        rows.offset = &offset[0]
    return rows


cdef copy_of(const double *values, ptrdiff_t size):
    result = np.empty(size)
    cdef double[::1] view = result
    memcpy(&view[0], values, size * sizeof(double))
    return result


cdef sx_status sum_elsewhere(
    void *data, const sx_pass *wanted, const sx_tiling *tiling
) noexcept nogil:
    with gil:
        run, total = <tuple>data
        try:
            set_sums(total, wanted, tiling)
        except BaseException as error:
            (<Run>run).error = error
            return SX_STOPPED
        return SX_OK


cdef int set_sums(total, const sx_pass *wanted, const sx_tiling *tiling) except -1:
    direction = copy_of(wanted.direction, wanted.size) if wanted.direction else None
    cdef const double[::1] sums = total(wanted.kind, copy_of(wanted.beta, wanted.size), direction)
    if sums is None or sums.shape[0] != tiling.n_sums:
        raise ValueError("The partitions' sums must be those of the design's columns.")
    memcpy(tiling.sums, &sums[0], tiling.n_sums * sizeof(double))
    return 0


def partition_sums(
    Run run not None,
    DesignView design not None,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    const double[::1] offset,
    ptrdiff_t n_scores,
    sx_pass_kind kind,
    const double[::1] beta not None,
    const double[::1] direction,
):
    """Return these rows' part of a pass. The last three are what `newton` gave to `total`."""
    cdef sx_logistic_rows rows = logistic_rows(design, y, weight, offset, n_scores)
    cdef sx_pass wanted = sx_pass(kind, &beta[0], NULL, beta.shape[0])
    if not 0 < n_scores <= wanted.size == sx_pack(&design.c, n_scores).size:
        raise ValueError("beta must be packed for the design.")
    if kind == SX_PRODUCT_PASS:
        if direction is None or direction.shape[0] != wanted.size:
            raise ValueError("A product needs a direction that is packed as beta is.")
        wanted.direction = &direction[0]
    cdef sx_arena arena
    cdef sx_tiling tiling
    cdef sx_status status
    memset(&arena, 0, sizeof(arena))
    try:
        with nogil:
            status = sx_partition_sums(&run.c, &arena, &rows, &wanted, &tiling)
        run.check(status)
        return copy_of(tiling.sums, tiling.n_sums)
    finally:
        sx_release(&arena)


def newton(
    Run run not None,
    DesignView design not None,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    const double[::1] offset,
    const double[:, ::1] start not None,
    const double[::1] penalty not None,
    double tolerance,
    double enough,
    int most_steps,
    ptrdiff_t most_products,
    bint gives_up,
    total=None,
):
    """Return the fields of sx_newton_fit. The steps are truncated if `most_products` is above 0.

    If the rows lie elsewhere, `total` adds up their `partition_sums`, and those here are not read.
    """
    cdef ptrdiff_t width = sx_design_width(&design.c), n_scores = start.shape[0]
    if n_scores == 0 or start.shape[1] != width or penalty.shape[0] != width:
        raise ValueError("start and penalty must have an entry for each column of the design.")
    results = np.array(start), np.empty_like(start)
    cdef double[:, ::1] beta = results[0], step = results[1]
    cdef sx_logistic_rows rows = sx_logistic_rows(&design.c, NULL, NULL, n_scores, NULL, NULL)
    cdef tuple caller = (run, total)
    cdef sx_elsewhere elsewhere = sx_elsewhere(sum_elsewhere, <void *>caller)
    if total is None:
        rows = logistic_rows(design, y, weight, offset, n_scores)
    else:
        rows.elsewhere = &elsewhere
    cdef sx_newton_settings settings = sx_newton_settings(
        &penalty[0], tolerance, enough, most_steps, most_products, gives_up
    )
    cdef sx_newton_fit fit = sx_newton_fit(&beta[0, 0], &step[0, 0], NULL, 0, 0, False, False)
    cdef _Matrix factor = _Matrix(0, 0)
    if most_products <= 0:
        factor = room_for_factor(design, np.asarray(penalty), n_scores)
        fit.factor = &factor.c
    cdef sx_status status
    with nogil:
        status = sx_newton(&run.c, &rows, &settings, &fit)
    run.check(status)
    return *results, factor.parts(), fit.deviance, fit.n_steps, fit.converged, fit.settled
