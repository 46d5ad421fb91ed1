"""Steering the compiled booster: adding rounds, to one fit or to folds side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.partitioned import PartitionedData
from separatrix._base.data.resampling import Fold
from separatrix._base.data.training import Data
from separatrix._base.data.weight_kinds import kind_of_weights
from separatrix._base.support.types import Codes, Floats
from separatrix._core.boosting import CompiledBooster, Layout, add_rounds, is_tall
from separatrix._core.nodes import KEY, LEAF
from separatrix._core.runtime import Run
from separatrix.ensembles.binning import Binned
from separatrix.ensembles.booster import BoostedTrees
from separatrix.trees.store import TreeStore

_HISTOGRAM_BYTES = 2**26


@dataclass(frozen=True)
class Plan:
    """Checked settings, under the names that csrc/boosting/booster.h explains."""

    loss: str
    learning_rate: float
    subsample: float
    max_leaves: int
    max_depth: int
    n_drawn_columns: int
    seed: int
    l2: float = 0
    min_hessian: float = 0
    min_weight: float = 0
    row_weight: float = 1
    n_random_cuts: int = 0
    monotone: NDArray[np.int8] | None = None


@dataclass(frozen=True, eq=False)
class Rows:
    """The labels of a booster's rows, and how much each counts on either side of a fold."""

    y: Codes
    class_factors: Floats  # a row's weight is multiplied by that of its class
    weight: Floats
    held_out: Floats | None
    units: Codes | None
    counts_cases: bool

    @classmethod
    def of(cls, data: Data, class_factors: Floats, fold: Fold | None = None) -> "Rows":
        weight, held_out = data.weight, None
        if fold is not None:
            weight, held_out = np.zeros(data.n_rows), np.zeros(data.n_rows)
            weight[fold.train] = fold.train_weight(data)
            held_out[fold.test] = fold.test_weight(data)
        return cls(data.y, class_factors, weight, held_out, data.units, data.counts_cases)

    def taught(self) -> "Rows":
        """Without the rows that teach nothing."""
        kept = self.weight > 0
        units = None if self.units is None else self.units[kept]
        return replace(self, y=self.y[kept], weight=self.weight[kept], held_out=None, units=units)

    def scaled(self, weight: Floats) -> Floats:
        return weight if np.all(self.class_factors == 1) else weight * self.class_factors[self.y]

    def unless_equal(self) -> Floats | None:
        """The training weights, or None if all are 1."""
        weight = self.scaled(self.weight)
        return None if np.all(weight == 1) else weight

    def start(self) -> Floats:
        """The scores of the best constant."""
        totals = np.bincount(self.y, self.weight, len(self.class_factors)).astype(np.float64)
        return best_constant(totals, self.weight[self.weight > 0].min(), self.class_factors)

    def sample(self, share: float, rng: np.random.Generator) -> Floats:
        """Return the weights in a sample of the groups or, if there are none, of the cases."""
        if self.units is None:
            return self.scaled(rng.binomial(self.weight.astype(np.int64), share).astype(np.float64))
        is_drawn = rng.random(self.units.max() + 1) < share
        return self.scaled(self.weight * is_drawn[self.units])


class GrowingBooster:
    """A compiled booster, with its mean losses so far."""

    def __init__(self, run: Run, layout: Layout, rows: Rows, plan: Plan) -> None:
        self.rows, self.plan, self.start = rows, plan, rows.start()
        held_out = None if rows.held_out is None else rows.scaled(rows.held_out)
        self.compiled = CompiledBooster(
            run,
            layout,
            rows.y,
            rows.unless_equal(),
            held_out,
            self.start,
            histogram_bytes=_HISTOGRAM_BYTES // (1 if held_out is None else 4),  # folds are many
            **vars(plan),
        )
        self.held_out_weight = 0.0 if held_out is None else float(held_out.sum())
        self._rng = np.random.default_rng(plan.seed)

    @property
    def draws_here(self) -> bool:
        """The core draws single rows, which would part groups and keep cells whole."""
        return self.plan.subsample < 1 and (self.rows.units is not None or self.rows.counts_cases)

    def next_sample(self) -> Floats:
        return self.rows.sample(self.plan.subsample, self._rng)

    def trees(self, n_rounds: int) -> tuple[BoostedTrees, Floats]:
        """Return the first rounds, and the gain of each node."""
        return first_rounds(self.compiled, self.start, n_rounds)


def best_constant(totals: Floats, lightest: float, class_factors: Floats | float = 1) -> Floats:
    """Return the starting scores, given the weight of each class and of the lightest row."""
    # A class that a fold lacks gets half a row, so that its held-out loss is finite.
    totals = np.maximum(totals, lightest / 2) * class_factors
    start: Floats = np.log(totals) - np.log(totals.sum())
    return np.diff(start) if len(start) == 2 else start


def first_rounds(
    booster: CompiledBooster, start: Floats, n_rounds: int
) -> tuple[BoostedTrees, Floats]:
    """Return the trees of these rounds, and the gain of each node."""
    arrays, weights, gains = booster.export(n_rounds * len(start))
    return BoostedTrees(TreeStore(*arrays), start, len(start), weights), gains


def lay_out(
    run: Run, tables: Binned, n_rows: int, n_boosters: int, after: Layout | None = None
) -> Layout:
    """Arrange binned tables for so many boosters, which `boost` will run together.

    Several boosters can each have tables of their own `after` one layout that they share.
    """
    if n_boosters > 1 and not _take_turns(n_rows, n_boosters, run):
        return Layout(run, tables, n_threads=1, tall=False, after=after)
    return Layout(
        run, tables, n_threads=run.n_threads, tall=is_tall(n_rows, run.n_threads), after=after
    )


def boost(boosters: Sequence[GrowingBooster], n_rounds: int, run: Run) -> tuple[Floats, Floats]:
    """Add rounds. Return the mean training and held-out losses, by booster and round."""
    if len(boosters) > 1 and _take_turns(len(boosters[0].rows.y), len(boosters), run):
        train, held_out = np.hstack([boost([booster], n_rounds, run) for booster in boosters])
        return train, held_out
    compiled = [booster.compiled for booster in boosters]
    if any(booster.draws_here for booster in boosters):
        samples = ([booster.next_sample() for booster in boosters] for _ in range(n_rounds))
        losses = np.hstack([add_rounds(run, compiled, 1, sample) for sample in samples])
    else:
        losses = add_rounds(run, compiled, n_rounds, None)
    held_out_weights = np.array([[booster.held_out_weight or np.nan] for booster in boosters])
    training_weights = np.array([[booster.total_weight] for booster in compiled])
    return losses[:, :, 0] / training_weights, losses[:, :, 1] / held_out_weights


def boost_patiently(
    add: Callable[[int], Floats], sizes: Floats, most_rounds: int, patience: int
) -> Floats:
    """Boost until `patience` rounds have not lowered the held-out loss of all folds together.

    `add` adds so many rounds. Both return the mean held-out losses by fold and round.
    """
    parts, done, best_round, least = [], 0, 1, np.inf
    while (n_rounds := min(best_round + patience, most_rounds) - done) > 0:
        parts.append(add(n_rounds))
        mean = np.average(parts[-1], axis=0, weights=sizes)
        if mean.min() < least:
            best_round, least = done + int(mean.argmin()) + 1, mean.min()
        done += n_rounds
    return np.hstack(parts)


def column_gains(trees: TreeStore, gains: Floats, n_trees: int, n_columns: int) -> Floats:
    """Sum the gains of the first trees' splits by column."""
    rules = trees.nodes[: trees.starts[n_trees], 0]
    splits = np.flatnonzero(rules & LEAF == 0)
    return np.bincount(rules[splits] & KEY, gains[splits], n_columns).astype(np.float64)


def weight_of_a_row(data: Data | PartitionedData, class_factors: Floats) -> float:
    """Return the weight that is as noisy as one independent row, after Kish's effective size."""
    total = float(data.class_totals @ class_factors)
    if kind_of_weights(data) == "counts":
        return float(data.class_totals @ class_factors**2) / total
    return data.partitions.total(_squared_weights, class_factors, job=Run(1)) / total


def _squared_weights(part: Data, job: Run, class_factors: Floats) -> float:
    return float(np.square(part.weight * class_factors[part.y]).sum())


def _take_turns(n_rows: int, n_boosters: int, run: Run) -> bool:
    """With many more threads than folds and rows enough, each fold in turn gets all threads."""
    return run.n_threads > 2 * n_boosters and is_tall(n_rows, run.n_threads)
