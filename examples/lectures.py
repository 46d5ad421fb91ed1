"""Two lectures on classification, from start to end.

    python examples/lectures.py [--out FOLDER] [--digits FOLDER]

The lectures are S. Balakrishnan, Mostly Classification: Review 1 (Carnegie Mellon 36-462, 2019) and
A. Lee, Non-linear Classification Rules (Auckland STATS 784, 2017). This needs matplotlib.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import separatrix as sx

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("--out", type=Path, default="lectures", help="for the pictures and the report")
parser.add_argument("--digits", type=Path, help="where zip.train.gz and zip.test.gz are, or go")
options = parser.parse_args()
options.out.mkdir(parents=True, exist_ok=True)


def heading(title):
    print(f"\n{title}\n{'-' * len(title)}")


def keep(name, ax):
    ax.figure.savefig(options.out / f"{name}.png")
    plt.close(ax.figure)


heading("The Bayes rule, and how near each method comes")
X, y, _ = sx.datasets.simulate(500)
X_new, y_new, truth = sx.datasets.simulate(20_000, random_state=1)
print(f"Bayes error {sx.bayes_error(truth):.3f}")
# Training error falls with complexity; test error falls, and then rises.
svm = sx.Tuned(sx.SVM(C=5), {"gamma": [0.01, 0.1, 0.3, 1, 3, 10, 100]}).fit(X, y)
for model in (
    sx.LDA().fit(X, y),
    sx.QDA().fit(X, y),
    sx.NeuralNet().fit(X, y),
    svm.best_estimator_,
):
    print(f"{model!r:<22} test error {1 - model.score(X_new, y_new):.3f}")
keep("complexity", sx.plot.complexity(svm))
keep("boundary", sx.plot.boundary(svm.best_estimator_, X, y))
keep("losses", sx.plot.losses())

heading("Default: logistic regression, and whether it needs curves")
X, y = sx.datasets.load_default()
print(sx.LogisticRegression().fit(X, y).summary(), end="\n\n")
additive = sx.AdditiveLogistic().fit(X, y)
print(additive.terms_)  # an edf of about 1 is a straight line
print(f"Additive model, training error {1 - additive.score(X, y):.4f}")
keep("balance", sx.plot.partial(additive, "balance"))

heading("Default: judging labels and probabilities")
held_out = sx.cross_validate(sx.LogisticRegression(), X, y)
curve = sx.roc(y, held_out.proba)
print(sx.confusion(y, held_out.predictions), curve, sep="\n\n")
keep("roc", sx.plot.roc(curve))
keep("calibration", sx.plot.calibration(sx.calibration(y, held_out.proba)))

heading("Spam: a tree, grown large and pruned")
X, y = sx.datasets.load_spam()
tree = sx.ClassificationTree(cp=1e-4).fit(X, y)
pruned = tree.prune(0.0015)
print(tree.cp_table_, sx.confusion(y, pruned.predict(X)), sep="\n\n")
keep("cp", sx.plot.cp(tree))
keep("tree", sx.plot.tree(pruned))

heading("Spam: a support vector machine")
svm = sx.SVM(C=2, gamma=0.0292851548010902)
print(svm.fit(X, y).summary())
print(f"\n5-fold CV error {sx.cross_validate(svm, X, y, cv=5).error:.3f}")

heading("Spam: the closing comparison")
models = {
    "Linear": sx.LeastSquares(),
    "Logistic": sx.LogisticRegression(),
    "Lasso": sx.LogisticRegressionCV(),
    "Naive Bayes": sx.NaiveBayes(),
    "Tree": sx.ClassificationTree(),
    "AdaBoost": sx.AdaBoost(),
    "Boosted tree": sx.GradientBoosting(max_depth=4, max_leaf_nodes=16, cv=5),
    "Neural4": sx.NeuralNet(hidden=4),
    "Neural8": sx.NeuralNet(hidden=8),
    "SVM": sx.SVM(C=2),
    "Bagging": sx.Bagging(),
    "Random forest": sx.RandomForest(max_features=10),
}
result = sx.compare(X, y, models)
print(result)
print(f"\nThe forest's out-of-bag error is {result.models['Random forest'].oob_error_:.3f}.")
result.to_html(options.out / "spam.html")  # with each model's picture

if options.digits:
    heading("Zip-code digits")
    X, y, X_test, y_test = sx.datasets.fetch_zip(options.digits)
    lda = sx.LDA()
    for model in (lda, sx.SVM(C=10, gamma=0.008, standardize=False), sx.RandomForest()):
        n_wrong = np.sum(model.fit(X, y).predict(X_test) != y_test)
        print(f"{type(model).__name__}: {n_wrong} errors in {len(y_test)}")
    keep("digits", sx.plot.digits(X[:24], y[:24]))
    keep("projection", sx.plot.projection(lda, X, y))

print(f"\nThe pictures and the report are in {options.out}")
