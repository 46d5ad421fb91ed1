"""Columns that do not vary within the classes, for which a Gaussian has no density."""

from collections.abc import Sequence

import numpy as np

from separatrix._base.data.partitioned import Rows
from separatrix._base.data.split_matrix import SplitMatrix
from separatrix._base.data.training import Data
from separatrix._base.numerics.softmax import softmax
from separatrix._base.support.exceptions import SeparationWarning
from separatrix._base.support.job import Job
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices, Mask
from separatrix._core.glm import cross_products
from separatrix.generative.bayes import BayesClassifier, row_blocks
from separatrix.generative.moments import ClassMoments
from separatrix.generative.sums import rows_by_class

# The deviation that stands in for zero, as a share of the column's overall deviation.
SPREAD_OF_CONSTANT = 1e-3
_NARROWEST_GAP = 1e-4
_ROWS_SCORED, _HARMLESS_LOSS = 1000, 0.05
_MOST_SHARES = 1 << 16  # of classes times values, in one pass


def separating_spread(means: Floats) -> Floats:
    """Return deviations for columns that are constant within each class, given in standard units.

    They are small beside the narrowest gap between two classes, so that the column decides.
    """
    gaps = np.diff(np.sort(means, axis=0), axis=0)
    narrowest = gaps.min(axis=0, where=gaps > 1e-12, initial=1.0)
    return np.asarray(SPREAD_OF_CONSTANT * np.maximum(narrowest, _NARROWEST_GAP))


def find_rivals(
    parts: Partitions[Data], moments: ClassMoments, constant: Mask, job: Job
) -> tuple[Indices, Floats]:
    """For each class and column that is `constant` there, find the class that has that value most
    often among those in which the column varies. Return it, and the share of its rows that do.

    A value that another class nearly always has too, such as the 0 of a rare level, is almost no
    evidence. A narrow Gaussian round it would all the same outweigh every other column.
    """
    rival, share = np.zeros(constant.shape, np.intp), np.zeros(constant.shape)
    k, i = np.nonzero(constant & ~constant.all(axis=0))
    if not len(k):
        return rival, share
    columns = moments.units.columns
    cells = np.column_stack([i, moments.typical[k, columns[i]]])
    distinct, which = np.unique(cells, axis=0, return_inverse=True)
    found = []
    # As a rule a column has only one such value, or two, and one pass counts them all.
    step = max(2 * len(columns), _MOST_SHARES // len(constant))
    for positions, values in (distinct[at : at + step].T for at in range(0, len(distinct), step)):
        positions = positions.astype(np.intp)
        matches = parts.total(_weigh_matches, columns[positions], values, job=job)
        shares = np.where(constant[:, positions], 0, matches / moments.totals[:, np.newaxis])
        found.append((shares.argmax(axis=0), shares.max(axis=0)))
    rival[k, i], share[k, i] = np.hstack(found)[:, which.ravel()]
    return rival, share


def _weigh_matches(part: Data, job: Job, columns: Indices, values: Floats) -> Floats:
    """Return by class the weight of the rows in which each of `columns` has its one of `values`."""
    used, positions = np.unique(columns, return_inverse=True)
    X = SplitMatrix.of(part.X).with_columns(used)
    shift, scale = np.zeros((part.n_classes, len(values))), np.ones(len(values))
    matches = np.zeros(shift.shape)
    for rows in row_blocks(part.n_rows, len(values)):
        equal = (X[rows][:, positions] == values).view(np.uint8)
        y, weight = part.y[rows], part.weight[rows]
        matches += cross_products(job, equal, y, weight, shift, scale, True)[0]
    return matches


def constants_decide(
    plain: BayesClassifier, repaired: BayesClassifier, data: Rows, job: Job
) -> bool:
    """Whether the plain fit gives some class's own rows far less probability than its repair does.

    If not, other columns outweigh the constants, and the plain fit, which is the textbook's, stays.
    """
    lost, weight = data.partitions.total(_weigh_losses, plain, repaired, data.class_counts, job=job)
    return bool(np.any(lost > _HARMLESS_LOSS * weight))


def _weigh_losses(
    part: Data, job: Job, plain: BayesClassifier, repaired: BayesClassifier, counts: Indices
) -> tuple[Floats, Floats]:
    """Score evenly spaced rows of each class, the same ones however the table is partitioned."""
    lost, weight = np.zeros((2, part.n_classes))
    earlier = np.zeros_like(counts) if part.earlier is None else part.earlier
    for k, members in rows_by_class(part.y).items():
        step = 1 + counts[k] // _ROWS_SCORED
        rows = members[-earlier[k] % step :: step]
        X = part.X[rows]
        losses = softmax(repaired._scores(X))[:, k] - softmax(plain._scores(X))[:, k]
        lost[k], weight[k] = part.weight[rows] @ losses, part.weight[rows].sum()
        if len(members) == counts[k] and lost[k] > _HARMLESS_LOSS * weight[k]:
            break  # one whole class settles it
    return lost, weight


def warn_of_separating(names: Sequence[str], columns: Indices) -> None:
    if len(columns):
        warn(
            f"The columns {listing([names[j] for j in columns], 10)} are constant within each "
            "class, alone or together with earlier columns, and differ between classes. They were "
            "given a tiny variance, so they decide predictions. Drop them if they leak the label.",
            SeparationWarning,
        )
