"""Predicting and judging on Dask give what they give in memory."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.partitions import cut

import separatrix as sx

SIZES = [0, 1, 30, 0, 5, 2, 2, 2, 2, 2, 70]


def table(n_classes):
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(0, n_classes, 200))
    frame = pd.DataFrame({"x": y + rng.normal(size=200), "kind": rng.choice(list("pq"), 200)})
    frame = frame.assign(y=np.array(list("abc"))[y], weight=rng.integers(0, 4, 200))
    return frame.set_axis(np.arange(200)[::-1] // 2)


def no_computing(*arguments, **named):
    raise AssertionError("Something was computed.")


@pytest.mark.parametrize(
    "model",
    [
        sx.RandomForest(n_estimators=5),
        sx.SVM(),
        sx.LogisticRegression(formula="x * kind"),
        sx.Calibrated(sx.ClassificationTree(), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_frame_gets_lazy_answers_with_its_partitions_and_index(model, n_classes):
    frame = table(n_classes)
    model.fit(frame[["x", "kind"]], frame["y"])
    parts = cut(frame, SIZES)
    for name in ("predict", "predict_proba", "decision_function"):
        if method := getattr(model, name, None):
            with dask.config.set(scheduler=no_computing):
                lazy = method(parts)
            found = lazy.compute()
            assert_array_equal(found, method(frame))
            assert found.index.equals(frame.index)
            assert lazy.map_partitions(len).compute().tolist()[:-1] == SIZES
            assert np.all(found.dtypes == lazy._meta.dtypes)
            assert found.ndim == 1 or list(found.columns) == list(model.classes_)
    expected = model.score(frame, frame["y"], frame["weight"])
    assert model.score(parts, parts["y"], parts["weight"]) == pytest.approx(expected)


def test_lazy_answers_come_from_the_fit_of_the_call_and_check_columns_at_once():
    frame = table(2)
    model = sx.ClassificationTree().fit(frame[["x"]], frame["y"])
    expected, lazy = model.predict(frame), model.predict(cut(frame, SIZES))
    model.fit(-frame[["x"]], frame["y"])
    assert_array_equal(lazy.compute(), expected)
    with pytest.raises(ValueError, match="lacks the columns 'x'"):
        model.predict(cut(frame[["kind"]], SIZES))
    with pytest.raises(sx.NotFittedError):
        sx.SVM().predict(cut(frame, SIZES))


def test_a_model_that_needs_all_rows_refuses_a_frame_at_once_and_gathers_an_array():
    frame = table(2)
    parts, X, y = cut(frame, SIZES), frame[["x"]].to_numpy(), frame["y"].to_numpy(str)
    for refuse in (sx.SVM().fit, sx.Tuned(sx.SVM(), {"C": [1]}).fit, sx.compare):
        with dask.config.set(scheduler=no_computing), pytest.raises(ValueError, match="LDA, QDA"):
            refuse(parts[["x"]], parts["y"])
    chunks = da.from_array(X, chunks=30)
    with pytest.warns(sx.DataConversionWarning, match="SVM needs all rows at once.*gathered"):
        model = sx.SVM().fit(chunks, da.from_array(y, chunks=7))
    found = model.decision_function(chunks)
    assert type(found) is np.ndarray
    assert_allclose(found, sx.SVM().fit(X, y).decision_function(X), rtol=1e-12)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_confusion_and_calibration_are_summed_over_the_partitions(n_classes):
    frame = table(n_classes)
    model, parts = sx.LDA().fit(frame[["x", "kind"]], frame["y"]), cut(frame, SIZES)

    def judge(rows):
        y, weight, proba = rows["y"], rows["weight"], model.predict_proba(rows)
        quantiles = sx.calibration(y, proba, 4, positive="a", spacing="quantile")
        counted = sx.confusion(y, model.predict(rows), sample_weight=weight)
        return counted, sx.calibration(y, proba, sample_weight=weight), quantiles

    found, expected = judge(parts), judge(frame)
    assert list(map(str, found)) == list(map(str, expected))
    for name in ("brier", "log_loss", "slope", "intercept"):
        assert_allclose(getattr(found[1], name), getattr(expected[1], name), rtol=1e-10)


def test_answers_that_are_partitioned_otherwise_are_gathered():
    frame = table(3).reset_index(drop=True)
    guess = frame["y"].shift(9, fill_value="c")
    expected = sx.confusion(frame["y"], guess).matrix
    assert_array_equal(
        sx.confusion(frame["y"], cut(frame.assign(y=guess), [5])["y"]).matrix, expected
    )
    with pytest.warns(sx.DataConversionWarning, match="gathered"):
        found = sx.confusion(cut(frame, [6])["y"], cut(frame.assign(y=guess), [5])["y"])
    assert_array_equal(found.matrix, expected)
