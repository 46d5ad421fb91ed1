import gc
import signal

import pytest

import separatrix as sx
from separatrix._core import runtime


def pytest_collection_finish():
    """Searching the libraries and the list of tests for garbage took a twelfth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(params=runtime.instruction_sets())
def instruction_set(request):
    """Run the test once for each instruction set that this machine has."""
    before = runtime.instruction_set()
    runtime.cap_instruction_set(request.param)
    yield request.param
    runtime.cap_instruction_set(before)


@pytest.fixture(scope="session")
def spam():
    return sx.datasets.load_spam()


@pytest.fixture(scope="session")
def default():
    return sx.datasets.load_default()


@pytest.fixture(scope="module")
def two_workers():
    """Separate processes on the loopback address. They are slow to start."""
    from distributed import LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": True}
    with LocalCluster(**settings, host="127.0.0.1", dashboard_address="127.0.0.1:0") as workers:
        yield workers


@pytest.fixture
def heeding_ctrl_c():
    """A process that a shell starts in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
