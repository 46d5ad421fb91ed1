"""The same statistical work, asked of separatrix and of each peer.

Peers are listed with the likely fastest first, so that slow ones can be stopped early.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

THREADS = 2
OURS = "separatrix"


@dataclass(frozen=True)
class InPython:
    distribution: str  # what must be installed
    build: Callable[[], Any]  # an unfitted model
    environment: Path = Path(sys.prefix)


@dataclass(frozen=True)
class InR:
    package: str
    method: str  # an entry of `methods` in peers.R
    settings: tuple[float, ...] = ()


Contender = InPython | InR
Contenders = dict[str, Contender]


def sklearn_first(contenders: Contenders) -> Contenders:
    return {"scikit-learn": contenders["scikit-learn"]} | contenders


def model(distribution: str, path: str, **settings: Any) -> InPython:
    return InPython(distribution, lambda: resolve_name(path)(**settings))


def ours(name: str, **settings: Any) -> Contenders:
    return {OURS: model(OURS, f"separatrix:{name}", n_jobs=THREADS, **settings)}


def sklearn(path: str, **settings: Any) -> InPython:
    return model("scikit-learn", f"sklearn.{path}", **settings)


def onedal(path: str, **settings: Any) -> InPython:
    return model("scikit-learn-intelex", f"sklearnex.{path}", **settings)


def searched(peer: InPython, grid: dict[str, Any], cv: int, n_jobs: int) -> InPython:
    search = "sklearn.model_selection:GridSearchCV"
    return InPython(
        peer.distribution, lambda: resolve_name(search)(peer.build(), grid, cv=cv, n_jobs=n_jobs)
    )


def tree() -> Contenders:
    # With one grid point scikit-learn grows the eleven trees and prunes none: less than we do.
    grown = sklearn("tree:DecisionTreeClassifier", min_samples_split=20, min_samples_leaf=7)
    return ours("ClassificationTree", cp=1e-4, cv=10, max_surrogates=0) | {
        "rpart": InR("rpart", "tree"),
        "scikit-learn": searched(grown, {}, 10, THREADS),
    }


def forest(n_trees: int, n_drawn: int, **only_ours: Any) -> Contenders:
    shared = {"n_estimators": n_trees, "max_features": n_drawn, "random_state": 0}
    path = "ensemble:RandomForestClassifier"
    return ours("RandomForest", **shared, **only_ours) | {
        "oneDAL": onedal(path, n_jobs=THREADS, **shared),
        "scikit-learn": sklearn(path, n_jobs=THREADS, **shared),
        "ranger": InR("ranger", "forest", (n_trees, n_drawn)),
    }


class Yggdrasil:
    """A learner of YDF, which takes its columns and the labels in one dictionary."""

    def __init__(self, learner: str, **settings: Any) -> None:
        self._learner = resolve_name(f"ydf:{learner}")(label="y", num_threads=THREADS, **settings)

    def fit(self, X: Any, y: Any) -> "Yggdrasil":
        self._model = self._learner.train(self._columns(X) | {"y": y}, verbose=0)
        return self

    def predict(self, X: Any) -> Any:
        return self._model.predict(self._columns(X), num_threads=THREADS)

    @staticmethod
    def _columns(X: Any) -> dict[str, Any]:
        columns = enumerate(X.T) if isinstance(X, np.ndarray) else X.items()
        return {str(name): np.asarray(column) for name, column in columns}


def forest_on_text(n_trees: int) -> Contenders:
    full_depth = {"num_trees": n_trees, "max_depth": -1, "min_examples": 1}
    peer = InPython("ydf", partial(Yggdrasil, "RandomForestLearner", **full_depth))
    return ours("RandomForest", n_estimators=n_trees) | {"YDF": peer}


def svm(C: float, gamma: float) -> Contenders:
    shared = {"C": C, "gamma": gamma, "tol": 1e-3, "cache_size": 1000}
    return ours("SVM", standardize=False, **shared) | {
        "oneDAL": onedal("svm:SVC", **shared),
        "scikit-learn": sklearn("svm:SVC", **shared),
    }


def svm_search(gamma: float) -> Contenders:
    grid = {"C": 2.0 ** np.arange(-1, 7)}

    def tuned() -> Any:
        inner = resolve_name("separatrix:SVM")(gamma=gamma, standardize=False)
        return resolve_name("separatrix:Tuned")(inner, grid, cv=5, n_jobs=THREADS)

    return {
        OURS: InPython(OURS, tuned),
        "scikit-learn": searched(sklearn("svm:SVC", gamma=gamma), grid, 5, THREADS),
        "oneDAL": searched(onedal("svm:SVC", gamma=gamma), grid, 5, 1),
    }


def linear_svm(C: float) -> Contenders:
    # 0.1 is LIBLINEAR's own tolerance; scikit-learn's default of 1e-4 takes far longer.
    peer = sklearn("svm:LinearSVC", C=C, loss="hinge", tol=0.1, max_iter=100_000, random_state=0)
    return ours("LinearSVM", C=C, standardize=False) | {"LIBLINEAR": peer}


def glum(**settings: Any) -> InPython:
    return model("glum", "glum:GeneralizedLinearRegressor", family="binomial", alpha=0, **settings)


def logistic() -> Contenders:
    regression = partial(sklearn, "linear_model:LogisticRegression", C=np.inf, tol=1e-8)
    return ours("LogisticRegression") | {
        "scikit-learn Newton": regression(solver="newton-cholesky"),
        "glum": glum(),
        "scikit-learn L-BFGS": regression(max_iter=10_000),
        "glm": InR("stats", "logistic"),
    }


def logistic_on_categories() -> Contenders:
    return ours("LogisticRegression") | {"glum": glum(drop_first=True)}


def ridge(alpha: float, n_rows: int, newton: str) -> Contenders:
    """Our penalty weighs against the mean loss, and scikit-learn's against the sum."""
    shared = {"C": 1 / (alpha * n_rows), "tol": 1e-6, "max_iter": 10_000}
    regression = partial(sklearn, "linear_model:LogisticRegression", **shared)
    return ours("LogisticRegression", alpha=alpha, standardize=False) | {
        "scikit-learn Newton": regression(solver=newton),
        "scikit-learn L-BFGS": regression(),
    }


class Named:
    """Gives a peer's formula the frame that it needs, with columns x0, x1, ... and no copy."""

    def __init__(self, peer: InPython) -> None:
        self._model = peer.build()

    def fit(self, X: Any, y: Any) -> "Named":
        self._model.fit(self._frame(X), y)
        return self

    def predict(self, X: Any) -> Any:
        return self._model.predict(self._frame(X))

    @staticmethod
    def _frame(X: Any) -> Any:
        names = [f"x{j}" for j in range(X.shape[1])]
        return resolve_name("pandas:DataFrame")(X, columns=names, copy=False)


def formula() -> Contenders:
    terms = "C(x0) * x1 + x2 + x3 + x4 + x5 + "
    theirs = {"formula": terms + "cr(x6, df=4, constraints='center')", "drop_first": True}
    return ours("LogisticRegression", formula=terms + "spline(x6, df=4)") | {
        "glum": InPython("glum", partial(Named, glum(**theirs)))
    }


class Adelie:
    """adelie's cross-validated lasso for two classes, over the range of penalties that we use."""

    def __init__(self, n_folds: int, n_threads: int) -> None:
        self._n_folds, self._shared = n_folds, {"n_threads": n_threads, "progress_bar": False}

    def fit(self, X: Any, y: Any) -> "Adelie":
        adelie = resolve_name("adelie")
        problem = np.asfortranarray(X), adelie.glm.binomial(y.astype(np.float64))
        grid = {"min_ratio": 0.01 if X.shape[1] > len(y) else 0.0001, "n_folds": self._n_folds}
        folds = adelie.cv_grpnet(*problem, seed=1, **grid, **self._shared)
        self._path = folds.fit(*problem, **self._shared)  # it ends at the best penalty
        return self

    def predict(self, X: Any) -> Any:
        return (self._path.betas[-1] @ X.T).ravel() > -self._path.intercepts[-1]


def lasso(n_folds: int, with_adelie: bool = True) -> Contenders:
    contenders = ours("LogisticRegressionCV", cv=n_folds, rule="min")
    if with_adelie:
        apart = Path(sys.prefix, "adelie")  # it needs NumPy 1
        for name, n_threads in (("adelie (one thread)", 1), ("adelie", THREADS)):
            contenders[name] = InPython("adelie", partial(Adelie, n_folds, n_threads), apart)
    return contenders | {"glmnet": InR("glmnet", "lasso", (n_folds,))}


def boosting(n_rounds: int, n_leaves: int) -> Contenders:
    shared = {"n_estimators": n_rounds, "learning_rate": 0.1}
    lightgbm = shared | {"num_leaves": n_leaves, "n_jobs": THREADS, "verbose": -1}
    xgboost = shared | {"max_leaves": n_leaves, "max_depth": 0, "grow_policy": "lossguide"}
    xgboost |= {"n_jobs": THREADS, "enable_categorical": True}
    histograms = {"max_iter": n_rounds, "max_leaf_nodes": n_leaves, "early_stopping": False}
    return ours("GradientBoosting", max_leaf_nodes=n_leaves, **shared) | {
        "LightGBM": model("lightgbm", "lightgbm:LGBMClassifier", **lightgbm),
        "XGBoost": model("xgboost-cpu", "xgboost:XGBClassifier", **xgboost),
        "scikit-learn": sklearn("ensemble:HistGradientBoostingClassifier", **histograms),
    }


def sparse_boosting(n_rounds: int, n_leaves: int) -> Contenders:
    contenders = boosting(n_rounds, n_leaves)
    del contenders["scikit-learn"]  # it takes no sparse matrix
    return contenders


def served_boosting(n_rounds: int, depth: int) -> Contenders:
    symmetric = {"n_estimators": n_rounds, "depth": depth, "learning_rate": 0.1}
    quiet = {"thread_count": THREADS, "silent": True, "allow_writing_files": False}
    # YDF counts the root as a level.
    levelwise = {"num_trees": n_rounds, "max_depth": depth + 1, "validation_ratio": 0.0}
    return {
        "CatBoost": model("catboost", "catboost:CatBoostClassifier", **symmetric, **quiet),
        "YDF": InPython("ydf", partial(Yggdrasil, "GradientBoostedTreesLearner", **levelwise)),
    } | boosting(n_rounds, 2**depth)


def adaboost(n_rounds: int) -> Contenders:
    peer = sklearn("ensemble:AdaBoostClassifier", n_estimators=n_rounds)
    return ours("AdaBoost", n_estimators=n_rounds) | {"scikit-learn": peer}


def additive() -> Contenders:
    return ours("AdditiveLogistic") | {"mgcv bam": InR("mgcv", "additive")}


def net(n_units: int, max_iter: int, with_nnet: bool) -> Contenders:
    perceptron = {"activation": "logistic", "solver": "lbfgs", "alpha": 0.2, "tol": 1e-6}
    perceptron |= {"hidden_layer_sizes": [n_units], "max_iter": max_iter, "random_state": 0}
    contenders = ours("NeuralNet", hidden=n_units, decay=0.1, max_iter=max_iter, standardize=False)
    contenders["scikit-learn"] = sklearn("neural_network:MLPClassifier", **perceptron)
    if with_nnet:  # its memory grows with the square of the number of weights
        contenders["nnet"] = InR("nnet", "net", (n_units, max_iter))
    return contenders


def lda() -> Contenders:
    peer = sklearn("discriminant_analysis:LinearDiscriminantAnalysis", solver="lsqr")
    return ours("LDA") | {"scikit-learn": peer}


def word_bayes() -> Contenders:
    peer = sklearn("naive_bayes:MultinomialNB")
    return ours("NaiveBayes", density="multinomial") | {"scikit-learn": peer}
