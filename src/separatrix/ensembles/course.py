"""The course of one `GradientBoosting` fit in memory: its folds, its stop, and the final trees."""

from functools import partial
from typing import NamedTuple

import numpy as np

from separatrix._base.data.folds import make_folds, make_holdout
from separatrix._base.data.resampling import Fold
from separatrix._base.data.training import Data
from separatrix._base.support import limits
from separatrix._base.support.job import Job
from separatrix._base.support.parallel import map_on_threads
from separatrix._base.support.types import Floats, FoldsLike, Matrix
from separatrix._core.boosting import total_loss
from separatrix._core.runtime import Run
from separatrix.ensembles.binning import Binned, Binner
from separatrix.ensembles.booster import BoostedTrees, count_scores
from separatrix.ensembles.monotone import levels_to_bin
from separatrix.ensembles.rounds import GrowingBooster, Plan, Rows, boost, boost_patiently, lay_out
from separatrix.evaluation.over_folds import mean_over_folds

HELD_OUT_SHARE = 0.2  # with patience, and no cv


class Schedule(NamedTuple):
    most_rounds: int
    patience: int | None
    cv: FoldsLike


class Course(NamedTuple):
    trees: BoostedTrees
    gains: Floats  # by node
    train: Floats  # the mean loss after each round
    held_out: tuple[Floats, Floats] | None  # the same over the folds, and its standard error


def boost_in_memory(
    data: Data, class_factors: Floats, plan: Plan, schedule: Schedule, job: Job
) -> Course:
    limits.check_cells(
        "The table of scores", data.n_rows, count_scores(data.n_classes), "Use fewer rows."
    )
    rows = Rows.of(data, class_factors)
    bins = _bin(data.X, data, rows, plan, job)
    n_rounds, held_out = schedule.most_rounds, None
    if schedule.patience is not None:
        held_out = _stop_early(bins, data, class_factors, plan, schedule, job)
        n_rounds = len(held_out[0])
    elif schedule.cv is not None:
        folds = make_folds(schedule.cv, data, plan.seed)
        job.expect(len(folds), "folds")
        follow = partial(_held_out_risks, data, class_factors, plan, n_rounds)
        risks, sizes = zip(*map_on_threads(follow, folds, job), strict=True)
        held_out = mean_over_folds(np.array(risks), sizes)
    job.expect(n_rounds, "rounds")
    booster = GrowingBooster(job, lay_out(job, bins, data.n_rows, 1), rows, plan)
    train = boost([booster], n_rounds, job)[0][0]
    return Course(*booster.trees(n_rounds), train, held_out)


def _stop_early(
    bins: Binned, data: Data, factors: Floats, plan: Plan, schedule: Schedule, job: Job
) -> tuple[Floats, Floats]:
    """Return the mean held-out loss of each round until the stop, and its standard error."""
    most_rounds, patience, cv = schedule
    assert patience is not None
    if cv is None:
        folds = [make_holdout(HELD_OUT_SHARE, data, plan.seed)]
    else:
        folds = make_folds(cv, data, plan.seed)
    n_scores = len(folds) * count_scores(data.n_classes)
    limits.check_cells("The folds' scores", data.n_rows, n_scores, "Use fewer folds in cv.")
    layout = lay_out(job, bins, data.n_rows, len(folds))
    boosters = [GrowingBooster(job, layout, Rows.of(data, factors, f), plan) for f in folds]
    job.expect(len(folds) * most_rounds, "rounds")
    sizes = np.array([booster.held_out_weight for booster in boosters])
    risks = boost_patiently(lambda n: boost(boosters, n, job)[1], sizes, most_rounds, patience)
    return mean_over_folds(risks, sizes)


def _bin(X: Matrix, data: Data, rows: Rows, plan: Plan, run: Run) -> Binned:
    n_levels = levels_to_bin(data.schema.n_levels, plan.monotone)
    return Binner(run, rows.unless_equal(), len(rows.y)).table(X, n_levels)


def _held_out_risks(
    data: Data, class_factors: Floats, plan: Plan, n_rounds: int, fold: Fold
) -> tuple[list[float], float]:
    """Return the mean held-out loss of a separate fit after each round, and the weight held out.

    The fit makes its own bins, so its trees have to be walked to score the test rows.
    """
    rows = Rows.of(data, class_factors, fold).taught()
    y = data.y[fold.test]
    weight = fold.test_weight(data) * class_factors[y]
    share = weight / weight.sum()
    with Job(None) as job:
        layout = lay_out(job, _bin(data.X[fold.train], data, rows, plan, job), len(rows.y), 1)
        booster = GrowingBooster(job, layout, rows, plan)
        boost([booster], n_rounds, job)
        stages = booster.trees(n_rounds)[0].stages(data.X[fold.test], job)
        by_score = (np.ascontiguousarray(scores.reshape(len(y), -1).T) for scores in stages)
        return [total_loss(job, scores, y, share, plan.loss) for scores in by_score], weight.sum()
