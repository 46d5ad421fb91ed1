"""Threads, forks, Ctrl-C, memory limits and imports."""

import multiprocessing
import subprocess
import sys
import textwrap
import threading
from _thread import interrupt_main
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.files import TESTS
from support.models import NAMES, make, numbers, outputs

import separatrix as sx


def fit_and_predict(name):
    X, y = numbers(2000)
    return outputs(make(name, n_jobs=2).fit(X, y), X)


def run_python(program):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)], cwd=TESTS, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_four_threads_can_fit_at_once(name):
    with ThreadPoolExecutor(4) as executor:
        results = list(executor.map(fit_and_predict, [name] * 4))
    for result in results:
        assert_array_equal(result, fit_and_predict(name))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux supports fork without exec")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_with_threads():
    expected = [fit_and_predict(name) for name in NAMES]
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(list(map(fit_and_predict, NAMES))))
    child.daemon = True
    child.start()
    for found, wanted in zip(results.get(timeout=300), expected, strict=True):
        assert_array_equal(found, wanted)


ENDLESS = {
    "svm": lambda: sx.SVM(C=1e6, tol=1e-9),
    "forest": lambda: sx.RandomForest(n_estimators=20_000),
    "adaboost": lambda: sx.AdaBoost(n_estimators=100_000),
    "boosting": lambda: sx.GradientBoosting(n_estimators=100_000, cv=2),
    "path": lambda: sx.LogisticRegressionCV(alphas=1000, cv=200),
    "net": lambda: sx.NeuralNet(hidden=200, max_iter=100_000),
    "tuned": lambda: sx.Tuned(sx.SVM(tol=1e-9), {"C": [1e5, 1e6]}),
}


@pytest.mark.usefixtures("heeding_ctrl_c")
@pytest.mark.parametrize("kind", ENDLESS)
def test_ctrl_c_stops_a_long_fit_and_leaves_no_model(kind):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30_000, 40)), rng.integers(2, size=30_000)
    model = ENDLESS[kind]()
    timer = threading.Timer(0.3, interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, y)
    finally:
        timer.cancel()
    assert not hasattr(model, "classes_")


@pytest.mark.memory_cap
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_input_past_a_limit_is_refused_before_memory_is_taken():
    printed = run_python("""
        import resource
        import numpy as np, scipy.sparse, separatrix as sx

        sx.LDA().fit([[0], [1], [2], [4]], [0, 0, 1, 1])
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**29,) * 2)
        n = 600_000
        x, y = np.arange(n), np.arange(n) % 2
        for model, X, labels in [
            (sx.LDA(), np.broadcast_to(0.0, (2**31, 1)), np.broadcast_to(0, 2**31)),
            (sx.LDA(), x[:, None], x),
            (sx.ClassificationTree(), {"id": x.astype(str)}, y),
            (sx.LogisticRegression(), {"shop": np.char.add("s", (x % 6000).astype(str))}, y),
            (sx.LogisticRegression(), {"shop": np.char.add("s", (x % 4000).astype(str))}, y),
            (sx.RandomForest(), scipy.sparse.csr_array((n, n)), y),
            (sx.LDA(), np.broadcast_to(np.float32(1), (n, 1000)), y),
        ]:
            try:
                model.fit(X, labels)
            except (ValueError, MemoryError) as error:
                print("memory" if isinstance(error, MemoryError) else "limit" in str(error))
    """)
    assert printed.split() == ["True"] * 6 + ["memory"]


def test_using_the_package_imports_no_optional_library():
    printed = run_python("""
        import sys
        from support.models import NAMES, make, mixed

        for name in NAMES:
            str(make(name).fit(*mixed()).summary())
        print(*{"sklearn", "pandas", "polars", "matplotlib"} & set(sys.modules), "done")
    """)
    assert printed.split() == ["done"]
