"""Gradient boosting of a table in shards; shard.h and lookahead.h state the contracts."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from separatrix._core.boosting cimport (
    SX_MOST_BINS,
    CompiledBooster,
    as_loss,
    check_rows,
    sx_booster,
    sx_close_booster,
    sx_gradient_plan,
    sx_histogram_layout,
    sx_losses,
    weights_of,
)
from separatrix._core.nodes cimport Bins, copied, sx_binned_column, sx_bins
from separatrix._core.runtime cimport (
    Run,
    as_matrix,
    c_bool,
    sx_arena,
    sx_matrix,
    sx_release,
    sx_run,
    sx_status,
)

import numpy as np


cdef extern from "runtime/random.h" nogil:
    ctypedef struct sx_random:
        pass
    sx_random sx_random_stream(uint64_t, uint64_t)
    uint64_t sx_random_bits(sx_random *)
    double sx_random_unit(sx_random *)


cdef extern from "tree/sort.h" nogil:
    double sx_cut_between(double, double)


cdef extern from "boosting/ranked.h" nogil:
    void sx_rank_column(const sx_matrix *, ptrdiff_t, const double *, int, uint8_t *)


cdef extern from "boosting/shard.h" nogil:
    ctypedef struct sx_sums:
        double gradient, hessian
    ctypedef struct sx_partition:
        pass
    ctypedef struct sx_bin_order:
        ptrdiff_t n_columns
        const int64_t *starts
    ctypedef struct sx_told_split:
        int32_t node, column
    ctypedef struct sx_coded_table:
        sx_bin_order order
        sx_bins bins
    ctypedef struct sx_shard_tree:
        sx_partition rows
        ptrdiff_t n_nodes
    ctypedef struct sx_shard:
        sx_booster booster
        const sx_coded_table *table
        sx_shard_tree *trees
    c_bool sx_order_fits(sx_bin_order, const sx_histogram_layout *)
    ptrdiff_t sx_count_sampled(const sx_partition *, ptrdiff_t)
    sx_status sx_open_coded_table(
        sx_run *, sx_bin_order, const uint8_t *, ptrdiff_t, sx_coded_table *
    )
    sx_status sx_open_shard(sx_run *, const sx_coded_table *, sx_gradient_plan, sx_shard *)
    sx_status sx_start_shard_round(sx_run *, sx_shard *, const double *, sx_losses *, sx_sums *)
    sx_status sx_split_shard(sx_run *, sx_shard *, ptrdiff_t, const sx_told_split *)
    sx_status sx_count_shard(sx_run *, sx_shard *, ptrdiff_t, ptrdiff_t, double, double, sx_sums *)
    void sx_step_shard(sx_shard *, ptrdiff_t, const int32_t *, const double *, ptrdiff_t, double *)


cdef extern from "boosting/lookahead.h" nogil:
    ctypedef struct sx_lookahead:
        sx_told_split *splits
        int32_t *wanted
        int32_t *leaves
        double *steps
        ptrdiff_t n_splits, n_wanted, n_leaves
        sx_arena arena
    sx_status sx_open_lookahead(
        sx_booster *, sx_bin_order, ptrdiff_t, ptrdiff_t, sx_sums, sx_lookahead *
    )
    sx_status sx_search_summed(sx_run *, sx_lookahead *, ptrdiff_t, const sx_sums *)
    sx_status sx_look_ahead(sx_lookahead *, ptrdiff_t)
    sx_status sx_record_lookahead(sx_lookahead *, const double *)


# Splits travel as rows of so many integers, of which the first is the node that is split.
cdef ptrdiff_t SPLIT_WIDTH = sizeof(sx_told_split) // sizeof(int32_t)


cdef int64_t[::1] starts_of(n_bins):
    """The starts of an sx_bin_order."""
    if len(n_bins) < 1 or not 0 <= np.min(n_bins) <= np.max(n_bins) <= SX_MOST_BINS:
        raise ValueError("There must be a column, and each must have a possible number of bins.")
    return np.append(0, np.cumsum(np.add(n_bins, 1, dtype=np.int64)))


cdef tuple histogram_shape(const sx_gradient_plan *plan, sx_bin_order order):
    return 2 if plan.min_weight > 0 else 1, order.starts[order.n_columns], 2


def cuts_between(Bins bins not None):
    """Return the thresholds that a tree would put between the bins of one column of numbers."""
    cdef const sx_binned_column *column = bins.c.columns
    if bins.c.x.n_columns != 1 or column.n_levels:
        raise ValueError("The bins must be of one column of numbers.")
    return np.array(
        [sx_cut_between(column.highest[i - 1], column.lowest[i]) for i in range(1, column.n_bins)]
    )


def rank_values(
    const double[:, :] x not None, const double[::1] cuts not None, uint8_t[::1] ranks not None
):
    """Count the cuts that each value of one column is not below. NaN gets the missing bin."""
    if x.shape[1] != 1 or len(ranks) != x.shape[0] or not 1 <= len(cuts) < SX_MOST_BINS:
        raise ValueError("There must be one column, a rank for each row, and from 1 to 254 cuts.")
    cdef sx_matrix matrix = as_matrix(x)
    with nogil:
        sx_rank_column(&matrix, 0, &cuts[0], <int>cuts.shape[0], &ranks[0])


def uniform_by_key(const int64_t[::1] keys not None, uint64_t seed, uint64_t draw):
    """Return a random number in [0, 1) for each key, which depends on no other key."""
    result = np.empty(keys.shape[0])
    cdef double[::1] numbers = result
    cdef sx_random random = sx_random_stream(seed, draw)
    cdef uint64_t stream = sx_random_bits(&random)
    cdef ptrdiff_t i
    with nogil:
        for i in range(keys.shape[0]):
            random = sx_random_stream(stream, keys[i])
            numbers[i] = sx_random_unit(&random)
    return result


cdef class CodedTable:
    """Bins by column and row, laid out for histograms. It keeps `codes`, which must not change."""

    cdef sx_coded_table c
    cdef tuple borrowed

    def __cinit__(self, Run run not None, const uint8_t[:, ::1] codes not None, n_bins):
        cdef int64_t[::1] starts = starts_of(n_bins)
        if codes.shape[0] != len(n_bins) or codes.shape[1] < 1:
            raise ValueError("There must be a row, and a number of bins for each column.")
        for column, n in zip(np.asarray(codes), n_bins):
            if (column + np.uint8(1)).max() > n:  # the missing bin wraps round to 0
                raise ValueError("A bin is out of range.")
        self.borrowed = codes, starts
        cdef sx_bin_order order = sx_bin_order(codes.shape[0], &starts[0])
        cdef sx_status status
        with nogil:
            status = sx_open_coded_table(&run.c, order, &codes[0, 0], codes.shape[1], &self.c)
        run.check(status)

    def __dealloc__(self):
        sx_release(&self.c.bins.arena)


cdef class CompiledShard:
    """One booster's side of a shard. It keeps the arrays, and serves one thread at a time."""

    cdef sx_shard c
    cdef tuple borrowed
    cdef Run run  # of one thread, as the layout is

    def __cinit__(
        self,
        CodedTable table not None,
        const int32_t[::1] y not None,
        const double[::1] weight,
        const double[::1] held_out_weight,
        const double[::1] start not None,
        *,
        loss,
        double min_weight,
    ):
        cdef ptrdiff_t n = table.c.bins.x.n_rows
        check_rows(n, y, start.shape[0])
        self.borrowed, self.run = (table, y, weight, held_out_weight, start), Run(1)
        cdef sx_gradient_plan plan = self.c.booster.plan  # all zeros
        plan.y, plan.n_scores, plan.start = &y[0], start.shape[0], &start[0]
        plan.weight, plan.held_out_weight = weights_of(weight, n), weights_of(held_out_weight, n)
        plan.loss, plan.min_weight = as_loss(loss), min_weight
        cdef sx_status status
        with nogil:
            status = sx_open_shard(&self.run.c, &table.c, plan, &self.c)
        self.run.check(status)

    def __dealloc__(self):
        sx_close_booster(&self.c.booster)

    cdef int check_node(self, ptrdiff_t score, ptrdiff_t node) except -1:
        if not 0 <= score < self.c.booster.rows.n_scores:
            raise ValueError("There is no such score.")
        if not 0 <= node < self.c.trees[score].n_nodes:
            raise ValueError("There is no such node.")
        return 0

    cdef double[:, ::1] view_scores(self):
        cdef ptrdiff_t k = self.c.booster.rows.n_scores, n = self.c.booster.rows.n_rows
        return <double[:k, :n]>self.c.booster.rows.scores

    @property
    def scores(self):
        """A copy, by score and row. New scores count from the next `start_round`."""
        return np.array(self.view_scores())

    @scores.setter
    def scores(self, scores):
        np.asarray(self.view_scores())[:] = scores

    def start_round(self, const double[::1] sample, bint with_squares):
        """Return the training and held-out losses, and each score's sums for its dispersion."""
        squares = np.zeros((self.c.booster.rows.n_scores, 2))
        cdef double[:, ::1] view = squares
        cdef sx_sums *sums = <sx_sums *>&view[0, 0] if with_squares else NULL
        cdef const double *given = weights_of(sample, self.c.booster.rows.n_rows)
        cdef sx_losses losses
        cdef sx_status status
        with nogil:
            status = sx_start_shard_round(&self.run.c, &self.c, given, &losses, sums)
        self.run.check(status)
        return np.array([losses.training, losses.held_out]), squares

    def split(self, ptrdiff_t score, const int32_t[:, ::1] splits not None):
        """Given all of a tree's splits so far, make those that have not been made."""
        self.check_node(score, 0)
        cdef const sx_told_split *split
        cdef sx_status status
        cdef ptrdiff_t i, n_columns = self.c.table.order.n_columns
        for i in range(self.c.trees[score].n_nodes // 2, splits.shape[0]):
            split = <const sx_told_split *>&splits[i, 0]
            if splits.shape[1] != SPLIT_WIDTH or not 0 <= split.column < n_columns:
                raise ValueError("A split is malformed.")
            self.check_node(score, split.node)
            with nogil:
                status = sx_split_shard(&self.run.c, &self.c, score, split)
            self.run.check(status)

    def n_sampled(self, ptrdiff_t score, ptrdiff_t node):
        self.check_node(score, node)
        return sx_count_sampled(&self.c.trees[score].rows, node)

    def histogram(self, ptrdiff_t score, ptrdiff_t node, double loss, double total_weight):
        """Return the gradients and Hessians of a node by channel and bin."""
        self.check_node(score, node)
        result = np.empty(histogram_shape(&self.c.booster.plan, self.c.table.order))
        cdef double[:, :, ::1] sums = result
        cdef sx_status status
        with nogil:
            status = sx_count_shard(
                &self.run.c, &self.c, score, node, loss, total_weight, <sx_sums *>&sums[0, 0, 0]
            )
        self.run.check(status)
        return result

    def step(
        self, ptrdiff_t score, const int32_t[::1] nodes not None, const double[::1] steps not None
    ):
        """Add a step to the rows of each node, and return the nodes' training weights."""
        if not 1 <= len(nodes) == len(steps):
            raise ValueError("There must be a node, and a step for each.")
        for node in nodes:
            self.check_node(score, node)
        result = np.empty(len(nodes))
        cdef double[::1] weights = result
        with nogil:
            sx_step_shard(&self.c, score, &nodes[0], &steps[0], nodes.shape[0], &weights[0])
        return result


cdef class Lookahead:
    """A tree that grows from summed histograms, by the rules of a booster with these bins."""

    cdef sx_lookahead c
    cdef CompiledBooster booster
    cdef Run run
    cdef int64_t[::1] starts
    cdef tuple shape

    def __cinit__(
        self,
        Run run not None,
        CompiledBooster booster not None,
        n_bins,
        *,
        ptrdiff_t round,
        ptrdiff_t score,
        double loss,
        double total_weight,
        squares,
    ):
        booster.check_whole()
        self.run, self.booster, self.starts = run, booster, starts_of(n_bins)
        cdef sx_bin_order order = sx_bin_order(len(n_bins), &self.starts[0])
        if not sx_order_fits(order, booster.c.plan.layout):
            raise ValueError("The booster has other bins.")
        if not 0 <= score < booster.c.rows.n_scores:
            raise ValueError("There is no such score.")
        self.shape = histogram_shape(&booster.c.plan, order)
        booster.c.losses.training, booster.c.total_weight = loss, total_weight
        cdef sx_sums sums = sx_sums(squares[0], squares[1])
        run.check(sx_open_lookahead(&booster.c, order, round, score, sums, &self.c))

    def __dealloc__(self):
        sx_release(&self.c.arena)

    def search(self, ptrdiff_t node, histogram):
        """Find the best split of a node from its histogram over all shards."""
        cdef const double[:, :, ::1] sums = histogram
        if not 0 <= node <= 2 * self.c.n_splits or histogram.shape != self.shape:
            raise ValueError("There is no such node, or the histogram has other bins.")
        self.booster.check_whole()
        self.run.check(sx_search_summed(&self.run.c, &self.c, node, <sx_sums *>&sums[0, 0, 0]))

    def look_ahead(self, ptrdiff_t most_wanted):
        """Return the positions in `splits` of those whose children must be searched next."""
        self.booster.check_whole()
        self.run.check(sx_look_ahead(&self.c, most_wanted))
        return [self.c.wanted[i] for i in range(self.c.n_wanted)]

    @property
    def splits(self):
        cdef ptrdiff_t n = self.c.n_splits
        return copied(self.c.splits, n * SPLIT_WIDTH, np.int32).reshape(n, SPLIT_WIDTH)

    def leaves(self):
        """Return the nodes that are the leaves, and their steps."""
        cdef ptrdiff_t n = self.c.n_leaves
        return copied(self.c.leaves, n, np.int32), copied(self.c.steps, n, np.float64)

    def record(self, const double[::1] weights not None):
        """Add the finished tree to the booster, given the training weight of each leaf."""
        if self.look_ahead(1) or len(weights) != self.c.n_leaves:
            raise ValueError("The tree must be finished, and each leaf have a weight.")
        self.run.check(sx_record_lookahead(&self.c, &weights[0]))
