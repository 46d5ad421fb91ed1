"""What a fitted logistic model offers, however its penalty was chosen."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from separatrix._base.numerics.softmax import softmax
from separatrix._base.results.stored import require
from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Array, Floats, Matrix, TableLike, VectorLike
from separatrix._core.runtime import Run
from separatrix.linear.contrasts import SomeRows, first_is_positive, with_classes_swapped
from separatrix.linear.formula.fitting import factors_by_column
from separatrix.linear.inference.diagnostics import diagnose
from separatrix.linear.inference.methods import InferringClassifier
from separatrix.linear.offsets import deviance_of_offset
from separatrix.linear.penalty import Penalty
from separatrix.linear.problem import Problem
from separatrix.linear.wald import wald_limits, wald_tests


class LogitClassifier(InferringClassifier):
    """A linear model whose scores are log-odds."""

    _swapped: bool  # the coefficients describe the first of two classes, and not the second

    _absent: ClassVar[Mapping[str, Any]] = {"reference": None, "positive": None, "_swapped": False}

    @property
    def coef_table_(self) -> Table:
        """The estimates with their Wald tests, odds ratios, and the 95% limits of those."""
        self._require_fitted()
        estimate, error = self._estimates(), self._std_error
        against_first = error is not None and len(estimate) > 1
        if error is None:
            error = np.full(estimate.shape, np.nan)
        else:
            estimate[np.isnan(error)] = np.nan
        with np.errstate(over="ignore"):
            odds = {"odds_ratio": estimate} | wald_limits(estimate, error)
            columns = wald_tests(estimate, error) | {name: np.exp(v) for name, v in odds.items()}
        return self._term_table(columns, first_score=int(against_first))

    def diagnostics(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None
    ) -> Table:
        """Return each training row's residuals and influence, as R gives them for ``glm``.

        A weighted row is taken whole, so its figures are those of all its cases together.

        Parameters
        ----------
        X, y, sample_weight
            Those to which the model was fitted.

        Returns
        -------
        Table
            ``deviance_residual`` and ``pearson_residual``, positive for the positive class;
            ``leverage``, which sums to the number of coefficients; and ``cooks_distance``.
        """
        self._require_errors("diagnostics")
        self._require_one_score("diagnostics", "Fit one class against another.")
        with self._job() as job:
            data, likelihood = self._training_rows(X, y, sample_weight, job)
            found = diagnose(likelihood)
        return Table({name: np.bincount(data.origin, v, data.n_given) for name, v in found.items()})

    def _oriented(self, data: SomeRows) -> SomeRows:
        """Return the data with the positive class second."""
        self._swapped = first_is_positive(vars(self)["positive"], data)
        return with_classes_swapped(data) if self._swapped else data

    @property
    def _described_classes(self) -> Array:
        """`classes_`, with the positive one of two last."""
        return self.classes_[::-1] if self._swapped else self.classes_

    def _margin(self, X: Matrix, run: Run) -> Floats:
        scores = super()._margin(X, run)
        return -scores if self._swapped else scores

    def _learn_terms(self, data: SomeRows, run: Run) -> tuple[SomeRows, Problem, Penalty]:
        """Read the settings. The data that is returned has the columns that the design reads."""
        settings = vars(self)
        (data, problem), factor = self._pose(data, run), settings["penalty_factor"]
        if self._formula is not None:
            self._formula.check_classes(data.n_classes)
            factor = factors_by_column(self._formula, factor)
        penalty = Penalty.checked(problem, settings["l1_ratio"], factor, settings["standardize"])
        return data, problem, penalty

    def _class_log_odds(self, scores: Floats) -> tuple[Floats, Floats]:
        if (n_scores := scores.shape[1]) == 1:
            return scores, np.ones((len(scores), 1, 1))
        others = np.where(np.eye(n_scores), -np.inf, scores[:, np.newaxis])
        rest = np.logaddexp.reduce(others, axis=2)
        return scores - rest, np.eye(n_scores) - np.exp(others - rest[..., np.newaxis])

    def _store_deviances(self, problem: Problem, deviance: float) -> None:
        self.deviance_ = float(deviance)
        self.null_deviance_ = (
            deviance_of_offset(problem) if problem.has_offset else problem.null_deviance
        )

    def _store_penalised(self, problem: Problem, beta: Floats, deviance: float) -> None:
        """Many classes have no baseline then, and their intercepts sum to 0."""
        if len(beta) > 1:
            beta[:, -1] -= np.mean(beta[:, -1] - (beta[:, :-1] * problem.scale) @ problem.centre)
        self._store_coefficients(problem, beta)
        self._store_deviances(problem, deviance)
        self._std_error = self._covariance = self._class_totals = None
        self._separating = ()

    def _proba(self, X: Matrix, run: Run) -> Floats:
        return softmax(self._margin(X, run))

    def _describe_scores(self) -> str:
        first, second = (listing([label]) for label in self._described_classes[:2])
        rows = f"from {self._n_rows:,} rows. {self._describe_design()}".rstrip()
        if len(self.classes_) == 2:
            return f"Log-odds of {second} against {first}, {rows}"
        # A penalty treats the classes alike. Without one, the first has zeros.
        against = "" if self._estimates()[0].any() else f" against {first}"
        return f"Log-odds of {len(self.classes_)} classes{against}, {rows}"

    def _describe_nonzero(self) -> tuple[str, Table]:
        """A penalty biases the estimates, so they come without tests."""
        table = self.coef_table_
        shown = [name for name in ("class", "term", "estimate", "odds_ratio") if name in table]
        caption = (
            f"Coefficients ({np.count_nonzero(self.coef_):,} of {self.coef_.size:,} are not 0)"
        )
        return caption, table[shown][table["estimate"] != 0]

    def _describe_deviance(self) -> str:
        return f"Deviance {self.deviance_:.7g}; null deviance {self.null_deviance_:.7g}."

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        offsets = self._formula is not None and self._formula.offsets
        require(len(self.classes_) == 2 or not offsets, "its offset has no class")
        require(self._swapped in (False, len(self.classes_) == 2), "its positive class is unknown")
