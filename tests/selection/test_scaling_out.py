import threading
from _thread import interrupt_main

import joblib
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_array_equal
from support.models import mixed, numbers
from support.spies import Echo, Stowaway, noted

import separatrix as sx
from separatrix._base.support.job import Job
from separatrix._base.support.parallel import map_on_backend, map_on_threads


@pytest.fixture(scope="module")
def client(two_workers):
    with Client(two_workers) as client:
        client.amm.stop()  # it drops idle copies on a timer, and workers then fetch them again
        yield client


def every_loop(**settings):
    X, y = mixed(n_classes=3, gaps=True)
    svm = sx.SVM(missing="impute")
    tuned = sx.Tuned(svm, {"C": [0.3, 3], "gamma": [0.1, 1]}, cv=3, **settings)
    calibrated = sx.Calibrated(svm, cv=3, **settings)
    models = {"tuned": tuned, "net": sx.NeuralNet(missing="impute", n_restarts=2)}
    compared = sx.compare(X, y, models, repeats=2, **settings)
    return [
        sx.cross_validate(calibrated, X, y, cv=3, **settings).proba,
        np.asarray(tuned.fit(X, y).results_),
        calibrated.fit(X, y).predict_proba(X),
        np.asarray(compared.splits),
        compared.models["net"].predict_proba(X),
    ]


def assert_all_equal(found, expected):
    for pair in zip(found, expected, strict=True):
        assert_array_equal(*pair)


def test_any_number_of_threads_gives_the_same_bits():
    assert_all_equal(every_loop(n_jobs=5), every_loop(n_jobs=1))


def test_a_dask_cluster_gives_the_local_results_exactly(client):
    with joblib.parallel_config(backend="dask"):
        found = every_loop()
    assert_all_equal(found, every_loop())


def test_the_fits_run_on_the_workers_and_each_receives_the_data_once(client, tmp_path):
    y = np.arange(60) % 2
    X = np.column_stack([y, y]).astype(object)
    X[0, 1] = Stowaway(tmp_path)
    with joblib.parallel_config(backend="dask"):
        assert sx.cross_validate(Echo(folder=tmp_path), X, y, cv=30).error == 0
    workers = {worker.pid for worker in client.cluster.workers.values()}
    fits = noted(tmp_path, "fit")
    assert (fits.keys(), sum(fits.values())) == (workers, 30)
    assert noted(tmp_path, "arrival") == dict.fromkeys(workers, 1)


def test_warnings_and_errors_come_back_from_the_workers(client):
    X, y = numbers()
    with joblib.parallel_config(backend="dask"):
        with pytest.warns(sx.AliasedColumnWarning) as caught:
            sx.cross_validate(sx.LDA(), np.column_stack([X, np.ones(240)]), y, cv=3)
        with pytest.raises(ValueError, match="shrinkage is 7"):
            sx.cross_validate(sx.LDA(shrinkage=7), X, y, cv=3)
    assert len(caught) == 1


def test_nested_loops_show_one_bar(capsys):
    tuned = sx.Tuned(sx.SVM(progress=True), {"C": [1, 2]}, progress=True)
    sx.compare(*numbers(), {"tuned": tuned, "lda": sx.LDA(progress=True)}, cv=3, progress=True)
    drawn = [line for line in capsys.readouterr().err.split("\r") if line.strip()]
    assert drawn
    assert all(line.startswith("compare") and "/6" in line for line in drawn)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_bar_does_not_wait_for_the_first_task(n_jobs, monkeypatch):
    drawn = threading.Event()
    monkeypatch.setattr(Job, "_draw", lambda job: drawn.set())
    with Job(n_jobs, progress=True) as job:
        assert map_on_backend(drawn.wait, [30, 30], job) == [True, True]


@pytest.mark.usefixtures("heeding_ctrl_c")
def test_ctrl_c_ends_a_wait_for_threads():
    release = threading.Event()

    def task(i):
        if i:
            threading.Timer(0.05, interrupt_main).start()
        release.wait(20)  # a wait that Ctrl-C cannot end lasts until the task gives up
        finished.append(i)

    finished = []
    with pytest.raises(KeyboardInterrupt), Job(2) as job:
        map_on_threads(task, [0, 1], job)
    assert not finished
    release.set()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "sequential"])
def test_joblibs_other_backends_give_the_same_bits(backend):
    X, y = numbers()
    bagging = sx.Bagging(sx.LDA(), n_estimators=4)
    with joblib.parallel_config(backend=backend, n_jobs=2):
        found = [*every_loop(), bagging.fit(X, y).predict_proba(X)]
    assert_all_equal(found, [*every_loop(), bagging.fit(X, y).predict_proba(X)])
