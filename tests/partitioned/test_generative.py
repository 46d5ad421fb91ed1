"""LDA, QDA and naive Bayes by partition equal their fits to the whole table."""

import warnings

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from support.partitions import cut

import separatrix as sx
from separatrix._base.support.dask_partitions import DaskPartitions

N_ROWS = 420
SIZES = [0, 150, 1, 0, 120]
ATTRIBUTES = ["priors_", "means_", "covariance_", "shrinkage_", "scalings_", "coef_", "intercept_"]
FORGIVING = [
    sx.LDA(),
    sx.QDA(shrinkage="auto"),
    sx.NaiveBayes(),
    sx.NaiveBayes(density="kernel"),
]


def sorted_by_class(n_rows=N_ROWS):
    rng = np.random.default_rng(0)
    code = np.sort(rng.choice(3, n_rows, p=[0.5, 0.3, 0.2]))
    return pd.DataFrame(
        {
            "dose": rng.normal(code, 1 + code),
            "age": 1e5 + rng.gamma(2 + code),
            "site": rng.choice(["north", "east", "west"], n_rows),
            "visits": rng.poisson(1 + code),
            "calls": rng.poisson(2, n_rows),
            "smoker": rng.random(n_rows) < 0.3 + 0.2 * code,
            "y": np.array(["low", "mid", "high"])[code],
        }
    )


def fit_both_ways(model, table, sizes=SIZES):
    """Return the fit by partition and its warnings, having checked them against the local ones."""
    columns = [name for name in table if name not in ("y", "weight")]
    fits = []
    for rows in (table, cut(table, sizes)):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            weight = rows["weight"] if "weight" in table else None
            fit = clone(model).fit(rows[columns], rows["y"], weight)
        fits.append((fit, [str(warning.message) for warning in caught]))
    (whole, expected), (parted, messages) = fits
    assert messages == expected
    X = table[columns]
    assert_allclose(parted.predict_proba(X), whole.predict_proba(X), rtol=0, atol=1e-8)
    for name in ATTRIBUTES:
        if hasattr(whole, name):
            assert_allclose(getattr(parted, name), getattr(whole, name), rtol=1e-8, atol=1e-10)
    assert str(parted.summary()) == str(whole.summary())
    return parted, " ".join(messages)


@pytest.mark.parametrize(
    "model",
    [
        sx.LDA(shrinkage="auto", n_components=1, priors={"low": 0.2, "mid": 0.2, "high": 0.6}),
        sx.LDA(covariance="diagonal"),
        sx.QDA(),
        sx.NaiveBayes(density={"visits": "multinomial", "calls": "multinomial", "age": "kernel"}),
        sx.NaiveBayes(density="bernoulli", smoothing=0),
        *FORGIVING,
    ],
    ids=repr,
)
def test_every_setting_gives_the_local_fit(model):
    weight = np.random.default_rng(1).choice([0, 0.5, 1, 2.25], N_ROWS)
    fit_both_ways(model, sorted_by_class().assign(weight=weight))


def test_sums_merge_in_any_grouping():
    fit_both_ways(sx.QDA(), sorted_by_class(), [7, 90, 1, 30, 55, 20, 100, 3, 60, 2])


@pytest.mark.parametrize("model", FORGIVING, ids=repr)
def test_gaps_rare_levels_and_constant_columns(model):
    table = sorted_by_class().assign(same=0.1, weight=1 / N_ROWS)
    table.loc[::11, "dose"] = table.loc[100::7, "site"] = None
    table.loc[[3, 400], "site"] = ["central", "south"]
    assert "'same'" in fit_both_ways(clone(model).set_params(missing="impute"), table)[1]


@pytest.mark.parametrize("model", [sx.QDA(shrinkage=0.01), sx.NaiveBayes()], ids=repr)
def test_the_repair_of_rare_levels_scores_the_same_rows(model, monkeypatch):
    table = sorted_by_class(2500)[["dose", "y"]].assign(rare=0.0)
    table.loc[[1, 2], "rare"] = 1
    totals, total = [], DaskPartitions.total

    def recording(self, function, *arguments, job, **options):
        found = total(self, function, *arguments, job=job, **options)
        if function.__name__ == "_weigh_losses":
            totals.append(found[1])
        return found

    monkeypatch.setattr(DaskPartitions, "total", recording)
    fit_both_ways(model, table, [1, 1, 1, 1, 1])
    assert totals[0][1] == (np.count_nonzero(table["y"] == "low") + 1) // 2  # every other row


@pytest.mark.parametrize("model", FORGIVING[1::2], ids=repr)
def test_extreme_units_a_far_cell_and_a_leak(model):
    table = sorted_by_class()
    table["dose"] *= 1e-150
    table.loc[205, "age"] = 1e13
    assert "in row 205" in fit_both_ways(model, table)[1]
    table = sorted_by_class()
    assert "leak" in fit_both_ways(model, table.assign(length=(table["y"] == "mid") * 0.3))[1]


def test_more_columns_than_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(15, 25))).add_prefix("x")
    table["y"] = np.repeat([0, 1, 2], 5)
    assert "without spread" in fit_both_ways(sx.LDA(), table, [0, 1, 6, 2])[1]
    parts = cut(table, [3, 4])
    with pytest.raises(ValueError, match=r"Class 0 has 5 rows, too few"):
        sx.QDA().fit(parts.drop(columns="y"), parts["y"])


def test_a_negative_count_is_named_by_its_row_in_the_whole_table():
    table = sorted_by_class()
    table.loc[250, "visits"] = -1
    parts = cut(table, SIZES)
    with pytest.raises(ValueError, match="'visits' is -1 in row 250"):
        sx.NaiveBayes(density="multinomial").fit(parts[["visits", "calls"]], parts["y"])


def test_sparse_chunks_of_words():
    y = np.arange(90) // 30
    X = sparse.csr_array(np.random.default_rng(0).poisson(0.2 + y[:, None] / 9, (90, 12)) * 1.0)
    chunks = da.from_array(X.toarray(), (25, -1)).map_blocks(sparse.csr_array)
    model = sx.NaiveBayes(density="multinomial")
    expected = model.fit(X, y).predict_proba(X)
    assert_allclose(model.fit(chunks, y).predict_proba(X), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("model", "n_passes"),
    [(sx.LDA(), 2), (sx.QDA(), 2), (sx.NaiveBayes(), 2), (sx.QDA(shrinkage="auto"), 3)],
    ids=repr,
)
def test_a_table_that_cannot_be_kept_is_read_only_this_often(model, n_passes, monkeypatch):
    monkeypatch.setattr(DaskPartitions, "kept", lambda self, n_bytes: self)
    table, reads = sorted_by_class(), []
    parts = cut(table, [200]).map_partitions(lambda rows: reads.append(1) or rows, meta=table[:0])
    model.fit(parts.drop(columns="y"), parts["y"])
    assert len(reads) == 2 * n_passes


def test_the_discriminants_of_a_dask_frame_are_lazy_and_of_an_array_are_not():
    table = sorted_by_class()
    X, y, reads = table[["dose", "age", "visits"]], table["y"], []
    expected = sx.LDA().set_output(transform="pandas").fit_transform(X, y)
    parts = cut(X, SIZES).map_partitions(lambda rows: reads.append(1) or rows, meta=X[:0])
    lazy = sx.LDA().fit(X, y).transform(parts)
    assert (reads, lazy.npartitions) == ([], parts.npartitions)
    pd.testing.assert_frame_equal(lazy.compute(), expected)
    found = sx.LDA().fit_transform(da.from_array(X.to_numpy(), (100, -1)), y)
    assert type(found) is np.ndarray
    assert_allclose(found, expected, atol=1e-8)
