"""Checks of settings. Each returns the value in the form that the algorithms use."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Array, Floats, RandomState

Choice = TypeVar("Choice")


def check_number(
    name: str,
    value: Any,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
    infinite: bool = False,
) -> float:
    """Require a real number within the bounds, and finite unless `infinite`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if (
            (math.isfinite(number) or (infinite and math.isinf(number)))
            and (at_least is None or number >= at_least)
            and (above is None or number > above)
            and (at_most is None or number <= at_most)
            and (below is None or number < below)
        ):
            return number
    bounds = {"at least": at_least, "above": above, "at most": at_most, "below": below}
    stated = " and ".join(f"{word} {at:g}" for word, at in bounds.items() if at is not None)
    kind = "a number" if infinite else "a finite number"
    raise ValueError(f"{name} is {value!r}. It must be {kind}{stated and ', '}{stated}.")


def check_integer(name: str, value: Any, *, at_least: int, at_most: int = 2**31 - 1) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if whole and at_least <= int(value) <= at_most:
        return int(value)
    raise ValueError(
        f"{name} is {value!r}. It must be a whole number from {at_least:,} to {at_most:,}."
    )


def check_choice(name: str, value: Any, choices: Sequence[Choice]) -> Choice:
    if (value is None or np.isscalar(value)) and value in choices:
        return choices[choices.index(value)]
    raise ValueError(f"{name} is {value!r}. It must be one of {listing(choices, len(choices))}.")


def check_flag(name: str, value: Any) -> bool:
    return check_choice(name, value, (True, False))


def is_entropy(criterion: Any) -> bool:
    """Check a tree's criterion. "log_loss" is scikit-learn's other name for the entropy."""
    return check_choice("criterion", criterion, ("gini", "entropy", "log_loss")) != "gini"


def check_max_features(max_features: Any, n_columns: int) -> int:
    """Return how many columns a tree draws for each split."""
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        rule = check_choice("max_features", max_features, ("sqrt", "log2"))
        return math.isqrt(n_columns) if rule == "sqrt" else max(1, n_columns.bit_length() - 1)
    if isinstance(max_features, Integral):
        return check_integer("max_features", max_features, at_least=1, at_most=n_columns)
    return max(1, int(check_number("max_features", max_features, above=0, at_most=1) * n_columns))


def check_seed(random_state: RandomState) -> int:
    """Return a 64-bit seed: the same for the same integer, fresh for None or a generator."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8))
    if random_state is None:
        return check_seed(np.random.default_rng())
    return check_integer("random_state", random_state, at_least=0, at_most=2**64 - 1)


def as_floats(name: str, value: Any) -> Floats:
    """Return a float64 copy of a setting that holds several numbers."""
    try:
        return np.array(value, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from None


def by_label(value: Any) -> Any:
    """Return as a dict a pandas Series or square frame whose labels matter; else the value itself.

    ``value_counts`` sorts by count, so by position its entries would go to the wrong classes.
    """
    if not hasattr(value, "iloc"):
        return value
    labels = value.index.tolist()
    if value.ndim == 1:
        plain = labels == list(range(len(labels)))
        return value if plain else dict(zip(labels, value.tolist(), strict=True))
    columns = value.columns.tolist()
    in_order = labels == columns and value.index.is_monotonic_increasing
    return value if in_order or set(labels) != set(columns) else value.to_dict("index")


def loss_by_label(loss: Any, classes: Array) -> dict[tuple[Any, Any], Any] | None:
    """Return the losses by truth and prediction, or None if they are given by position."""
    if hasattr(loss, "iloc") and loss.ndim == 2:
        label_of = {str(label): label for label in classes.tolist()}
        rows, columns = ([str(label) for label in axis] for axis in loss.axes)
        numbered = rows == columns == [str(k) for k in range(len(rows))]
        if numbered or not label_of.keys() <= set(rows) & set(columns):
            return None
        return {
            (label_of.get(truth, truth), label_of.get(guess, guess)): value
            for truth, values in zip(rows, loss.to_numpy().tolist(), strict=True)
            for guess, value in zip(columns, values, strict=True)
        }
    if not isinstance(loss, Mapping):
        return None
    if all(isinstance(row, Mapping) for row in loss.values()):
        return {(truth, guess): v for truth, row in loss.items() for guess, v in row.items()}
    if all(isinstance(pair, tuple) and len(pair) == 2 for pair in loss):
        return dict(loss)
    raise ValueError(
        f"loss is {loss!r}. By label it must be {{(truth, prediction): loss}} or "
        "{truth: {prediction: loss}}."
    )


def check_priors(priors: Any, classes: Array, class_totals: Floats) -> Floats:
    """Return one prior per class, from a sequence or a mapping; None gives the class shares."""
    if priors is None:
        return class_totals / float(class_totals.sum())
    if isinstance(priors := by_label(priors), Mapping):
        priors = _by_class("priors", priors, classes, default=None)
    values = as_floats("priors", priors)
    if values.shape != classes.shape:
        raise ValueError(
            f"priors has {values.size} entries, but y has {len(classes)} classes: "
            f"{listing(classes)}. Give one prior per class in that order, "
            "or priors=None to use the class frequencies."
        )
    if not (np.all(values > 0) and abs(values.sum() - 1) < 1e-6):
        raise ValueError(f"priors is {values.tolist()}. Priors must be positive and sum to 1.")
    return values / float(values.sum())


def check_loss(loss: Any, classes: Array) -> Floats:
    """Return a loss matrix with the truth in rows. None is 0-1 loss, as are pairs left out."""
    n_classes = len(classes)
    if loss is None:
        return 1 - np.eye(n_classes)
    if (pairs := loss_by_label(loss, classes)) is not None:
        loss = _loss_matrix(pairs, classes)
    elif hasattr(loss, "columns"):
        _check_loss_axes(loss, classes)
    values = as_floats("loss", loss)
    if values.shape != (n_classes, n_classes):
        raise ValueError(
            f"loss has shape {values.shape}, but there are {n_classes} classes: "
            f"{listing(classes)}. Give a square matrix in that order, with the truth in rows "
            "and the prediction in columns."
        )
    if not (np.isfinite(values).all() and values.min() >= 0 and values.max() > 0):
        raise ValueError(
            f"loss is {values.tolist()}. Losses must be finite, not negative and not all zero."
        )
    return values


def check_class_weight(class_weight: Any, classes: Array, class_totals: Floats) -> Floats:
    """Return one factor per class, from None, "balanced" or a mapping of labels to factors."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str) and class_weight == "balanced":
        return float(class_totals.mean()) / class_totals
    if not isinstance(class_weight := by_label(class_weight), Mapping):
        raise ValueError(
            f"class_weight is {class_weight!r}. It must be None, 'balanced' or a dict that maps "
            "labels to weights."
        )
    factors = _by_class("class_weight", class_weight, classes, default=1.0)
    return np.array([check_number("A value of class_weight", f, above=0) for f in factors])


def _loss_matrix(pairs: dict[tuple[Any, Any], Any], classes: Array) -> list[list[Any]]:
    labels = classes.tolist()
    named = dict.fromkeys(label for pair in pairs for label in pair)
    strangers = [label for label in named if label not in labels]
    # As in `_by_class`, a stranger is harmless if no class is left for it to be a slip for.
    if strangers and not named.keys() >= set(labels):
        raise ValueError(
            f"loss names {listing(strangers)}, but the classes are {listing(labels)}. Check the "
            "spelling."
        )
    return [[pairs.get((truth, guess), truth != guess) for guess in labels] for truth in labels]


def _check_loss_axes(frame: Any, classes: Array) -> None:
    """A frame that does not name every class on both axes is read by position."""
    wanted = list(map(str, classes.tolist()))
    for axis in ("index", "columns"):
        found = list(map(str, getattr(frame, axis, ())))
        if found != wanted and sorted(found) == sorted(wanted):
            raise ValueError(
                f"loss has the {axis} {listing(found)}, but is read in the order of the classes, "
                f"{listing(classes)}. Put it in that order, or name the classes on both axes."
            )
        numbered = found == [str(k) for k in range(len(found))]
        near = {name.casefold().strip() for name in found} & {name.casefold() for name in wanted}
        if near and found != wanted and not numbered:
            warn(
                f"loss has the {axis} {listing(found)}, but the classes are {listing(classes)}, "
                "so it is read by position. Name its rows and columns after the classes.",
                SuspiciousDataWarning,
            )


def _by_class(
    name: str, mapping: Mapping[Any, Any], classes: Array, default: float | None
) -> list[Any]:
    labels = classes.tolist()
    strangers = [key for key in mapping if key not in labels]
    absent = [label for label in labels if label not in mapping]
    # A stranger alone is harmless: it may be a class that this fold lacks.
    if absent and (strangers or default is None):
        raise ValueError(
            f"{name} has the keys {listing(list(mapping))}, but the classes are "
            f"{listing(labels)}. Give a value for {listing(absent)}."
        )
    return [mapping.get(label, default) for label in labels]
