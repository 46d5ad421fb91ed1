"""Columns that were text in training, and that the database holds in another type."""

import datetime

import numpy as np
import pandas as pd
import pytest
from support import engines
from support.engines import DIALECTS, assert_exported_alike, exported_answers
from support.files import TESTS

import separatrix as sx

pytestmark = pytest.mark.filterwarnings("ignore::separatrix.SeparatrixWarning")


def column(cells):
    return {"it's": np.array(cells, dtype=object)}


def fitted(levels):
    codes = np.arange(120) % len(levels)
    y = np.arange(120) // len(levels) % 5 <= codes
    return sx.NaiveBayes(missing="impute").fit(column(np.array(levels)[codes].tolist()), y)


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("levels", "cells", "meant"),
    [
        (["no", "yes"], [True, False, None], ["yes", "no", None]),
        (["N", "Y", "unknown"], [1, 0], ["Y", "N"]),
        (["FALSE", "TRUE"], [True, False], ["TRUE", "FALSE"]),
        (["0", "1"], [True, False], ["1", "0"]),
        (["10", "20", "other"], [20, 10, 30], ["20", "10", "30"]),
        (["2", "3", "N"], [0, 2], ["0", "2"]),
        (["0.5", "2.25"], [2.25, 0.5], ["2.25", "0.5"]),
        (["2024-01-05", "2024-02-05"], [datetime.date(2024, 2, 5)], ["2024-02-05"]),
    ],
)
def test_a_cell_is_read_as_the_level_that_it_stands_for(levels, cells, meant, dialect, tmp_path):
    assert_exported_alike(fitted(levels), column(cells), dialect, tmp_path, given=column(meant))


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("levels", "cell"),
    [
        (["Yes", "no", "yes"], True),
        (["female", "male"], True),
        (["north", "south"], 2),
        (["007", "120"], 7),
        (["1.50", "2.25"], 1.5),
    ],
)
def test_a_doubtful_cell_stops_the_query(levels, cell, dialect, tmp_path):
    with pytest.raises(Exception, match=r"Column it'+s was text in training"):
        exported_answers(fitted(levels), column([cell]), dialect, tmp_path)


def test_duckdb_scores_the_file_that_pandas_read(tmp_path):
    path = str(TESTS.parent / "docs" / "data" / "heart.csv")
    X = pd.read_csv(path)
    model = sx.GradientBoosting(n_estimators=30).fit(X.drop(columns="disease"), X["disease"])
    sx.export(model, tmp_path / "model.sql")
    with engines.connect("duckdb") as connection:
        table = connection.read_csv(path)
        assert "BOOLEAN" in map(str, table.types[:-1])
        rows = table.query("data", (tmp_path / "model.sql").read_text()).fetchall()
    np.testing.assert_allclose([row[1:] for row in rows], model.predict_proba(X), atol=1e-9)
