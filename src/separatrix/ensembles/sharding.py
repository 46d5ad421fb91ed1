"""The course of a `GradientBoosting` fit on Dask: bins, folds, a few large shards, and rounds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.folds import warn_of_untested, warn_of_untrained
from separatrix._base.data.partitioned import PartitionedData
from separatrix._base.data.training import Data
from separatrix._base.support import limits
from separatrix._base.support.exceptions import SeparatrixWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import warn
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Codes, Floats
from separatrix._core.shards import uniform_by_key
from separatrix.ensembles.agreed_bins import Coder, agree_on_bins
from separatrix.ensembles.booster import count_scores
from separatrix.ensembles.course import HELD_OUT_SHARE, Course, Schedule
from separatrix.ensembles.monotone import levels_to_bin
from separatrix.ensembles.rounds import Plan, best_constant, boost_patiently
from separatrix.ensembles.shard import BinnedRows, Fit, Setup, Shard
from separatrix.ensembles.sharded_rounds import ShardedBoosters
from separatrix.evaluation.over_folds import mean_over_folds

Labels = NDArray[np.int64]

# More groups than this are dealt evenly enough by their labels alone.
_MOST_NUMBERED_GROUPS = 10_000


class _Dealing(NamedTuple):
    """Deals rows or groups to folds, in a way that does not depend on the partitions."""

    n_folds: int
    seed: int
    groups: Labels | None  # all of them, ascending, if they are few

    @classmethod
    def of(cls, data: PartitionedData, n_folds: int, seed: int, job: Job) -> "_Dealing":
        groups = None
        if data.has_groups:
            groups = data.partitions.total(_groups, job=job, combine=_union)
        n_units = data.n_rows if groups is None else len(groups)
        return cls(max(min(n_folds, n_units), 2), seed, groups)

    def folds(self, units: Labels) -> Codes:
        """Each run of n_folds units is dealt in turn, from a fold that is drawn for that run."""
        if self.groups is not None:
            units = self.groups.searchsorted(units)
        runs, places = np.divmod(units, self.n_folds)
        first = (uniform_by_key(runs, self.seed, 0) * self.n_folds).astype(np.int64)
        return np.asarray((first + places) % self.n_folds, np.int32)


class _Tally(NamedTuple):
    n_bytes: int
    by_fold: Floats  # the weight of each class
    lightest: float


def boost_by_partition(
    data: PartitionedData, class_factors: Floats, plan: Plan, schedule: Schedule, job: Job
) -> Course:
    """Passes cost more than rows do, so the model of all rows grows beside those of the folds."""
    most_rounds, patience, cv = schedule
    n_folds = n_tested = 0
    if cv is not None:
        n_folds = n_tested = check_integer("cv", cv, at_least=2)
    elif patience is not None:
        n_folds, n_tested = round(1 / HELD_OUT_SHARE), 1
    if n_folds or plan.subsample < 1:
        _warn_of_counts(data, job)
    dealing = _Dealing.of(data, n_folds, plan.seed, job) if n_folds else None
    boosters, sizes = _shard(data, class_factors, plan, dealing, n_tested, job)

    def add(n_rounds: int) -> Floats:
        return boosters.boost(n_rounds) / sizes[:, np.newaxis]

    job.expect(most_rounds * count_scores(data.n_classes), "trees")
    risks = boost_patiently(add, sizes, most_rounds, patience) if patience else add(most_rounds)
    held_out = mean_over_folds(risks, sizes) if n_folds else None
    return Course(*boosters.trees(), np.array(boosters.training_losses), held_out)


def _shard(
    data: PartitionedData,
    class_factors: Floats,
    plan: Plan,
    dealing: _Dealing | None,
    n_tested: int,
    job: Job,
) -> tuple[ShardedBoosters, Floats]:
    """Return the boosters, and the weight that each fold holds out."""
    n_folds = dealing.n_folds if dealing else 1
    limits.check_cells(
        "The scores of a partition",
        data.n_rows // len(data.partitions),
        (min(n_tested, n_folds) + 1) * count_scores(data.n_classes),
        "Use more partitions, or fewer folds in cv.",
    )
    n_levels = levels_to_bin(data.schema.n_levels, plan.monotone)
    bins, coder = agree_on_bins(data, n_levels, class_factors, job)
    factors = None if data.unweighted and np.all(class_factors == 1) else class_factors
    parts = data.partitions.then(_binned, coder, factors, dealing, plan.subsample < 1).kept(None)

    tallies = parts.each(_tally, n_folds, data.n_classes, job=job)
    by_fold = np.sum([tally.by_fold for tally in tallies], axis=0)
    lightest = min(tally.lightest for tally in tallies)
    folds = _usable_folds(by_fold, n_tested, data) if dealing else []
    totals = [by_fold.sum(axis=0), *(np.delete(by_fold, f, 0).sum(axis=0) for f in folds)]
    fits = [
        Fit(fold, best_constant(by_class, lightest), float(by_class.sum()))
        for fold, by_class in zip([None, *folds], totals, strict=True)
    ]
    setup = Setup(plan, fits, coder.n_bins, bool(n_levels.any()))
    shards = parts.joined(Shard, [tally.n_bytes for tally in tallies], setup)
    return ShardedBoosters(shards, setup, bins, job), by_fold[folds].sum(axis=1)


def _usable_folds(by_fold: Floats, n_tested: int, data: PartitionedData) -> list[int]:
    folds: list[int] = np.flatnonzero(by_fold.any(axis=1)).tolist()
    if len(folds) < 2:
        raise ValueError(
            "groups has one value only, so no rows can be held out."
            if data.has_groups
            else f"X has only {data.n_rows:,} rows in use, too few to hold some out."
        )
    folds = folds[:n_tested]
    n_having = np.count_nonzero(by_fold, axis=0)
    is_tested = by_fold[folds].sum(axis=0) > 0
    warn_of_untrained(data.classes[is_tested & (n_having == 1)])
    warn_of_untested(~is_tested, data)
    return folds


def _warn_of_counts(data: PartitionedData, job: Job) -> None:
    if not data.unweighted and 2 * data.partitions.total(_n_cells, job=job) > data.n_rows:
        warn(
            "X and sample_weight form a table of counts, whose rows stay whole in the folds and "
            "subsamples of a fit on Dask, which makes held-out losses too poor. To have the counts "
            "shared out, bring the table into memory with compute().",
            SeparatrixWarning,
        )


def _n_cells(part: Data, job: Job) -> int:
    return part.n_rows if part.counts_cases else 0


def _groups(part: Data, job: Job) -> Labels | None:
    return _union(np.asarray(part.groups), np.empty(0, np.int64))


def _union(first: Labels | None, second: Labels | None) -> Labels | None:
    if first is None or second is None:
        return None
    labels = np.union1d(first, second)
    return labels if len(labels) <= _MOST_NUMBERED_GROUPS else None


def _binned(
    part: Data,
    job: Job,
    coder: Coder,
    class_factors: Floats | None,
    dealing: _Dealing | None,
    is_sampled: bool,
) -> BinnedRows:
    units = np.asarray(part.origin if part.groups is None else part.groups, np.int64)
    return BinnedRows(
        codes=coder.codes(part.X),
        y=part.y,
        weight=None if class_factors is None else part.weight * class_factors[part.y],
        folds=dealing.folds(units) if dealing else None,
        units=units if is_sampled else None,
    )


def _tally(rows: BinnedRows, job: Job, n_folds: int, n_classes: int) -> _Tally:
    cells = rows.y if rows.folds is None else rows.folds.astype(np.intp) * n_classes + rows.y
    totals = np.bincount(cells, rows.weight, n_folds * n_classes).astype(np.float64)
    lightest = 1.0 if rows.weight is None else float(rows.weight.min())
    return _Tally(rows.codes.nbytes, totals.reshape(n_folds, n_classes), lightest)
