import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import confusion_matrix, precision_score, recall_score
from support.files import reference

import separatrix as sx

TRUTH, GUESS = ["ham", "ham", "spam", "spam"], ["ham", "spam", "ham", "spam"]


def from_counts(*counts, **settings):
    return sx.confusion(TRUTH, GUESS, sample_weight=counts, **settings)


def test_the_lectures_matrix_gives_its_four_measures():
    counts = [2670, 118, 134, 1679]
    found = sx.confusion(np.repeat(TRUTH, counts), pd.Categorical(np.repeat(GUESS, counts)))
    assert_array_equal(found.matrix, np.reshape(counts, (2, 2)), strict=True)
    assert (found.positive, found.error) == ("spam", 252 / 4601)
    assert (found.sensitivity, found.specificity) == (1679 / 1813, 2670 / 2788)
    assert (found.ppv, found.npv) == (1679 / 1797, 2670 / 2804)
    assert str(found) == str(from_counts(*counts))
    turned = from_counts(*counts, positive="ham")
    assert (turned.sensitivity, turned.ppv) == (found.specificity, found.npv)


@pytest.mark.parametrize("case", reference("evaluation")["exact"])
def test_the_intervals_match_binom_test(case):
    table = from_counts(
        3, 2, case["total"] - case["count"], case["count"], level=case["level"]
    ).table
    row = table[table["measure"] == "sensitivity"]
    # Both sides invert the beta distribution by iteration.
    assert_allclose([*row["lower"], *row["upper"]], case["interval"], rtol=1e-9)


def test_many_classes_get_figures_for_each():
    rng = np.random.default_rng(0)
    y, guess, weight = rng.integers(4, size=200), rng.integers(4, size=200), rng.random(200)
    found = sx.confusion(y, guess, sample_weight=weight)
    assert found.positive is None
    assert_allclose(found.matrix, confusion_matrix(y, guess, sample_weight=weight))
    assert_allclose(found.sensitivity, recall_score(y, guess, average=None, sample_weight=weight))
    assert_allclose(found.ppv, precision_score(y, guess, average=None, sample_weight=weight))
    alone = sx.confusion(y == 2, guess == 2, sample_weight=weight)
    chosen = sx.confusion(y, guess, positive=2, sample_weight=weight)
    assert_allclose([chosen.specificity, found.by_class["specificity"][2]], alone.specificity)
    assert_allclose(found.table[found.table["class"] == "2"]["upper"], alone.table["upper"][1:])
    assert "against the rest" in str(found)


def test_predictive_values_at_another_prevalence_follow_bayes_theorem():
    found = from_counts(950, 50, 10, 90)
    rare = found.at_prevalence(0.01)
    assert_allclose(rare["estimate"], [0.009 / (0.009 + 0.0495), 0.9405 / (0.9405 + 0.001)])
    assert_allclose(found.at_prevalence(100 / 1100)["estimate"], [found.ppv, found.npv])
    perfect = from_counts(20, 0, 0, 20).at_prevalence(0.1)
    assert np.all((perfect["lower"] < 1) & (perfect["upper"] == 1))


def test_the_intervals_at_another_prevalence_cover_the_truth():
    rng = np.random.default_rng(0)
    truth = from_counts(90, 10, 20, 80).at_prevalence(0.02)["estimate"]
    covered = []
    for caught, cleared in rng.binomial([150, 300], [0.8, 0.9], size=(1000, 2)):
        table = from_counts(cleared, 300 - cleared, 150 - caught, caught).at_prevalence(0.02)
        covered.append((table["lower"] <= truth) & (truth <= table["upper"]))
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=0.021)  # 3 standard errors


def test_a_share_of_no_rows_is_nan():
    found = sx.confusion([0, 0, 0], [0, 1, 0])
    assert np.isnan(found.sensitivity)
    assert (found.ppv, found.table["lower"][1], found.table["upper"][1]) == (0, 0, 1)
    assert sx.confusion(["a", "a"], ["a", "a"]).error == 0


def test_labels_match_by_value_across_types():
    assert sx.confusion([False, True, True], [0.0, 1.0, 0.0]).matrix.tolist() == [[1, 0], [1, 1]]


def test_labels_stay_text_in_html():
    html = sx.confusion(["<b>", "<script>"], ["<b>", "<b>"])._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


@pytest.mark.parametrize(
    ("predicted", "message"),
    [
        ([0.2, 0.9], "use roc or calibration"),
        (["0", "1"], "labels of the same kind"),
        ([0, None], "predicted is missing"),
        ([0], "predicted has 1 values"),
    ],
)
def test_bad_predictions_are_named(predicted, message):
    with pytest.raises(ValueError, match=message):
        sx.confusion([0, 1], predicted)
