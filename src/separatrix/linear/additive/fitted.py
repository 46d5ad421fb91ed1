"""What a fitted additive model offers, whether its terms are columns or a formula's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from separatrix._base.numerics.design import Design
from separatrix._base.numerics.softmax import softmax
from separatrix._base.protocol.dask_prediction import row_by_row
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.results.stored import require, require_array, require_indices
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import as_floats
from separatrix._base.support.types import (
    Array,
    Floats,
    Indices,
    Matrix,
    TableLike,
)
from separatrix._core.additive import Basis
from separatrix._core.runtime import Run
from separatrix.evaluation.proportions import normal_quantile
from separatrix.linear.additive import report
from separatrix.linear.additive.basis import AdditiveBasis
from separatrix.linear.additive.effects import AdditiveEffects
from separatrix.linear.additive.formula_fit import FormulaEffects, FormulaModel
from separatrix.linear.additive.formula_report import FormulaReport
from separatrix.linear.additive.inference import score_errors
from separatrix.linear.contrasts import (
    find_column,
)
from separatrix.linear.formula.expressions import Rows

_GRID_POINTS = 100


class AdditiveClassifier(Classifier):
    """Log-odds that are a sum of terms: one such model for two classes, or else one for each."""

    terms_: Table
    deviance_: float
    _n_rows: int
    _separating: tuple[str, ...]
    _swapped: bool  # the effects describe the first of two classes, and not the second
    _formula_model: FormulaModel | None
    # Without a formula:
    _effects: list[AdditiveEffects]
    _design: Design
    _basis: AdditiveBasis
    _ranges: Floats
    _means: Floats

    def partial(self, term: str | int, at: ArrayLike | None = None) -> Table:
        """Return one term's effect on the log-odds, with its standard error.

        The effect of a numeric column has mean 0 over the training rows. That of a level is its
        difference from the reference level, or for ``re`` from the population's mean.

        Parameters
        ----------
        term : str or int
            The column, by name or position, or a formula's term as `terms_` names it.
        at : array-like, optional
            Values of a numeric column. By default 100 across its range, and without a formula its
            knots. For ``te``, pairs of values; by default a grid of 40 by 40.

        Returns
        -------
        Table
            ``value``, ``effect``, ``std_error``, and the pointwise 95% limits ``lower`` and
            ``upper``. With more than two classes there are such rows for each ``class``. A surface
            also has ``second_value``, and ``s(x, by=f)`` has rows for each ``level``.
        """
        self._require_fitted()
        if self._formula_model is not None:
            return self._formula_report().partial(term, at)
        column = find_column("term", term, self._schema)
        name, positions = self._schema.names[column], self._positions(column)
        if len(positions) == 0:
            raise ValueError(f"The column {name!r} is aliased, so the model has no term for it.")
        if column in self._schema.levels:
            if at is not None:
                raise ValueError(f"at is given, but {name!r} is a category. Leave at out.")
            return report.level_effects(self._fitted(), column, positions)
        position = int(positions[0])
        values = self._grid(position) if at is None else as_floats("at", at).reshape(-1)
        if not np.isfinite(values).all():
            raise ValueError("at holds a missing or infinite value. Give finite numbers.")
        curves = [fit.curve(self._basis, position, self._means, values) for fit in self._effects]
        return report.effect_table(self.classes_, {"value": values}, curves)

    @row_by_row
    def predict_interval(self, X: TableLike, level: float = 0.95) -> Table:
        """Return each row's probability of the positive class, with its limits.

        The limits are those of the log-odds, from the coefficients' posterior covariance, as in
        mgcv. They take the smoothness as known. A group that ``re`` has not seen is given the
        population's mean, and its limits leave out how far a new group may lie from that.

        Parameters
        ----------
        X : table
        level : float, default 0.95

        Returns
        -------
        Table
            ``probability``, ``lower`` and ``upper``.
        """
        from scipy.special import expit

        self._require_fitted()
        reach = normal_quantile(level)
        if len(self.classes_) > 2:
            raise ValueError(
                f"Each of the {len(self.classes_)} classes was fitted against the rest, apart from "
                "the others, so their probabilities have no valid limits. Fit two classes."
            )
        if self._separating:
            raise ValueError(
                f"The classes are separated by {listing(self._separating, 10)}, so the estimate "
                "is infinite and limits would mean nothing. Drop those columns."
            )
        score, error = self._apply(self._scores_with_errors, X)
        limits = {
            "probability": score,
            "lower": score - reach * error,
            "upper": score + reach * error,
        }
        return Table({name: expit(values) for name, values in limits.items()})

    def _scores_with_errors(self, X: Matrix, run: Run) -> tuple[Floats, Floats]:
        if (model := self._formula_model) is not None:
            basis, (effects,) = model.basis, model.effects
            compiled, X = basis.compiled, basis.table(Rows(X, self._schema), run)
            coef = basis.with_offset(effects.coef)
            covariance = basis.transform @ (basis.transform @ effects.covariance).T
        else:
            compiled = self._compiled
            coef, covariance = self._effects[0].coef, self._effects[0].covariance
        if covariance is None:
            raise ValueError("This model was saved without its covariance. Fit it again.")
        scores = compiled.scores(run, X, coef[np.newaxis])[:, 0]
        return scores, score_errors(compiled, X, covariance, run)

    @cached_property
    def _compiled(self) -> Basis:
        return self._basis.reading(self._design)

    def _positions(self, column: int) -> Indices:
        """Return where in the basis a column of X is."""
        return np.flatnonzero(self._design.source[self._basis.columns] == column)

    def _grid(self, position: int) -> Floats:
        basis, (low, high) = self._basis, self._ranges[position]
        shares = np.linspace(0, 1, _GRID_POINTS)
        if position >= basis.n_linear:
            knots = basis.knots_by_smooth[position - basis.n_linear]
            shares = np.append(shares, (knots - knots[0]) / (knots[-1] - knots[0]))
        return np.unique(low * (1 - shares) + high * shares)

    @property
    def _described_classes(self) -> Array:
        """`classes_`, with the positive one of two last."""
        return self.classes_[::-1] if self._swapped else self.classes_

    def _fitted(self) -> report.Fitted:
        return report.Fitted(self._described_classes, self._design, self._basis, self._effects)

    def _formula_report(self) -> FormulaReport:
        assert self._formula_model is not None
        return FormulaReport(self._formula_model, self._schema, self._described_classes)

    def _fits(self) -> Sequence[AdditiveEffects | FormulaEffects]:
        return self._effects if self._formula_model is None else self._formula_model.effects

    def _drawable_terms(self) -> list[str]:
        """Return the terms that `partial` can show, from the largest test statistic down."""
        terms = self.terms_[self.terms_["kind"] != "aliased"]
        names = terms["term"][np.argsort(-terms["chi_square"], kind="stable")].tolist()
        if self._formula_model is not None:
            shown = self._formula_report().shown_as()
            names = [shown[name] for name in names if name in shown]
        return list(dict.fromkeys(names))

    def _describe_term(self, term: str | int) -> tuple[str, str, list[str]]:
        """Return the name and kind of what `partial` shows, and the columns along its axes."""
        if self._formula_model is None:
            axes = [position := find_column("term", term, self._schema)]
        else:
            position, *others = self._formula_report().find(term)
            axes = self._formula_report().axes(position)
        name = str(self.terms_["term"][position])
        if self._formula_model is not None and others:
            name = self._formula_report().shown_as()[name]
        return name, str(self.terms_["kind"][position]), [self._schema.name(j) for j in axes]

    def _margin(self, X: Matrix, run: Run) -> Floats:
        if self._formula_model is None:
            coef = np.array([effects.coef for effects in self._effects])
            scores = self._compiled.scores(run, X, coef)
        else:
            scores = self._formula_model.scores(Rows(X, self._schema), run)
        if scores.shape[1] > 1:
            return scores
        return -scores[:, 0] if self._swapped else scores[:, 0]

    def _proba(self, X: Matrix, run: Run) -> Floats:
        margin = self._margin(X, run)
        return softmax(margin) if margin.ndim == 1 else np.exp(self._log_proba(margin))

    @staticmethod
    def _log_proba(margin: Floats) -> Any:
        """Each class's probability against the rest, as a share of their sum."""
        logs = -np.logaddexp(0, -margin)
        logs -= logs.max(axis=1, keepdims=True)
        return logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))

    def _summary(self) -> Summary:
        if self._formula_model is None:
            linear, notes = report.linear_table(self._fitted()), []
        else:
            linear, notes = self._formula_report().linear_table(), self._formula_report().notes()
        tables = self._described_classes, self._fits(), linear, self.terms_
        return report.summarise(*tables, self._n_rows, self._separating)._followed_by(*notes)

    def _check_fitted_state(self) -> None:
        require(self._swapped in (False, len(self.classes_) == 2), "its positive class is unknown")
        n_fits = len(self.classes_) if len(self.classes_) > 2 else 1
        require(len(self._fits()) == n_fits, "its fits do not match its classes")
        if self._formula_model is not None:
            self._formula_model.check_against(self._schema)
            n_terms = len(self._formula_report().names)
            require(len(self.terms_) == n_fits * n_terms, "its terms do not match")
            return
        basis = self._basis
        require(self._design.schema.levels == self._schema.levels, "its categories differ")
        require(self._design.schema.n_columns == self._schema.n_columns, "its columns differ")
        require_indices("the basis's columns", basis.columns, self._design.width)
        require_array("the ranges", self._ranges, np.float64, len(basis.columns), 2)
        require_array("the means", self._means, np.float64, basis.width)
        require(len(self.terms_) == n_fits * self.n_features_in_, "its terms do not match")
        for effects in self._effects:
            effects.check_against(basis)
