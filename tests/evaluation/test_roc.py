import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import ndtr
from support.files import reference

import separatrix as sx

R = reference("evaluation")
Y, A, B = (np.array(R[name]) for name in "yab")
ROUNDING = 1e-12  # R's answers are stored to 15 digits, and both sides use closed forms


def tied_scores(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(40) % 3 == 0
    return y, rng.integers(8, size=40) + 2.0 * y, rng.integers(4, size=40)


@pytest.mark.parametrize("name", "ab")
def test_the_area_and_its_interval_match_proc(name):
    found, expected = sx.roc(Y, R[name]), R[f"area_{name}"]
    assert_allclose(found.auc, expected["auc"], rtol=ROUNDING)
    assert_allclose(found.auc_se**2, expected["variance"], rtol=ROUNDING)
    assert_allclose(found.auc_interval, expected["interval"], rtol=ROUNDING)
    narrow = sx.roc(Y, R[name], level=0.8)
    assert_allclose(narrow.auc_interval, expected["interval_80"], rtol=ROUNDING)


def test_the_curve_matches_proc():
    table = sx.roc(Y, A).table[::-1]
    assert table["threshold"][[0, -1]].tolist() == [-np.inf, np.inf]
    for name, values in R["points"].items():
        rows = slice(1, -1) if name == "threshold" else slice(None)
        assert_allclose(table[name][rows], np.array(values, float)[rows], atol=ROUNDING)


def test_the_paired_test_matches_proc():
    found = sx.compare_auc(Y, A, B)
    assert_allclose(found.difference, R["area_a"]["auc"] - R["area_b"]["auc"], rtol=ROUNDING)
    assert_allclose([found.z, found.p_value], [R["paired"]["z"], R["paired"]["p_value"]], ROUNDING)
    assert_allclose(found.difference_interval, R["paired"]["interval"], rtol=ROUNDING)
    assert f"{found.z:.3f}" in str(found)


@pytest.mark.parametrize("seed", range(10))
def test_the_area_counts_every_pair(seed):
    y, score, _ = tied_scores(seed)
    weight = np.random.default_rng(seed).random(len(y))
    wins = (np.sign(score[y][:, None] - score[~y]) + 1) / 2
    expected = np.average(wins, weights=np.outer(weight[y], weight[~y]))
    assert_allclose(sx.roc(y, score, sample_weight=weight).auc, expected, rtol=ROUNDING)
    assert_allclose(sx.roc(y, -score).auc, 1 - wins.mean(), rtol=ROUNDING)


@pytest.mark.parametrize("weight", [np.arange(150) % 4, np.full(150, 3)])
def test_a_weight_is_a_count(weight):
    rows = np.repeat(np.arange(150), weight)
    found, expected = sx.roc(Y, B, sample_weight=weight), sx.roc(Y[rows], B[rows])
    assert_allclose(found.auc_interval, expected.auc_interval, rtol=ROUNDING)
    assert_allclose(np.asarray(found.table), np.asarray(expected.table), rtol=ROUNDING)
    paired = sx.compare_auc(Y, A, B, sample_weight=weight)
    assert_allclose(paired.z, sx.compare_auc(Y[rows], A[rows], B[rows]).z, rtol=ROUNDING)


def test_weights_that_sum_to_one_give_the_area_and_say_that_its_error_is_unknown():
    with pytest.warns(sx.SuspiciousDataWarning, match="Weights are counts"):
        found = sx.roc(Y, A, sample_weight=np.full(150, 1 / 150))
    assert_allclose(found.auc, R["area_a"]["auc"], rtol=ROUNDING)
    assert np.isnan([found.auc_se, *found.auc_interval]).all()


def test_the_interval_covers_the_true_area_95_times_in_100():
    true_area = ndtr(np.sqrt(2))  # the two classes lie 2 standard deviations apart
    covered = []
    for seed in range(1000):
        _, y, proba = sx.datasets.simulate(600, shape="linear", random_state=seed)
        lower, upper = sx.roc(y, proba).auc_interval
        covered.append(lower <= true_area <= upper)
    assert np.mean(covered) == pytest.approx(0.95, abs=0.021)  # 3 standard errors


@pytest.mark.parametrize("seed", range(10))
def test_each_threshold_is_the_best_that_meets_its_aim(seed):
    y, score, _ = tied_scores(seed)
    curve = sx.roc(y, score)

    def rates(threshold):
        return np.mean(score[y] >= threshold), np.mean(score[~y] < threshold)

    def cost(threshold):
        return np.sum(5 * (y & (score < threshold)) + 2 * (~y & (score >= threshold)))

    cuts = [*np.unique(score), np.inf]
    for aim in (0, 0.5, 0.9, 1):
        sensitive = [rates(cut)[::-1] for cut in cuts if rates(cut)[0] >= aim]
        assert rates(curve.threshold_for(sensitivity=aim))[::-1] == max(sensitive)
        specific = [rates(cut) for cut in cuts if rates(cut)[1] >= aim]
        assert rates(curve.threshold_for(specificity=aim)) == max(specific)
    assert cost(curve.threshold_for(loss=[[0, 2], [5, 0]])) == min(map(cost, cuts))


def test_a_loss_follows_the_order_of_the_classes_whichever_is_positive():
    upwards = sx.roc(Y, B).threshold_for(loss=[[0, 1], [3.7, 0]])
    assert sx.roc(Y, -B, positive=0).threshold_for(loss=[[0, 1], [3.7, 0]]) == -upwards


def test_another_prevalence_acts_like_weighting_the_classes():
    weight = np.where(Y == 1, 5 / Y.sum(), 95 / (1 - Y).sum())
    loss = [[0, 1], [9, 0]]
    expected = sx.roc(Y, B, sample_weight=weight).threshold_for(loss=loss)
    assert sx.roc(Y, B).threshold_for(loss=loss, prevalence=0.05) == expected
    assert expected > sx.roc(Y, B).threshold_for(loss=loss)


@pytest.mark.parametrize("pair", [(1.0, np.nextafter(1, 2)), (1e308, 1.7e308), (0, 5e-324)])
def test_a_threshold_parts_any_two_numbers(pair):
    curve = sx.roc([0, 0, 1, 1], np.repeat(pair, 2))
    assert pair[0] < curve.threshold_for(sensitivity=1) <= pair[1]
    assert curve.auc_interval == (1, 1)


def test_one_class_is_set_against_the_rest():
    _, y, proba = sx.datasets.simulate(200, n_classes=3)
    labels = np.array(["a", "b", "c"])[y]
    found, expected = sx.roc(labels, proba, positive="a"), sx.roc(y == 0, proba[:, 0])
    assert (found.positive, found.auc) == ("a", expected.auc)
    loss = [[0, 1], [4, 0]]
    assert found.threshold_for(loss=loss) == expected.threshold_for(loss=loss)
    with pytest.raises(ValueError, match=r"3 classes.*positive="):
        sx.roc(labels, proba)


def test_scores_that_rank_alike_do_not_differ():
    same = sx.compare_auc(Y, A, np.exp(A))
    assert (same.difference, same.z, same.p_value) == (0, 0, 1)
    assert sx.compare_auc(Y, Y, np.zeros(150)).p_value == 0


@pytest.mark.parametrize("kind", [list, pd.Series, pl.Series])
def test_lists_and_series_are_read(kind):
    labels = np.array(["no", "yes"])[Y].tolist()
    assert_array_equal(sx.roc(kind(labels), kind(R["b"])).auc, sx.roc(Y, B).auc)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sx.roc([1, 1], [0.1, 0.2]), "1 class"),
        (lambda: sx.roc([], []), "no rows"),
        (lambda: sx.roc([0, 1], [0.1, np.nan]), "score is nan in row 1"),
        (lambda: sx.roc([0, 1], np.ma.array([1, 2], mask=[1, 0])), "score is nan in row 0"),
        (lambda: sx.roc([0, 1], ["a", "b"]), "score must hold real numbers"),
        (lambda: sx.roc([0, 1], [1, 2, 3]), "3 rows, but y has 2"),
        (lambda: sx.roc([0, 1], np.ones((2, 3))), "3 columns, but y has 2 classes"),
        (lambda: sx.roc([0, 1], [1, 2], positive="1"), "positive is '1'"),
        (lambda: sx.roc([0, 1], [1, 2], sample_weight=[0, 1]), "sample_weight leaves only 1"),
        (lambda: sx.roc(Y, A, level=95), "level is 95"),
        (lambda: sx.compare_auc(Y, A, B[1:]), "score_b has 149 rows"),
        (lambda: sx.roc(Y, A).threshold_for(), "exactly one"),
        (lambda: sx.roc(Y, A).threshold_for(sensitivity=90), "sensitivity is 90"),
        (lambda: sx.roc(Y, A).threshold_for(specificity=0.9, prevalence=0.1), "with loss"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
