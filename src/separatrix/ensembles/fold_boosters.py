"""AutoBoosting's fold models: their columns, their common stop, and their average."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from separatrix._base.data.resampling import Fold
from separatrix._base.data.training import Data
from separatrix._base.numerics.category_encoder import EncoderFit
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.types import Floats
from separatrix._core.boosting import Layout
from separatrix._core.nodes import LEAF, SUBSET
from separatrix._core.runtime import Run
from separatrix.ensembles.auto_recipe import MOST_SUBSET_LEVELS, STRIDE, Recipe
from separatrix.ensembles.binning import Binned, Binner
from separatrix.ensembles.booster import BoostedTrees
from separatrix.ensembles.contrasts import choose_contrasts
from separatrix.ensembles.derived_columns import DerivedColumns, recurring_parts
from separatrix.ensembles.monotone import levels_to_bin
from separatrix.ensembles.rounds import (
    GrowingBooster,
    Plan,
    Rows,
    boost,
    column_gains,
    lay_out,
    weight_of_a_row,
)
from separatrix.evaluation.over_folds import mean_over_folds
from separatrix.trees.store import TreeStore

# Averaging removes variance, so the average does best with more rounds than any one fold.
_LONGER = 1.15
_PATIENCE = 30
# A fall in the held-out loss counts only if it is this share of the constant rule's loss.
_LEAST_FALL = 1e-4
# So many rows keep all threads busy on one fold, and the others can rest meanwhile.
_LEAST_ROWS_FOR_TURNS = 200_000


class BinnedTable:
    """The columns that the trees see. All are binned once, but for the shares of categories.

    Those are encoded afresh for each booster, from its training rows alone.
    """

    def __init__(
        self, data: Data, recipe: Recipe, monotone: NDArray[np.int8] | None, run: Run
    ) -> None:
        self._data, self.recipe, self._run = data, recipe, run
        schema = data.schema
        # Nothing is derived from a constrained column, which could undo the constraint.
        is_free = np.ones(schema.n_columns, bool) if monotone is None else monotone == 0
        categories = [j for j in schema.levels if is_free[j]]
        encoded = [j for j in categories if schema.n_levels[j] > MOST_SUBSET_LEVELS]
        self._encoding = EncoderFit(
            data, encoded, crossed=categories, n_crosses=recipe.most_crosses
        )
        dates = [j for j in schema.times if is_free[j] and schema.kind(j) == "date"]
        parts = tuple((j, part) for j in dates for part in recurring_parts(data.X[:, j]))
        numbers = np.flatnonzero(is_free & (schema.n_levels == 0))
        contrasts = choose_contrasts(data, numbers, recipe.most_contrasts)
        self.derived = DerivedColumns(parts, self._encoding.encoder, contrasts)
        self.n_columns = schema.n_columns + len(self.derived.sources)
        self._n_searched = self.n_columns - len(encoded)
        self._monotone = None
        if monotone is not None:
            self._monotone = np.pad(monotone, (0, len(self.derived.sources)))
        self.row_weight = weight_of_a_row(data, np.ones(data.n_classes))

        weight = None if data.unweighted else data.weight
        self._binner = binner = Binner(run, weight, data.n_rows, recipe.max_bins)
        n_levels = levels_to_bin(schema.n_levels, monotone)
        if encoded:  # these are blanked, and so never split on themselves
            is_blank = np.isin(np.arange(schema.n_columns), encoded)
            columns = (np.nan if blank else data.X[:, j] for j, blank in enumerate(is_blank))
            self._shared = binner.columns(columns, n_levels)
        else:
            self._shared = binner.table(data.X, n_levels)
        added = chain(self.derived.before_categories(data.X), self._encoding.count_columns())
        n_added = len(self.derived.sources) - self._encoding.n_shares
        self._shared += binner.columns(added, np.zeros(n_added, np.int32))

    def boosters(
        self, folds: Sequence[Fold | None], rng: np.random.Generator
    ) -> list[GrowingBooster]:
        """Return a booster for each fold; for None, one that learns from all rows."""
        data, run, n = self._data, self._run, len(folds)
        # Encoding takes much memory for a moment, so it ends before any booster takes its own.
        drawn = [self._draw(fold, rng) for fold in folds]
        take_turns = n > 1 and data.n_rows >= _LEAST_ROWS_FOR_TURNS
        arrange: Callable[..., Layout] = partial(lay_out, run, n_rows=data.n_rows, n_boosters=n)
        if take_turns:
            arrange = partial(Layout, run, n_threads=run.n_threads, tall=True)
        common = arrange(self._shared) if n > 1 else None

        def layout_with(own: Binned) -> Layout:
            if common is None:  # laid out as one, so that threads can share the columns
                return arrange(self._shared + own)
            return arrange(own, after=common) if own else common

        boosters: list[GrowingBooster] = []
        for fold, (own, plan) in zip(folds, drawn, strict=True):
            rows = partial(Rows.of, data, np.ones(data.n_classes), fold)
            if take_turns:
                boosters.append(_RestingBooster(run, partial(layout_with, own), rows, plan))
            else:
                boosters.append(GrowingBooster(run, layout_with(own), rows(), plan))
        return boosters

    def _draw(self, fold: Fold | None, rng: np.random.Generator) -> tuple[Binned, Plan]:
        """Return a booster's own columns, and its plan."""
        weight = Rows.of(self._data, np.ones(self._data.n_classes), fold).weight
        shares = self._encoding.share_columns(rng, weight)
        own = self._binner.columns(shares, np.zeros(self._encoding.n_shares, np.int32))
        seed = int(rng.integers(2**63))
        return own, self.recipe.plan(
            self._n_searched, self.row_weight, seed=seed, monotone=self._monotone
        )


class _RestingBooster(GrowingBooster):
    """Between its turns it has no weights, layout or histograms, which are most of its memory."""

    def __init__(
        self, run: Run, layout: Callable[[], Layout], rows: Callable[[], Rows], plan: Plan
    ) -> None:
        super().__init__(run, layout(), rows(), plan)
        self._make_layout, self._make_rows = layout, rows
        self.rest()

    def rest(self) -> None:
        self.compiled.rest()
        del self.rows

    def wake(self, run: Run) -> None:
        self.rows = rows = self._make_rows()
        self.compiled.wake(run, self._make_layout(), rows.unless_equal(), rows.held_out)


class Fit(NamedTuple):
    model: BoostedTrees
    gains: Floats  # by column that the trees see


@dataclass(frozen=True, eq=False)
class Course:
    """How boosting went on the folds."""

    risk: Table
    n_rounds: int  # that the average is to have
    fits: list[Fit]  # of so many rounds
    test_scores: list[Floats]  # of each fold's test rows, at the best look


def boost_folds(
    table: BinnedTable, folds: Sequence[Fold], rng: np.random.Generator, deadline: float, job: Job
) -> Course:
    """Boost in step until the loss of all held-out rows together has stopped falling.

    One stop for all folds is less noisy than one for each, and flatters their scores less.
    """
    recipe, boosters = table.recipe, table.boosters(folds, rng)
    job.expect(len(folds) * recipe.most_rounds, "rounds at most")
    sizes = [booster.held_out_weight for booster in boosters]
    parts: list[tuple[Floats, Floats]] = []
    done = best = 0
    least, test_scores = np.inf, []
    while done < min(_LONGER * best + _PATIENCE, recipe.most_rounds):
        parts.append(_add_stride(boosters, recipe, done, job))
        done += STRIDE
        loss = np.average(parts[-1][1][:, -1], weights=sizes)
        if loss < least - _LEAST_FALL * parts[0][0][0, 0]:
            best, least = done, loss
            pairs = zip(boosters, folds, strict=True)
            test_scores = [booster.compiled.scores(fold.test) for booster, fold in pairs]
        if time.time() >= deadline:
            break
    train, held_out = np.concatenate(parts, axis=2)
    cv, cv_std = mean_over_folds(held_out, sizes)
    risk = {
        "round": np.arange(1, done + 1),
        "train": train.mean(axis=0),
        "cv": cv,
        "cv_std": cv_std,
    }
    n_rounds = min(round(_LONGER * best), done)
    fits = [_first_rounds(booster, n_rounds, table) for booster in boosters]
    return Course(Table(risk), n_rounds, fits, test_scores)


def boost_all_rows(table: BinnedTable, n_rounds: int, rng: np.random.Generator, job: Job) -> Fit:
    boosters = table.boosters([None], rng)
    job.expect(n_rounds, "rounds")
    for done in range(0, n_rounds, STRIDE):
        _add_stride(boosters, table.recipe, done, job)
    return _first_rounds(boosters[0], n_rounds, table)


def _add_stride(
    boosters: Sequence[GrowingBooster], recipe: Recipe, done: int, run: Run
) -> tuple[Floats, Floats]:
    def add_to(some: Sequence[GrowingBooster]) -> tuple[Floats, Floats]:
        for booster in some:
            booster.compiled.steer(*recipe.step_and_size(done))
        return boost(some, STRIDE, run)

    turns = []
    for booster in boosters:
        if not isinstance(booster, _RestingBooster):
            return add_to(boosters)
        booster.wake(run)
        turns.append(add_to([booster]))
        booster.rest()
    train, held_out = np.hstack(turns)
    return train, held_out


def _first_rounds(booster: GrowingBooster, n_rounds: int, table: BinnedTable) -> Fit:
    model, gains = booster.trees(n_rounds)
    return Fit(model, column_gains(model.trees, gains, model.trees.n_trees, table.n_columns))


def average(models: Sequence[BoostedTrees], trust: float) -> BoostedTrees:
    """Return one sum of trees that gives the models' mean, with their leaves times `trust`."""
    stores = [model.trees for model in models]
    level_starts = np.cumsum([0, *(len(store.levels) for store in stores)])
    values = []
    for store, first_level in zip(stores, level_starts, strict=False):
        rules = store.nodes[:, 0]
        moved = np.where(rules & SUBSET, store.values + first_level, store.values)
        values.append(np.where(rules & LEAF, store.values * (trust / len(models)), moved))
    trees = TreeStore(
        np.concatenate([store.nodes for store in stores]),
        np.concatenate(values),
        np.cumsum(np.concatenate([[0], *(np.diff(store.starts) for store in stores)])),
        np.concatenate([store.levels for store in stores]),
    )
    start = np.mean([model.start for model in models], axis=0)
    weights = np.concatenate([np.asarray(model.node_weights) for model in models])
    return BoostedTrees(trees, start, models[0].trees_per_round, weights)
