"""Fitting an additive model that has a formula, and what the fit says of each term."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from separatrix._base.data.schema import Schema
from separatrix._base.data.training import Data
from separatrix._base.numerics.far_cells import warn_of_far_cells
from separatrix._base.results.stored import Stored, require, require_array
from separatrix._base.support.job import Job
from separatrix._base.support.types import Floats, Mask
from separatrix._core.runtime import Run
from separatrix.linear.additive.formula_basis import FormulaBasis, FormulaCoordinates
from separatrix.linear.additive.inference import (
    linear_test,
    random_test,
    separating_slopes,
    smooth_test,
)
from separatrix.linear.additive.irls import Fit, TwoClasses
from separatrix.linear.additive.smoothness import OverlappingSearch
from separatrix.linear.additive.smooths import Penalised, RandomTerm, learn_penalised
from separatrix.linear.additive.terms import FAR_BUT_SAFE, check_size
from separatrix.linear.formula.cells import warn_of_empty_cells
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.fitting import first_levels
from separatrix.linear.formula.grammar import Parsed, parse
from separatrix.linear.formula.terms import Evaluation, Formula
from separatrix.linear.formula.training import Training, rows_of
from separatrix.linear.formula.variables import CategoryVariable


@dataclass(frozen=True, eq=False)
class FormulaEffects(Stored):
    """One two-class model. Its coefficients are those of a `FormulaBasis`, and 0 where aliased."""

    coef: Floats
    covariance: Floats
    deviations: Floats  # the standard deviation of each random term's intercepts
    deviance: float
    null_deviance: float
    working_reml: bool
    converged: bool

    def check_against(self, basis: FormulaBasis) -> None:
        require_array("the coefficients", self.coef, np.float64, basis.size)
        require_array("the covariance", self.covariance, np.float64, basis.size, basis.size)
        n_random = sum(isinstance(term, RandomTerm) for term in basis.smooths)
        require_array("the standard deviations", self.deviations, np.float64, n_random)
        numbers = self.deviance, self.null_deviance
        require(all(isinstance(number, float) for number in numbers), "a figure is not a number")


@dataclass(frozen=True, eq=False)
class FormulaModel(Stored):
    basis: FormulaBasis
    effects: list[FormulaEffects]  # one for two classes, or else one per class
    means: Floats  # of the linear columns
    # The training rows' lowest and highest values of each column of X. The first pair is for all
    # rows; then each smooth has one, for its own level's rows if it is by a category.
    ranges: Floats

    def scores(self, rows: Rows, run: Run) -> Floats:
        """Return a column of log-odds for each fit."""
        coef = np.array([self.basis.with_offset(effects.coef) for effects in self.effects])
        return self.basis.compiled.scores(run, self.basis.table(rows, run), coef)

    def check_against(self, schema: Schema) -> None:
        basis = self.basis
        basis.check_against(schema)
        require_array("the means", self.means, np.float64, basis.formula.width)
        shape = 1 + len(basis.smooths), 2, schema.n_columns
        require_array("the ranges", self.ranges, np.float64, *shape)
        for effects in self.effects:
            effects.check_against(basis)


@dataclass(frozen=True, eq=False)
class FormulaProblem:
    """What the fits of all classes share."""

    model: FormulaModel  # with no effects yet
    table: Floats
    weight: Floats
    space: FormulaCoordinates

    @classmethod
    def of(cls, text: str, data: Data, reference: Any, n_knots: int, job: Job) -> Self:
        parsed, rows = parse(text, data.schema.names), rows_of(data)
        training = Training.of(data, job)
        first = first_levels(reference, parsed, training, resampled=data.resampled)
        _warn_of_far_cells(parsed, data)
        formula = Formula.learn(text, parsed, training, first)
        formula.check_classes(data.n_classes)
        smooths: list[Penalised] = []
        check_size(size := formula.width)
        for call in parsed.smooths:
            for term in learn_penalised(call, rows, data.weight, first, n_knots, job):
                smooths.append(term)
                check_size(size := size + term.size)
        evaluation = Evaluation(formula, rows, job)
        warn_of_empty_cells(formula, training)
        linear = evaluation.matrix()
        basis, means = FormulaBasis.of(formula, linear, smooths), data.weight @ linear
        del linear
        table = basis.table(rows, job, evaluation)
        model = FormulaModel(basis, [], means / data.weight.sum(), _ranges(smooths, rows))
        return cls(model, table, data.weight, FormulaCoordinates(basis, table, data.weight, job))

    def fit(self, y: Mask, job: Job) -> tuple[FormulaEffects, Floats, list[str]]:
        """Return the effects, each term's edf, statistic and p-value, and what separates."""
        space, basis = self.space, self.model.basis
        offset = self.table[:, -1] if basis.formula.offsets else None
        rows = TwoClasses(space, self.table, y, self.weight, job, offset)
        fit, working = OverlappingSearch(rows, space.penalties).run()
        coef, covariance = np.zeros(basis.size), np.zeros((basis.size, basis.size))
        coef[space.kept], covariance[np.ix_(space.kept, space.kept)] = fit.coef, fit.covariance
        random = [
            space.own(span).start
            for term, span in zip(basis.smooths, basis.spans, strict=True)
            if isinstance(term, RandomTerm)
        ]
        deviations = fit.penalty[np.array(random, dtype=np.intp)] ** -0.5
        figures = fit.deviance, rows.null_deviance, working, fit.converged
        effects = FormulaEffects(coef, covariance, deviations, *figures)
        separating = [space.slope_names[k] for k in separating_slopes(rows, fit)]
        return effects, self._tests(fit), separating

    def _tests(self, fit: Fit) -> Floats:
        basis, tests = self.model.basis, []
        for term in basis.formula.terms:
            own = np.r_[self.space.own(slice(1 + term.span.start, 1 + term.span.stop))]
            tests.append(linear_test(fit, own) if len(own) else (0, np.nan, np.nan))
        for smooth, whole in zip(basis.smooths, basis.spans, strict=True):
            span = self.space.own(whole)
            if isinstance(smooth, RandomTerm):
                tests.append(random_test(fit, span))
            else:
                tests.append(smooth_test(fit, span, np.zeros(span.stop - span.start)))
        return np.array(tests, dtype=np.float64).reshape(-1, 3)


def _warn_of_far_cells(parsed: Parsed, data: Data) -> None:
    """Look at the numbers that enter as they are: a logarithm or a category tames any value."""
    calls = [parsed.variables[v] for term in parsed.terms for v in term] + list(parsed.smooths)
    given = (e for call in calls if call.function not in ("C", "re") for e in call.arguments)
    numeric = {e[1] for e in given if e[0] == "column"} - data.schema.levels.keys()
    columns = np.array(sorted(numeric), dtype=np.intp)
    half_ranges = np.array([np.ptp(data.X[:, j] / 2) for j in columns])
    warn_of_far_cells(data, columns, half_ranges / FAR_BUT_SAFE)


def _ranges(smooths: list[Penalised], rows: Rows) -> Floats:
    ranges = np.tile([rows.X.min(axis=0), rows.X.max(axis=0)], (1 + len(smooths), 1, 1))
    for own, term in zip(ranges[1:], smooths, strict=True):
        if not isinstance(term, RandomTerm) and isinstance(term.by, CategoryVariable):
            X = rows.X[term.by.codes(rows) == term.level]
            own[:] = X.min(axis=0), X.max(axis=0)
    return ranges
