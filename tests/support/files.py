"""R's stored answers, and the larger data sets that the repository does not hold."""

import json
import os
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("SEPARATRIX_TEST_DATA", TESTS.parent.parent / "shared" / "data"))


def reference(name):
    """What tests/reference/<name>.R wrote."""
    return json.loads((TESTS / "reference" / f"{name}.json").read_text())


def optional_data(file_name):
    """The path of a data set, or a skip if it is not at hand."""
    if not (DATA / file_name).exists():
        pytest.skip(f"{file_name} is not in the folder that SEPARATRIX_TEST_DATA names")
    return DATA / file_name
