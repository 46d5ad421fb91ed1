"""The encoding, node format and traversal of all tree models; csrc/tree states the contracts."""

from libc.math cimport isnan
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from separatrix._core.runtime cimport (
    Run,
    as_matrix,
    c_bool,
    sx_matrix,
    sx_release,
    sx_run,
    sx_status,
)

import numpy as np


cdef extern from "tree/bins.h" nogil:
    enum:
        SX_MOST_BINS
    sx_status sx_make_bins(
        sx_run *, const sx_matrix *, const int32_t *, const double *, int, sx_bins *
    )
    sx_status sx_make_ranked_bins(
        sx_run *, const sx_matrix *, const int32_t *, const double *, int, sx_bins *
    )
    sx_status sx_bin_columns(
        sx_run *, const sx_matrix *, const int32_t *, const double *, int, sx_bins *
    )


cdef extern from "tree/walk.h" nogil:
    enum:
        SX_KEY
        SX_LEAF
        SX_SUBSET
        SX_MISSING_RIGHT
        SX_MISSING_STOPS
        SX_REVERSED
    c_bool sx_trees_are_sound(const sx_trees *, ptrdiff_t, ptrdiff_t, ptrdiff_t *, ptrdiff_t *)
    sx_status sx_sum_leaves(
        sx_run *, const sx_trees *, ptrdiff_t, ptrdiff_t, const sx_matrix *, ptrdiff_t, double *
    )
    sx_status sx_apply_tree(sx_run *, const sx_trees *, ptrdiff_t, const sx_matrix *, int32_t *)


MOST_BINS = SX_MOST_BINS
KEY = SX_KEY
LEAF = SX_LEAF
SUBSET = SX_SUBSET
MISSING_RIGHT = SX_MISSING_RIGHT
MISSING_STOPS = SX_MISSING_STOPS
REVERSED = SX_REVERSED


cdef class Bins:
    """A table encoded for growing trees. It keeps x, which must not change meanwhile.

    With `for_boosting` it takes half the memory, and only a boosting `Layout` may read it.
    Otherwise `ranked` adds each number's rank, which speeds the search for cuts within bins.
    """

    def __cinit__(
        self,
        Run run not None,
        const double[:, :] x not None,
        const int32_t[::1] n_levels not None,
        const double[::1] weight=None,
        int max_bins=SX_MOST_BINS,
        bint for_boosting=False,
        bint ranked=True,
    ):
        if x.shape[0] == 0 or x.shape[1] == 0 or n_levels.shape[0] != x.shape[1]:
            raise ValueError("x must have rows and columns, and n_levels an entry per column.")
        if weight is not None and weight.shape[0] != x.shape[0]:
            raise ValueError("weight must have an entry per row.")
        if not 2 <= max_bins <= SX_MOST_BINS:
            raise ValueError("max_bins is out of range.")
        check_levels(x, n_levels)
        self.x = x
        cdef sx_matrix matrix = as_matrix(x)
        cdef const double *weights = NULL if weight is None else &weight[0]
        cdef sx_status status
        with nogil:
            if for_boosting:
                status = sx_bin_columns(&run.c, &matrix, &n_levels[0], weights, max_bins, &self.c)
            elif ranked:
                status = sx_make_ranked_bins(
                    &run.c, &matrix, &n_levels[0], weights, max_bins, &self.c
                )
            else:
                status = sx_make_bins(&run.c, &matrix, &n_levels[0], weights, max_bins, &self.c)
        run.check(status)

    def __dealloc__(self):
        sx_release(&self.c.arena)

    def codes(self, ptrdiff_t column):
        """Return each row's bin."""
        if not 0 <= column < self.c.x.n_columns:
            raise IndexError("The column is out of range.")
        return copied(self.c.by_column + column * self.c.x.n_rows, self.c.x.n_rows, np.uint8)


cdef int check_levels(const double[:, :] x, const int32_t[::1] n_levels) except -1:
    cdef ptrdiff_t i, j
    for j in range(x.shape[1]):
        for i in range(x.shape[0] if n_levels[j] else 0):
            if n_levels[j] < 0 or not (isnan(x[i, j]) or 0 <= x[i, j] < n_levels[j]):
                raise ValueError("x holds a level that is out of range.")
    return 0


cdef class Walker:
    """Trees that have been found safe to walk. It keeps the arrays, which must not change."""

    def __cinit__(
        self,
        const int32_t[:, ::1] nodes not None,
        const double[::1] values not None,
        const int64_t[::1] starts not None,
        const int32_t[::1] levels not None,
        const int64_t[::1] surrogate_starts=None,
        const int32_t[::1] surrogate_rules=None,
        const double[::1] surrogate_values=None,
    ):
        cdef ptrdiff_t n_nodes = nodes.shape[0], n_surrogates = 0
        if nodes.shape[1] != 2 or values.shape[0] != n_nodes or starts.shape[0] == 0:
            raise ValueError("the arrays of its trees differ in length")
        self.arrays = (
            nodes, values, starts, levels, surrogate_starts, surrogate_rules, surrogate_values
        )
        self.c.nodes = <const sx_node *>&nodes[0, 0]
        self.c.values = &values[0]
        self.c.starts = &starts[0]
        self.c.levels = &levels[0]
        self.c.n_trees = starts.shape[0] - 1
        self.c.n_levels = levels.shape[0]
        if surrogate_starts is not None:
            if (
                surrogate_rules is None
                or surrogate_values is None
                or surrogate_starts.shape[0] != n_nodes + 1
                or surrogate_values.shape[0] != surrogate_rules.shape[0]
            ):
                raise ValueError("the arrays of its surrogates differ in length")
            n_surrogates = surrogate_rules.shape[0]
            self.c.surrogate_starts = &surrogate_starts[0]
            self.c.surrogate_rules = &surrogate_rules[0]
            self.c.surrogate_values = &surrogate_values[0]
        if not sx_trees_are_sound(&self.c, n_nodes, n_surrogates, &self.n_columns, &self.n_outputs):
            raise ValueError("an index or value in its trees is out of range")

    cdef int check_columns(self, ptrdiff_t n_columns) except -1:
        if n_columns < self.n_columns:
            raise ValueError("x lacks a column that the trees use.")
        return 0

    cdef int check_sums(
        self, const double[:, :] x, double[:, ::1] sums, ptrdiff_t first, ptrdiff_t last
    ) except -1:
        self.check_columns(x.shape[1])
        if sums.shape[0] != x.shape[0] or sums.shape[1] < self.n_outputs:
            raise ValueError("sums must have a row per row of x and a column per output.")
        if not 0 <= first <= last <= self.c.n_trees or self.c.surrogate_starts != NULL:
            raise ValueError("These trees cannot be summed.")
        return 0

    def add_leaves(
        self,
        Run run not None,
        const double[:, :] x not None,
        double[:, ::1] sums not None,
        ptrdiff_t first,
        ptrdiff_t last,
    ):
        """Add to sums[row, key] the leaves that each row reaches in trees first to last - 1."""
        self.check_sums(x, sums, first, last)
        cdef sx_matrix matrix = as_matrix(x)
        cdef sx_status status
        with nogil:
            status = sx_sum_leaves(
                &run.c, &self.c, first, last, &matrix, sums.shape[1], &sums[0, 0]
            )
        run.check(status)

    def apply(self, Run run not None, const double[:, :] x not None, ptrdiff_t tree=0):
        """Return the node at which each row ends, counted from the tree's root."""
        self.check_columns(x.shape[1])
        if not 0 <= tree < self.c.n_trees:
            raise ValueError("There is no such tree.")
        result = np.empty(x.shape[0], np.int32)
        cdef int32_t[::1] leaves = result
        cdef sx_matrix matrix = as_matrix(x)
        cdef sx_status status
        with nogil:
            status = sx_apply_tree(&run.c, &self.c, tree, &matrix, &leaves[0])
        run.check(status)
        return result


cdef object copied(const void *items, ptrdiff_t count, object dtype):
    array = np.empty(count, dtype)
    cdef uint8_t[::1] room = array.view(np.uint8)
    if count:
        memcpy(&room[0], items, room.shape[0])
    return array


cdef tuple export_trees(sx_trees trees):
    cdef ptrdiff_t n_nodes = trees.starts[trees.n_trees] if trees.n_trees else 0
    arrays = (
        copied(trees.nodes, 2 * n_nodes, np.int32).reshape(n_nodes, 2),
        copied(trees.values, n_nodes, np.float64),
        copied(trees.starts, trees.n_trees + 1, np.int64) if n_nodes else np.zeros(1, np.int64),
        copied(trees.levels, trees.n_levels, np.int32),
    )
    if trees.surrogate_starts == NULL:
        return arrays
    return arrays + (
        copied(trees.surrogate_starts, n_nodes + 1, np.int64),
        copied(trees.surrogate_rules, trees.surrogate_starts[n_nodes], np.int32),
        copied(trees.surrogate_values, trees.surrogate_starts[n_nodes], np.float64),
    )


cdef int check_classes(const int32_t[::1] y, ptrdiff_t n_rows, ptrdiff_t n_classes) except -1:
    cdef ptrdiff_t i
    if y.shape[0] != n_rows:
        raise ValueError("y must have an entry per row.")
    for i in range(n_rows):
        if not 0 <= y[i] < n_classes:
            raise ValueError("y holds a class that is out of range.")
    return 0
