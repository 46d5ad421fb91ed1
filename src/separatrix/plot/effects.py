"""Pictures of what each column does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.data.sources import default_name
from separatrix._base.results.table import Table
from separatrix._base.support.settings import check_integer
from separatrix._base.support.types import Array, Indices
from separatrix.blending import AutoClassifier
from separatrix.evaluation.measures import title_of
from separatrix.linear import AdditiveLogistic, LogisticRegression, LogisticRegressionCV
from separatrix.plot import style
from separatrix.plot.arguments import check_subject, class_position, public_attribute

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_NORMAL_QUANTILE = 1.959963984540054  # of a 95% interval
_MOST_LEVELS = 40
_WIDE_LOG_ODDS = 10


def importance(result: Any, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Draw the most important columns as bars.

    Parameters
    ----------
    result : model or Table
        A model with ``feature_importances_``, or what `importance` or a forest's
        ``permutation_importance`` returns, whose bars get ± 2 standard errors.
    ax : Axes, optional
    top : int, default 20
        How many columns to show.
    """
    names: Any
    if isinstance(result, Table):
        of_forest = "feature" in result
        names = result["feature" if of_forest else "column"]
        values, std = result["importance"], result["std_error"]
        measure = "Rise in out-of-bag error" if of_forest else "Harm to the score"
        measure += " when shuffled, ± 2 standard errors"
    else:
        wanted = "a model with feature_importances_, or a result of permutation_importance"
        values, std = public_attribute(result, "feature_importances_", wanted), None
        names = getattr(result, "feature_names_in_", [default_name(j) for j in range(len(values))])
        measure = "Share of importance"
    rows = _largest(values, top)
    ax = style.open_axes(ax, 6.0, style.height_for(len(rows)), grid="x")
    reach = None if std is None else 2 * std[rows]
    bars = {"ecolor": style.INK, "elinewidth": 1}
    ax.barh(range(len(rows)), values[rows], 0.7, xerr=reach, color=style.BLUE, error_kw=bars)
    style.name_rows(ax, (names[j] for j in rows))
    style.name_axes(ax, measure, title=part_title(len(rows), len(values), "columns"))
    return ax


def members(model: AutoClassifier, ax: Axes | None = None) -> Axes:
    """Draw each member's weight in a blend, with its own held-out score beside its name.

    Parameters
    ----------
    model : AutoClassifier
    ax : Axes, optional
    """
    check_subject(model, AutoClassifier, "a fitted AutoClassifier")
    table = model.members_[np.argsort(-model.members_["weight"], kind="stable")]
    ax = style.open_axes(ax, 6.0, style.height_for(len(table)), grid="x")
    ax.barh(range(len(table)), table["weight"], 0.7, color=style.BLUE)
    named = zip(table["model"], table["score"], strict=True)
    style.name_rows(ax, (f"{name} ({score:.3f})" for name, score in named))
    title = f"Held-out {title_of(model.metric_)} of the blend: {model.score_:.3f}"
    style.name_axes(ax, "Weight in the blend", title=title)
    return ax


def coefficients(
    model: Any, ax: Axes | None = None, *, top: int = 20, of_class: Any = None
) -> Axes:
    """Draw the strongest terms of a logistic model, with their odds ratios beside them.

    The bars are z statistics, which do not depend on units, between the lines of a 5% test. A
    penalised fit has no tests, and its bars are its nonzero coefficients. Those and their odds
    ratios are per standard deviation for `LogisticRegressionCV`, and otherwise per unit.

    Parameters
    ----------
    model : LogisticRegression or LogisticRegressionCV
    ax : Axes, optional
    top : int, default 20
        How many terms to show.
    of_class : label, optional
        Whose coefficients to draw, among more than two classes. The last by default.
    """
    check_subject(model, LogisticRegression | LogisticRegressionCV, "a LogisticRegression")
    table = model.coef_table_
    classes = model._described_classes
    label = classes[-1 if of_class is None else class_position(of_class, classes)]
    table = table[table["class"] == label] if "class" in table.columns else table
    if not len(table) or (len(classes) == 2 and label == classes[0]):
        raise ValueError(f"of_class is {of_class!r}, the class that the others are set against.")
    table = table[1:]  # without the intercept
    sizes, measure = table["z"], f"z of the log-odds of {style.shown(label, 20)}"
    odds_ratio, ratio_name = table["odds_ratio"], "Odds ratio (95% limits)"
    if not (tested := np.isfinite(sizes).any()):
        sizes, unit = table["estimate"], "unit"
        if isinstance(model, LogisticRegressionCV):
            sizes, unit = sizes * model._spread_, "standard deviation"
            odds_ratio = np.exp(sizes)
        measure = f"Log-odds of {style.shown(label, 20)} per {unit}"
        ratio_name = f"Odds ratio per {unit}"
    rows = _largest(np.abs(sizes), top)
    rows = rows[np.abs(sizes[rows]) > 0]
    ax = style.open_axes(ax, 7.0 if tested else 6.0, style.height_for(max(6, len(rows))), grid="x")
    shades = np.where(sizes[rows] > 0, style.RED, style.BLUE).tolist()
    ax.barh(range(len(rows)), sizes[rows], 0.7, color=shades)
    for edge in (-_NORMAL_QUANTILE, _NORMAL_QUANTILE) if tested else (0,):
        ax.axvline(edge, **style.GUIDE)
    style.name_rows(ax, table["term"][rows])
    right = style.outer_axis(ax.secondary_yaxis("right"))
    ratios = zip(odds_ratio[rows], table["lower"][rows], table["upper"][rows], strict=True)
    right.set_yticks(range(len(rows)), [as_ratio(*ratio) for ratio in ratios])
    right.set_ylabel(ratio_name)
    style.name_axes(ax, measure, title=part_title(len(rows), len(table), "terms"))
    return ax


def partial(model: Any, term: Any = None, ax: Axes | None = None, *, of_class: Any = None) -> Axes:
    """Draw one term of an additive model, on the scale of log-odds, with its 95% band.

    Beyond log-odds of ±10, the scale widens only for effects that are clearly not zero. A smooth by
    a category has a curve for each level. A surface is shaded, and dotted where its band includes
    0. Random intercepts are in the order of their size.

    Parameters
    ----------
    model : AdditiveLogistic
    term : str, optional
        The column, or a formula's term. By default the one with the largest test statistic.
    ax : Axes, optional
    of_class : label, optional
        Whose effect to draw, among more than two classes. By default all, but only the last for a
        surface or a smooth by a category.
    """
    check_subject(model, AdditiveLogistic, "an AdditiveLogistic")
    terms, classes = model.terms_, model._described_classes
    if term is None and (term := next(iter(model._drawable_terms()), None)) is None:
        raise ValueError("The model has no term whose effect can be drawn by itself.")
    table, label = model.partial(term), classes[-1]
    if of_class is not None:
        label = classes[class_position(of_class, classes)]
        if len(classes) == 2 and label == classes[0]:
            raise ValueError(f"of_class is {of_class!r}, the class that the other is set against.")
    split = "level" if "level" in table else "class" if "class" in table else None
    if "class" in table and (of_class is not None or split == "level" or "second_value" in table):
        table, terms = (own[own["class"] == label] for own in (table, terms))
        split = "level" if split == "level" else None
    effect = "Effect on the log-odds" + (
        "" if split == "class" else f" of {style.shown(label, 20)}"
    )
    name, kind, axes = model._describe_term(term)
    edf = terms["edf"][terms["term"] == name]
    title = f"{edf[0]:.1f} effective degrees of freedom" if len(edf) == 1 else ""
    if "second_value" in table:
        ax = _surface(table, effect, ax)
        across, up = map(style.shown, axes)
        style.name_axes(ax, across, up, f"{title}; dotted where it may be 0")
        return ax
    keys = list(dict.fromkeys(table[split].tolist())) if split else [None]
    series = [table[table[split] == key] for key in keys] if split else [table]
    labels = [style.entry(style.shown(key)) if split else None for key in keys]
    if table["value"].dtype.kind != "f":
        ax = _level_effects(series, labels, ax, by_size=kind == "random")
        ax.set_xlim(*_informative(ax.get_xlim(), table))
        n_levels = len(series[0])
        title = part_title(min(n_levels, _MOST_LEVELS), n_levels, "levels")
        style.name_axes(ax, effect, style.shown(axes[0]), title)
    else:
        ax = style.open_axes(ax)
        ax.axhline(0, **style.GUIDE)
        for k, part in enumerate(series):
            style.band(ax, part["value"], part["lower"], part["upper"], style.colour(k))
            ax.plot(part["value"], part["effect"], label=labels[k], **style.line(k))
        ax.margins(x=0)
        ax.set_ylim(*_informative(ax.get_ylim(), table))
        if name != axes[0]:
            title = ": ".join(filter(None, (style.shown(name, 30 if title else 60), title)))
        style.name_axes(ax, style.shown(axes[0]), effect, title)
    style.legend(ax)
    return ax


def _surface(table: Table, effect: str, ax: Axes | None) -> Axes:
    from matplotlib.ticker import MaxNLocator

    side = round(len(table) ** 0.5)
    x, z, height = (table[name].reshape(side, side) for name in ("value", "second_value", "effect"))
    reach = _informative((0, np.abs(height).max()), table)[1]
    levels = MaxNLocator(12, symmetric=True).tick_values(-reach, reach)
    ax = style.open_axes(ax, 6.4, 4.4, grid="")
    beyond: Any = "both" if np.abs(height).max() > levels[-1] else "neither"
    shaded = ax.contourf(x, z, height, levels, cmap="RdBu_r", extend=beyond)
    unsure = table[(table["lower"] < 0) & (table["upper"] > 0)]
    ax.plot(unsure["value"], unsure["second_value"], ".", markersize=1.5, color=style.INK)
    ax.margins(0)
    scale = ax.figure.colorbar(shaded, ax=ax)
    scale.set_label(effect, **style.LITERAL)
    scale.ax.tick_params(labelsize="small")
    return ax


def _informative(limits: tuple[float, float], table: Table) -> Array:
    """Narrow the scale where few rows make a band so vast that it would flatten what is known."""
    sizes = np.abs(table["effect"])
    reach = max(_WIDE_LOG_ODDS, 1.5 * sizes[sizes > 4 * table["std_error"]].max(initial=0))
    return np.clip(limits, -reach, reach)


def _level_effects(
    series: list[Table], labels: list[str | None], ax: Axes | None, by_size: bool
) -> Axes:
    sizes = np.max([np.abs(part["effect"]) for part in series], axis=0)
    levels = np.sort(_largest(sizes, _MOST_LEVELS))
    if by_size:
        levels = levels[np.argsort(-series[-1]["effect"][levels], kind="stable")]
    ax = style.open_axes(ax, 6.0, style.height_for(len(levels) * min(3, len(series))), grid="x")
    for k, part in enumerate(part[levels] for part in series):
        style.intervals(ax, part["effect"], part["lower"], part["upper"], k, len(series), labels[k])
    ax.axvline(0, **style.GUIDE)
    style.name_rows(ax, series[0]["value"][levels])
    return ax


def _largest(values: Array, top: int) -> Indices:
    """Return the positions of the largest values, from the top; NaN comes last."""
    return np.argsort(-values, kind="stable")[: check_integer("top", top, at_least=1)]


def part_title(n_shown: int, n_all: int, things: str) -> str:
    return "" if n_shown == n_all else f"{n_shown:,} of {n_all:,} {things}"


def as_ratio(ratio: float, lower: float, upper: float) -> str:
    """Keep two digits of the distance from 1."""
    gap = np.nanmax(np.abs(np.array([ratio, lower, upper]) - 1))
    form = f".{min(9, 1 - int(np.floor(np.log10(gap))))}f" if 0 < gap < 0.1 else ".3g"
    return f"{ratio:{form}}" + ("" if np.isnan(lower) else f" ({lower:{form}}, {upper:{form}})")
