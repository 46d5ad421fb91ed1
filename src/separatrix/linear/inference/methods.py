"""What a statistician asks of a fitted logistic model, binary, multinomial or ordinal."""

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np

from separatrix._base.data.dask_tables import is_dask_frame
from separatrix._base.data.training import Data
from separatrix._base.protocol.dask_prediction import row_by_row
from separatrix._base.results.stored import require, require_array
from separatrix._base.results.table import Table
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.notices import gather_warnings, listing
from separatrix._base.support.types import Array, Floats, Indices, Matrix, TableLike, VectorLike
from separatrix._core.runtime import Run
from separatrix.evaluation.proportions import normal_quantile
from separatrix.linear.contrasts import SomeRows
from separatrix.linear.inference import tables
from separatrix.linear.inference.covariance import Covariance
from separatrix.linear.inference.likelihood import Likelihood, warn_of_failures
from separatrix.linear.inference.training_rows import other_rows, read_again, read_partitions_again
from separatrix.linear.newton import holding
from separatrix.linear.problem import Problem
from separatrix.linear.term_model import TermClassifier

_CELLS_PER_PART = 1 << 18
# Of the covariance of a model in a fold or a bag, since there may be hundreds of those.
_MOST_CELLS_IN_A_COPY = 1 << 14
_SAME_DEVIANCE = 1e-6


class NotAvailableError(ValueError, AttributeError):
    """The fit has no such figure. As an AttributeError, it makes ``hasattr`` answer False."""


class InferringClassifier(TermClassifier):
    """A linear model that is fitted by its likelihood, unless it has a penalty."""

    deviance_: float
    null_deviance_: float
    _std_error: Floats | None  # shaped as `_estimates`; None if penalised, NaN where aliased
    _covariance: Covariance | None  # None if penalised, too large, or not finite
    # The weight of each of `_described_classes`. None if penalised, or stored by release 0.1.
    _class_totals: Floats | None
    _separating: tuple[str, ...]

    _absent: ClassVar[Mapping[str, Any]] = {
        "_covariance": None,
        "_class_totals": None,
        "_separating": (),
    }

    @property
    def covariance_(self) -> Floats:
        """The covariance of the estimates, in the order of `coef_table_`; NaN where aliased."""
        return self._require_covariance("covariance_").matrix(*self._table_cells())

    @property
    def terms_(self) -> Table:
        """Wald's test that all of a term's coefficients are 0, with the others in the model.

        The columns are ``term``, ``df``, ``chi_square`` and ``p_value``. For a term that is part of
        an interaction, that is its effect at the reference level or at 0; see `anova`.
        """
        covariance, terms = self._require_covariance("terms_"), self._terms
        with Job(1):
            tests = np.reshape([covariance.test(self.coef_, own.span) for own in terms], (-1, 2))
        return tables.tests([term.name for term in terms], *tests.T)

    def anova(self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None = None) -> Table:
        """Test each term by the likelihood ratio, as ``Anova`` in R's car does.

        The tests are of type II: a term is dropped from the model that lacks its interactions.
        After Firth's correction they use the penalised likelihood.

        Parameters
        ----------
        X, y, sample_weight
            Those to which the model was fitted. They may be partitioned as in `fit`.

        Returns
        -------
        Table
            ``term``, ``df``, ``chi_square`` and ``p_value``.
        """
        self._require_likelihood("anova", "terms_")
        with self._job() as job, Job(None) as fits:
            likelihood = self._refittable(X, y, sample_weight, fits)
            found = likelihood.test_terms(self._terms, job)
        return tables.tests([term.name for term in self._terms], *found)

    def odds_ratios(self, per: Mapping[Any, float] | None = None, *, level: float = 0.95) -> Table:
        """Return the odds ratios of `coef_table_`, with Wald's limits.

        Parameters
        ----------
        per : dict, optional
            The step of a number, as in ``{"age": 10}``; 1 by default. Its interactions follow.
        level : float, default 0.95

        Returns
        -------
        Table
            ``term``, ``odds_ratio``, ``lower``, ``upper`` and ``per``; with many classes also
            ``class``. The intercept's row has the odds where every term is 0.
        """
        error = self._require_errors("odds_ratios")[..., np.newaxis]
        reach = error * normal_quantile(level) * (-1, 1)
        return self._ratio_table(self._estimates()[..., np.newaxis] + reach, self._steps(per))

    def profile_intervals(
        self,
        X: TableLike,
        y: VectorLike,
        sample_weight: VectorLike | None = None,
        *,
        per: Mapping[Any, float] | None = None,
        level: float = 0.95,
    ) -> Table:
        """Return `odds_ratios` with the limits of the profile likelihood, as R's ``confint``.

        These hold better than Wald's with few events. After Firth's correction they use the
        penalised likelihood. Each limit takes about five fits.

        Parameters
        ----------
        X, y, sample_weight
            Those to which the model was fitted. They may be partitioned as in `fit`.
        per, level
            As in `odds_ratios`.
        """
        self._require_likelihood("profile_intervals", "odds_ratios")
        error = self._require_errors("profile_intervals")
        self._require_one_score("profile_intervals", "Use odds_ratios and anova.")
        steps, quantile = self._steps(per), normal_quantile(level)
        ends, wanted = np.full((*error.shape, 2), np.nan), self._ratio_cells()[1]
        wanted = wanted[~np.isnan(error[0, wanted])]
        with self._job() as job, Job(None) as fits:
            likelihood = self._refittable(X, y, sample_weight, fits)
            positions = np.argsort(likelihood.plain.columns)
            job.expect(len(wanted), "coefficients")
            for column in wanted:
                if column == 0:
                    ends[0, 0] = likelihood.about_zero().limits(-1, quantile)
                else:
                    j = positions[column - 1]
                    ends[0, column] = likelihood.limits(j, quantile) * likelihood.plain.scale[j]
                job.advance()
        failed = wanted[np.isnan(ends[0, wanted]).any(axis=1)]
        warn_of_failures(np.array(["intercept", *self._design.terms])[failed].tolist())
        return self._ratio_table(ends, steps)

    @row_by_row
    def predict_interval(self, X: TableLike, level: float = 0.95) -> Table:
        """Return each row's probability with its confidence limits.

        They are Wald's limits of the log-odds, so they stay between 0 and 1.

        Parameters
        ----------
        X : table
        level : float, default 0.95

        Returns
        -------
        Table
            ``probability``, ``lower`` and ``upper`` of the positive class. With more than two
            classes there are such rows for each ``class``. A Dask frame gets a lazy frame.
        """
        covariance = self._require_covariance("predict_interval")
        quantile, n_shown = normal_quantile(level), len(self._shown_classes)
        with self._job() as job:
            X = self._encode(X, job)
            scores = self._described_scores(X, job)
            log_odds, error = np.empty((2, len(scores), n_shown))
            for rows in parts(len(scores), n_shown * covariance.variables.size, job):
                log_odds[rows], by_score = self._class_log_odds(scores[rows])
                with gather_warnings():  # which scoring the rows has given already
                    z = covariance.z(self._design_matrix(X[rows], job)[0])
                error[rows] = covariance.errors_of(np.einsum("iks,ij->iksj", by_score, z))
        return tables.by_class(self._shown_classes, tables.risks(log_odds, error * quantile))

    # What a model supplies.

    @property
    def _described_classes(self) -> Array:
        """`classes_` in the order in which the fit numbered them."""
        raise NotImplementedError

    def _class_log_odds(self, scores: Floats) -> tuple[Floats, Floats]:
        """Return those of each of `_shown_classes` against the rest, and their gradients.

        The gradients are by row, class, and score as `Covariance.variables` has them.
        """
        raise NotImplementedError

    def _likelihood(self, problem: Problem, beta: Floats, held: Floats, run: Run) -> Likelihood:
        return Likelihood(problem, beta, held, problem.null_coefficients(), problem, False, run)

    def _refits_by_partition(self) -> bool:
        return False

    def _table_cells(self) -> tuple[Indices, Indices]:
        """Return the score and column of each row of `coef_table_`. Column 0 is the intercept."""
        n_scores, width = self.coef_.shape
        return np.divmod(np.arange((n_scores > 1) * (width + 1), n_scores * (width + 1)), width + 1)

    def _ratio_cells(self) -> tuple[Indices, Indices]:
        """Those of `_table_cells` that have an odds ratio."""
        return self._table_cells()

    # Shared by the methods above and by `marginal_effects`.

    @property
    def _shown_classes(self) -> Array:
        return self._described_classes[int(len(self.classes_) == 2) :]

    def _described_scores(self, X: Matrix, run: Run) -> Floats:
        return TermClassifier._margin(self, X, run).reshape(-1, len(self.coef_))

    def _steps(self, per: Any) -> Floats:
        return tables.steps(per, self._schema, self._design, self._formula)

    def _ratio_table(self, ends: Floats, steps: Floats) -> Table:
        scores, columns = self._ratio_cells()
        assert self._std_error is not None
        estimate = np.where(np.isnan(self._std_error), np.nan, self._estimates())[scores, columns]
        labels = {"term": np.array(["intercept", *self._design.terms], dtype=object)[columns]}
        if len(self.coef_) > 1:
            labels = {"class": self.classes_[scores]} | labels
        return Table(labels | tables.ratios(estimate, ends[scores, columns], steps[columns]))

    def _training_rows(
        self, X: TableLike, y: VectorLike, sample_weight: VectorLike | None, run: Run
    ) -> tuple[Data, Likelihood]:
        data = read_again(self, self._described_classes, X, y, sample_weight, run)
        return data, self._likelihood_of(data, run)

    def _refittable(self, X: TableLike, y: VectorLike, weight: VectorLike, job: Job) -> Likelihood:
        """For what needs only sums over the training rows, which may then stay on Dask."""
        if not (is_dask_frame(X) and X.ndim == 2 and self._refits_by_partition()):
            return self._training_rows(X, y, weight, job)[1]
        data = read_partitions_again(self, self._described_classes, X, y, weight, job)
        return self._likelihood_of(data, job)

    def _likelihood_of(self, data: SomeRows, run: Run) -> Likelihood:
        """Require that the rows give the fit's deviance."""
        problem = self._pose_again(data, run).about_median()
        slopes, shift = (
            self.coef_[:, problem.columns],
            problem.centre - self._centre[problem.columns],
        )
        beta = np.column_stack([slopes / problem.scale, self._at_centre + slopes @ shift])
        assert self._std_error is not None
        held = holding(np.isnan(self._std_error[-1, 1 + problem.columns]))
        likelihood = self._likelihood(problem, np.ascontiguousarray(beta), held, run)
        if not abs(likelihood.deviance - self.deviance_) <= _SAME_DEVIANCE * self.null_deviance_:
            raise other_rows(f"the deviance is {likelihood.deviance:.7g}, not {self.deviance_:.7g}")
        return likelihood

    def _require_unpenalised(self, what: str) -> Floats:
        self._require_fitted()
        if self._std_error is None:
            raise NotAvailableError(
                f"{what} would not be valid after a penalty, which shrinks the estimates and may "
                "have chosen the terms from the same rows, nor under class_weight. coef_table_ has "
                "the estimates; for inference use LogisticRegression with alpha=0, or with "
                "firth=True, and without C or class_weight."
            )
        return self._std_error

    def _require_errors(self, what: str) -> Floats:
        error = self._require_unpenalised(what)
        if self._separating:
            raise NotAvailableError(
                f"{what} would not be valid: the classes are separated by "
                f"{listing(self._separating, 10)}, so the estimate is infinite. Merge or drop "
                "those, or use LogisticRegression with firth=True."
            )
        return error

    def _require_covariance(self, what: str) -> Covariance:
        error = self._require_errors(what)
        if self._covariance is not None:
            return self._covariance
        if self._class_totals is None:
            reason = "release 0.1, which stored this model, did not keep it. Fit the model again"
        elif np.isinf(error).any():
            reason = "that is not finite. Look for extreme values, or columns that repeat others"
        else:
            reason = (
                f"with {np.count_nonzero(~np.isnan(error)):,} coefficients it was too large to "
                "keep. Use odds_ratios and anova, or fewer columns, levels or classes"
            )
        raise NotAvailableError(f"{what} needs the covariance of the estimates, but {reason}.")

    def _require_likelihood(self, what: str, instead: str) -> None:
        self._require_unpenalised(what)

    def _require_one_score(self, what: str, cure: str) -> None:
        if len(self.coef_) > 1:
            raise NotAvailableError(
                f"{what} is for two classes, but the model has {len(self.classes_)}. {cure}"
            )

    def _keep_covariance(self, covariance: Covariance, resampled: bool) -> None:
        usable = not self._separating and covariance.is_finite
        most = _MOST_CELLS_IN_A_COPY if resampled else limits.MAX_KEPT_COVARIANCE_CELLS
        wanted = covariance.n_cells <= most or covariance.spread is not None
        self._covariance = covariance if usable and wanted else None

    def _describe_counts(self) -> str:
        return tables.describe_counts(self._described_classes, self._class_totals)

    def _describe_trouble(self, table: Table) -> Iterator[str]:
        if len(aliased := table["term"][np.isnan(table["estimate"])]):
            yield f"Aliased, and left out: {listing(list(dict.fromkeys(aliased)), 10)}."
        if self._separating:
            yield (
                f"The classes are separated by {listing(self._separating, 10)}: the estimate is "
                "infinite, and these tests mean nothing."
            )

    def _describe_terms(self) -> tuple[str, Table] | str:
        """Unless the coefficients' own tests say it all."""
        if self._covariance is None or (table := self.terms_)["df"].max(initial=0) < 2:
            return ""
        crossed = any(len(term.variables) > 1 for term in self._terms)
        where = "; one within an interaction is tested at the others' reference or 0" * crossed
        return f"Wald tests of whole terms{where}", table

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        for deviance in (self.deviance_, self.null_deviance_):
            require(isinstance(deviance, float), "a deviance is not a number")
        require(all(type(name) is str for name in self._separating), "a name is not text")
        if self._std_error is not None:
            shape = len(self.coef_), self._design.width + 1
            require_array("the standard errors", self._std_error, np.float64, *shape)
        if self._class_totals is not None:
            require_array("the classes' totals", self._class_totals, np.float64, len(self.classes_))
        if self._covariance is not None:
            n_scores = self._class_log_odds(np.zeros((0, len(self.coef_))))[1].shape[2]
            self._covariance.check_shape(n_scores, self._design.width)


def parts(n_rows: int, cells_per_row: int, run: Run) -> Iterator[slice]:
    """Part the rows, so that arrays over them stay small and Ctrl-C is seen."""
    step = max(1, _CELLS_PER_PART // cells_per_row)
    for start in range(0, n_rows, step):
        run.advance(0)
        yield slice(start, start + step)
