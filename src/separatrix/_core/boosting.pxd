from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t

from separatrix._core.nodes cimport sx_bins, sx_store
from separatrix._core.runtime cimport c_bool, sx_arena, sx_run, sx_status


cdef extern from "boosting/record.h" nogil:
    ctypedef struct sx_record:
        sx_store store
        void *nodes
    void sx_release_record(sx_record *)


cdef extern from "boosting/risk.h" nogil:
    ctypedef enum sx_loss:
        SX_LOG_LOSS
        SX_EXPONENTIAL_LOSS
    ctypedef struct sx_boosted_rows:
        sx_loss loss
        ptrdiff_t n_rows, n_scores
        const int32_t *y
        const double *weight
        const double *held_out_weight
        double *scores
        double *residuals
    ctypedef struct sx_losses:
        double training, held_out
    sx_status sx_total_loss(sx_run *, const sx_boosted_rows *, sx_losses *, sx_losses *)


cdef extern from "boosting/sparse_bins.h" nogil:
    enum:
        SX_MOST_BINS
    ctypedef struct sx_sparse_pattern:
        ptrdiff_t n_rows, n_columns
        const int64_t *starts
        const int32_t *rows
    ctypedef struct sx_sparse_bins:
        sx_sparse_pattern pattern
        sx_arena arena
    sx_status sx_make_sparse_bins(
        sx_run *, sx_sparse_pattern, const double *, const double *, int, sx_sparse_bins *
    )


cdef extern from "boosting/layout.h" nogil:
    enum:
        SX_BLOCK_ROWS
    ctypedef struct sx_histogram_layout:
        ptrdiff_t n_rows, n_positions
    ctypedef struct sx_layout_plan:
        const sx_bins **tables
        ptrdiff_t n_tables
        const sx_sparse_bins *sparse
        int n_threads
        c_bool is_tall
    sx_status sx_join_layouts(
        sx_arena *, const sx_histogram_layout *, const sx_histogram_layout *, sx_histogram_layout *
    )
    c_bool sx_is_tall(ptrdiff_t, int)
    sx_status sx_lay_out(sx_run *, sx_arena *, const sx_layout_plan *, sx_histogram_layout *)


cdef extern from "boosting/booster.h" nogil:
    ctypedef struct sx_leafwise_limits:
        ptrdiff_t max_leaves, max_depth, histogram_bytes
    ctypedef struct sx_gradient_plan:
        const sx_histogram_layout *layout
        const int32_t *y
        const double *weight
        const double *held_out_weight
        ptrdiff_t n_scores
        const double *start
        sx_loss loss
        double learning_rate, subsample
        ptrdiff_t n_drawn_columns
        double l2, min_hessian, min_weight, row_weight
        ptrdiff_t n_random_cuts
        const int8_t *monotone
        uint64_t seed
        sx_leafwise_limits limits
    ctypedef struct sx_booster:
        sx_record record
        sx_boosted_rows rows
        sx_losses losses
        sx_gradient_plan plan
        double total_weight
    ctypedef struct sx_rounds:
        sx_booster *booster
        ptrdiff_t n_rounds
        const double *sample
        sx_losses *losses
    sx_status sx_open_booster(sx_run *, const sx_gradient_plan *, sx_booster *)
    void sx_steer_booster(sx_booster *, double, ptrdiff_t)
    void sx_rest_booster(sx_booster *)
    sx_status sx_wake_booster(sx_run *, sx_booster *)
    void sx_close_booster(sx_booster *)
    sx_status sx_boost(sx_run *, const sx_rounds *, ptrdiff_t)


cdef sx_loss as_loss(loss) except *
cdef int check_rows(ptrdiff_t n_rows, const int32_t[::1] y, ptrdiff_t n_scores) except -1
cdef const double *weights_of(const double[::1] weight, ptrdiff_t n_rows) except? NULL


cdef class CompiledBooster:
    cdef sx_booster c
    cdef tuple borrowed
    cdef tuple borrowed_awake  # None at rest
    cdef ptrdiff_t n_positions
    cdef int n_threads
    cdef bint is_whole  # no call is under way, and none has failed

    cdef int check_whole(self, bint may_rest=*) except -1
