"""Pictures of what each column does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.settings import check_integer
from separatrix._base.sources import default_name
from separatrix._base.table import Table
from separatrix._base.types import Array, Indices
from separatrix.plot import style
from separatrix.plot.arguments import class_position, need

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NORMAL_QUANTILE = 1.959963984540054  # of a 95% interval
_MOST_LEVELS = 40


def importance(result: Any, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw the most important columns as bars.

    Parameters
    ----------
    result : model or Table
        A model with ``feature_importances_``, or what a forest's ``permutation_importance``
        returns, whose bars get ± 2 standard errors.
    ax : Axes, optional
    top : int, default 20
        How many columns to show.
    """
    names: Any
    if isinstance(result, Table):
        names, values, std = result["feature"], result["importance"], result["std_error"]
        measure = "Rise in out-of-bag error when shuffled, ± 2 standard errors"
    else:
        wanted = "a model with feature_importances_, or a result of permutation_importance"
        values, std = np.asarray(need(result, "feature_importances_", wanted)), None
        names = getattr(result, "feature_names_in_", [default_name(j) for j in range(len(values))])
        measure = "Share of importance"
    rows = _largest(values, top)
    ax = style.open_axes(ax, 6.0, style.height_for(len(rows)), grid="x")
    reach = None if std is None else 2 * std[rows]
    bars = {"ecolor": style.INK, "elinewidth": 1}
    ax.barh(range(len(rows)), values[rows], 0.7, xerr=reach, color=style.BLUE, error_kw=bars)
    style.name_rows(ax, (names[j] for j in rows))
    style.name_axes(ax, measure, title=_part_title(len(rows), len(values), "columns"))
    return ax


def coefficients(
    model: Any, ax: Axes | None = None, *, top: int = 20, of_class: Any = None
) -> Axes:
    """Draw logistic coefficients with 95% intervals, and their odds ratios beside them.

    They are per unit of each column, and in order of their z statistics. A penalised fit has no
    intervals; its nonzero coefficients are in order of size.

    Parameters
    ----------
    model : LogisticRegression or LogisticRegressionCV
    ax : Axes, optional
    top : int, default 20
        How many terms to show.
    of_class : label, optional
        Whose coefficients to draw, among more than two classes. The last by default.
    """
    table = need(model, "coef_table_", "a LogisticRegression")
    label = model.classes_[-1 if of_class is None else class_position(of_class, model.classes_)]
    table = table[table["class"] == label] if "class" in table.columns else table
    if not len(table) or (len(model.classes_) == 2 and label == model.classes_[0]):
        raise ValueError(f"of_class is {of_class!r}, the class that the others are set against.")
    table = table[1:]  # without the intercept
    n_terms, tested = len(table), np.isfinite(table["z"]).any()
    table = table[np.abs(table["estimate"]) > 0]
    table = table[_largest(np.abs(table["z" if tested else "estimate"]), top)]
    rows, reach = np.arange(len(table)), _NORMAL_QUANTILE * table["std_error"]
    ax = style.open_axes(ax, 6.0, style.height_for(len(rows)), grid="x")
    _intervals(ax, rows, table["estimate"], table["estimate"] - reach, table["estimate"] + reach, 0)
    style.name_rows(ax, table["term"])
    right = style.outer_axis(ax.secondary_yaxis("right"))
    right.set_yticks(rows, [_as_ratio(ratio) for ratio in table["odds_ratio"]])
    right.set_ylabel("Odds ratio")
    title = _part_title(len(rows), n_terms, "terms")
    style.name_axes(ax, f"Log-odds of {style.shown(label)} per unit", title=title)
    return ax


def partial(model: Any, term: Any = None, ax: Axes | None = None) -> Axes:
    """Draw one term of an additive model, on the scale of log-odds, with its 95% band.

    Parameters
    ----------
    model : AdditiveLogistic
    term : str, optional
        The column. By default the one with the largest test statistic.
    ax : Axes, optional
    """
    terms = need(model, "terms_", "an AdditiveLogistic")
    if term is None:
        term = terms["term"][_largest(terms["chi_square"], 1)[0]]
    table = model.partial(term)
    many = "class" in table.columns
    series = [table[table["class"] == label] for label in model.classes_] if many else [table]
    labels = [style.entry(style.shown(label)) if many else None for label in model.classes_]
    effect = "Effect on the log-odds" + (
        "" if many else f" of {style.shown(model.classes_[1], 20)}"
    )
    if table["value"].dtype.kind != "f":
        ax = _level_effects(series, labels, ax)
        n_levels = len(series[0])
        title = _part_title(min(n_levels, _MOST_LEVELS), n_levels, "levels")
        style.name_axes(ax, effect, style.shown(term), title)
    else:
        ax = style.open_axes(ax)
        ax.axhline(0, **style.GUIDE)
        for k, part in enumerate(series):
            style.band(ax, part["value"], part["lower"], part["upper"], style.colour(k))
            ax.plot(part["value"], part["effect"], label=labels[k], **style.line(k))
        ax.margins(x=0)
        edf = terms["edf"][terms["term"] == term]
        title = f"{edf[0]:.1f} effective degrees of freedom" if len(edf) == 1 else ""
        style.name_axes(ax, style.shown(term), effect, title)
    style.legend(ax)
    return ax


def _level_effects(series: list[Table], labels: list[str | None], ax: Axes | None) -> Axes:
    sizes = np.max([np.abs(part["effect"]) for part in series], axis=0)
    levels = np.sort(_largest(sizes, _MOST_LEVELS))
    ax = style.open_axes(ax, 6.0, style.height_for(len(levels) * min(3, len(series))), grid="x")
    for k, part in enumerate(part[levels] for part in series):
        rows = np.arange(len(levels)) + 0.7 * ((k + 0.5) / len(series) - 0.5)
        _intervals(ax, rows, part["effect"], part["lower"], part["upper"], k, labels[k])
    style.name_rows(ax, series[0]["value"][levels])
    return ax


def _intervals(
    ax: Axes, rows: Array, middle: Array, low: Array, high: Array, k: int, label: str | None = None
) -> None:
    if k == 0:
        ax.axvline(0, **style.GUIDE)
    ax.hlines(rows, low, high, style.colour(k))
    ax.plot(middle, rows, linestyle="none", markersize=5, label=label, **style.point(k))


def _largest(values: Array, top: int) -> Indices:
    """Return the positions of the largest values, from the top; NaN comes last."""
    return np.argsort(-values, kind="stable")[: check_integer("top", top, at_least=1)]


def _part_title(n_shown: int, n_all: int, things: str) -> str:
    return "" if n_shown == n_all else f"{n_shown:,} of {n_all:,} {things}"


def _as_ratio(ratio: float) -> str:
    """Keep two digits of the distance from 1."""
    if 0 < abs(ratio - 1) < 0.1:
        return f"{ratio:.{min(9, 1 - int(np.floor(np.log10(abs(ratio - 1)))))}f}"
    return f"{ratio:.3g}"
