"""Classification by least squares on class indicators."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from separatrix._base.data.partitioned import Rows
from separatrix._base.numerics.aliasing import find_aliased, warn_of_aliased
from separatrix._base.results.stored import require_array
from separatrix._base.results.summary import Summary
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Floats, Mask, Missing, Progress
from separatrix.linear.cautions import warn_of_far_cells
from separatrix.linear.problem import Problem
from separatrix.linear.scores import LinearClassifier

# The normal equations lose digits when earlier columns leave less than this share of a column's
# variance. Solving them again for the residuals wins the digits back.
_NEARLY_DEPENDENT = 1e-5
_REFINEMENTS = 3


class LeastSquares(LinearClassifier):
    """Linear regression of the classes, predicting the one with the highest fitted value.

    Two classes are coded -1 and +1; with more, each class's 0/1 indicator is regressed on X. The
    fitted values are not probabilities, and a class that lies between others can be masked by them.

    Parameters
    ----------
    missing : {"error", "impute"}
        Whether to refuse missing values, or use the training median or a level of their own.
    n_jobs : int, optional
        Threads; all usable cores by default.
    progress : bool or "auto"
        Whether a long fit shows a progress bar; "auto" means on a terminal or in a notebook.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_terms) or (n_classes, n_terms)
        In the units of X. A category has a term for each level but the first. A column that is
        constant or a combination of earlier ones gets 0, and an `AliasedColumnWarning`.
    intercept_ : ndarray of shape (1,) or (n_classes,)
    """

    _aliased: Mask
    _r_squared: Floats

    def __init__(
        self, *, missing: Missing = "error", n_jobs: int | None = None, progress: Progress = "auto"
    ) -> None:
        self.missing = missing
        self.n_jobs = n_jobs
        self.progress = progress

    def _why_not_by_partition(self) -> None:
        return None

    def _fit(self, data: Rows, job: Job) -> None:
        problem = Problem.of(data, job)
        warn_of_far_cells(data, problem, job)
        problem.check_size(1, whole=True)
        sums, products = problem.moments(job)
        aliased = problem.aliased(job) if problem.blocks.n_sparse else find_aliased(products)
        self._aliased = problem.in_design_order(aliased)
        if aliased.any():
            warn_of_aliased(problem.design.terms, self._aliased)
        beta, self._r_squared = _regress(problem, sums, products, ~aliased, job)
        self._store_coefficients(problem, beta)

    def _summary(self) -> Summary:
        estimates = self._estimates()
        estimates[:, 1:][:, self._aliased] = np.nan
        if len(estimates) == 1:
            low, high = (listing([label]) for label in self.classes_)
            coding = f"{low} as -1 and {high} as +1"
            explained: str | Table = f"{self._r_squared[0]:.4f}"
        else:
            coding = f"the indicators of {len(self.classes_)} classes"
            explained = Table({"class": self.classes_, "r_squared": self._r_squared})
        return Summary(
            f"Least squares on {self._n_rows:,} rows, with {coding}",
            ("Coefficients", self._term_table({"estimate": estimates})),
            ("Share of the variance explained", explained),
        )

    def _check_fitted_state(self) -> None:
        super()._check_fitted_state()
        require_array("the aliased columns", self._aliased, bool, self._design.width)
        require_array("R squared", self._r_squared, np.float64, len(self.coef_))


def _regress(
    problem: Problem, sums: Floats, products: Floats, kept: Mask, job: Job
) -> tuple[Floats, Floats]:
    """Return the coefficients and each response's R squared."""
    totals, total = problem.class_totals, problem.total_weight
    targets = np.array([[-1.0], [1.0]]) if len(totals) == 2 else np.eye(len(totals))
    mean_target, mean_z = totals @ targets / total, sums.sum(axis=0)[kept] / total
    beta = np.zeros(problem.shape)
    beta[:, -1] = mean_target
    if not kept.any():
        return beta, np.zeros(len(beta))
    products = products[np.ix_(kept, kept)]
    factor = cho_factor(products)
    fitted = np.append(kept, False)

    def add_regression(with_z: Floats, with_one: Floats | float) -> None:
        """Add the fit to residuals that have these weighted sums with z and with 1."""
        slope = cho_solve(factor, with_z - np.outer(mean_z, with_one)).T
        beta[:, fitted] += slope
        beta[:, -1] += with_one / total - slope @ mean_z

    covariance = sums[:, kept].T @ (targets - mean_target)
    add_regression(covariance, 0.0)
    if np.min(factor[0].diagonal() ** 2 / products.diagonal()) < _NEARLY_DEPENDENT:
        for _ in range(_REFINEMENTS):
            left = problem.total(_residual_sums, targets, beta, run=job)
            add_regression(left[fitted], left[-1])
    explained = np.sum(beta[:, fitted] * covariance.T, axis=1)
    return beta, explained / (totals @ (targets - mean_target) ** 2)


def _residual_sums(problem: Problem, job: Job, targets: Floats, beta: Floats) -> Floats:
    sums = np.zeros(beta.shape[::-1])
    for rows in problem.parts(job):
        z = problem.z(rows)
        sums += (z.T * problem.weight[rows]) @ (targets[problem.y[rows]] - z @ beta.T)
    return sums
