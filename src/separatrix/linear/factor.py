"""Symmetric matrices whose first variables, the levels of one category, form a diagonal block."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from separatrix._base.support.types import Floats
from separatrix._core.runtime import Run

_VARIABLES_PER_BLOCK = 256


class Bordered(NamedTuple):
    """The upper triangle [[diag(leading), border], [0, corner]], as in csrc/glm/cholesky.h."""

    leading: Floats
    border: Floats
    corner: Floats

    @property
    def size(self) -> int:
        return len(self.leading) + len(self.corner)

    def diagonal(self) -> Floats:
        return np.concatenate([self.leading, self.corner.diagonal()])

    def dense(self) -> Floats:
        if not len(self.leading):
            return self.corner
        below = np.zeros(self.border.shape[::-1])
        return np.block([[np.diag(self.leading), self.border], [below, self.corner]])


class Factor(Bordered):
    """Cholesky's R of the information R'R. A variable that has none has an infinite pivot."""

    def least_remainder(self) -> float:
        """Return the least share of a variable's information that earlier ones leave to it."""
        if np.isinf(self.diagonal()).any():
            return 0.0
        whole = _squares(self.corner) + (_squares(self.border) if len(self.leading) else 0)
        return float((self.corner.diagonal() ** 2 / whole).min())

    def errors_of(self, contrasts: Floats) -> Floats:
        """Return the standard error of each column's combination of the variables."""
        return np.sqrt(_squares(self.whiten(contrasts)))

    def whiten(self, contrasts: Floats) -> Floats:
        """Solve with R'. Products of the result's columns are the combinations' covariances."""
        if not len(self.leading):
            return self._whiten(contrasts)
        head = contrasts[: len(self.leading)] / self.leading[:, np.newaxis]
        tail = self._whiten(contrasts[len(self.leading) :] - self.border.T @ head)
        return np.vstack([head, tail])

    def errors(self, run: Run) -> Floats:
        """Return the standard error of each variable."""
        found = np.concatenate(list(self._errors_by_block(run)))
        found[np.isinf(self.diagonal())] = np.inf
        return found

    def _errors_by_block(self, run: Run) -> Iterator[Floats]:
        for first in range(0, len(self.leading), _VARIABLES_PER_BLOCK):
            run.advance(0)
            own = slice(first, first + _VARIABLES_PER_BLOCK)
            tail = np.sqrt(_squares(self._whiten(self.border[own].T)))
            yield np.hypot(1, tail) / self.leading[own]
        for first in range(0, len(self.corner), _VARIABLES_PER_BLOCK):
            run.advance(0)
            n_left = len(self.corner) - first
            units = np.eye(n_left, min(n_left, _VARIABLES_PER_BLOCK))
            yield np.sqrt(_squares(self._whiten(units, first)))

    def _whiten(self, columns: Floats, first: int = 0) -> Floats:
        """Solve with the corner's transpose, for columns that are 0 before row `first`."""
        rest = self.corner[first:, first:]
        return np.asarray(lapack.dtrtrs(rest.T, columns, lower=True)[0])


def _squares(matrix: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", matrix, matrix))
