"""The partitions, put together, must be what reading the whole table gives."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.partitions import cut

import separatrix as sx
from separatrix._base.data.partitioned import read_partitioned_data
from separatrix._base.data.training import read_training_data
from separatrix._base.numerics.missing import impute
from separatrix._base.numerics.ranks import medians, quantiles
from separatrix._base.support.job import Job

SIZES = [0, 1, 7, 0, 40, 3, 2, 2, 2, 5, 60]


def table():
    rng = np.random.default_rng(0)
    n = 200
    frame = pd.DataFrame(
        {
            "number": np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)),
            "whole": rng.integers(-5, 5, n),
            "text": pd.Series(rng.choice(list("pqrs"), n)).mask(rng.random(n) < 0.2),
            "late": pd.Series([None] * 150 + ["b", "a"] * 25, dtype="str"),
            "rank": pd.Categorical(rng.choice(["lo", "hi"], n), ["lo", "mid", "hi"], ordered=True),
            "flag": rng.random(n) < 0.3,
            "day": pd.Timestamp("2020-01-01", tz="Asia/Tokyo") + pd.to_timedelta(np.arange(n), "D"),
            "y": np.repeat(["c", "a", "b"], [50, 100, 50]),
            "weight": rng.integers(0, 4, n).astype(float),
            "group": [f"g{k}" for k in rng.integers(0, 30, n)],
        }
    )
    frame.loc[0, ["text", "y", "weight"]] = "weightless", "weightless", 0
    return frame


def arguments(frame):
    return frame.drop(columns=["y", "weight", "group"]), frame["y"], frame["weight"]


def read(X, y, weight, job, groups=None, in_place=False):
    layout = {"keep_sparse": False, "in_place": in_place, "unused": None}
    return read_partitioned_data(X, y, weight, job, groups=groups, **layout)


def itself(part, job):
    return part


def assert_same_rows(found, expected, job):
    assert vars(found.schema)["levels"] == expected.schema.levels
    assert found.schema._state() == expected.schema._state()
    for name in ("classes", "class_totals", "class_counts", "n_rows", "n_given", "complete"):
        assert_array_equal(getattr(found, name), getattr(expected, name))
    np.testing.assert_equal(found.level_totals, expected.level_totals)
    parts = found.partitions.each(itself, job=job)
    assert all(part.n_rows for part in parts)
    for name in ("X", "y", "weight", "origin"):
        joined = np.concatenate([np.asarray(getattr(part, name)) for part in parts])
        assert_array_equal(joined, getattr(expected, name))
    return parts


@pytest.mark.parametrize("in_place", [False, True])
def test_uneven_partitions_are_read_as_the_whole_table(in_place):
    frame = table()
    parts = cut(frame, SIZES)
    with Job(1) as job:
        expected = read_training_data(*arguments(frame), job, groups=frame["group"])
        found = read(*arguments(parts), job, parts["group"], in_place)
        groups = np.concatenate([part.groups for part in assert_same_rows(found, expected, job)])
        assert_array_equal(pd.factorize(groups)[0], pd.factorize(expected.groups)[0])
        assert_same_rows(found.with_ranks(), expected.with_ranks(), job)
        (found, *of_parts), (expected, *of_whole) = impute(found), impute(expected)
        assert_same_rows(found, expected, job)
    assert_array_equal(of_parts[0], of_whole[0])
    assert str(of_parts[1]) == str(of_whole[1])


def test_vectors_in_memory_are_cut_to_the_partitions():
    X, y, weight = arguments(table())
    with Job(1) as job:
        found = read(cut(X, SIZES), y, weight.to_numpy(), job)
        assert_same_rows(found, read_training_data(X, y, weight, job), job)


def test_arrays_may_be_chunked_in_any_way():
    X, y = np.arange(300.0).reshape(50, 6), np.arange(50) % 3
    with Job(1) as job:
        found = read(da.from_array(X, chunks=(7, 4)), da.from_array(y, chunks=20), 2, job)
        assert_same_rows(found, read_training_data(X, y, 2, job), job)


def test_a_folder_of_parquet_files_stays_paired_after_a_filter(tmp_path):
    frame = table()
    cut(frame, [10] * 12).to_parquet(tmp_path)
    parts = dd.read_parquet(tmp_path)
    with Job(1) as job:
        expected = read_training_data(*arguments(frame[frame["whole"] > -3]), job)
        assert_same_rows(read(*arguments(parts[parts["whole"] > -3]), job), expected, job)


def test_partitions_may_each_list_their_own_levels():
    X, y, _ = arguments(table())
    with Job(1) as job:
        found = read(cut(X[["text"]], SIZES).astype("category"), y, None, job)
    assert found.schema.levels == {0: ("p", "q", "r", "s", "weightless")}


@pytest.mark.parametrize(
    "values",
    [[f"id{k}" for k in range(60)], [f"{k}.5" for k in range(40)] + ["n/a"] * 20, ["a", "A"] * 30],
)
def test_doubtful_text_gets_the_warning_of_the_whole_table(values):
    X, y = pd.DataFrame({"text": values}), np.arange(60) % 2
    with Job(1) as job, pytest.warns(sx.SuspiciousDataWarning) as caught:  # noqa: PT031
        read_training_data(X, y, None, job)
        read(cut(X, [1] * 12), y, None, job)
    assert [str(warning.message) for warning in caught] == [str(caught[0].message)] * 2


def changed(column, value, row=20):
    frame = table()
    frame.loc[row, column] = value
    return arguments(cut(frame, SIZES))


def mixed_kinds():
    pieces = [pd.DataFrame({"x": [1, 2]}), pd.DataFrame({"x": ["a", "b"]})]
    X = dd.from_map(lambda k: pieces[k], [0, 1], meta=pieces[0], enforce_metadata=False)
    return X, [0, 1, 0, 1], None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (lambda: changed("number", np.inf), "partition 4: Column 'number' is infinite .* row 12"),
        (lambda: changed("y", None), "partition 4: y is missing .* row 12"),
        (lambda: changed("weight", -1), "partition 4: sample_weight is negative"),
        (lambda: changed("weight", 1e99), "largest sample_weight is 1e.99, in row 20"),
        (lambda: changed("weight", 0, slice(None)), "zero in every row"),
        (lambda: changed("y", "a", slice(None)), "only 1 class"),
        (lambda: arguments(cut(table()[:0], [0])), "no rows"),
        (lambda: (cut(table(), [9]), cut(table(), [9, 9])["y"], None), "y has 3 partitions, but X"),
        (lambda: (cut(table(), [9]), cut(table(), [8])["y"], None), "Partition . of y has .* rows"),
        (lambda: (cut(table(), [9]), [0, 1], None), "y has 2 values, but there are 200 rows"),
        (mixed_kinds, "'x' holds numbers in partition 0, but categories in partition 1"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(ValueError, match=message), Job(1) as job:
        read(*given(), job)


def columns_of(part, job):
    return [(part.X[:, j], part.weight) for j in range(part.X.shape[1])]


@pytest.mark.parametrize("weighted", [False, True])
def test_quantiles_are_those_of_the_rows_repeated(weighted):
    rng = np.random.default_rng(1)
    n = 3000
    X = np.column_stack(
        [
            rng.standard_cauchy(n) * 10.0 ** rng.integers(-200, 200, n),
            1e9 + rng.random(n),
            rng.integers(-1, 2, n) * -1.0,
            np.where(rng.random(n) < 0.5, np.nan, np.arange(n)),
        ]
    )
    weight, shares = rng.integers(1, 5 if weighted else 2, n), np.array([0, 0.1, 0.5, 0.777, 1])
    repeated = X.repeat(weight, axis=0)
    with Job(1) as job:
        parts = read(da.from_array(X, chunks=(700, 4)), np.arange(n) % 2, weight, job).partitions
        assert_array_equal(medians(parts, columns_of, job=job), np.nanmedian(repeated, axis=0))
        found = quantiles(parts, columns_of, shares, job=job)
    assert_allclose(found, np.nanquantile(repeated, shares, axis=0).T, rtol=1e-12)


def test_labels_in_memory_in_another_order_are_warned_of():
    X, y = pd.DataFrame({"a": np.arange(120.0) % 7}), pd.Series(np.arange(120) % 2)
    model = sx.LDA().fit(cut(X, SIZES), y)
    for call in (model.fit, model.score):
        call(cut(X, SIZES), y.set_axis(y.index + 1))
        with pytest.warns(sx.SuspiciousDataWarning, match="X and y have the same index"):
            call(cut(X, SIZES), y[::-1])


def test_an_array_with_unknown_columns_is_gathered_and_a_lazy_weight_is_computed():
    X, y = np.random.default_rng(0).normal(size=(90, 3)) * [1, 0, 1], np.arange(90) % 2
    chunked, expected = da.from_array(X, (40, 2)), sx.LDA().fit(X[:, ::2], y).predict(X[:, ::2])
    varying = chunked[:, chunked.std(axis=0) > 0]
    with pytest.warns(sx.DataConversionWarning, match="gathered"):
        np.testing.assert_array_equal(sx.LDA().fit(varying, y).predict(varying), expected)
    model = sx.LDA().fit(chunked[:, ::2], y, da.ones(5).mean())
    np.testing.assert_array_equal(model.predict(X[:, ::2]), expected)
