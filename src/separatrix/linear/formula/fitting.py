"""From a model's settings to a fitted formula, and from that to what the solvers take."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from separatrix._base.data.columns import as_level
from separatrix._base.data.schema import Schema
from separatrix._base.data.training import Data
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Floats, Level
from separatrix._core.runtime import Run
from separatrix.linear.cases import Cases
from separatrix.linear.contrasts import SomeRows, find_column, given_references
from separatrix.linear.formula.cells import warn_of_empty_cells
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.grammar import Parsed, parse
from separatrix.linear.formula.terms import Evaluation, Formula
from separatrix.linear.formula.training import Training, rows_of
from separatrix.linear.formula.variables import CategoryVariable, learn_variable
from separatrix.linear.penalty import read_factors
from separatrix.linear.problem import Problem, learn_design


def unused_columns(text: Any, schema: Schema) -> tuple[int, ...]:
    used = parse(text, schema.names).columns
    return tuple(j for j in range(schema.n_columns) if j not in used)


def learn_formula(text: Any, reference: Any, data: SomeRows, run: Run) -> Formula:
    """For the models that have no smooths."""
    parsed = parse(text, data.schema.names)
    if parsed.smooths:
        cure = (
            "For a fixed effect use C(g)" if parsed.smooths[0].function == "re" else "Use spline(x)"
        )
        raise ValueError(
            f"The term {parsed.smooths[0].name!r} has a penalty that only AdditiveLogistic can "
            f"choose. {cure}, or that model."
        )
    training = Training.of(data, run)
    first = first_levels(reference, parsed, training, resampled=data.resampled)
    return Formula.learn(text, parsed, training, first)


def relearned(formula: Formula, rows: Rows, weight: Floats) -> Formula:
    """Return the formula with the knots and polynomials of a fold's rows, and the same columns."""
    calls = {call.name: call for call in parse(formula.text, rows.schema.names).variables}
    variables, training = list(formula.variables), Training.of_rows(rows, weight)
    for v, variable in enumerate(variables):
        if formula.is_learned(variable):
            with suppress(ValueError):  # the fold has too few distinct values for its own
                variables[v] = learn_variable(calls[variable.name], training, {})
    return replace(formula, variables=tuple(variables))


def first_levels(
    reference: Any, parsed: Parsed, training: Training, *, resampled: bool
) -> dict[int, Level]:
    """Return the level that `reference` chooses, by column. It may name columns not in use."""
    schema, first = training.schema, {}
    calls = (own for call in parsed.variables for own in (call, call.by) if own)
    as_levels = {call.columns[0] for call in calls if call.function in ("C", "re")}
    for key, given in given_references(reference).items():
        if (j := find_column("A key of reference", key, schema)) not in parsed.columns:
            continue
        levels = schema.levels.get(j, ())
        if j in as_levels and not levels:
            levels = CategoryVariable.learn("", ("column", j), training, {}).levels
        if as_level(given) in levels:
            first[j] = as_level(given)
        elif not (resampled and levels):  # a fold may lack the level
            known = f"its levels are {listing(levels, 20)}"
            raise ValueError(
                f"reference is {given!r} for {schema.names[j]!r}, but "
                f"{known if levels else 'it is a number. Make it a category with C(x)'}."
            )
    return first


def pose(
    formula: Formula, data: SomeRows, run: Run, *, warn: bool = False
) -> tuple[SomeRows, Problem]:
    """Return the data with the terms for its columns, and the problem of fitting them."""
    n_bytes = 8 * data.n_rows * (formula.cells_per_row + 4)
    terms = data.partitions.mapped(_evaluated, formula, job=run).kept(n_bytes)
    if warn:
        warn_of_empty_cells(formula, Training.of(data, run))
    if isinstance(data, Data):
        data = terms.total(_table, job=run)
    else:
        data = data.remade(terms.mapped(_table, job=run), formula.schema, run)
    design = replace(learn_design(data), labels=formula.labels)
    cases = terms.mapped(_cases, job=run)
    return data, Problem.of_cases(design, cases, data.class_totals, data.n_rows, run)


def _evaluated(part: Data, run: Run, formula: Formula) -> tuple[Data, Floats | None]:
    evaluation = Evaluation(formula, rows_of(part), run)
    return replace(part, X=evaluation.table(), schema=formula.schema), evaluation.offset()


def _table(terms: tuple[Data, Floats | None], run: Run) -> Data:
    return terms[0]


def _cases(terms: tuple[Data, Floats | None], run: Run) -> Cases:
    return Cases.of(terms[0], run, terms[1])


def factors_by_column(formula: Formula, given: Any) -> Floats | None:
    """Spread `penalty_factor`, which is by term, over the columns of `formula.schema`."""
    if given is None:
        return None
    factors = read_factors(given, [term.name for term in formula.terms], "term")
    widths = [
        1 if formula.is_coded(own) and not formula.sparse else term.span.stop - term.span.start
        for term, own in zip(formula.terms, formula.products, strict=True)
    ]
    return np.repeat(factors, widths)
