import dask
import pytest
from distributed import Client


@pytest.fixture(autouse=True)
def in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture
def cluster(two_workers, in_this_thread):
    """The client of a cluster, on which Dask computes during the test."""
    with Client(two_workers) as client:
        client.wait_for_workers(2)
        yield client
