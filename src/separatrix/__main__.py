"""The demo, on a table of spam: ``python -m separatrix``."""

import argparse
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import separatrix as sx
from separatrix._base.support.types import Array

# The settings and errors that the demo repeats are from this analysis of the same table.
_SOURCE = "A. Lee, Non-linear Classification Rules (Auckland STATS 784, lecture 9, 2017)"
_LECTURE_CP = 0.0015
_LECTURE_GAMMA = 0.0292851548010902
_N_SPLITS = 5


def main(arguments: Sequence[str] | None = None) -> None:
    report = _parse(arguments)
    sx.show_config()
    X, y = sx.datasets.load_spam()

    with _step(f"A classification tree on all {len(X):,} e-mails"):
        _show_tree(X, y)
    with _step("A support vector machine"):
        print(sx.SVM(C=2, gamma=_LECTURE_GAMMA).fit(X, y).summary())
    with _step("Every family on one split"):
        comparison = sx.compare(X, y)
        print(comparison)
    with _step("Our errors beside published ones"):
        print(f"The published errors are from {_SOURCE}.")
        print(f"They come from one split. Ours are the mean of {_N_SPLITS}, each 75 to 25.")
        print("The forest's training error is out of bag, and ours is that of the first split.\n")
        print(_beside_the_lecture(X, y))
    if report is not None:
        with _step("The report"):
            comparison.to_html(report)
            print(f"Wrote {report}")


def _parse(arguments: Sequence[str] | None) -> Path | None:
    parser = argparse.ArgumentParser(
        prog="python -m separatrix",
        description="Analyse the spam data with a tree and an SVM, and compare every family.",
    )
    parser.add_argument(
        "--report", type=Path, metavar="PATH", help="also write the comparison as an HTML page"
    )
    report: Path | None = parser.parse_args(arguments).report
    if report is not None:
        if report.is_dir() or not report.parent.is_dir():
            parser.error(f"--report needs a file in a folder that exists, not {report}")
        if find_spec("matplotlib") is None:
            parser.error("--report needs matplotlib: pip install matplotlib")
    return report


@contextmanager
def _step(title: str) -> Iterator[None]:
    print(f"\n{title}\n{'=' * len(title)}\n", flush=True)
    start = time.perf_counter()
    yield
    print(f"\n({time.perf_counter() - start:.2f} seconds)", flush=True)


def _show_tree(X: sx.Table, y: Array) -> None:
    tree = sx.ClassificationTree(cp=1e-4).fit(X, y)
    print(tree.cp_table_)
    pruned = tree.prune(_LECTURE_CP)
    print(f"\nPruned at cp = {_LECTURE_CP}, it has {pruned.n_leaves_} leaves.\n")
    print(sx.confusion(y, pruned.predict(X)))
    row = tree.cp_table_[tree.cp_table_["n_splits"] == pruned.n_leaves_ - 1]
    print(
        f"\nCV error = relative CV error x null error = {row['cv_rel_error'][0]:.5f} x "
        f"{tree.null_error_:.5f} = {row['cv_error'][0]:.4f}"
    )


def _beside_the_lecture(X: sx.Table, y: Array) -> sx.Table:
    # Each model, with its published training and test error.
    rows: dict[str, tuple[Any, float, float]] = {
        "Linear": (sx.LeastSquares(), 0.110, 0.115),
        "Logistic": (sx.LogisticRegression(), 0.080, 0.115),
        "Tree": (sx.ClassificationTree(), 0.097, 0.106),
        "Boosted tree": (sx.GradientBoosting(max_depth=4, max_leaf_nodes=16), 0.058, 0.072),
        "Neural8": (sx.NeuralNet(hidden=8), 0.011, 0.068),
        "SVM": (sx.SVM(C=2), 0.040, 0.067),
        "Neural4": (sx.NeuralNet(hidden=4), 0.031, 0.065),
        "Random forest": (sx.RandomForest(max_features=10), 0.049, 0.048),
    }
    models, lecture_train, lecture_test = zip(*rows.values(), strict=True)
    result = sx.compare(X, y, dict(zip(rows, models, strict=True)), repeats=_N_SPLITS)
    ours = result.table[[result.table["model"].tolist().index(name) for name in rows]]
    forest = ours["model"] == "Random forest"
    train = np.where(forest, result.models["Random forest"].oob_error_, ours["train_error"])
    return sx.Table(
        {
            "method": ours["model"],
            "lecture_train": lecture_train,
            "lecture_test": lecture_test,
            "our_train": train.round(3),
            "our_test": ours["test_error"].round(3),
            "our_test_se": ours["test_error_se"].round(3),
            "seconds": ours["seconds"].round(3),
        }
    )


if __name__ == "__main__":
    main()
