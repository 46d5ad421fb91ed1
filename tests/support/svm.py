"""The SVM's definitions in plain NumPy, to hold the compiled solver to."""

import numpy as np
from scipy.spatial.distance import cdist

KERNELS = ["rbf", "laplace", "linear", "poly"]


def kernel_matrix(kernel, A, B, gamma, degree=3):
    if kernel in ("rbf", "laplace"):
        return np.exp(-gamma * cdist(A, B, "sqeuclidean" if kernel == "rbf" else "euclidean"))
    return A @ B.T if kernel == "linear" else (gamma * A @ B.T + 1) ** degree


def curved(n_rows, n_columns=4, seed=0, noise=0.5):
    """Two overlapping classes with a boundary that is not flat."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    score = X[:, 0] + X[:, -1] ** 2 / 2 + noise * rng.logistic(size=n_rows)
    return X, (score > np.median(score)).astype(int)


def assert_optimal(model, X, y, weight=1.0):
    """Check the KKT conditions, and all that follows from them, in float64 from scratch."""
    sign, bound = 2.0 * y - 1, model.C_ * weight * np.ones(len(y))
    coefficient = np.zeros(len(y))
    coefficient[model.support_] = model.dual_coef_[0]
    alpha = coefficient * sign
    assert np.all((alpha >= 0) & (alpha <= bound))
    assert abs(coefficient.sum()) <= 1e-11 * alpha.sum()

    values = kernel_matrix(model.kernel, X, X[model.support_], model.gamma_, model.degree)
    score = values @ model.dual_coef_[0] + model.intercept_
    residual = sign - score
    below, above = alpha < bound, alpha > 0
    can_rise, can_fall = np.where(y, below, above), np.where(y, above, below)
    assert residual[can_rise].max() - residual[can_fall].min() <= model.tol
    assert max(residual[can_rise].max(), -residual[can_fall].min()) <= model.tol

    # Rounding in the kernel is kept below the tolerance.
    close = {"rtol": model.tol, "atol": model.tol}
    squared_norm = coefficient @ (score - model.intercept_)
    np.testing.assert_allclose(model.decision_function(X), score, **close)
    np.testing.assert_allclose(model.objective_, squared_norm / 2 - alpha.sum(), **close)
    cancelled = 1e-16 * np.abs(values).max() * alpha.sum() ** 2
    np.testing.assert_allclose(model.margin_**-2, squared_norm, rtol=model.tol, atol=cancelled)
    np.testing.assert_allclose(model.slack_, np.maximum(0, sign * residual) * (bound > 0), **close)
