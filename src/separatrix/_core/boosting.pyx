"""Gradient boosting and AdaBoost; csrc/boosting states the contracts."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int32_t, int64_t, uint64_t
from libc.string cimport memset

from separatrix._core.nodes cimport (
    Bins,
    Walker,
    check_classes,
    copied,
    export_trees,
    sx_bins,
    sx_trees,
    sx_trees_of,
)
from separatrix._core.runtime cimport (
    Run,
    as_matrix,
    sx_arena,
    sx_matrix,
    sx_release,
    sx_run,
    sx_status,
)

import numpy as np


cdef extern from "boosting/adaboost.h" nogil:
    ctypedef struct sx_adaboost_plan:
        const sx_bins *bins
        const int32_t *y
        const double *weight
        ptrdiff_t n_classes, n_rounds, max_depth
    sx_status sx_adaboost(
        sx_run *, const sx_adaboost_plan *, sx_record *, double *, double *, double *
    )


cdef extern from "boosting/ranked.h" nogil:
    sx_status sx_sum_boosted_leaves(
        sx_run *, const sx_trees *, ptrdiff_t, ptrdiff_t, const sx_matrix *, ptrdiff_t, double *
    )


cdef sx_loss as_loss(loss) except *:
    return {"log": SX_LOG_LOSS, "exponential": SX_EXPONENTIAL_LOSS}[loss]


cdef int check_rows(ptrdiff_t n_rows, const int32_t[::1] y, ptrdiff_t n_scores) except -1:
    if n_scores < 1:
        raise ValueError("There must be a score.")
    return check_classes(y, n_rows, max(n_scores, 2))


cdef const double *weights_of(const double[::1] weight, ptrdiff_t n_rows) except? NULL:
    if weight is None:
        return NULL
    if weight.shape[0] != n_rows:
        raise ValueError("There must be a weight for each row.")
    return &weight[0]


cdef tuple export_record(const sx_record *record, ptrdiff_t n_trees):
    cdef sx_trees trees = sx_trees_of(&record.store)
    if not 0 <= n_trees <= trees.n_trees:
        raise ValueError("There are not so many trees.")
    trees.n_trees = n_trees
    arrays = export_trees(trees)
    by_node = copied(record.nodes, 2 * len(arrays[1]), np.float64)
    return arrays, by_node[::2].copy(), by_node[1::2].copy()


def is_tall(ptrdiff_t n_rows, int n_threads):
    """Return whether so many threads do better to share the rows than the columns."""
    return sx_is_tall(n_rows, n_threads)


cdef class SparseBins:
    """The bins of a CSC matrix in canonical form. It keeps `rows` and `starts` as they are."""

    cdef sx_sparse_bins c
    cdef tuple borrowed

    def __cinit__(
        self,
        Run run not None,
        const double[::1] values not None,
        const int32_t[::1] rows not None,
        const int64_t[::1] starts not None,
        ptrdiff_t n_rows,
        const double[::1] weight,
        int max_bins,
    ):
        cdef ptrdiff_t e, j, p = starts.shape[0] - 1
        if n_rows < 1 or p < 1 or not 2 <= max_bins <= SX_MOST_BINS:
            raise ValueError("There must be rows and columns, and max_bins must be in range.")
        if starts[0] != 0 or not starts[p] == rows.shape[0] == values.shape[0]:
            raise ValueError("The columns do not cover the entries.")
        for j in range(p):
            if not starts[j] <= starts[j + 1] <= starts[p]:
                raise ValueError("The columns are out of order.")
            for e in range(starts[j], starts[j + 1]):
                if not (rows[e - 1] if e > starts[j] else -1) < rows[e] < n_rows:
                    raise ValueError("A column's rows are out of order or range.")
        self.borrowed = rows, starts
        cdef sx_sparse_pattern pattern = sx_sparse_pattern(n_rows, p, &starts[0], &rows[0])
        cdef const double *weights = weights_of(weight, n_rows)
        cdef sx_status status
        with nogil:
            status = sx_make_sparse_bins(&run.c, pattern, &values[0], weights, max_bins, &self.c)
        run.check(status)

    def __dealloc__(self):
        sx_release(&self.c.arena)


cdef class Layout:
    """The columns of binned tables, end to end, for boosters whose trees n_threads will grow.

    Only the first table may be sparse. They follow the columns of `after`, if that is given.
    """

    cdef sx_histogram_layout c
    cdef sx_arena arena
    cdef tuple tables
    cdef Layout after

    def __cinit__(self, Run run not None, tables, *, int n_threads, bint tall, Layout after=None):
        self.tables = tuple(tables)
        if not self.tables or n_threads < 1:
            raise ValueError("There must be a table and a thread.")
        cdef unsigned char[::1] room = np.empty(len(self.tables) * sizeof(void *), np.uint8)
        cdef const sx_bins **listed = <const sx_bins **>&room[0]
        cdef sx_layout_plan plan = sx_layout_plan(listed, 0, NULL, n_threads, tall)
        cdef Bins bins
        heights = set()
        for table in self.tables:
            if isinstance(table, SparseBins) and not heights and after is None:
                plan.sparse = &(<SparseBins>table).c
                heights.add(plan.sparse.pattern.n_rows)
            else:
                bins = <Bins?>table
                listed[plan.n_tables] = &bins.c
                plan.n_tables += 1
                heights.add(bins.c.x.n_rows)
        if after is not None:
            heights.add(after.c.n_rows)
        if len(heights) > 1:
            raise ValueError("The tables must have the same rows.")
        cdef sx_status status
        with nogil:
            status = sx_lay_out(&run.c, &self.arena, &plan, &self.c)
        run.check(status)
        cdef sx_histogram_layout own = self.c
        if after is not None:
            self.after = after
            run.check(sx_join_layouts(&self.arena, &after.c, &own, &self.c))

    def __dealloc__(self):
        sx_release(&self.arena)


cdef class CompiledBooster:
    """A booster that `add_rounds` extends. It keeps the arrays, which must not change."""

    def __cinit__(
        self,
        Run run not None,
        Layout layout not None,
        const int32_t[::1] y not None,
        const double[::1] weight,
        const double[::1] held_out_weight,
        const double[::1] start not None,
        *,
        loss,
        double learning_rate,
        double subsample,
        ptrdiff_t n_drawn_columns,
        double l2,
        double min_hessian,
        double min_weight,
        double row_weight,
        ptrdiff_t n_random_cuts,
        const int8_t[::1] monotone,
        uint64_t seed,
        int max_leaves,
        int max_depth,
        ptrdiff_t histogram_bytes,
    ):
        cdef ptrdiff_t n = layout.c.n_rows
        check_rows(n, y, start.shape[0])
        if not (0 < subsample <= 1 and max_leaves >= 2 and n_random_cuts >= 0):
            raise ValueError("subsample, max_leaves or n_random_cuts is out of range.")
        if monotone is not None and (len(monotone) != layout.c.n_positions or len(start) > 1):
            raise ValueError("monotone needs one score, and an entry for each column.")
        self.borrowed, self.borrowed_awake = (y, start, monotone), (layout, weight, held_out_weight)
        self.n_positions, self.n_threads = layout.c.n_positions, run.c.n_threads
        cdef const int8_t *directions = NULL
        if monotone is not None:
            directions = &monotone[0]
        cdef sx_gradient_plan plan = sx_gradient_plan(
            &layout.c, &y[0], weights_of(weight, n), weights_of(held_out_weight, n),
            start.shape[0], &start[0], as_loss(loss), learning_rate, subsample,
            n_drawn_columns, l2, min_hessian, min_weight, row_weight, n_random_cuts, directions,
            seed, sx_leafwise_limits(max_leaves, max_depth, histogram_bytes),
        )
        cdef sx_status status
        with nogil:
            status = sx_open_booster(&run.c, &plan, &self.c)
        run.check(status)
        self.is_whole = True

    def __dealloc__(self):
        sx_close_booster(&self.c)

    cdef int check_whole(self, bint may_rest=False) except -1:
        if not self.is_whole:
            raise ValueError("The booster is in use, or was interrupted.")
        if self.borrowed_awake is None and not may_rest:
            raise ValueError("The booster is at rest.")
        return 0

    def rest(self):
        """Give up all but the trees and the scores, which can still be read."""
        self.check_whole()
        sx_rest_booster(&self.c)
        self.borrowed_awake = None

    def wake(
        self,
        Run run not None,
        Layout layout not None,
        const double[::1] weight,
        const double[::1] held_out_weight,
    ):
        """Go on after a rest, with a layout and weights equal to those that it had."""
        self.check_whole(True)
        cdef ptrdiff_t n = self.c.rows.n_rows
        if (layout.c.n_rows, layout.c.n_positions) != (n, self.n_positions) or self.borrowed_awake:
            raise ValueError("The booster must be at rest, and the layout of the same shape.")
        self.c.plan.layout = &layout.c
        self.c.plan.weight = weights_of(weight, n)
        self.c.plan.held_out_weight = weights_of(held_out_weight, n)
        self.borrowed_awake = layout, weight, held_out_weight
        self.n_threads, self.is_whole = run.c.n_threads, False
        cdef sx_status status
        with nogil:
            status = sx_wake_booster(&run.c, &self.c)
        run.check(status)
        self.is_whole = True

    @property
    def total_weight(self):
        return self.c.total_weight

    def steer(self, double learning_rate, ptrdiff_t max_leaves):
        """Set the step of later trees, and their size, up to that which was first given."""
        self.check_whole()
        if not 2 <= max_leaves <= self.c.plan.limits.max_leaves:
            raise ValueError("max_leaves is out of range.")
        sx_steer_booster(&self.c, learning_rate, max_leaves)

    def scores(self, rows):
        """Return the present scores of these rows, with a column for each score."""
        self.check_whole(True)
        cdef sx_boosted_rows *scored = &self.c.rows
        return np.asarray(<double[:scored.n_scores, :scored.n_rows]>scored.scores).take(rows, 1).T

    def export(self, ptrdiff_t n_trees):
        """Return the arrays of the first trees, and the weights and gains of their nodes."""
        self.check_whole(True)
        return export_record(&self.c.record, n_trees)


def add_rounds(Run run not None, list boosters not None, ptrdiff_t n_rounds, list samples):
    """Boost side by side. Return the training and held-out losses, by booster and round."""
    cdef ptrdiff_t i, n = len(boosters)
    if n < 1 or n_rounds < 1 or (samples is not None and len(samples) != n):
        raise ValueError("There must be a booster and a round, and a sample for each or none.")
    result = np.empty((n, n_rounds, 2))
    cdef double[:, :, ::1] losses = result
    cdef unsigned char[::1] room = np.empty(n * sizeof(sx_rounds), np.uint8)
    cdef sx_rounds *rounds = <sx_rounds *>&room[0]
    cdef CompiledBooster booster
    for i in range(n):
        booster = <CompiledBooster?>boosters[i]
        booster.check_whole()
        if run.c.n_threads > booster.n_threads:
            raise ValueError("The booster was made for fewer threads.")
        rounds[i] = sx_rounds(&booster.c, n_rounds, NULL, <sx_losses *>&losses[i, 0, 0])
        if samples is not None:
            rounds[i].sample = weights_of(samples[i], booster.c.rows.n_rows)
        booster.is_whole = False
    cdef sx_status status
    with nogil:
        status = sx_boost(&run.c, rounds, n)
    run.check(status)
    for booster in boosters:
        booster.is_whole = True
    return result


def add_boosted_leaves(
    Run run not None,
    Walker trees not None,
    const double[:, :] x not None,
    double[:, ::1] sums not None,
    ptrdiff_t first,
    ptrdiff_t last,
):
    """Do what `Walker.add_leaves` does, and faster for many small trees."""
    trees.check_sums(x, sums, first, last)
    cdef sx_matrix matrix = as_matrix(x)
    cdef sx_status status
    with nogil:
        status = sx_sum_boosted_leaves(
            &run.c, &trees.c, first, last, &matrix, sums.shape[1], &sums[0, 0]
        )
    run.check(status)


def total_loss(
    Run run not None,
    double[:, ::1] scores not None,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    loss,
):
    """Return the weighted sum of the losses. `scores` has a column for each row."""
    cdef ptrdiff_t n = scores.shape[1]
    check_rows(n, y, scores.shape[0])
    cdef double[::1] residuals = np.empty(n * scores.shape[0])
    cdef double[:, ::1] scratch = np.empty((n // SX_BLOCK_ROWS + 1, 2))
    cdef sx_boosted_rows rows = sx_boosted_rows(
        as_loss(loss), n, scores.shape[0], &y[0], weights_of(weight, n), NULL,
        &scores[0, 0], &residuals[0],
    )
    cdef sx_losses total
    cdef sx_status status
    with nogil:
        status = sx_total_loss(&run.c, &rows, <sx_losses *>&scratch[0, 0], &total)
    run.check(status)
    return total.training


def adaboost(
    Run run not None,
    Bins bins not None,
    const int32_t[::1] y not None,
    const double[::1] weight not None,
    int n_classes,
    ptrdiff_t n_rounds,
    int max_depth,
):
    """Return the arrays of the trees, the nodes' weights, errors, alphas and columns' gains."""
    check_rows(bins.c.x.n_rows, y, n_classes)
    if n_classes < 2:
        raise ValueError("There must be two classes.")
    cdef sx_adaboost_plan plan = sx_adaboost_plan(
        &bins.c, &y[0], weights_of(weight, bins.c.x.n_rows), n_classes, n_rounds, max_depth
    )
    results = np.empty(n_rounds), np.empty(n_rounds), np.zeros(bins.c.x.n_columns)
    cdef double[::1] errors = results[0], alphas = results[1], gains = results[2]
    cdef sx_record record
    cdef sx_status status
    memset(&record, 0, sizeof(record))
    try:
        with nogil:
            status = sx_adaboost(&run.c, &plan, &record, &errors[0], &alphas[0], &gains[0])
        run.check(status)
        n_kept = sx_trees_of(&record.store).n_trees
        trees, weights, _ = export_record(&record, n_kept)
        return trees, weights, results[0][:n_kept].copy(), results[1][:n_kept].copy(), results[2]
    finally:
        sx_release_record(&record)
