"""Each workload: a table, and the contenders that are timed on it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from benchmarks import data, methods
from benchmarks.methods import boosting, forest, lasso, ridge, sklearn_first, svm


@dataclass(frozen=True)
class Workload:
    title: str
    load: Callable[[], data.Split]
    contenders: methods.Contenders
    times_prediction: bool = False


def rows(n_rows: int, **shape: object) -> Callable[[], data.Split]:
    return partial(data.simulated, n_rows, **shape)


scaled_spam = partial(data.spam, standardized=True)
topics = partial(data.documents, 20_000, 20)

# By the first word of a workload's key.
FAMILIES = {
    "boosting": "Gradient boosting",
    "forest": "Random forest",
    "tree": "Tree with its cp table",
    "adaboost": "AdaBoost",
    "logistic": "Logistic regression",
    "lasso": "Lasso path",
    "additive": "Additive model",
    "svm": "SVM",
    "net": "Neural net",
    "lda": "LDA",
    "bayes": "Naive Bayes",
}

WORKLOADS = {
    "boosting-spam": Workload("Boosting, 200 x 8 leaves, spam", data.spam, boosting(200, 8)),
    "boosting-digits": Workload(
        "Boosting, 30 x 16 leaves, digits", data.digits, sklearn_first(boosting(30, 16))
    ),
    "boosting-large": Workload(
        "Boosting, 100 x 31 leaves, 1,000,000 rows", rows(1_000_000), boosting(100, 31)
    ),
    "boosting-deep": Workload(
        "Boosting, 50 x 255 leaves, 100,000 rows", rows(100_000), sklearn_first(boosting(50, 255))
    ),
    "boosting-wide": Workload(
        "Boosting, 30 x 16 leaves, 3,000 rows of 2,000 columns",
        rows(3000, n_columns=2000, n_test=4000),
        sklearn_first(boosting(30, 16)),
    ),
    "boosting-frame": Workload(
        "Boosting, 100 x 31 leaves, 300,000 rows with categories",
        partial(data.frame, 300_000),
        boosting(100, 31),
    ),
    "boosting-text": Workload(
        "Boosting, 50 x 31 leaves, 20,000 texts",
        partial(data.documents, 20_000, 2),
        methods.sparse_boosting(50, 31),
    ),
    "boosting-predict": Workload(
        "Boosting, 300 x 32 leaves, predicting 200,000 rows",
        rows(10_000, n_test=200_000),
        methods.served_boosting(300, 5),
        times_prediction=True,
    ),
    "forest-spam": Workload("Forest of 500, spam", data.spam, forest(500, 10)),
    "forest-digits": Workload("Forest of 500, digits", data.digits, forest(500, 16)),
    "forest-large": Workload("Forest of 50, exact, 100,000 rows", rows(100_000), forest(50, 6)),
    "forest-binned": Workload(
        "Forest of 50, 256 bins, 100,000 rows", rows(100_000), forest(50, 6, max_bins=256)
    ),
    "forest-wide": Workload(
        "Forest of 300, 500 rows of 20,000 columns",
        rows(500, n_columns=20_000, n_test=1000),
        sklearn_first(forest(300, 141)),
    ),
    "forest-classes": Workload(
        "Forest of 30, 20,000 rows in 100 classes", partial(data.blobs, 20_000, 100), forest(30, 5)
    ),
    "forest-frame": Workload(
        "Forest of 50, 100,000 rows with strings and gaps",
        partial(data.frame, 100_000, raw=True),
        methods.forest_on_text(50),
    ),
    "forest-predict": Workload(
        "Forest of 100, predicting 100,000 rows",
        rows(20_000, n_test=100_000),
        sklearn_first(forest(100, 6)),
        times_prediction=True,
    ),
    "tree-spam": Workload("Tree with cp table, spam", data.spam, methods.tree()),
    "tree-digits": Workload(
        "Tree with cp table, digits", data.digits, sklearn_first(methods.tree())
    ),
    "tree-large": Workload("Tree with cp table, 50,000 rows", rows(50_000), methods.tree()),
    "adaboost-spam": Workload("AdaBoost, 400 stumps, spam", data.spam, methods.adaboost(400)),
    "logistic-spam": Workload("Logistic, spam", scaled_spam, methods.logistic()),
    "logistic-large": Workload("Logistic, 1,000,000 rows", rows(1_000_000), methods.logistic()),
    "logistic-formula": Workload(
        "Logistic, an interaction and a spline, 1,000,000 rows",
        partial(data.with_arms, 1_000_000),
        methods.formula(),
    ),
    "logistic-levels": Workload(
        "Logistic, 500,000 rows with 1,300 levels",
        partial(data.frame, 500_000, data.MANY_LEVELS),
        methods.logistic_on_categories(),
    ),
    "logistic-float32": Workload(
        "Ridge logistic, 1,000,000 rows of float32",
        rows(1_000_000, dtype=np.float32),
        ridge(1e-6, 1_000_000, "newton-cholesky"),
    ),
    "logistic-digits": Workload(
        "Ridge logistic, digits", data.digits, ridge(1e-3, 7291, "newton-cg")
    ),
    "logistic-text": Workload(
        "Ridge logistic, 20,000 texts in 20 classes", topics, ridge(1e-5, 20_000, "newton-cg")
    ),
    "lasso-spam": Workload("Lasso path in 10 folds, spam", scaled_spam, lasso(10)),
    "lasso-wide": Workload(
        "Lasso path in 10 folds, 600 rows of 4,000 columns",
        rows(600, n_columns=4000, n_test=4000),
        lasso(10),
    ),
    "lasso-classes": Workload(
        "Lasso path in 5 folds, 5,000 rows in 10 classes",
        partial(data.blobs, 5000, 10),
        lasso(5, with_adelie=False),
    ),
    "additive-default": Workload("Additive, Default", data.default, methods.additive()),
    "additive-large": Workload("Additive, 50,000 rows", rows(50_000), methods.additive()),
    "svm-spam": Workload("SVM, spam", scaled_spam, svm(2, 0.03)),
    "svm-digits": Workload("SVM, digits", data.digits, sklearn_first(svm(10, 0.008))),
    "svm-large": Workload("SVM, 30,000 rows", rows(30_000), svm(1, 0.025)),
    "svm-classes": Workload(
        "SVM, 15,000 rows in 100 classes",
        partial(data.blobs, 15_000, 100, n_test=2000),
        sklearn_first(svm(1, 0.025)),
    ),
    "svm-small-classes": Workload(
        "SVM, 2,000 rows in 200 classes",
        partial(data.blobs, 2000, 200, n_test=1000),
        sklearn_first(svm(1, 0.025)),
    ),
    "svm-search": Workload(
        "SVM, 8 values of C in 5 folds, spam", scaled_spam, methods.svm_search(0.03)
    ),
    "svm-predict": Workload(
        "SVM, predicting 50,000 rows",
        rows(10_000, n_test=50_000),
        svm(1, 0.025),
        times_prediction=True,
    ),
    "svm-linear": Workload("Linear SVM, 200,000 rows", rows(200_000), methods.linear_svm(0.1)),
    "svm-text": Workload("Linear SVM, 20,000 texts in 20 classes", topics, methods.linear_svm(1)),
    "net-spam": Workload(
        "Neural net, 5 units, spam", scaled_spam, methods.net(5, 1000, with_nnet=True)
    ),
    "net-digits": Workload(
        "Neural net, 64 units, digits", data.digits, methods.net(64, 200, with_nnet=False)
    ),
    "lda-large": Workload("LDA, 1,000,000 rows", rows(1_000_000), methods.lda()),
    "bayes-text": Workload(
        "Multinomial naive Bayes, 100,000 texts in 20 classes",
        partial(data.documents, 100_000, 20, counts=True),
        methods.word_bayes(),
    ),
}
