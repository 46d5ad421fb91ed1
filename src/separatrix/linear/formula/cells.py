"""Combinations of levels that no training row has, whose effects cannot be estimated."""

import math

import numpy as np

from separatrix._base.support.exceptions import AliasedColumnWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Floats, Indices
from separatrix._core.runtime import Run
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.terms import Formula
from separatrix.linear.formula.training import Training
from separatrix.linear.formula.variables import CategoryVariable

_Crossed = dict[str, list[CategoryVariable]]  # by term
_MOST_NAMED = 3


def warn_of_empty_cells(formula: Formula, training: Training) -> None:
    crossed: _Crossed = {}
    for term, factors in zip(formula.terms, formula.products, strict=True):
        variables = (formula.variables[v] for v, _ in factors)
        own = [variable for variable in variables if isinstance(variable, CategoryVariable)]
        if len(own) > 1 and math.prod(_sizes(own)) <= 2**62:
            crossed[term.name] = own
    if not crossed:
        return
    found = training.partitions.total(_filled_cells, crossed, job=training.run, combine=_united)
    for (name, own), filled in zip(crossed.items(), found, strict=True):
        if len(filled) < (n_cells := math.prod(_sizes(own))):
            empty = np.setdiff1d(np.arange(min(n_cells, len(filled) + _MOST_NAMED)), filled)
            named = [
                ":".join(variable.labels[code] for variable, code in zip(own, codes, strict=True))
                for codes in zip(*np.unravel_index(empty[:_MOST_NAMED], _sizes(own)), strict=True)
            ]
            warn(
                f"The term {name!r} has no training row in {n_cells - len(filled):,} of its "
                f"{n_cells:,} cells, such as {listing(named)}, so their effects cannot be "
                "estimated, and predictions there are guesses. Group the rarer levels, or drop "
                "the interaction.",
                AliasedColumnWarning,
            )


def _sizes(variables: list[CategoryVariable]) -> list[int]:
    return [len(variable.levels) for variable in variables]


def _filled_cells(part: tuple[Rows, Floats], run: Run, crossed: _Crossed) -> list[Indices]:
    filled = []
    for own in crossed.values():
        cells = np.ravel_multi_index([variable.codes(part[0]) for variable in own], _sizes(own))
        few = math.prod(_sizes(own)) <= len(cells)
        filled.append(np.flatnonzero(np.bincount(cells)) if few else np.unique(cells))
    return filled


def _united(first: list[Indices], second: list[Indices]) -> list[Indices]:
    return list(map(np.union1d, first, second))
