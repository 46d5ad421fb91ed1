"""Pictures of Shapley values and of partial dependence."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.results.formatting import counted
from separatrix._base.results.table import Table
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Array, Floats, Indices
from separatrix.explaining import Explanation
from separatrix.linear.contrasts import find_column
from separatrix.plot import style
from separatrix.plot.arguments import check_subject, class_position

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WANTED = "a result of explain"
_MOST_POINTS = 2000
_MOST_LEVELS = 30
_SWARM_BINS = 80


def waterfall(
    result: Explanation,
    row: int = 0,
    ax: Axes | None = None,
    *,
    top: int = 10,
    of_class: Any = None,
) -> Axes:
    """Draw how one row's columns lead from the base, at the bottom, to its score.

    Parameters
    ----------
    result : Explanation
    row : int, default 0
        A position among the rows that were explained.
    ax : Axes, optional
    top : int, default 10
        How many columns to show. The others share one bar.
    of_class : label, optional
        By default the second of two classes, or of more the one with the row's highest score.
    """
    check_subject(result, Explanation, _WANTED)
    row = check_integer("row", row, at_least=0, at_most=len(result.values) - 1)
    position, values, base = (part[row] for part in result._for_class(of_class))
    columns = _leading(np.abs(values), top)
    names = result.columns
    labels = [
        f"{style.shown(names[j], 22)} = {style.shown(result._cells.text(row, j), 15)}"
        for j in columns
    ]
    steps = values[columns]
    if n_others := len(values) - len(columns):
        labels.append(counted(n_others, "other column"))
        steps = np.append(steps, np.delete(values, columns).sum())
    ends = base + np.cumsum(steps[::-1])[::-1]
    starts, places = ends - steps, np.arange(len(steps))

    ax = style.open_axes(ax, 6.0, style.height_for(len(steps) + 2), grid="x")
    ax.use_sticky_edges = False
    ax.barh(places, steps, 0.66, left=starts, color=np.where(steps > 0, style.RED, style.BLUE))
    ax.vlines(starts[:-1], places[:-1], places[1:], color=style.GREY, linewidth=0.8, zorder=0.9)
    for place, step, edge in zip(places, steps, np.maximum(starts, ends), strict=True):
        ax.annotate(
            f"{step:+.3g}",
            (edge, place),
            (3, 0),
            textcoords="offset points",
            va="center",
            size="small",
        )
    ax.axvline(base, label=f"base {base:.3g}", zorder=0.9, **style.GUIDE)
    ax.axvline(ends[0], label=f"this row {ends[0]:.3g}", color=style.INK, linewidth=1, zorder=0.9)
    low, high = ax.get_xlim()
    ax.set_xlim(low, high + 0.12 * (high - low))
    style.name_rows(ax, labels)
    style.name_axes(ax, f"{result.scale.capitalize()} of {style.shown(result.classes[position])}")
    style.legend(ax, "above")
    return ax


def beeswarm(
    result: Explanation, ax: Axes | None = None, *, top: int = 15, of_class: Any = None
) -> Axes:
    """Draw every row's Shapley values, for the columns where they are largest.

    A point's colour is the rank of the row's value in a numeric column or one of two levels,
    such as False and True. Other categories are green, and gaps grey. Of more than 2,000 rows,
    a random sample is drawn.

    Parameters
    ----------
    result : Explanation
    ax : Axes, optional
    top : int, default 15
        How many columns to show.
    of_class : label, optional
        By default the last class.
    """
    check_subject(result, Explanation, _WANTED)
    values, axis_name = _of_one_class(result, of_class)
    columns, rows = _leading(np.abs(values).mean(axis=0), top), _some_rows(len(values))
    ax = style.open_axes(ax, 6.4, style.height_for(round(1.3 * len(columns))), grid="x")
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap

    shades = LinearSegmentedColormap.from_list("", [style.BLUE, "#B79BC0", style.RED])
    scale = shades.with_extremes(bad=style.GREY)
    width = np.ptp(values[np.ix_(rows, columns)]) / _SWARM_BINS
    unranked = {j for j, levels in result._cells.schema.levels.items() if len(levels) > 2}
    ax.axvline(0, **style.GUIDE)
    for place, j in enumerate(columns):
        codes, x = result._cells.codes[rows, j], values[rows, j]
        colours: Any = np.where(np.isnan(codes), style.GREY, style.colour(2))
        colours = colours if j in unranked else scale(_ranks(codes))
        ax.scatter(x, place + _swarm(x, width), 9, colours, linewidths=0, alpha=0.85)
    if not unranked >= set(columns.tolist()):
        bar = ax.figure.colorbar(ScalarMappable(cmap=scale), ax=ax, ticks=[0, 1], aspect=30)
        bar.set_ticklabels(["low", "high"], size="small")
        bar.set_label("The column's value", size="small", labelpad=-14)
        bar.ax.spines[:].set_visible(False)
    names = result.columns
    style.name_rows(ax, (names[j] for j in columns))
    part = f"The largest {len(columns):,} of {len(names):,} columns" * (len(columns) < len(names))
    style.name_axes(ax, axis_name, title=part)
    return ax


def dependence(
    result: Explanation | Table,
    column: str | int | None = None,
    ax: Axes | None = None,
    *,
    of_class: Any = None,
) -> Axes:
    """Draw how a column's effect depends on its value.

    Parameters
    ----------
    result : Explanation or Table
        A result of `explain` gives a point for each row, whose spread at one value comes from
        interactions. A result of `partial_dependence` gives a curve for each class.
    column : str or int, optional
        By default the one with the largest values. For a Table it only names the axis.
    ax : Axes, optional
    of_class : label, optional
        By default the last class, or for a Table all that it has.
    """
    if isinstance(result, Table) and {"value", "probability"} <= set(result):
        return _partial_dependence(result, "Value" if column is None else str(column), ax, of_class)
    check_subject(result, Explanation, f"{_WANTED} or partial_dependence")
    assert isinstance(result, Explanation)
    (values, axis_name), cells = _of_one_class(result, of_class), result._cells
    largest = int(np.abs(values).mean(axis=0).argmax())
    j = largest if column is None else find_column("column", column, cells.schema)
    rows, title = _some_rows(len(values)), ""
    codes, y = cells.codes[rows, j], values[rows, j]
    dots: dict[str, Any] = {"s": 12, "linewidths": 0, "alpha": 0.6}
    ax = style.open_axes(ax)
    ax.axhline(0, **style.GUIDE)
    if j in cells.schema.levels:
        distinct, examples, counts = np.unique(codes, return_index=True, return_counts=True)
        shown = np.sort(_leading(counts, _MOST_LEVELS))
        groups = np.searchsorted(distinct, codes)
        for place, group in enumerate(shown):
            own = y[groups == group]
            ax.scatter(place + _swarm(own, np.ptp(y) / _SWARM_BINS), own, color=style.BLUE, **dots)
        style.name_columns(ax, (cells.text(rows[example], j) for example in examples[shown]))
        title = f"The commonest {len(shown)} of {len(distinct):,} levels" * (
            len(shown) < len(distinct)
        )
    else:
        gaps = np.isnan(codes)
        x = cells.column(j, rows[~gaps]) if cells.schema.kind(j) == "date" else codes[~gaps]
        ax.scatter(x, y[~gaps], color=style.BLUE, **dots)
        _date_ticks(ax, x)
        if gaps.any():
            edge: dict[str, Any] = {"transform": ax.get_yaxis_transform(), "label": "missing"}
            ax.plot(np.full(gaps.sum(), 0.012), y[gaps], "_", color=style.RED, **edge)
            style.legend(ax, "above")
    unit = " (seconds)" * (cells.schema.kind(j) in ("duration", "time of day"))
    style.name_axes(ax, style.shown(result.columns[j]) + unit, axis_name, title)
    return ax


def _partial_dependence(table: Table, name: str, ax: Axes | None, of_class: Any) -> Axes:
    curves: dict[Any, Table] = {None: table}
    if "class" in table:
        classes = np.array(list(dict.fromkeys(table["class"].tolist())), object)
        chosen = classes if of_class is None else classes[[class_position(of_class, classes)]]
        curves = {label: table[table["class"] == label] for label in chosen}
    ax = style.open_axes(ax)
    for i, (label, curve) in enumerate(curves.items()):
        x, y = curve["value"], curve["probability"]
        entry = None if label is None else style.entry(style.shown(label))
        if x.dtype == object:
            ax.plot(y, linestyle="none", label=entry, **style.point(i))
        else:
            seconds = x / np.timedelta64(1, "s") if x.dtype.kind == "m" else x
            ax.plot(seconds, y, marker=".", markersize=4, label=entry, **style.line(i))
    if x.dtype == object:
        style.name_columns(ax, ("missing" if level is None else level for level in x))
    _date_ticks(ax, x)
    ax.set_ylim(bottom=0)
    style.name_axes(
        ax, style.shown(name) + " (seconds)" * (x.dtype.kind == "m"), "Mean probability"
    )
    style.legend(ax)
    return ax


def _date_ticks(ax: Axes, x: Array) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if x.dtype.kind == "M":
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]


def _of_one_class(result: Explanation, label: Any) -> tuple[Floats, str]:
    label = result.classes.tolist()[-1] if label is None else label
    return result._for_class(label)[1], f"Change in the {result.scale} of {style.shown(label)}"


def _leading(sizes: Array, top: int) -> Indices:
    return np.argsort(-sizes, kind="stable")[: check_integer("top", top, at_least=1)]


def _some_rows(n_rows: int) -> Indices:
    return np.random.default_rng(0).permutation(n_rows)[:_MOST_POINTS]


def _ranks(values: Floats) -> Floats:
    """From 0 for the lowest distinct value to 1 for the highest; NaN for gaps."""
    distinct = np.unique(values[~np.isnan(values)])
    ranks = np.searchsorted(distinct, values) / max(len(distinct) - 1, 1)
    return np.where(np.isnan(values), np.nan, ranks if len(distinct) > 1 else 0.5)


def _swarm(values: Floats, width: float) -> Floats:
    """Return offsets that spread the points of each bin of this width to both sides."""
    bins = np.round((values - values.min()) / (width or 1))
    order = np.argsort(bins, kind="stable")
    turn = np.empty(len(values))
    turn[order] = np.arange(len(values)) - np.searchsorted(bins[order], bins[order])
    offsets: Floats = np.ceil(turn / 2) * (-1) ** turn
    return offsets * (0.4 / max(float(np.abs(offsets).max()), 4))
