"""Fitting kernel densities: quartiles give the bandwidths, then the rows' mass goes on grids."""

from typing import TypeAlias

import numpy as np

from separatrix._base.data.training import Data
from separatrix._base.numerics.ranks import quantiles
from separatrix._base.support.job import Job
from separatrix._base.support.parallel import map_on_threads
from separatrix._base.support.partitions import Partitions
from separatrix._base.support.types import Floats, Indices, Matrix
from separatrix.generative.densities import (
    Grid,
    KernelDensity,
    add_grids,
    onto_grid,
    silverman_bandwidth,
)
from separatrix.generative.moments import ClassMoments
from separatrix.generative.sums import rows_by_class
from separatrix.generative.units import ColumnUnits

_QUARTILES = np.array([0.25, 0.5, 0.75])

# X, and for each class its rows and how many times each counts.
_Classes: TypeAlias = tuple[Matrix, list[tuple[Indices, Floats]]]
# Values and their counts: by column, and within that by class.
_Samples: TypeAlias = list[tuple[Floats, Floats]]


def fit_kernels(
    parts: Partitions[Data],
    moments: ClassMoments,
    positions: Indices,
    spreads: Floats,
    rivals: Indices,
    job: Job,
) -> dict[int, list[KernelDensity]]:
    """Return by class the densities of the columns at `positions` in `moments`.

    `spreads` and `rivals` have a row per class. A class takes the bandwidth of its rival, unless
    that is -1.
    """
    n_rows = moments.spare_by_class + 1
    classes = parts.mapped(_by_class, moments.totals / n_rows, job=job)

    def learn(chosen: Indices) -> list[list[KernelDensity]]:
        samples = classes.mapped(_samples, moments.units.subset(chosen), job=job)
        found = quantiles(samples, _as_they_are, _QUARTILES, job=job)
        lower, medians, upper = np.reshape(found, (len(chosen), -1, 3)).transpose(2, 0, 1)
        own, rival = silverman_bandwidth(spreads.T[chosen], upper - lower, n_rows), rivals.T[chosen]
        bandwidths = np.where(rival >= 0, np.take_along_axis(own, rival, axis=1), own)
        settings = medians.ravel(), bandwidths.ravel()
        totals = np.tile(n_rows, len(chosen))
        grids = samples.total(_grids, totals, *settings, job=job, combine=_add_all)
        densities = list(map(KernelDensity.of, grids, *settings))
        return [densities[at : at + len(n_rows)] for at in range(0, len(densities), len(n_rows))]

    # Here a column at a time saves memory; on a cluster, all columns share each pass.
    if parts.is_local:
        job.expect(len(positions), "columns")
        learned = [one for (one,) in map_on_threads(learn, list(positions[:, np.newaxis]), job)]
    else:
        learned = learn(positions)
    return dict(zip(positions.tolist(), learned, strict=True))


def _by_class(part: Data, job: Job, weight_of_one: Floats) -> _Classes:
    found = rows_by_class(part.y)
    members = [found.get(k, np.empty(0, np.intp)) for k in range(part.n_classes)]
    return part.X, [(rows, part.weight[rows] / weight_of_one[k]) for k, rows in enumerate(members)]


def _samples(part: _Classes, job: Job, units: ColumnUnits) -> _Samples:
    X, classes = part
    return [(z[rows], counts) for z in units.standardize(X).T for rows, counts in classes]


def _as_they_are(samples: _Samples, job: Job) -> _Samples:
    return samples


def _grids(
    samples: _Samples, job: Job, totals: Floats, origins: Floats, bandwidths: Floats
) -> list[Grid]:
    return [
        onto_grid(x, counts / totals[i], origins[i], bandwidths[i])
        for i, (x, counts) in enumerate(samples)
    ]


def _add_all(first: list[Grid], second: list[Grid]) -> list[Grid]:
    return list(map(add_grids, first, second))
