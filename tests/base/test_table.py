import numpy as np
import pytest
from numpy.testing import assert_array_equal

import separatrix as sx

TABLE = sx.Table({"name": ["a", "<b>", "c\n"], "n": [1, 20, 300], "rate": [0.5, 0.012345, np.nan]})


def test_a_table_prints_aligned():
    assert repr(TABLE).splitlines() == [
        "name    n     rate",
        "a       1  0.50000",
        "<b>    20  0.01235",
        "c\\n   300      nan",
    ]


def test_a_long_table_shows_its_ends():
    lines = repr(sx.Table({"i": range(1000)})).splitlines()
    assert [line.strip() for line in lines[10:13]] == ["9", "…", "990"]
    assert lines[-1] == "[1,000 rows]"


def test_html_escapes_text():
    assert "&lt;b&gt;" in TABLE._repr_html_()
    assert "<b>" not in TABLE._repr_html_()


@pytest.mark.parametrize("rows", [1, -2, [1], slice(1, 2), np.array([False, True, False])])
def test_rows_make_a_smaller_table(rows):
    assert TABLE[rows]["n"].tolist() == [20]


def test_conversions_keep_names_and_values():
    assert np.asarray(TABLE[["n", "rate"]]).dtype == np.float64
    assert np.asarray(TABLE)[0].tolist() == ["a", 1, 0.5]
    for frame in (TABLE.to_pandas(), TABLE.to_polars()):
        assert list(frame.columns) == TABLE.columns == list(TABLE.to_dict())
        assert_array_equal(frame["n"], TABLE["n"])


def test_mistakes_are_named():
    with pytest.raises(KeyError, match="'name', 'n', 'rate'"):
        TABLE["size"]
    with pytest.raises(ValueError, match="one length"):
        sx.Table({"a": [1], "b": [1, 2]})


def test_a_name_that_is_not_text_prints():
    table = sx.Table({7: [1]})
    assert "7" in str(table)
    assert "7" in table._repr_html_()
