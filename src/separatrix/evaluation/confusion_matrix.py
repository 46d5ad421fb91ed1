"""Judging predicted labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from separatrix._base.data.class_names import warn_if_labels_differ
from separatrix._base.data.labels import distinct_values, read_vector
from separatrix._base.data.weight_kinds import Answered, warn_of_narrow_intervals_over
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import check_number
from separatrix._base.support.types import Array, Codes, Floats, Indices, VectorLike
from separatrix._core.runtime import Run
from separatrix.evaluation.inputs import check_level, find_positive
from separatrix.evaluation.judged import Judged, judged_rows
from separatrix.evaluation.proportions import as_counts, exact_interval, normal_quantile, share
from separatrix.evaluation.result import Result

_MEASURES = ("sensitivity", "specificity", "ppv", "npv")


@dataclass(frozen=True, eq=False, repr=False)
class Confusion(Result):
    """What `confusion` returns.

    Attributes
    ----------
    classes : ndarray
        The sorted labels that occur in the truth or the predictions.
    matrix : ndarray
        Counts, with the truth in rows and the prediction in columns.
    positive : label or None
        None if there are more than two classes and none was chosen.
    error : float
        The share of rows with a wrong label.
    sensitivity, specificity, ppv, npv : float or ndarray
        Of the positive class against the rest, or else one per class. NaN for a share of no rows.
    table : Table
        The error and those four: ``measure``, ``estimate``, the exact interval ``lower`` to
        ``upper``, ``count`` and ``total``. Without a positive class it also has ``class``.
    by_class : Table
        Each ``class`` against the rest: its ``rows`` and the four measures.
    level : float
        The confidence of the intervals.
    """

    classes: Array
    matrix: Array
    positive: Any
    error: float
    sensitivity: Any
    specificity: Any
    ppv: Any
    npv: Any
    table: Table
    by_class: Table
    level: float

    def at_prevalence(self, prevalence: float) -> Table:
        """Return the predictive values in a population with another share of positives.

        They follow from the sensitivity and specificity by Bayes's theorem. The intervals are
        those of the likelihood ratios on the log scale (Mercaldo's logit intervals), with half a
        row added to each cell if one is empty.

        Returns
        -------
        Table
            Rows for ``ppv`` and ``npv``: ``measure``, ``estimate``, ``lower`` and ``upper``.
        """
        from scipy.special import expit, logit

        prevalence = check_number("prevalence", prevalence, above=0, below=1)
        if self.positive is None:
            raise ValueError("A prevalence is that of one class. Give confusion a positive=.")
        # A row for the positives and one for the rest; a column for each verdict, positive first.
        count, total = self.table["count"][1:3], self.table["total"][1:3]
        cells = np.array([[count[0], total[0] - count[0]], [total[1] - count[1], count[1]]], float)
        joint = share(cells, total[:, np.newaxis]) * [[prevalence], [1 - prevalence]]
        estimate = share(joint.diagonal(), joint.sum(axis=0))

        cells += 0.0 if cells.all() else 0.5
        totals = cells.sum(axis=1, keepdims=True)
        log_ratio = np.log(cells[0] / totals[0] / (cells[1] / totals[1]))
        center = (logit(prevalence) + log_ratio) * [1, -1]
        reach = normal_quantile(self.level) * np.sqrt((1 / cells - 1 / totals).sum(axis=0))
        return Table(
            {
                "measure": ["ppv", "npv"],
                "estimate": estimate,
                "lower": np.minimum(expit(center - reach), estimate),
                "upper": np.maximum(expit(center + reach), estimate),
            }
        )

    def summary(self) -> Summary:
        """Return the matrix and the measures, as printing shows them."""
        predicted = dict(zip(map(str, self.classes), self.matrix.T, strict=True))
        corner = "truth \\ predicted"
        matrix = Table({corner: self.classes.astype(str)} | predicted)
        title = f"Confusion matrix of {self.matrix.sum():,.10g} rows"
        intervals = f"exact {100 * self.level:g}% intervals"
        if self.positive is None:
            overall = self.table[0][["measure", "estimate", "lower", "upper", "count", "total"]]
            each = ("Each class against the rest", self.by_class)
            return Summary(title, matrix, (f"With {intervals}", overall), each)
        caption = f"With {self.positive!r} as positive, and {intervals}"
        return Summary(title, matrix, (caption, self.table))


def confusion(
    y: VectorLike,
    predicted: VectorLike,
    positive: Any = None,
    sample_weight: VectorLike | None = None,
    *,
    level: float = 0.95,
) -> Confusion:
    """Count right and wrong labels, and give sensitivity, specificity, PPV and NPV.

    The intervals are Clopper and Pearson's, as in R's ``binom.test``.

    Parameters
    ----------
    y, predicted : array-like
        The true and the predicted label of each row. Dask series are counted where they lie.
    positive : label, optional
        The class to set against the rest. Of two classes, the second in sorted order by default.
    sample_weight : array-like, optional
        How many times each row counts. The intervals take the weights at their word.
    level : float, default 0.95
        The confidence of the intervals.
    """
    level = check_level(level)
    with judged_rows(y, "predicted", predicted, _read_guesses, sample_weight, positive) as judged:
        true_classes, parts, run = judged
        warn_of_narrow_intervals_over(parts.mapped(_answered, job=run), run)
        by_guess = parts.total(_count, job=run)
    guessed = sorted(by_guess)
    classes, of_truth, of_guess = _merged(true_classes, guessed)
    n_classes = len(classes)
    counts = np.zeros((n_classes, n_classes))
    counts[np.ix_(of_truth, of_guess)] = np.transpose([by_guess[label] for label in guessed])
    matrix = as_counts(counts.ravel()).reshape(counts.shape)
    position = find_positive(positive, classes)
    if n_classes > len(true_classes):
        always = _speak_past_each_other(matrix)
        warn_if_labels_differ(true_classes.tolist(), "predicted", guessed, always)

    count, total = _against_the_rest(matrix)
    measures = dict(zip(_MEASURES, share(count, total).T, strict=True))
    chosen = slice(None) if position is None else slice(position, position + 1)
    wrong = matrix[~np.eye(n_classes, dtype=bool)].sum()
    table = _interval_table(
        np.append(wrong, count[chosen]), np.append(matrix.sum(), total[chosen]), level
    )
    if position is None:
        table = {"class": np.append("(all)", classes.astype(str).repeat(len(_MEASURES)))} | table
    return Confusion(
        classes=classes,
        matrix=matrix,
        positive=None if position is None else classes.tolist()[position],
        error=float(table["estimate"][0]),
        table=Table(table),
        by_class=Table({"class": classes, "rows": matrix.sum(axis=1)} | measures),
        level=level,
        **{k: v if position is None else float(v[position]) for k, v in measures.items()},
    )


def _read_guesses(predicted: VectorLike, n_rows: int) -> tuple[Array, Codes]:
    return distinct_values("predicted", read_vector("predicted", predicted, n_rows))


def _answered(part: Judged, run: Run) -> Answered:
    return [part.answer[1]], part.codes, part.weight


def _count(part: Judged, run: Run) -> dict[Any, Floats]:
    """Return for each predicted label the weight of each true class."""
    guessed, n_true = part.answer[0].tolist(), len(part.classes)
    _merged(part.classes, guessed)  # refuses scores, before each gets a column
    cells = np.bincount(part.answer[1] * n_true + part.codes, part.weight, len(guessed) * n_true)
    return dict(zip(guessed, cells.reshape(-1, n_true), strict=True))


def _merged(true_classes: Array, guesses: list[Any]) -> tuple[Array, Indices, Indices]:
    """Return the labels of either kind, and the position among them of each of the two."""
    truths = true_classes.tolist()
    strangers = sorted(set(guesses) - set(truths))
    of_another_kind = isinstance(truths[0], str | bytes) or isinstance(guesses[0], str | bytes)
    if (
        (of_another_kind and type(truths[0]) is not type(guesses[0]) and len(strangers))
        or any(isinstance(label, float) and not label.is_integer() for label in strangers)
        or len(truths) + len(strangers) > limits.MAX_CLASSES
    ):
        raise ValueError(
            f"predicted holds {listing(strangers)}, but the labels of y are {listing(truths)}. "
            "Give labels of the same kind; to judge scores, use roc or calibration."
        )
    labels = sorted(truths + strangers)
    position = {label: k for k, label in enumerate(labels)}
    return (
        np.array(labels) if strangers else true_classes,
        np.array([position[label] for label in truths]),
        np.array([position[label] for label in guesses]),
    )


def _speak_past_each_other(matrix: Array) -> bool:
    """A small sample may lack a class on either side, but seldom common ones on both."""
    truths, guesses = matrix.sum(axis=1), matrix.sum(axis=0)
    one_sided = min(truths[guesses == 0].sum(), guesses[truths == 0].sum())
    return bool(len(matrix) > 2 and one_sided >= 0.02 * matrix.sum() and one_sided > 1)


def _against_the_rest(matrix: Array) -> tuple[Array, Array]:
    """Return the numerators and denominators of the four measures, a row per class."""
    caught = matrix.diagonal()
    mistakes = matrix - np.diag(caught)
    missed, false_alarms = mistakes.sum(axis=1), mistakes.sum(axis=0)
    # Summed, not subtracted from the total: fractional weights would leave rounding for a 0.
    others = 1 - np.eye(len(matrix), dtype=matrix.dtype)
    cleared = (others.astype(np.float64) @ matrix * others).sum(axis=1).astype(matrix.dtype)
    count = np.column_stack([caught, cleared, caught, cleared])
    return count, count + np.column_stack([missed, false_alarms, false_alarms, missed])


def _interval_table(count: Floats, total: Floats, level: float) -> dict[str, Array]:
    lower, upper = exact_interval(count, total, level)
    return {
        "measure": np.array(["error", *_MEASURES * (len(count) // len(_MEASURES))]),
        "estimate": share(count, total),
        "lower": lower,
        "upper": upper,
        "count": count,
        "total": total,
    }
