import pytest
from support import models


@pytest.fixture(params=models.NAMES)
def name(request):
    """Run the test once for every kind of model."""
    return request.param


@pytest.fixture(params=[2, 3])
def n_classes(request):
    return request.param
