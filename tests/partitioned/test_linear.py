"""Linear models fitted by partition, against the same fits in memory."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from support.partitions import cut

import separatrix as sx
from separatrix.linear import newton
from separatrix.linear.formula import training
from separatrix.linear.inference import groups


def table(n=600, seed=0):
    """Sorted by class, so that partitions lack classes, and the last ones the level "e"."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "a": rng.normal(size=n),
            "b": rng.lognormal(size=n) + 1000,
            "dose": rng.integers(4, size=n),
            "spend": rng.lognormal(size=n) * (rng.random(n) < 0.3),
            "site": rng.choice(list("abcd"), n),
            "arm": rng.choice(["drug", "placebo"], n),
        }
    )
    odds = rows.a + (rows.site == "b") - 0.3 * rows.dose
    rows["y"] = np.where(rng.random(n) < expit(odds), "yes", "no")
    rows["kind"] = np.digitize(odds + rng.logistic(size=n), [-1, 0.5])
    rows["counts"], rows["shares"] = rng.integers(4, size=n), rng.uniform(0.5, 1.5, n)
    rows["patient"] = rng.integers(60, size=n) * 1024
    rows = rows.sort_values("y", kind="stable", ignore_index=True)
    rows.loc[: 2 * n // 3 : 9, "site"] = "e"
    return rows


TABLE = table()
COLUMNS = ["a", "b", "dose", "spend", "site", "arm"]


def uneven(rows):
    n = len(rows)
    return cut(rows, [0, n // 7, 1, 0, n // 2])


def fit_both(model, rows=TABLE, columns=COLUMNS, y="y", **by_row):
    """Return the fits in memory and by partition, which must warn alike, and those warnings."""
    fits, messages = [], []
    for given in (rows, uneven(rows)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            vectors = {name: given[column] for name, column in by_row.items()}
            fits.append(type(model)(**model.get_params()).fit(given[columns], given[y], **vectors))
        messages.append([str(warning.message) for warning in caught])
    assert messages[0] == messages[1]
    return *fits, " ".join(messages[0])


def assert_same(model, *arguments, **options):
    local, parted, messages = fit_both(model, *arguments, **options)
    for name in ("coef_", "intercept_", "deviance_", "null_deviance_", "aic_", "_std_error"):
        if getattr(local, name, None) is not None:
            assert_allclose(getattr(parted, name), getattr(local, name), 1e-8, 1e-10, err_msg=name)
    assert str(parted.summary()) == str(local.summary())
    return messages


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ({}, {}),
        ({"positive": "no", "reference": {"site": "c"}}, {"sample_weight": "counts"}),
        ({}, {"y": "kind", "sample_weight": "shares"}),
        ({"alpha": 0.01, "penalty_factor": {"a": 0, "site": 0}}, {}),
        ({"C": 0.1, "class_weight": "balanced", "standardize": False}, {"y": "kind"}),
        ({"errors": "robust"}, {"y": "kind", "sample_weight": "counts"}),
        ({"errors": "robust"}, {"groups": "patient"}),
        ({"formula": "poly(b, 3) + spline(a) + C(dose) * arm", "reference": {"dose": 2}}, {}),
        ({"formula": "spline(a, df=3) + poly(b, 2)"}, {"sample_weight": "shares"}),
        ({"formula": "spline(a) + log(b) + offset(dose / 3)"}, {"sample_weight": "counts"}),
        ({"formula": "site:poly(a, 20)", "alpha": 0.1}, {"columns": ["site", "a"]}),
    ],
)
def test_logistic_regression_equals_the_fit_in_memory(settings, options):
    assert_same(sx.LogisticRegression(**settings), **options)


@pytest.mark.parametrize("y", ["y", "kind"])
def test_least_squares_equals_the_fit_in_memory(y):
    rows = TABLE.assign(near=TABLE.a + 1e-3 * TABLE.shares, twice=2 * TABLE.dose)
    columns = [*COLUMNS, "near", "twice"]
    assert "'twice' are aliased" in assert_same(sx.LeastSquares(), rows, columns, y)


def test_gaps_get_the_medians_of_the_whole():
    rows = TABLE.copy()
    rows.loc[:200:3, "a"], rows.loc[400::5, "site"] = np.nan, None
    assert_same(sx.LogisticRegression(missing="impute"), rows)


def test_many_rows_start_from_the_same_sample():
    """Or else the standard errors, which are from before the last step, would differ."""
    assert_same(sx.LogisticRegression(), table(24_000), ["a", "b"], sample_weight="counts")


def test_a_hessian_too_large_to_send_is_never_formed(monkeypatch):
    monkeypatch.setattr(newton, "_LARGEST_OPTIONAL_HESSIAN", 0)
    assert_same(sx.LogisticRegression(alpha=0.1), columns=["a", "arm"], y="kind")


def test_groups_and_tied_knots_come_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(groups, "_CELLS_PER_PASS", 300)
    monkeypatch.setattr(training, "_DISTINCT_PER_PASS", 50)
    model = sx.LogisticRegression(formula="spline(spend)", errors="robust")
    assert_same(model, groups="patient")


def test_aliased_levels_and_empty_cells_are_named():
    rows = TABLE[(TABLE.site != "a") | (TABLE.arm == "drug")]
    assert "1 of its 10 cells" in assert_same(sx.LogisticRegression(formula="site * arm"), rows)


@pytest.mark.parametrize("kind", ["a level", "a sum", "all but ties"])
def test_separation_is_reported_as_in_memory(kind):
    rows = TABLE.copy()
    if kind == "a level":
        rows.loc[:20, "site"] = "f"
    elif kind == "a sum":
        rows["b"] = np.where(rows.y == "yes", 0.1, -0.1) - rows.a
    else:
        rows["b"] = np.where(rows.y == "yes", 1, -1) * rows.spend**8 * 1e-3 - rows.dose
    assert "separate the classes" in fit_both(sx.LogisticRegression(), rows)[2]


@pytest.mark.parametrize(("value", "alpha"), [(-1e20, 0), (1e20, 0), (1e20, 0.1)])
def test_a_far_cell_is_treated_as_in_memory(value, alpha):
    rows = TABLE.copy()
    rows.loc[len(rows) // 7, "a"] = value  # a partition of its own, of the first class
    local, parted, messages = fit_both(sx.LogisticRegression(alpha=alpha), rows)
    assert ("in row 85" in messages) == (value > 0)
    assert parted.deviance_ == pytest.approx(local.deviance_, rel=1e-8)


def test_a_term_without_a_value_names_the_row_of_the_whole():
    rows = uneven(TABLE.assign(b=np.where(TABLE.index == 500, 0, TABLE.b)))
    with pytest.raises(ValueError, match="no finite value in row 500"):
        sx.LogisticRegression(formula="log(b)").fit(rows[COLUMNS], rows.y)


@pytest.mark.parametrize("settings", [{"firth": True}, {"alpha": 0.1, "l1_ratio": 0.5}])
def test_what_needs_all_rows_is_refused(settings):
    rows = uneven(TABLE)
    with pytest.raises((TypeError, ValueError), match="needs all rows at once"):
        sx.LogisticRegression(**settings).fit(rows[COLUMNS], rows.y)


def test_likelihood_tests_refit_by_partition():
    model, rows = sx.LogisticRegression(formula="a + arm", positive="no"), uneven(TABLE)
    model.fit(TABLE[COLUMNS], TABLE.y)
    for method, column in [(model.anova, "chi_square"), (model.profile_intervals, "lower")]:
        found, expected = (method(given[COLUMNS], given.y)[column] for given in (rows, TABLE))
        assert_allclose(found, expected, rtol=1e-7)
    with pytest.raises(ValueError, match="not the rows to which"):
        model.anova(rows[COLUMNS].assign(a=rows.b), rows.y)
    with pytest.raises((TypeError, ValueError), match="compute"):
        model.diagnostics(rows[COLUMNS], rows.y)


@pytest.mark.parametrize("y", ["y", "kind"])
def test_intervals_are_lazy_on_a_frame_and_as_ever_on_an_array(y):
    X = TABLE[["a", "b"]]
    model = sx.LogisticRegression().fit(X.to_numpy(), TABLE[y])
    expected = model.predict_interval(X.to_numpy())
    of_array = model.predict_interval(da.from_array(X.to_numpy(), (250, 2)))
    assert_allclose(of_array["lower"], expected["lower"])
    of_frame = model.predict_interval(uneven(X)).compute()
    if y == "kind":
        of_frame = of_frame.sort_values("class", kind="stable")
    assert_allclose(of_frame["upper"], expected["upper"])
    assert of_frame.index[: len(X)].equals(X.index)
