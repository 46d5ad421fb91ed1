"""From a `cv` setting to the training and test rows of each fold."""

from collections.abc import Iterable
from numbers import Number
from typing import Any

import numpy as np

from separatrix._base.data.alignment import check_orders, index_of, row_order
from separatrix._base.data.by_time import ByTime, following
from separatrix._base.data.labels import distinct_values, read_vector
from separatrix._base.data.partitioned import Rows
from separatrix._base.data.resampling import (
    Fold,
    draw_folds,
    draw_holdout,
    folds_from_labels,
    forward_folds,
    usable,
)
from separatrix._base.data.training import Data
from separatrix._base.support.exceptions import RareClassWarning, SeparatrixWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Array, Codes, FoldsLike, Indices, Mask

__all__ = ["Fold", "make_folds", "make_holdout"]


def make_folds(cv: FoldsLike, data: Data, seed: int, *, mend_groups: bool = True) -> list[Fold]:
    """Return at least one fold. Folds that part a group are mended, or else refused."""
    data = following(cv, data)
    if isinstance(cv, Number | str) or cv is None:
        folds = draw_folds(data, check_integer("cv", cv, at_least=2), seed)
    elif isinstance(cv, ByTime):
        folds = _by_time(cv, data, seed)
    else:
        folds = usable([_keeping_groups(fold, data, mend_groups) for fold in _as_given(cv, data)])
        if any(_trains_on_later_rows(fold, data) for fold in folds):
            warn(
                "Inside ByTime, a model's own cv would train on later rows than it tests, so folds "
                "that follow time took its place. Give that cv as a number of folds.",
                SeparatrixWarning,
            )
            folds = draw_folds(data, len(folds), seed)
    if not folds:
        raise ValueError(
            "cv gives no fold with both training and test rows. It needs at least two different "
            "fold labels or groups."
        )
    _warn_of_absent_classes(folds, data)
    if not isinstance(cv, Number) or data.timeline is not None:  # dealt folds test every row
        _warn_of_untested_classes(folds, data)
    return folds


def make_holdout(test_share: float, data: Data, seed: int) -> Fold:
    """`draw_holdout` for a split whose figures the user will read."""
    fold = draw_holdout(data, test_share, seed)
    if fold is None:
        raise ValueError("groups has one value only, so no rows can be held out.")
    _warn_of_absent_classes([fold], data)
    _warn_of_untested_classes([fold], data)
    return fold


def _by_time(cv: ByTime, data: Data, seed: int) -> list[Fold]:
    timeline = data.timeline
    assert timeline is not None
    starts = timeline.periods(cv.n_splits, data.weight)
    folds = forward_folds(data, timeline, starts, np.random.default_rng(seed))
    if data.is_sample:  # the user cannot know how many times an inner fold will have
        return folds or draw_folds(data, max(cv.n_splits, 2), seed)
    if not folds and (data.groups is None or np.ptp(data.groups)):
        raise cv._too_few_times(timeline)
    if 0 < len(folds) < cv.n_splits:
        warn(
            f"{cv!r} gives only {len(folds):,} of its splits, since the others would have no "
            "training or no test rows. Use finer times, fewer splits or a shorter gap.",
            SeparatrixWarning,
        )
    return folds


def _as_given(cv: Any, data: Data) -> list[Fold]:
    """Rows are numbered as in the user's table, of which `data` may hold only some."""
    if isinstance(cv, type):
        raise ValueError(f"cv is the class {cv.__name__}. Give a splitter: {cv.__name__}().")
    if len(getattr(cv, "test_fold", ())) == data.n_given:  # a PredefinedSplit
        return [_from_pair(pair, data.n_given, data.origin, data) for pair in cv.split()]
    if hasattr(cv, "split"):
        if data.counts_cases:
            warn(
                f"X and sample_weight form a table of counts, whose rows {type(cv).__name__} keeps "
                "whole. A cell's classes then fall in different folds, which makes held-out "
                "figures too poor. Give cv as a number of folds, which shares the counts out.",
                SeparatrixWarning,
            )
        # A splitter sees one of each row that we copied, and the copies go where that goes.
        rows: Indices | slice = slice(None)
        position = np.arange(data.n_rows)
        if data.has_copies:
            _, rows, position = np.unique(data.origin, return_index=True, return_inverse=True)
        groups = () if data.groups is None else (data.groups[rows],)
        pairs = cv.split(data.X[rows], data.y[rows], *groups)
        return [_from_pair(pair, len(data.y[rows]), position, data) for pair in pairs]
    if _holds_pairs(cv):
        return [_from_pair(pair, data.n_given, data.origin, data) for pair in cv]
    labels = read_vector("cv", cv, data.n_given)[data.origin]
    if (index := index_of(cv)) is not None and not index.equals(data.index):
        check_orders("X", row_order(data.index), "cv", row_order(index))
    return folds_from_labels(distinct_values("cv", labels)[1])


def _holds_pairs(cv: Any) -> bool:
    if isinstance(cv, list | tuple):
        return len(cv) > 0 and isinstance(cv[0], list | tuple) and len(cv[0]) == 2
    return isinstance(cv, Iterable) and not hasattr(cv, "__len__")


def _from_pair(pair: Any, n_numbered: int, number: Indices, data: Data) -> Fold:
    """`number` is what the pair calls each row of `data`. A row counts as often as it is named."""
    try:
        train, test = (
            np.bincount(np.arange(n_numbered)[np.asarray(rows)].ravel(), minlength=n_numbered)
            for rows in pair
        )
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(f"cv gave a fold that is not rows of X: {error}") from None
    if (shared := (train > 0) & (test > 0)).any():
        raise ValueError(
            f"cv puts row {shared.argmax()} in both the training and the test part of a fold."
        )
    if max(train.max(), test.max()) > 1:
        return Fold.weighing(data.weight * train[number], data.weight * test[number])
    return Fold(np.flatnonzero(train[number]), np.flatnonzero(test[number]))


def _keeping_groups(fold: Fold, data: Data, mend: bool) -> Fold:
    """A group that the fold parts goes whole to the side of its first row there."""
    groups: Codes | None = data.groups
    if groups is None or not (leaked := np.isin(groups[fold.test], groups[fold.train])).any():
        return fold
    cure = "With groups, give cv as a number of folds or a splitter that keeps them whole."
    if not mend:
        row = data.origin[fold.test[leaked.argmax()]]
        raise ValueError(f"cv tests row {row} on a fit to other rows of its group. {cure}")
    warn(f"cv parts some groups, so each was moved whole to one side. {cure}", SeparatrixWarning)
    weight = np.zeros(data.n_rows)
    weight[fold.train], weight[fold.test] = fold.train_weight(data), fold.test_weight(data)
    rows = np.flatnonzero(weight)
    first = rows[np.unique(groups[rows], return_index=True)[1]]
    tested = np.isin(groups, groups[np.intersect1d(first, fold.test)])
    return Fold.weighing(weight * ~tested, weight * tested)


def _trains_on_later_rows(fold: Fold, data: Data) -> bool:
    if data.timeline is None:
        return False
    return bool(data.timeline.time[fold.train].max() > data.timeline.time[fold.test].min())


def _warn_of_absent_classes(folds: list[Fold], data: Data) -> None:
    absent = np.zeros(data.n_classes, dtype=bool)
    for fold in folds:
        absent |= np.bincount(data.y[fold.train], minlength=data.n_classes) == 0
    warn_of_untrained(data.classes[absent])


def warn_of_untrained(classes: Array) -> None:
    if len(classes):
        warn(
            f"Some training fold has no row of the classes {listing(classes)}, so "
            "their test rows there count as errors. Merge rare classes, or get more rows of them.",
            RareClassWarning,
        )


def _warn_of_untested_classes(folds: list[Fold], data: Data) -> None:
    untested = np.ones(data.n_classes, dtype=bool)
    for fold in folds:
        untested[data.y[fold.test]] = False
    warn_of_untested(untested, data)


def warn_of_untested(untested: Mask, data: Rows) -> None:
    lone = untested & (data.class_counts == 1)
    if lone.any():
        warn(
            f"The classes {listing(data.classes[lone])} have one row each, so they are never "
            "tested. Check that they are not stray labels, or get more rows of them.",
            RareClassWarning,
        )
    if (untested := untested & ~lone).any():
        cure = "Test on more rows, or use folds"
        if isinstance(data, Data) and data.timeline is not None:
            cure = "Their rows all come early: use more splits, or get later rows of them"
        elif data.has_groups:
            cure = "Test on more groups, or get more groups that have them"
        warn(
            f"No test row is of the classes {listing(data.classes[untested])}, so they are never "
            f"tested and the held-out figures say nothing about them. {cure}.",
            RareClassWarning,
        )
