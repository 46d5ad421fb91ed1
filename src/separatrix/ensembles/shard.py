"""Boosting on a worker: some binned rows, which answer requests for histograms.

An answer depends on the rows and the request alone, since Dask may run a task twice, or make a
shard anew. The scores and the nodes' rows are only a cache, which catches up with the request.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix._base.support.job import Job
from separatrix._base.support.types import Codes, Floats
from separatrix._core.shards import CodedTable, CompiledShard, uniform_by_key
from separatrix.ensembles.agreed_bins import Bytes
from separatrix.ensembles.rounds import Plan

_KEPT_HISTOGRAM_BYTES = 2**27


class BinnedRows(NamedTuple):
    """The last axis of each array is the rows."""

    codes: Bytes  # by column
    y: Codes
    weight: Floats | None  # times the class's factor; None if all are 1
    folds: Codes | None
    units: NDArray[np.int64] | None  # with a subsample: rows of one unit are drawn together


class Fit(NamedTuple):
    """One of the boosters that grow side by side."""

    held_out_fold: int | None
    start: Floats
    total_weight: float  # of its training rows in all shards


class Setup(NamedTuple):
    plan: Plan
    fits: list[Fit]
    n_bins: Codes
    has_categories: bool


class Tree(NamedTuple):
    """A finished tree. Split i, used or not, makes the nodes 2 i + 1 and 2 i + 2."""

    splits: Codes
    leaves: Codes
    steps: Floats


class Request(NamedTuple):
    """The trees of a round are listed by booster and then by score."""

    n_rounds: int  # that are finished
    last_rounds: list[list[Tree]]
    loss_exponents: list[int]  # by booster; they set the scale of the histograms
    splits: list[Codes]  # of the growing trees; none at their roots
    nodes: list[tuple[int, int]]  # the tree and the node of each histogram


class Standing(NamedTuple):
    """Sums over the rows, as the finished rounds have left them."""

    losses: Floats  # by booster: training and held-out
    squares: Floats  # by booster and score: the two sums of the dispersion
    leaf_weights: tuple[Floats, ...]  # of the last round's trees


class Answer(NamedTuple):
    n_behind: int  # the shards that need more of the finished rounds, and so gave nothing
    histograms: Floats | None = None
    standing: Standing | None = None  # only with the roots


class Histograms(dict[tuple[int, ...], Floats]):
    """Those of nodes that may yet be split: a child's is then the parent's less the other's."""

    def keep(self, key: tuple[int, ...], histogram: Floats) -> None:
        if len(self) * histogram.nbytes < _KEPT_HISTOGRAM_BYTES:
            self[key] = histogram


@dataclass
class _Progress:
    """What would take a replay of all rounds to make again, and so goes with a pickled shard."""

    n_rounds: int = 0
    leaf_weights: tuple[Floats, ...] = ()
    scores: list[Floats] = field(default_factory=list)  # by booster; none at the start


class _Cache:
    def __init__(self, rows: BinnedRows, setup: Setup, progress: _Progress, job: Job) -> None:
        self._units, self._setup = rows.units, setup
        table, plan = CodedTable(job, rows.codes, setup.n_bins), setup.plan
        self._boosters = [
            CompiledShard(
                table,
                rows.y,
                *_sides(rows, fit.held_out_fold),
                fit.start,
                loss=plan.loss,
                min_weight=plan.min_weight,
            )
            for fit in setup.fits
        ]
        for booster, scores in zip(self._boosters, progress.scores, strict=False):
            booster.scores = scores
        n_scores = len(setup.fits[0].start)
        self._trees = [(b, score) for b in range(len(setup.fits)) for score in range(n_scores)]
        self._start_round(progress.n_rounds, progress.leaf_weights)

    def progress(self) -> _Progress:
        scores = [booster.scores for booster in self._boosters]
        return _Progress(self.n_rounds, self._standing.leaf_weights, scores)

    def answer(self, request: Request, job: Job) -> Answer:
        n_lacking = request.n_rounds - self.n_rounds
        if n_lacking > len(request.last_rounds):
            return Answer(n_behind=1)
        for trees in request.last_rounds[len(request.last_rounds) - n_lacking :]:
            self._finish_round(trees)
            job.advance(0)
        for (b, score), splits in zip(self._trees, request.splits, strict=False):
            self._boosters[b].split(score, splits)
        histograms = np.array([self._histogram(request, *key) for key in request.nodes])
        return Answer(0, histograms, None if request.splits else self._standing)

    def _finish_round(self, trees: list[Tree]) -> None:
        weights = []
        for (b, score), tree in zip(self._trees, trees, strict=True):
            self._boosters[b].split(score, tree.splits)
            weights.append(self._boosters[b].step(score, tree.leaves, tree.steps))
        self._start_round(self.n_rounds + 1, tuple(weights))

    def _start_round(self, n_rounds: int, leaf_weights: tuple[Floats, ...]) -> None:
        plan, sample = self._setup.plan, None
        if self._units is not None:
            sample = uniform_by_key(self._units, plan.seed, n_rounds + 1)
            np.less(sample, plan.subsample, out=sample)
        sums = [b.start_round(sample, self._setup.has_categories) for b in self._boosters]
        losses, squares = map(np.array, zip(*sums, strict=True))
        self.n_rounds, self._standing = n_rounds, Standing(losses, squares, leaf_weights)
        self._kept = Histograms()

    def _histogram(self, request: Request, tree: int, node: int) -> Floats:
        """Count only the child that has fewer rows here, which may differ between shards."""
        b, score = self._trees[tree]
        booster, exponent = self._boosters[b], request.loss_exponents[b]
        if (tree, exponent, node) in self._kept:
            return self._kept[tree, exponent, node]
        scale = 2.0**exponent, self._setup.fits[b].total_weight
        split = (node - 1) // 2
        parent = int(request.splits[tree][split, 0]) if node else -1
        if (whole := self._kept.pop((tree, exponent, parent), None)) is None:
            found = {node: booster.histogram(score, node, *scale)}
        else:
            children = 2 * split + 1, 2 * split + 2
            small, large = sorted(children, key=lambda child: booster.n_sampled(score, child))
            found = {small: booster.histogram(score, small, *scale)}
            found[large] = np.subtract(whole, found[small], out=whole)
        for child, histogram in found.items():
            self._kept.keep((tree, exponent, child), histogram)
        return found[node]


class Shard:
    _state: _Progress | _Cache
    _lock: threading.Lock

    def __init__(self, parts: Sequence[BinnedRows], job: Job, setup: Setup) -> None:
        arrays = zip(*parts, strict=True)
        joined: list[Any] = [None if a[0] is None else np.concatenate(a, axis=-1) for a in arrays]
        self.__setstate__((BinnedRows(*joined), setup, _Progress()))

    def answer(self, job: Job, request: Request) -> Answer:
        with self._lock:
            # An error may leave the cache half changed, so it is put back only on success.
            state, self._state = self._state, _Progress()
            if state.n_rounds > request.n_rounds:  # the task is a late repeat
                state = _Progress()
            if isinstance(state, _Progress):
                state = _Cache(self._rows, self._setup, state, job)
            answer, self._state = state.answer(request, job), state
            return answer

    def __getstate__(self) -> tuple[BinnedRows, Setup, _Progress]:
        with self._lock:
            state = self._state
            return self._rows, self._setup, state.progress() if isinstance(state, _Cache) else state

    def __setstate__(self, state: tuple[BinnedRows, Setup, _Progress]) -> None:
        self._rows, self._setup = state[:2]
        self._state = state[2]
        self._lock = threading.Lock()

    def __sizeof__(self) -> int:
        """With its cache, from which Dask tells when to spill and whether a move would pay."""
        fits, rows = self._setup.fits, self._rows
        cached = len(rows.codes) + 18 * len(fits) * len(fits[0].start) + 16 * (len(fits) - 1)
        return sum(array.nbytes for array in rows if array is not None) + cached * len(rows.y)


def _sides(rows: BinnedRows, held_out_fold: int | None) -> tuple[Floats | None, Floats | None]:
    """Return the training and the held-out weights."""
    if held_out_fold is None:
        return rows.weight, None
    weight = np.ones(len(rows.y)) if rows.weight is None else rows.weight
    return weight * (rows.folds != held_out_fold), weight * (rows.folds == held_out_fold)
