"""The lecture's figures, and rpart's trees on categories and missing values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.files import reference

import separatrix as sx

RPART = reference("tree")

# Splits, training errors, cp and the relative CV error with row i in fold i mod 10.
SPAM_SUBTREES = np.array(
    [
        (0, 1813, 0.47655819, 1),
        (1, 949, 0.14892443, 0.55268),
        (2, 679, 0.04302261, 0.44291),
        (4, 523, 0.03088803, 0.32708),
        (5, 467, 0.01047987, 0.29344),
        (6, 448, 0.00827358, 0.27248),
        (7, 433, 0.00717044, 0.26531),
        (8, 420, 0.00597536, 0.25869),
        (14, 355, 0.00441258, 0.25372),
        (15, 347, 0.00358522, 0.23001),
        (19, 321, 0.00275786, 0.21897),
        (22, 306, 0.00257400, 0.21677),
        (25, 292, 0.00220629, 0.21456),
        (27, 284, 0.00211436, 0.21291),
        (33, 261, 0.00165472, 0.21180),
        (36, 252, 0.00110314, 0.20132),
        (43, 238, 0.00082736, 0.19857),
        (47, 232, 0.00055157, 0.20188),
        (53, 226, 0.00036771, 0.20463),
        (62, 220, 0.0001, 0.20739),
    ]
)


@pytest.fixture
def spam_tree(spam, instruction_set):
    return sx.ClassificationTree(cp=1e-4, cv=np.arange(4601) % 10).fit(*spam)


def test_the_cp_table_of_spam_is_exact(spam_tree):
    table = spam_tree.cp_table_
    n_splits, errors, cp, cv_rel_error = SPAM_SUBTREES.T
    assert_array_equal(table["n_splits"], n_splits)
    assert_allclose(table["rel_error"] * 1813, errors, rtol=1e-12)
    assert_allclose(table["cp"], cp, atol=5e-9)
    # The CV column comes from another implementation, and a tie can move a few rows.
    assert_allclose(table["cv_rel_error"], cv_rel_error, atol=5 / 1813)
    assert spam_tree.null_error_ == 1813 / 4601
    assert_allclose(table["cv_error"], table["cv_rel_error"] * 1813 / 4601)


def test_the_pruned_tree_of_the_lecture(spam_tree, spam):
    X, y = spam
    pruned = spam_tree.prune(0.0015)
    assert (pruned.n_leaves_, spam_tree.n_leaves_) == (37, 63)
    assert sx.confusion(y, pruned.predict(X)).matrix.tolist() == [[2670, 118], [134, 1679]]
    assert "Root node error: 1813/4601 = 0.394" in str(pruned.summary())


def test_the_two_rules_pick_their_rows(spam_tree):
    table = spam_tree.cp_table_
    error, least = table["cv_rel_error"], table["cv_rel_error"].argmin()
    within = np.flatnonzero(error <= error[least] + table["cv_rel_std"][least])[0]
    assert within < least
    assert spam_tree.prune("min").n_leaves_ == table["n_splits"][least] + 1
    assert spam_tree.prune("1se").n_leaves_ == table["n_splits"][within] + 1


def fit_as_rpart(case):
    settings = {name: case[name] or None for name in ("criterion", "priors", "loss")}
    tree = sx.ClassificationTree(
        cp=1e-9, cv=np.array(RPART["folds"]), max_depth=4, min_samples_split=40, **settings
    )
    train = RPART["train"]
    weight = train["weight"] if case["weighted"] else None
    return tree.fit(pd.DataFrame(train["x"]), train[case["label"]], weight)


@pytest.mark.parametrize("case", RPART["cases"].values(), ids=RPART["cases"])
def test_categories_and_missing_values_are_treated_as_in_rpart(case, instruction_set):
    tree = fit_as_rpart(case)
    train, test = pd.DataFrame(RPART["train"]["x"]), pd.DataFrame(RPART["test"])
    assert tree.n_leaves_ == case["n_leaves"]
    assert tree.cp_table_["rel_error"][-1] == pytest.approx(case["rel_error"], rel=1e-10)
    assert_allclose(tree.predict_proba(train[:100]), case["train_proba"], atol=1e-10)
    assert_allclose(tree.predict_proba(test), case["test_proba"], atol=1e-10)
    assert tree.predict(test).tolist() == case["predicted"]
    importance = [case["importance"].get(name, 0) for name in train]
    assert_allclose(tree.feature_importances_, importance, atol=1e-10)


# With a loss matrix rpart scores the held-out rows by its transpose.
@pytest.mark.parametrize("name", ["two_classes", "three_classes", "entropy", "weights", "priors"])
def test_the_cv_error_is_rparts(name):
    case = RPART["cases"][name]
    ours, theirs = fit_as_rpart(case).cp_table_, case["cp_table"]
    # Further down, rpart's approximate cp values prune the folds' trees at other places.
    assert_allclose(ours["cv_rel_error"][:2], theirs["xerror"][:2], rtol=1e-10)
    assert_allclose(ours["cv_rel_std"][:2], theirs["xstd"][:2], rtol=1e-10)
