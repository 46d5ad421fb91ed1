"""The result of comparing models."""

import math
import os
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from separatrix._base.results.formatting import counted, one_line
from separatrix._base.results.summary import Part, Summary
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Floats, Indices
from separatrix.evaluation.measures import MEASURES, is_error, is_higher_better, title_of
from separatrix.evaluation.result import Result
from separatrix.selection.description import WIDTH, leads_baseline
from separatrix.selection.uncertainty import SIGNIFICANCE

_ENOUGH_SPLITS = 10
ABOUT_THE_DATA = ("audit", "data")


class Remark(NamedTuple):
    """A warning that was given during a comparison."""

    source: str  # a model's name, "audit" or "data"
    category: str
    message: str


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """What `compare` returns.

    Attributes
    ----------
    table : Table
        A row per model that could be fitted, the best first: ``model``, ``train_error``,
        ``test_error``, ``test_error_se``, ``auc``, ``log_loss``, the ``seconds`` of one fit and
        its predictions, the ``p_value`` of the paired test against the best, and the ``score`` and
        ``score_se`` by `metric`, which ranks them. With a loss matrix the errors are mean losses.
        With more than two classes, ``auc`` is the mean of each against the rest. NaN stands where
        a model gives no scores, or no probabilities and was not calibrated.
    splits : Table
        ``model``, ``split``, ``train_error``, ``test_error``, ``auc`` and ``score`` on each split.
    models : dict
        By name, each model as fitted to the training rows of the first split that has the most
        classes. To use one, `fit` it again to all rows.
    failures : dict
        By name, why a model was left out, failed or did not finish.
    warnings : list
        The ``source`` (a model's name, "audit" or "data"), ``category`` and ``message`` of each.
    test_rows, test_labels, test_weight : ndarray
        The positions in X, the labels and the weights of the rows that the first repeat tested.
    predictions, proba, scores : dict
        By name, what each model said of those rows, from a fit that left them out. `proba` and
        `scores` have a column per class, and lack the models that give none. The scores are the
        probabilities or else the margins, which are NaN for a class that the fit had no row of.
    classes : ndarray
    class_counts : Table
        ``class``, ``rows`` and ``share``.
    columns : Table
        ``column``, ``kind``, ``levels`` and ``missing``. It is empty if only other libraries'
        models were compared, since the table is then left for them to read.
    loss : ndarray or None
    description : str
        The data, how it was split and how it was measured.
    metric : str
        The name of the measure.
    baseline : float
        The score of the constant rule, which ignores X, on the same rows.
    baseline_p_value : float
        Of the paired tests that no model is better than that rule, allowing for their number.
    importance : Table or None
        What `importance` says of the best of `models`, on up to 1,000 of the rows that its split
        held out: by the log loss, or by the AUC if it gives no probabilities. None if the table is
        too wide for that to be quick, the time limit had passed, or the rows cannot be shuffled.
    """

    table: Table
    splits: Table
    models: dict[str, Any]
    failures: dict[str, str]
    warnings: list[Remark]
    test_rows: Indices
    test_labels: Array
    predictions: dict[str, Array]
    proba: dict[str, Floats]
    scores: dict[str, Floats]
    classes: Array
    class_counts: Table
    columns: Table
    loss: Floats | None
    description: str
    metric: str
    baseline: float
    baseline_p_value: float
    test_weight: Floats
    importance: Table | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "metric" not in state:  # pickled by 0.1, which ranked by the error
            table, splits = state["table"].to_dict(), state["splits"].to_dict()
            scores = {"score": table["test_error"], "score_se": table["test_error_se"]}
            state = state | {
                "table": Table(table | scores),
                "splits": Table(splits | {"score": splits["test_error"]}),
                "metric": "error" if state["loss"] is None else "mean_loss",
                "baseline": math.nan,
                "baseline_p_value": math.nan,
                "test_weight": np.ones(len(state["test_rows"])),
            }
        vars(self).update(state)

    @property
    def best(self) -> str:
        """The name of the model with the best score."""
        return str(self.table["model"][0])

    @property
    def tied(self) -> list[str]:
        """The names of the best model and of those that cannot be told from it at the 5% level."""
        return [str(name) for name in self.table["model"][self.table["p_value"] >= SIGNIFICANCE]]

    @property
    def verdict(self) -> str:
        """The ranking in a few sentences."""
        title = "mean test loss" if self.metric == "mean_loss" else f"test {title_of(self.metric)}"
        extreme = "highest" if is_higher_better(self.metric) else "least"
        score, se = self.table["score"][0], self.table["score_se"][0]
        found = f"{self.best!r} has the {extreme} {title}, {score:.4g} (standard error {se:.2g})."
        if math.isnan(self.baseline):
            return found + self._rivals()
        if self.baseline_p_value < SIGNIFICANCE:
            return f"{found}{self._rivals()} The constant rule, at {self.baseline:.4g}, is beaten."
        leads = leads_baseline(self.metric, score, self.baseline)
        by_chance = " by more than chance would explain" * leads
        return (
            f"No model beats the constant rule{by_chance}: ignoring X gives a {title} of "
            f"{self.baseline:.4g}. {found}{self._rivals()}"
        )

    def _rivals(self) -> str:
        if len(self.table) == 1:
            return ""
        tests = "by paired tests at the 5% level that allow for picking the best"
        if not (rivals := self.tied[1:]):
            return f" Every other model is worse, {tests}."
        found = f" It cannot be told apart from {listing(rivals, len(rivals))}, {tests}."
        n_splits = len(self.splits) // len(self.table)
        if 1 < n_splits < _ENOUGH_SPLITS:
            found += f" On only {n_splits} splits these tests are weak; more would tell more apart."
        return found

    def to_html(self, path: str | os.PathLike[str]) -> None:
        """Write the comparison as one self-contained page, with pictures. It needs matplotlib."""
        from separatrix.plot.report import write_report

        write_report(self, path)

    def summary(self) -> Summary:
        """Return the findings, ranking, failures and warnings, as printing shows them."""
        findings = [remark.message for remark in self.warnings if remark.source in ABOUT_THE_DATA]
        others = _first_of_each_kind([r for r in self.warnings if r.source not in ABOUT_THE_DATA])
        return Summary(
            f"Comparison of {counted(len(self.table), 'model')}",
            _items("About the data", findings),
            textwrap.fill(self.description, WIDTH),
            self._shown(),
            textwrap.fill(self.verdict, WIDTH),
            _items("Not fitted", _each_once(self.failures.items())),
            _items("Warnings", _each_once(others)),
        )

    def _shown(self) -> Table:
        """The table, rounded, with the measure once, under its name."""
        shown = self.table.to_dict()
        digits = {"auc": 4, "log_loss": 4, "seconds": 3, "p_value": 3}
        if self.loss is None:  # losses may be of any size
            digits |= dict.fromkeys(("train_error", "test_error", "test_error_se"), 4)
        if self.metric in MEASURES:
            digits |= {"score": 4, "score_se": 4}
        shown |= {name: shown[name].round(n) for name, n in digits.items()}
        score, se = shown.pop("score"), shown.pop("score_se")
        if is_error(self.metric):
            return Table(shown)
        del shown["test_error_se"]
        name = self.metric if self.metric in MEASURES else "score"
        return Table({"model": shown["model"], name: score, "std_error": se} | shown)


def _first_of_each_kind(remarks: list[Remark]) -> list[tuple[str, str]]:
    """Each split can word a model's warning differently, and one is enough to print."""
    kinds: dict[tuple[str, ...], list[Remark]] = {}
    for remark in remarks:
        kinds.setdefault(remark[:2], []).append(remark)
    return [
        (first.source, first.message + (f" ({len(more):,} more like it)" if more else ""))
        for first, *more in kinds.values()
    ]


def _each_once(by_model: Iterable[tuple[str, str]]) -> list[str]:
    """A line for each text, headed by the names of all the models that it is about."""
    names: dict[str, list[str]] = {}
    for name, text in by_model:
        names.setdefault(text, []).append(name)
    return [f"{', '.join(models)}: {text}" for text, models in names.items()]


def _items(caption: str, texts: list[str]) -> Part:
    wrapper = textwrap.TextWrapper(WIDTH, initial_indent="- ", subsequent_indent="  ")
    return (caption, "\n".join(wrapper.fill(one_line(text)) for text in texts)) if texts else ""
