"""How well one model does on rows that it was not fitted to."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any, NamedTuple

from separatrix._base.protocol.fitting import Part, check_model, read_for
from separatrix._base.protocol.parameters import clone
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import each_warning_once
from separatrix._base.support.parallel import map_on_backend
from separatrix._base.support.settings import check_flag, check_seed
from separatrix._base.support.types import (
    Array,
    Floats,
    FoldsLike,
    Indices,
    Progress,
    RandomState,
    TableLike,
    VectorLike,
)
from separatrix.evaluation.measures import Metric, is_error, title_of
from separatrix.evaluation.result import Result
from separatrix.selection.answers import MeasuredFit, needs_calibration
from separatrix.selection.description import WIDTH, leads_baseline, say_calibrated, say_measure
from separatrix.selection.judge import Judge
from separatrix.selection.splits import Splits
from separatrix.selection.trials import Task, Terms


@dataclass(frozen=True, eq=False, repr=False)
class CrossValidation(Result):
    """What `cross_validate` returns.

    Attributes
    ----------
    error : float
        The share of test rows with a wrong label; with a loss matrix, their mean loss.
    error_se : float
        The standard deviation of the folds' errors over the root of their number, as in glmnet.
        Repeats steady it, but do not shrink it.
    folds : Table
        ``repeat``, ``fold``, ``n_train``, ``n_test``, ``error`` and ``score``.
    predictions : ndarray
        Each row's label, from the fit that left it out in the first repeat.
    proba : ndarray or None
        Likewise, with a column for each of `classes`; None if the model gives no probabilities.
    rows : ndarray
        The positions in X of those rows. That is all of them, unless some have weight 0 or a
        splitter never tests them.
    classes : ndarray
    metric : str
        The name of the measure.
    score, score_se : float
        As `error` and `error_se`, by that measure.
    baseline : float
        The score of the constant rule, which ignores X, on the same folds.
    models : list or None
        With `keep_models`, the fit to each of `folds`. A fold whose training rows have one class
        only has an unfitted model.
    """

    error: float
    error_se: float
    folds: Table
    predictions: Array
    proba: Floats | None
    rows: Indices
    classes: Array
    _title: str
    _measure: str  # what `error` is called
    metric: str
    score: float
    score_se: float
    baseline: float
    models: list[Any] | None
    _notes: list[str]

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "metric" not in state:  # pickled by 0.1, which judged by the error
            state = state | {
                "metric": "error" if state["_measure"] == "Error" else "mean_loss",
                "score": state["error"],
                "score_se": state["error_se"],
                "folds": Table(state["folds"].to_dict() | {"score": state["folds"]["error"]}),
                "baseline": math.nan,
                "models": None,
                "_notes": [],
            }
        vars(self).update(state)

    def summary(self) -> Summary:
        """Return the figures and the folds, as printing shows them."""
        title, folds = title_of(self.metric), self.folds.to_dict()
        lines, scores = [], folds.pop("score")
        if not is_error(self.metric):
            name = title[:1].upper() + title[1:]
            lines.append(f"{name} {self.score:.4g}, standard error {self.score_se:.2g}")
            folds[self.metric] = scores
        lines.append(f"{self._measure} {self.error:.4g}, standard error {self.error_se:.2g}")
        if not math.isnan(self.baseline):
            beaten = leads_baseline(self.metric, self.score, self.baseline)
            lines.append(
                f"The constant rule has {title} {self.baseline:.4g}"
                + ("." if beaten else ", so this model is no better than ignoring X.")
            )
        notes = (textwrap.fill(note, WIDTH) for note in self._notes)
        return Summary(self._title, "\n".join(lines), Table(folds), *notes)


def cross_validate(
    model: Any,
    X: TableLike,
    y: VectorLike,
    cv: FoldsLike = 10,
    groups: VectorLike | None = None,
    loss: Any = None,
    *,
    metric: Metric = "auto",
    keep_models: bool = False,
    repeats: int = 1,
    sample_weight: VectorLike | None = None,
    random_state: RandomState = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> CrossValidation:
    """Judge a model by fitting copies of it to all but one fold at a time.

    All that a fit learns, such as scales, imputed values and tuned settings, it learns from its
    own training rows. The folds run through joblib, on threads unless a backend is configured.

    Parameters
    ----------
    model : classifier
        Ours, or any scikit-learn classifier or pipeline, which gets the rows of X as they are.
    X : table
    y : array-like
    cv : int, array-like or splitter, default 10
        A number of stratified folds, a fold label per row, or a scikit-learn splitter.
    groups : array-like, optional
        A label per row, such as the patient. A group is never on both sides of a fold, here or in
        the cross-validation that one of our models does within its fit.
    loss : array-like, optional
        The cost of each outcome, with the truth in rows and the prediction in columns. It scores
        the predictions and does not change them: `MinimumRisk` does that.
    metric : str or function, default "auto"
        "error", "balanced_error", "log_loss", "brier", "auc", "average_precision", or a function
        of ``(y, proba, weight)`` for which lower is better. "auto" is the mean loss if `loss` is
        given, else log loss if one class has over three quarters of the weight, else the error.
        If it needs probabilities and the model has none, each fit is calibrated within its own
        training rows.
    keep_models : bool, default False
        Keep the fit to each fold, in ``models``.
    repeats : int, default 1
        How many times to draw the folds.
    sample_weight : array-like, optional
        How many times each row counts, in fitting and in testing.
    random_state : int, Generator or None, default 0
        Draws the folds.
    n_jobs : int, optional
        Threads; all cores by default.
    progress : bool or "auto", default "auto"
    """
    model = clone(check_model("model", model))
    keep_models = check_flag("keep_models", keep_models)
    seed = check_seed(random_state)
    with each_warning_once(), Job(n_jobs, progress, "cross_validate") as job:
        splits = Splits.make(read_for([model], X, y, sample_weight, groups, job), cv, seed, repeats)
        judge, data = Judge.of(splits, metric, loss), splits.data
        job.expect(len(splits.folds), "folds")
        tasks = [Task(model, fold, keep_models) for fold in splits.folds]
        tests = map_on_backend(_test_on_fold, tasks, job, Terms.of(judge, seed))
    predicted, proba, answers, models = map(list, zip(*tests, strict=True))
    error, score = judge.error(predicted), judge.score(answers)
    n_folds = len(splits.folds) // repeats
    folds: dict[str, Any] = {
        "repeat": splits.repeat,
        "fold": [i % n_folds for i in range(len(splits.folds))],
        "n_train": [len(fold.train) for fold in splits.folds],
        "n_test": [len(fold.test) for fold in splits.folds],
        "error": error.by_fold,
        "score": score.by_fold,
    }
    name = type(model).__name__
    calibrated = [name] if needs_calibration(model, judge.measure) else []
    notes = say_measure(judge, metric), say_calibrated(calibrated), *judge.cautions()
    return CrossValidation(
        error=error.value,
        error_se=error.standard_error,
        folds=Table(folds),
        predictions=data.classes[splits.once_per_row(predicted)],
        proba=None if any(p is None for p in proba) else splits.once_per_row(proba),
        rows=data.origin[splits.tested[splits.first_tests]],
        classes=data.classes,
        _title=f"Cross-validation of {name} on {data.n_rows:,} rows: {splits}",
        _measure="Error" if loss is None else "Mean loss",
        metric=judge.measure.name,
        score=score.value,
        score_se=score.standard_error,
        baseline=judge.baseline.value,
        models=models if keep_models else None,
        _notes=[note for note in notes if note],
    )


class _Test(NamedTuple):
    predicted: Indices
    proba: Floats | None
    answer: Array
    model: Any


def _test_on_fold(terms: Terms, task: Task) -> _Test:
    fit = MeasuredFit(task.model, Part.of(terms.data, task.fold), terms.measure, terms.seed)
    rows = task.fold.test
    predicted, proba = fit.own.decide(rows), fit.own.proba(rows)
    model = fit.own.model if task.keep_model else None
    return _Test(predicted, proba, fit.answer(rows, predicted, proba), model)
