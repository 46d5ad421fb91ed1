import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from sklearn.metrics import average_precision_score, log_loss
from support.files import reference

import separatrix as sx

R = reference("validation")
y, p = np.array(R["y"]), np.array(R["p"])
FIGURES = ["estimate", "lower", "upper"]


def figures(result, group="all"):
    table = result.table[result.table["group"] == group]
    return dict(zip(table["measure"].tolist(), np.asarray(table[FIGURES]), strict=True))


def test_the_measures_are_those_of_r_and_scikit_learn():
    result = sx.validate(y, p)
    found = figures(result)
    ours = [found[name][0] for name in ("auc", "brier", "slope")]
    assert_allclose(ours, list(R["val_prob"].values()), rtol=1e-4)  # rms bins the risks for its C
    for name in ("slope", "in_the_large", "observed_expected"):
        assert_allclose(found[name], R[name], rtol=1e-6)
    assert_allclose(found["auc"][1:], sx.roc(y, p).auc_interval)
    assert found["log_loss"][0] == pytest.approx(log_loss(y, p))
    assert found["average_precision"][0] == pytest.approx(average_precision_score(y, p))
    ends = np.asarray(result.curve[["observed", "lower", "upper"]])[[0, -1]]
    assert_allclose(ends, R["curve_at_ends"], rtol=1e-6)


def test_the_intervals_cover_what_a_large_sample_gives():
    rng = np.random.default_rng(0)

    def validated(n_rows):
        x = rng.normal(size=n_rows)
        return sx.validate(rng.random(n_rows) < expit(x - 1.5), expit(1.3 * x - 1.3)).table

    truth = validated(400_000)["estimate"]
    tables = [validated(600) for _ in range(300)]
    coverage = np.mean([(t["lower"] < truth) & (truth < t["upper"]) for t in tables], axis=0)
    # Three standard errors of 300 trials. The events' exact limits err on the safe side.
    assert np.all(coverage > 0.91)
    assert np.all(coverage[:-1] < 0.99)


def test_subgroups_are_measured_alone_and_weights_are_counts():
    site, weight = np.resize(["north", "south"], len(y)), np.arange(len(y)) % 3
    result = sx.validate(y, p, by=site, sample_weight=weight)
    assert result.groups["group"].tolist() == ["all", "north", "south"]
    rows = np.flatnonzero(site == "south").repeat(weight[site == "south"])
    alone = figures(sx.validate(y[rows], p[rows]))
    assert_allclose(list(figures(result, "south").values()), list(alone.values()), rtol=1e-7)


def test_a_subgroup_of_one_class_or_named_all():
    by = np.where((y == 0) & (p < 0.2), "all", "others")
    with pytest.warns(sx.RareClassWarning, match="'all' have rows of one class"):
        result = sx.validate(y, p, by=by)
    assert result.groups["group"].tolist() == ["(all)", "all", "others"]
    assert np.isnan(figures(result)["auc"]).all()
    assert figures(result)["observed_expected"][0] == 0


@pytest.mark.parametrize(
    ("distort", "words"),
    [
        (lambda x: x, "Neither"),
        (lambda x: x + 1, "too high"),
        (lambda x: 2 * x, "too extreme"),
        (lambda x: x / 2, "too cautious"),
        (lambda x: 0 * x, "not shown to rank"),
    ],
)
def test_the_verdict_names_the_fault(distort, words):
    x, outcome = np.tile(np.linspace(-2, 2, 21), 2), np.repeat([0, 1], 21)
    expected_rows = np.round(100 * expit(np.where(outcome, x, -x)))
    assert words in sx.validate(outcome, expit(distort(x)), sample_weight=expected_rows).verdict


@pytest.mark.parametrize("risk", [y, 1 - y, 0 * y, np.where(p > 0.5, 0.7, 0.1)])
def test_certain_or_constant_risks_still_give_a_result(risk):
    result = sx.validate(y, risk)
    assert figures(result)["brier"][0] == pytest.approx(np.mean((y - risk) ** 2))
    assert np.isfinite(np.asarray(result.curve)).all()


def test_scores_and_continuous_subgroups_are_refused():
    with pytest.raises(ValueError, match="from 0 to 1"):
        sx.validate(y, logit(p))
    with pytest.raises(ValueError, match="1,000 subgroups"):
        sx.validate(np.tile(y, 5), np.tile(p, 5), by=np.arange(5 * len(y)))


def test_net_benefit_counts_the_treated():
    weight, thresholds = np.arange(len(y)) % 3, [0.3, 0, p[0], 0.999]
    table = sx.net_benefit(y, p, thresholds, sample_weight=weight)
    for t, model, treat_all in np.asarray(table):
        gain = np.where(y == 1, 1, -t / (1 - t))
        assert model == pytest.approx(np.average(gain * (p >= t), weights=weight))
        assert treat_all == pytest.approx(np.average(gain, weights=weight))
    assert len(sx.net_benefit(y, p)) == 99
    with pytest.raises(ValueError, match="below 1"):
        sx.net_benefit(y, p, [5, 10])


def test_risks_of_the_other_class_are_called_backwards():
    verdict = sx.validate(y, 1 - p).verdict
    assert "backwards" in verdict
    assert "positive=" in verdict
    assert "too extreme" not in verdict


def test_the_verdict_heeds_calibration_in_the_large():
    """Where risks are near 0 and 1, that interval is much narrower than the ratio's."""
    risk = np.repeat([0.05, 0.95], 1000)
    y = np.concatenate([np.arange(1000) < 38, np.arange(1000) < 935])
    result = sx.validate(y, risk)
    upper = dict(zip(result.table["measure"], result.table["upper"], strict=True))
    assert upper["in_the_large"] < 0
    assert upper["observed_expected"] > 1
    assert "too high" in result.verdict
