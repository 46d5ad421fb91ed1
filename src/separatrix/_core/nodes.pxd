from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t

from separatrix._core.runtime cimport sx_arena, sx_matrix


cdef extern from "tree/bins.h" nogil:
    ctypedef struct sx_binned_column:
        int32_t n_bins, n_levels
        double *lowest
        double *highest
    ctypedef struct sx_bins:
        sx_matrix x
        sx_binned_column *columns
        uint8_t *by_column
        sx_arena arena


cdef extern from "tree/store.h" nogil:
    ctypedef struct sx_node:
        int32_t rule, child
    ctypedef struct sx_trees:
        const sx_node *nodes
        const double *values
        const int64_t *starts
        const int32_t *levels
        ptrdiff_t n_trees, n_levels
        const int64_t *surrogate_starts
        const int32_t *surrogate_rules
        const double *surrogate_values
    ctypedef struct sx_store:
        sx_arena arena
    sx_trees sx_trees_of(const sx_store *)


cdef class Bins:
    cdef sx_bins c
    cdef object x


cdef class Walker:
    cdef sx_trees c
    cdef object arrays
    cdef readonly ptrdiff_t n_columns, n_outputs

    cdef int check_columns(self, ptrdiff_t n_columns) except -1
    cdef int check_sums(
        self, const double[:, :] x, double[:, ::1] sums, ptrdiff_t first, ptrdiff_t last
    ) except -1


# A new array with a copy of `count` items.
cdef object copied(const void *items, ptrdiff_t count, object dtype)
# The arguments of a TreeStore, as new arrays.
cdef tuple export_trees(sx_trees trees)
cdef int check_classes(const int32_t[::1] y, ptrdiff_t n_rows, ptrdiff_t n_classes) except -1
