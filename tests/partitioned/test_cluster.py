"""What only workers in other processes can show."""

import os
import signal
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.partitions import cut

import separatrix as sx
from separatrix._base.support.dask_partitions import _Scheduler
from separatrix._base.support.job import Job


def table():
    rng = np.random.default_rng(0)
    y = np.sort(rng.integers(0, 2, 600))
    kind = np.where(np.arange(600) > 500, "late", rng.choice(list("pq"), 600))
    kind[[3, 4]] = "late"
    return pd.DataFrame({"x": y + rng.normal(size=600), "kind": kind, "y": y})


def arguments(frame):
    return frame[["x", "kind"]], frame["y"]


def until(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


@pytest.mark.parametrize(
    "model", [sx.QDA(shrinkage="auto"), sx.NaiveBayes(density={"x": "kernel"})]
)
def test_the_fit_is_the_local_one_and_leaves_nothing_behind(cluster, model):
    frame = table()
    found = model.fit(*arguments(cut(frame, [150, 0, 7]))).predict_proba(frame)
    assert until(lambda: not cluster.cluster.scheduler.tasks)
    assert_allclose(found, model.fit(*arguments(frame)).predict_proba(frame), atol=1e-10)


def test_a_workers_warning_of_unseen_levels_reaches_the_user(cluster):
    frame = table()
    lazy = sx.LDA().fit(*arguments(frame)).predict(cut(frame.assign(kind="new"), [9]))
    with pytest.warns(sx.UnseenLevelWarning, match="'new'") as caught:  # noqa: PT031
        lazy.compute()
        until(lambda: len(caught) == 2)  # it travels apart from the result


def test_ctrl_c_cancels_the_tasks_that_have_not_started(cluster, tmp_path, monkeypatch):
    def slowly(frame):
        (tmp_path / str(frame.index[0])).touch()
        while not (tmp_path.parent / f"{tmp_path.name}-stop").exists():
            time.sleep(0.01)
        return frame

    def interrupt_once_started(job):
        if any(tmp_path.iterdir()):
            raise KeyboardInterrupt

    frame = table()
    parts = cut(frame, [20] * 29).map_partitions(slowly, meta=frame[:0])
    monkeypatch.setattr(Job, "on_poll", interrupt_once_started)
    model = sx.LDA()
    # `raised` holds the traceback, as a notebook would.
    with pytest.raises(KeyboardInterrupt) as raised:
        model.fit(*arguments(parts))
    try:
        assert until(lambda: not cluster.cluster.scheduler.tasks), raised
    finally:
        (tmp_path.parent / f"{tmp_path.name}-stop").touch()
    assert not hasattr(model, "classes_")


def test_killing_a_worker_during_a_fit_changes_no_bit(cluster, monkeypatch):
    frame, compute, killed = table(), _Scheduler.compute, []
    parts = cut(frame, [150, 0, 7, 100, 100])
    model = sx.LogisticRegression(formula="spline(x, df=3) + kind", errors="robust")
    expected = model.fit(*arguments(parts)).covariance_, model.coef_

    def killing_midway(scheduler, *given):
        if scheduler.n_passes == 8:
            holder = next(iter(cluster.who_has(list(scheduler.held)).values()))[0]
            killed.append(cluster.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))
        return compute(scheduler, *given)

    monkeypatch.setattr(_Scheduler, "compute", killing_midway)
    model.fit(*arguments(parts))
    assert killed
    assert_array_equal(model.covariance_, expected[0])
    assert_array_equal(model.coef_, expected[1])
    assert_allclose(expected[1], model.fit(*arguments(frame)).coef_, atol=1e-9)
