"""AutoBoosting learns what there is to learn, and nothing where there is nothing."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.boosting import noisy_category
from support.models import mixed

import separatrix as sx
from separatrix._base.data.resampling import draw_folds
from separatrix._base.data.training import read_training_data
from separatrix._core.runtime import Run
from separatrix.ensembles import auto_boosting, binning, booster, fold_boosters, out_of_fold
from separatrix.ensembles.auto_recipe import STRIDE, Recipe
from separatrix.ensembles.derived_columns import DATE_PARTS, date_part


def log_loss(proba, y):
    return -np.log(proba[np.arange(len(y)), np.asarray(y, dtype=int)]).mean()


def shops(n_rows, seed):
    """The label goes by a shop of 150, and by a pair of small categories, neither of use alone."""
    effects, rng = np.random.default_rng(0), np.random.default_rng(seed)
    shop, (day, aisle) = rng.permutation(n_rows) % 150, rng.integers(8, size=(2, n_rows))
    odds = (
        effects.normal(size=150)[shop] + 1.5 * (-1.0) ** effects.permutation(8)[(day + aisle) % 8]
    )
    codes = {"shop": shop, "day": day, "aisle": aisle, "till": rng.permutation(n_rows) % 100}
    X = pd.DataFrame(codes).astype("category").assign(noise=rng.normal(size=n_rows))
    truth = 1 / (1 + np.exp(-odds))
    return X, rng.random(n_rows) < truth, np.column_stack([1 - truth, truth])


@pytest.fixture(scope="module")
def shop_model():
    return sx.AutoBoosting().fit(*shops(3000, 1)[:2])


def test_levels_and_their_crosses_are_learned(shop_model):
    X, y, truth = shops(6000, 2)
    assert log_loss(shop_model.predict_proba(X), y) < log_loss(truth, y) + 0.05
    assert shop_model.settings_["encoded"] == ["shop", "till"]
    assert shop_model.settings_["crossed"] == [("day", "aisle")]
    assert "Crossed: day by aisle." in shop_model.summary()


def test_importances_speak_of_the_given_columns(shop_model):
    importances = shop_model.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:3].min() > 3 * importances[3:].max()


def test_out_of_fold_answers_are_as_good_as_those_for_new_rows(shop_model):
    (_, y, truth), (X_new, y_new, truth_new) = shops(3000, 1), shops(6000, 2)
    excess = log_loss(shop_model.oof_proba_, y) - log_loss(truth, y)
    excess_new = log_loss(shop_model.predict_proba(X_new), y_new) - log_loss(truth_new, y_new)
    assert excess == pytest.approx(excess_new, abs=0.02)
    assert f"{log_loss(shop_model.oof_proba_, y):.4f}" in shop_model.summary()


def test_an_unseen_level_gets_the_average_effect(shop_model):
    X = shops(1500, 3)[0]
    with pytest.warns(sx.UnseenLevelWarning):
        unseen = shop_model.predict_proba(X.assign(shop="new"))
    assert unseen[:, 1].mean() == pytest.approx(shop_model.predict_proba(X)[:, 1].mean(), abs=0.05)


def test_the_model_is_the_mean_of_its_fold_models(monkeypatch):
    parts, average = [], fold_boosters.average
    monkeypatch.setattr(auto_boosting, "average", lambda m, t: parts.extend(m) or average(m, t))
    X, y = mixed(200, 3, gaps=True)
    model = sx.AutoBoosting(cv=3).fit(X, y)
    rows = model._derived.extend(model._encode(X, Run(1)))
    scores = [next(part.scores(rows, [part.n_rounds], Run(1))) for part in parts]
    assert len(scores) == 3
    assert_allclose(model.decision_function(X), np.mean(scores, axis=0), atol=1e-12)


@pytest.mark.parametrize("groups", [None, np.arange(600) // 3], ids=["rows", "groups"])
def test_folds_that_take_turns_give_the_same_bits(groups, monkeypatch):
    (X, y), recipe = shops(600, 1)[:2], Recipe.for_table
    monkeypatch.setattr(
        Recipe, "for_table", lambda data: replace(recipe(data), subsample=0.8, most_rounds=30)
    )
    expected = sx.AutoBoosting(cv=3).fit(X, y, groups=groups)
    monkeypatch.setattr(fold_boosters, "_LEAST_ROWS_FOR_TURNS", 0)
    found = sx.AutoBoosting(cv=3).fit(X, y, groups=groups)
    assert_array_equal(found.risk_, expected.risk_)
    assert_array_equal(found.predict_proba(X), expected.predict_proba(X))


def test_buffers_change_no_bit(shop_model, monkeypatch):
    monkeypatch.setattr(binning, "_BUFFER_CELLS", 1)
    X, y, _ = shops(3000, 1)
    expected = shop_model.predict_proba(X)
    monkeypatch.setattr(booster, "_CELLS_AT_ONCE", 9999)
    assert_array_equal(sx.AutoBoosting(n_jobs=3).fit(X, y).predict_proba(X), expected)


@pytest.mark.filterwarnings("ignore::separatrix.UnseenLevelWarning")
@pytest.mark.parametrize(("n_rows", "seed"), [(60, 0), (60, 1), (60, 2), (1000, 0), (20_000, 0)])
def test_noise_is_no_worse_than_a_constant(n_rows, seed):
    X = noisy_category(n_rows + 2000, 20, seed)[0]
    y = np.random.default_rng(seed + 9).random(n_rows + 2000) < 0.3
    model = sx.AutoBoosting(cv=3 if n_rows > 1000 else None).fit(X[:n_rows], y[:n_rows])
    constant = np.tile(np.bincount(y[:n_rows]) / n_rows, (2000, 1))
    assert log_loss(model.predict_proba(X[n_rows:]), y[n_rows:]) < 1.01 * log_loss(
        constant, y[n_rows:]
    )


def test_trees_whose_gain_could_be_chance_are_shrunk(monkeypatch):
    X, y = noisy_category(300, 5, 0)
    full = sx.AutoBoosting(cv=3).fit(X, y)
    monkeypatch.setattr(out_of_fold, "_EVIDENCE", (0, 20))
    shrunk = sx.AutoBoosting(cv=3).fit(X, y)
    start, trust = full._boosted.start, shrunk.settings_["trust"]
    assert 0 < trust < full.settings_["trust"] == 1
    assert_allclose(
        shrunk.decision_function(X) - start, trust * (full.decision_function(X) - start)
    )
    assert np.ptp(shrunk.oof_proba_) < np.ptp(full.oof_proba_)
    assert "could be chance" in shrunk.summary()


def test_a_level_for_each_group_is_no_signal_and_the_summary_says_so():
    groups = np.repeat(np.arange(80), 8)
    X, y = {"subject": np.char.add("s", groups.astype(str))}, groups % 2
    assert sx.AutoBoosting().fit(X, y).score(X, y) == 1
    model = sx.AutoBoosting().fit(X, y, groups=groups)
    assert model.settings_["n_estimators"] == 0
    assert_allclose(model.predict_proba(X), 0.5)
    assert "no better than a constant" in model.summary()


def test_a_diagonal_between_correlated_columns_is_found_in_any_units():
    size, shape, noise = np.random.default_rng(0).normal(size=(3, 2300))
    X, y = np.column_stack([size + shape / 9, noise, 7e5 - 1e3 * (size - shape / 9)]), shape > 0
    model = sx.AutoBoosting(cv=3).fit(X[:300], y[:300])
    assert model.settings_["contrasts"] == [("x0", "x2")]
    assert model.score(X[300:], y[300:]) > 0.95
    assert model.feature_importances_[1] < 0.02
    assert np.isfinite(model.predict_proba([[1.7e308, 0, -1.7e308], [np.nan, 0, 0]])).all()


def test_parts_of_dates_are_those_of_pandas():
    seconds = np.random.default_rng(0).integers(-4e9, 4e9, 500)
    dates = pd.to_datetime(seconds, unit="s")
    expected = dates.hour, dates.day_of_week, dates.day - 1, dates.month - 1
    for part, values in zip(DATE_PARTS, expected, strict=True):
        assert_array_equal(date_part(np.r_[seconds, np.nan], part), np.r_[values, np.nan])


def test_weekdays_and_hours_carry_over_to_later_dates():
    when = pd.Series(pd.date_range("2021-01-01", periods=1500, freq="197min"))
    X, y = pd.DataFrame({"when": when}), (when.dt.day_of_week < 5) & when.dt.hour.between(9, 17)
    model = sx.AutoBoosting(cv=sx.ByTime("when")).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.99
    assert model.settings_["date_parts"] == [("when", part) for part in DATE_PARTS[:3]]
    assert_array_equal(np.isnan(model.oof_proba_[:, 0]), np.arange(1000) < 250)


def test_under_by_time_the_latest_rows_are_learned_from():
    x = np.random.default_rng(0).normal(size=800)
    X, y = {"day": np.arange(800), "x": x}, (x > 0) | (np.arange(800) >= 760)
    model = sx.AutoBoosting(cv=sx.ByTime("day")).fit(X, y)
    assert model.settings_["n_models"] == 1
    assert model.predict({"day": [790], "x": [-1.0]})


def test_weights_tilt_the_answer_and_their_scale_does_not():
    X, y = noisy_category(600, 12, 0)
    weight = np.where(y, 3.3, 0.7)
    plain, tilted, scaled = (
        sx.AutoBoosting(cv=3).fit(X, y, w).decision_function(X)
        for w in (None, weight, weight / 2**20)
    )
    assert np.mean(tilted - plain) == pytest.approx(np.log(3.3 / 0.7), abs=0.3)
    assert_allclose(scaled, tilted, atol=1e-9)


def test_it_fits_on_given_folds_and_stops_at_a_deadline():
    data = read_training_data(*noisy_category(600, 12, 0), None, Run(1))
    model, folds = sx.AutoBoosting(), draw_folds(data, 3, 0)
    answers = model._fit_on_folds(data, folds, Recipe.for_table(data), time.time())
    assert len(model.risk_) == model.best_round_ == STRIDE
    for fold, proba in zip(folds, answers, strict=True):
        assert_allclose(model.oof_proba_[fold.test], proba)


def test_one_group_is_refused():
    with pytest.raises(ValueError, match="groups has one value only"):
        sx.AutoBoosting().fit([[0], [1], [2]], [0, 1, 1], groups=[7, 7, 7])
