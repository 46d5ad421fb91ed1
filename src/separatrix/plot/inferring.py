"""Pictures of a logistic model for a paper: odds ratios, effects, residuals and influence."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.results.table import Table
from separatrix._base.support.notices import listing
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Floats, TableLike, VectorLike
from separatrix.evaluation.proportions import normal_quantile
from separatrix.linear.inference.averages import Averages
from separatrix.linear.inference.methods import InferringClassifier
from separatrix.linear.inference.sandwich import fitted_probabilities
from separatrix.linear.logit import LogitClassifier
from separatrix.plot import style
from separatrix.plot.arguments import check_subject, class_position
from separatrix.plot.effects import as_ratio, part_title

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LOGISTIC = "a LogisticRegression or an OrdinalLogistic"
_PART_OF_CURVE = re.compile(r"\b(spline|poly)\(.*\)\[\d+\]")
_WIDEST_RATIO = 1e4
_GRID_POINTS, _MOST_LEVELS, _MOST_CURVES, _MOST_BINS = 50, 40, 8, 60
_MOST_TICKS, _MOST_POINTS, _MOST_NAMED = 1000, 5000, 3


def odds_ratios(
    result: Any,
    ax: Axes | None = None,
    *,
    per: Mapping[Any, float] | None = None,
    of_class: Any = None,
    top: int = 30,
) -> Axes:
    """Draw odds ratios with their limits as a forest plot, in the model's order.

    The intercept is left out, and so are the columns of splines and polynomials, which mean nothing
    alone: `effect` draws those.

    Parameters
    ----------
    result : model or Table
        A logistic model without a penalty, or what its ``odds_ratios`` or ``profile_intervals``
        returns.
    ax : Axes, optional
    per : dict, optional
        With a model, the steps of its numbers, as in ``{"age": 10}``.
    of_class : label, optional
        Whose ratios to draw, among more than two classes. The last by default.
    top : int, default 30
        Of more terms than this, those are shown whose limits lie most clearly off 1.
    """
    check_subject(result, InferringClassifier | Table, f"{_LOGISTIC}, or a table of odds ratios")
    if isinstance(result, Table) and per is not None:
        raise ValueError("per is given with a table. Give it to the method that makes the table.")
    table = result if isinstance(result, Table) else result.odds_ratios(per)
    measure = "Odds ratio" if isinstance(result, Table) else "Odds ratio, with 95% limits"
    if "class" in table.columns:
        classes = np.unique(table["class"])
        label = classes[-1 if of_class is None else class_position(of_class, classes)]
        table, measure = table[table["class"] == label], f"{measure}, of {style.shown(label, 20)}"
    meant = [term != "intercept" and not _PART_OF_CURVE.search(term) for term in table["term"]]
    table = table[np.array(meant, bool) & ~np.isnan(table["odds_ratio"])]
    with np.errstate(all="ignore"):
        clearness = np.abs(np.log(table["odds_ratio"])) / np.log(table["upper"] / table["lower"])
    n_all, chosen = len(table), np.argsort(-clearness, kind="stable")
    table = table[np.sort(chosen[: check_integer("top", top, at_least=1)])]
    figures = np.array([table[name] for name in ("odds_ratio", "lower", "upper")])
    ratio, lower, upper = figures.clip(1 / _WIDEST_RATIO, _WIDEST_RATIO)
    ax, rows = style.open_axes(ax, 7.0, style.height_for(len(table)) + 0.4, "x"), range(len(table))
    ax.axvline(1, **style.GUIDE)
    ax.hlines(rows, lower, upper, style.BLUE)
    ax.plot(ratio, rows, "s", color=style.BLUE, markersize=5)
    for side, marker in ((figures[1] < lower, "<"), (figures[2] > upper, ">")):
        ends = lower if marker == "<" else upper
        ax.plot(ends[side], np.flatnonzero(side), marker, color=style.BLUE, markersize=5)
    _ratio_scale(ax)
    steps = table["per"] if "per" in table.columns else np.ones(len(table))
    named = zip(table["term"], steps, strict=True)
    style.name_rows(ax, (term if step == 1 else f"{term}, per {step:g}" for term, step in named))
    right = style.outer_axis(ax.secondary_yaxis("right"))
    right.set_yticks(rows, [_as_text(own) for own in figures.T])
    right.tick_params(length=0)
    right.spines[:].set_visible(False)
    style.name_axes(ax, measure, title=part_title(len(table), n_all, "terms"))
    return ax


def effect(
    model: Any,
    X: TableLike,
    column: Any,
    ax: Axes | None = None,
    *,
    by: Any = None,
    of_class: Any = None,
    sample_weight: VectorLike | None = None,
) -> Axes:
    """Draw the probability against one column, through all its terms, with a 95% band.

    Each point is the mean over the rows of X, had they all that value. For one patient's curve,
    give a table whose rows differ in that column alone.

    Parameters
    ----------
    model : LogisticRegression or OrdinalLogistic
        Without a penalty.
    X : table
        Its values of a number set the range, and are marked along the axis.
    column : str or int
    ax : Axes, optional
    by : str or int, optional
        A category, each of whose levels gets a curve: the picture of an interaction.
    of_class : label, optional
        Among more than two classes. By default all are drawn, or with `by` the last.
    sample_weight : array-like, optional
    """
    check_subject(model, InferringClassifier, _LOGISTIC)
    classes, schema = model._shown_classes, model._schema
    with model._job() as job:
        averages = Averages(model, X, sample_weight, "plot.effect", job)
        j = averages.find("column", column)
        levels, x = averages.levels(j), averages.X[:, j].copy()
        values = [code for _, code in levels[:_MOST_LEVELS]] or _grid(x)
        shown = list(range(len(classes)))[-_MOST_CURVES:]
        if of_class is not None or by is not None:
            shown = [-1 if of_class is None else class_position(of_class, classes)]
        curves = []
        for name, fixed in _strata(averages, by, j):
            found = [averages.with_errors(averages.at({j: value} | fixed)) for value in values]
            labels = classes if len(shown) > 1 else [name] * len(classes)
            curves += [(labels[k], _limits(*np.array(found)[..., k].T)) for k in shown]
    risk = "Probability" + f" of {style.shown(classes[shown[0]], 20)}" * (len(shown) == 1)
    height = style.height_for(len(values) * min(3, len(curves))) if levels else 4.0
    ax = style.open_axes(ax, 6.0, height, "x" if levels else "y")
    for k, (name, (mean, lower, upper)) in enumerate(curves):
        label = None if name is None else style.entry(style.shown(name))
        if levels:
            style.intervals(ax, mean, lower, upper, k, len(curves), label)
        else:
            style.band(ax, np.array(values), lower, upper, style.colour(k))
            ax.plot(values, mean, label=label, **style.line(k))
    if levels:
        style.name_rows(ax, (name for name, _ in levels[:_MOST_LEVELS]))
        ax.set_xlim(left=0)
        title = part_title(len(values), len(levels), "levels")
        style.name_axes(ax, risk, style.shown(schema.names[j]), title)
    else:
        ticks = np.sort(x)[:: 1 + len(x) // _MOST_TICKS]
        ax.vlines(ticks, 0, 0.025, style.INK, lw=0.6, alpha=0.4, transform=ax.get_xaxis_transform())
        ax.margins(x=0)
        ax.set_ylim(bottom=-0.04 * ax.get_ylim()[1])
        style.name_axes(ax, style.shown(schema.names[j]), risk)
    style.legend(ax, "beside" if levels else "best")
    return ax


def residuals(
    model: Any,
    X: TableLike,
    y: VectorLike,
    ax: Axes | None = None,
    *,
    sample_weight: VectorLike | None = None,
) -> Axes:
    """Draw the mean residual in bins of the fitted probability.

    If the model is right, about 95% of them lie in the band. A run on one side of 0 suggests a
    curve or an interaction that it lacks.

    Parameters
    ----------
    model : LogisticRegression
        Of two classes, without a penalty.
    X, y
        Those to which the model was fitted.
    ax : Axes, optional
    sample_weight : array-like, optional
        That of the fit.
    """
    check_subject(model, LogitClassifier, "a LogisticRegression")
    model._require_unpenalised("plot.residuals")
    model._require_one_score("plot.residuals", "Fit one class against another.")
    with model._job() as job:
        data, likelihood = model._training_rows(X, y, sample_weight, job)
        risk = fitted_probabilities(likelihood.problem, likelihood.beta, job)[:, 1]
    # Rows of one risk share a bin, or the order of a sorted table would look like a misfit.
    position = np.unique(risk, return_inverse=True)[1]
    # Bins of equal variance all expect enough events for the band to hold, even if those are rare.
    totals = np.bincount(position, data.weight * (risk * (1 - risk)).clip(1e-100))
    n_bins = np.clip(int(np.sqrt(6 * totals.sum())), 1, _MOST_BINS)
    bins = ((np.cumsum(totals) - totals / 2) / totals.sum() * n_bins).astype(np.intp)[position]
    parts = np.ones(len(risk)), risk, data.y - risk, risk * (1 - risk)
    sums = np.array([np.bincount(bins, data.weight * part) for part in parts])
    total, sums = sums[0, sums[0] > 0], sums[1:, sums[0] > 0]
    (fitted, residual, variance), label = sums / total, style.shown(model._shown_classes[0], 20)
    reach = normal_quantile(0.95) * np.sqrt(variance / total)
    ax, outside = style.open_axes(ax), np.abs(residual) > reach
    ax.axhline(0, **style.GUIDE)
    style.band(ax, fitted, -reach, reach, style.GREY)
    for k, chosen in enumerate((~outside, outside)):
        ax.plot(fitted[chosen], residual[chosen], ls="none", markersize=5, **style.point(k))
    title = f"{outside.sum()} of {len(outside)} bins outside the 95% band"
    style.name_axes(ax, f"Fitted probability of {label}", "Observed less fitted", title)
    return ax


def influence(result: Any, ax: Axes | None = None) -> Axes:
    """Draw each row's residual against its leverage, with Cook's distance as the area.

    The three rows that move the estimates most are named by their position. The dashed line is at
    twice the mean leverage. Of more than 5,000 rows, the most influential are drawn.

    Parameters
    ----------
    result : Table
        What a model's ``diagnostics`` returns.
    ax : Axes, optional
    """
    check_subject(result, Table, "a result of diagnostics")
    leverage, residual = result["leverage"], result["deviance_residual"]
    distance = np.nan_to_num(result["cooks_distance"])
    rows = np.argsort(-distance, kind="stable")[:_MOST_POINTS]
    areas = 6 + 300 * distance[rows] / (distance.max() or 1)
    ax = style.open_axes(ax)
    ax.axhline(0, color=style.GREY, linewidth=0.8)
    ax.axvline(2 * leverage.mean(), **style.GUIDE)
    shades = [style.RED if k < _MOST_NAMED else style.BLUE for k in range(len(rows))]
    ax.scatter(leverage[rows], residual[rows], areas, shades, alpha=0.45, linewidths=0)
    # The labels fan out from the top down, so that those of close rows stay apart.
    for k, row in enumerate(sorted(rows[:_MOST_NAMED], key=lambda row: -residual[row])):
        line = {"arrowstyle": "-", "color": style.GREY, "linewidth": 0.6}
        place = (leverage[row], residual[row]), (16, 8 - 12 * k)
        ax.annotate(f"row {row}", *place, textcoords="offset points", arrowprops=line, size="small")
    ax.margins(x=0.16, y=0.08)
    ax.set_xlim(left=0)
    title = f"Area: Cook's distance, at most {distance.max():.2g}"
    part = part_title(len(rows), len(result), "rows")
    style.name_axes(ax, "Leverage", "Deviance residual", f"{title}; {part}" if part else title)
    return ax


def _as_text(figures: Floats) -> str:
    """With the two decimals of a journal, where those say enough."""
    plain = np.all((figures > 0.05) & (figures < 1e5)) and np.ptp(figures) > 0.1
    return "{:.2f} ({:.2f}, {:.2f})".format(*figures) if plain else as_ratio(*figures)


def _ratio_scale(ax: Axes) -> None:
    from matplotlib import ticker

    ax.set_xscale("log")
    low, high = ax.get_xlim()
    if high < 4 * low:
        ax.xaxis.set_major_locator(ticker.MaxNLocator(5))
    else:
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 500 * low else (1,)))
    ax.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(ticker.NullLocator())


def _grid(x: Floats) -> list[float]:
    return list(np.linspace(x.min(), x.max(), _GRID_POINTS))


def _strata(averages: Averages, by: Any, column: int) -> list[tuple[str | None, dict[int, Any]]]:
    """Return each curve's name, and the value that it gives to the column `by`."""
    if by is None:
        return [(None, {})]
    levels = averages.levels(j := averages.find("by", by))
    if j == column or not 0 < len(levels) <= _MOST_CURVES:
        has = f"the levels {listing([name for name, _ in levels])}" if levels else "numbers"
        raise ValueError(
            f"by is {by!r}, which has {has}. It must be another column than the one that is drawn, "
            f"and a category of at most {_MOST_CURVES} levels."
        )
    return [(name, {j: code}) for name, code in levels]


def _limits(mean: Floats, error: Floats) -> tuple[Floats, Floats, Floats]:
    """On the scale of log-odds, so that they stay between 0 and 1."""
    from scipy.special import expit, logit

    inside = mean.clip(1e-300, 1 - 1e-16)
    reach = normal_quantile(0.95) * error / (inside * (1 - inside))
    return mean, expit(logit(inside) - reach), expit(logit(inside) + reach)
