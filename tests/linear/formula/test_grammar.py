"""Formulas expand to the columns that R gives them, in R's order."""

import itertools
from dataclasses import replace

import numpy as np
from support.files import reference

from separatrix._base.data.learning import learn_schema
from separatrix._base.data.sources import open_table
from separatrix._core.runtime import Run
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.grammar import parse
from separatrix.linear.formula.terms import Evaluation, Formula
from separatrix.linear.formula.training import Training

CELLS = np.array(list(itertools.product("pqr", "st", "uvw", [2, 3], [5, 7])), dtype=object)
GRID = {name: column.tolist() for name, column in zip("abcxz", CELLS.T, strict=True)}


def expand(text):
    schema, X = learn_schema(open_table(GRID), keep_sparse=False)
    rows = Rows(X, schema)
    formula = Formula.learn(
        text, parse(text, schema.names), Training.of_rows(rows, np.ones(len(X))), {}
    )
    return formula, Evaluation(formula, rows, Run(1))


def test_generated_formulas_have_the_columns_of_rs_model_matrix():
    for text, expected in reference("formula")["columns"].items():
        labels = " ".join(expand(text)[0].labels)
        assert labels.replace("[", "").replace("]", "") == expected, text


def test_each_column_is_the_product_that_its_name_says():
    def value(part):
        name, _, level = part.partition("[")
        return np.array(GRID[name]) == level[:-1] if level else np.array(GRID[name])

    for text in reference("formula")["columns"]:
        formula, evaluation = expand(text)
        expected = [np.prod(list(map(value, label.split(":"))), axis=0) for label in formula.labels]
        assert np.array_equal(list(evaluation.matrix().T), expected), text
        table, from_codes = evaluation.table(), []
        for j in range(table.shape[1]):
            levels = formula.schema.levels.get(j)
            from_codes += [table[:, j] == k for k in levels[1:]] if levels else [table[:, j]]
        assert np.array_equal(from_codes, expected), text
        if formula.width:
            sparse = Evaluation(replace(formula, sparse=True), evaluation._rows, Run(1)).table()
            assert sparse.has_sorted_indices
            assert np.array_equal(sparse.toarray().T, expected), text
