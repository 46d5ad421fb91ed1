"""The models that `compare` runs when it is given none."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from separatrix import ensembles, generative, linear, neural, svm, trees
from separatrix._base.data.sources import is_sparse
from separatrix._base.data.training import Data
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.protocol.fitting import has_proba
from separatrix.selection.calibrated import Calibrated
from separatrix.selection.minimum_risk import MinimumRisk
from separatrix.selection.splits import Splits

# Past these, one model would take far longer than all the others together.
_MOST_SVM_ROWS = 50_000
_MOST_ADDITIVE_COLUMNS = 150
_MOST_TERMS = 2500
_MANY_CLASSES = 100
_MOST_DENSE_CELLS = 2**27  # each running fit makes its own copy
# Up to this many terms, solving for all at once is quick, and is tried however few the rows.
_FEW_TERMS = 500

_INVERT_A_MATRIX = (
    linear.LeastSquares,
    linear.LogisticRegression,
    linear.AdditiveLogistic,
    generative.LDA,
    generative.QDA,
)
# The most columns times trees in a round. AutoBoosting runs many more rounds, on each of its folds.
_MOST_SEARCHES: dict[type, int] = {ensembles.GradientBoosting: 50_000, ensembles.AutoBoosting: 5000}
_FIT_EACH_CLASS = (*_MOST_SEARCHES, linear.LogisticRegressionCV, linear.AdditiveLogistic, svm.SVM)

# The quickest come first, since one slow fit can use up a time limit; then the usually strong.
_QUICK_FIRST = (
    ensembles.GradientBoosting,
    generative.NaiveBayes,
    generative.LDA,
    linear.LogisticRegression,
    svm.LinearSVM,
    ensembles.AdaBoost,
    ensembles.AutoBoosting,
    generative.QDA,
    trees.ClassificationTree,
    linear.LeastSquares,
    ensembles.RandomForest,
    linear.AdditiveLogistic,
    linear.LogisticRegressionCV,
    ensembles.Bagging,
    neural.NeuralNet,
    svm.SVM,
)


def one_of_each_family(data: Data, loss: Any, seed: int) -> dict[str, Classifier]:
    """With a loss matrix, each decides by it: ranking them at the 0.5 cut would mislead."""
    models: dict[str, Classifier] = {
        "Least squares": linear.LeastSquares(missing="impute"),
        "Logistic regression": linear.LogisticRegression(missing="impute"),
        "LDA": generative.LDA(missing="impute"),
        "QDA": generative.QDA(shrinkage="auto", missing="impute"),
        "Naive Bayes": generative.NaiveBayes(missing="impute"),
        "Tree": trees.ClassificationTree(loss=loss, random_state=seed),
        "AdaBoost": ensembles.AdaBoost(),
        "Gradient boosting": ensembles.GradientBoosting(random_state=seed),
        "Bagging": ensembles.Bagging(random_state=seed),
        "Random forest": ensembles.RandomForest(random_state=seed),
        "Neural net": neural.NeuralNet(missing="impute", random_state=seed),
        "Lasso": linear.LogisticRegressionCV(missing="impute", random_state=seed),
        "SVM": svm.SVM(probability=True, missing="impute", random_state=seed),
        "Additive logistic": linear.AdditiveLogistic(missing="impute"),
        "Auto boosting": ensembles.AutoBoosting(random_state=seed),
    }
    if is_sparse(data.X):
        # Many sparse columns are words or indicators: standardising would inflate the rarest.
        few = data.schema.n_columns <= _FEW_TERMS
        models |= {
            "Linear SVM": svm.LinearSVM(standardize=few, missing="impute"),
            "Multinomial Bayes": generative.NaiveBayes(density="multinomial", missing="impute"),
            "Bernoulli Bayes": generative.NaiveBayes(density="bernoulli", missing="impute"),
        }
    if loss is None:
        return models
    return {
        name: MinimumRisk(model if has_proba(model) else Calibrated(model, random_state=seed), loss)
        for name, model in models.items()
    }


def balancing_loss(data: Data) -> dict[tuple[Any, Any], float]:
    """The loss whose mean is the balanced error."""
    labels, costs = data.classes.tolist(), (data.class_totals.mean() / data.class_totals).tolist()
    return {
        (truth, other): cost
        for truth, cost in zip(labels, costs, strict=True)
        for other in labels
        if other != truth
    }


def quick_first(models: dict[str, Any], data: Data) -> list[str]:
    """The order to run them in against a clock. Models that we do not know go last, as listed."""
    places = {kind: i for i, kind in enumerate(_QUICK_FIRST)}
    if _count_terms(data) > _FEW_TERMS:
        places |= dict.fromkeys(_INVERT_A_MATRIX, places[ensembles.Bagging])
    return sorted(models, key=lambda name: places.get(type(_bare(models[name])), len(places)))


def unsuited(models: dict[str, Classifier], splits: Splits) -> dict[str, str]:
    """The default models to leave out for a table of this shape, with the reasons."""
    return {
        name: f"Left out, since {reason}. Give it in models to try it anyway."
        for name, model in models.items()
        if (reason := next(_objections(_bare(model), splits), None))
    }


def _objections(model: Classifier, splits: Splits) -> Iterator[str]:
    data = splits.data
    n_rows, n_classes = max(len(fold.train) for fold in splits.folds), data.n_classes
    n_columns, sparse = data.schema.n_columns, is_sparse(data.X)
    n_terms, n_scores = _count_terms(data), 1 if n_classes == 2 else n_classes

    member = trees.ClassificationTree() if isinstance(model, ensembles.Bagging) else model
    is_vast = n_rows * n_columns > _MOST_DENSE_CELLS
    if sparse and is_vast and not member._keeps_sparse():
        yield f"a dense copy of X would take {n_rows * n_columns * 8 / 2**30:,.1f} GiB"
    if getattr(model, "density", None) == "multinomial" and (data.X.data < 0).any():
        yield "it needs counts, and X has negative values"
    if isinstance(model, _INVERT_A_MATRIX) and n_terms > min(max(n_rows, _FEW_TERMS), _MOST_TERMS):
        yield (
            f"it solves for all columns and levels at once, and there are {n_terms:,} of them for "
            f"{n_rows:,} training rows"
        )
    if isinstance(model, linear.LogisticRegression):
        n_coefficients = (n_classes - 1) * (n_terms + 1)
        if n_coefficients > _MOST_TERMS:
            yield f"it would have {n_coefficients:,} coefficients and no penalty"
    if isinstance(model, generative.QDA):
        few_rows = n_classes > _MANY_CLASSES and n_rows <= n_classes * n_terms
        if few_rows or n_classes * n_terms**3 > 2 * _MOST_TERMS**3:
            yield (
                f"each of {n_classes:,} classes would need its own covariance of {n_terms:,} "
                f"columns and levels, from about {n_rows / n_classes:,.0f} rows"
            )
    if isinstance(model, _FIT_EACH_CLASS) and n_classes > _MANY_CLASSES:
        yield f"it is slow past {_MANY_CLASSES} classes and there are {n_classes:,}"
    if (is_vast or not sparse) and n_scores * n_columns > _MOST_SEARCHES.get(type(model), np.inf):
        yield f"it is slow to boost {n_columns:,} columns for {n_classes:,} classes"
    if isinstance(model, svm.SVM) and n_rows > _MOST_SVM_ROWS:
        yield f"it is slow past {_MOST_SVM_ROWS:,} training rows and there are {n_rows:,}"
    if isinstance(model, linear.AdditiveLogistic) and n_columns > _MOST_ADDITIVE_COLUMNS:
        yield f"it is slow past {_MOST_ADDITIVE_COLUMNS:,} columns and there are {n_columns:,}"


def _count_terms(data: Data) -> int:
    """A category has one for each level but the first."""
    return data.schema.n_columns + sum(len(levels) - 2 for levels in data.schema.levels.values())


def _bare(model: Any) -> Any:
    return _bare(model.estimator) if isinstance(model, MinimumRisk | Calibrated) else model
