"""The one style, and the only ways in which users' text reaches a figure."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from separatrix._base.results.formatting import one_line
from separatrix._base.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's colours, which stay apart under every common colour blindness. Their yellow is too
# faint on white. Lines also differ in dashes once the colours repeat, and points always in shape.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
BLUE, RED = COLOURS[:2]
INK, GREY, PALE = "#333333", "#8A8A8A", "#E6E6E6"
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "o^sDvPX*"

GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
CHOSEN: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markersize": 12,
    "markerfacecolor": "none",
    "markeredgewidth": 1.5,
    "color": INK,
}
# Text that is shown as typed, not read as mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

_LONGEST_NAME = 40
_MOST_NAMES_INSIDE = 6
_INCHES_PER_CHARACTER = 0.08
# Marks of axes whose figure is ours to size: before a picture is drawn, and during it.
_BLANK, _OURS = "separatrix-blank", "separatrix-axes"
_SHIELD = "\u200b"  # a legend skips the labels that start with an underscore


def colour(i: int) -> str:
    return COLOURS[i % len(COLOURS)]


def line(i: int) -> dict[str, Any]:
    return {"color": colour(i), "linestyle": _DASHES[i // len(COLOURS) % len(_DASHES)]}


def point(i: int) -> dict[str, Any]:
    return {"color": colour(i), "marker": _MARKERS[i % len(_MARKERS)]}


def open_axes(ax: Axes | None, width: float = 6.0, height: float = 4.0, grid: str = "y") -> Axes:
    """Return axes in our style; the size, in inches, is that of a figure made for them."""
    if ax is None:
        require_matplotlib()
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(width, height), layout="compressed")[1]
        ax.set_gid(_OURS)
    elif ax.get_gid() == _BLANK:
        ax.figure.figure.set_size_inches(width, height)
        ax.set_gid(_OURS)
    elif ax.get_gid() == _OURS:
        ax.set_gid("")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize="small")
    ax.set_axisbelow(True)
    if grid:
        ax.grid(axis=grid, color=PALE, linewidth=0.8)  # type: ignore[arg-type]
    return ax


def detached_axes() -> Axes:
    """Return axes that pyplot does not know of, and that a picture sizes as it would its own."""
    require_matplotlib()
    from matplotlib.figure import Figure

    return Figure(layout="compressed").add_subplot(gid=_BLANK)


def require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError as error:
        raise ImportError("Pictures need matplotlib: pip install 'separatrix[plot]'.") from error


def shown(value: object, longest: int = _LONGEST_NAME) -> str:
    """Return a name on one line, without its middle if it is too long for a figure."""
    text = one_line(str(value))
    return text if len(text) <= longest else f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"


def entry(text: str) -> str:
    """Return a label that `legend` will show whatever it starts with."""
    return _SHIELD + text if text.startswith("_") else text


def legend(ax: Axes, where: str = "best") -> None:
    """`where` is one of matplotlib's places, or "above", "below" or "beside"."""
    labels = ax.get_legend_handles_labels()[1]
    if not (n_entries := len(labels)):
        return
    if where == "best" and n_entries > _MOST_NAMES_INSIDE:
        where = "beside"
    tight = {"handlelength": 1.2, "handletextpad": 0.4, "columnspacing": 1, "borderaxespad": 0}
    outside: dict[str, dict[str, Any]] = {
        "above": {"loc": "lower right", "bbox_to_anchor": (1, 1), "ncols": n_entries, **tight},
        "below": {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 4.2},
        "beside": {"loc": "upper left", "bbox_to_anchor": (1, 1), "ncols": 1 + n_entries // 18},
    }
    if where == "beside":
        _make_room(ax, across=outside[where]["ncols"] * (7 + max(map(len, labels))) - 18)
    place = outside.get(where, {"loc": where})
    for text in ax.legend(fontsize="small", edgecolor="none", **place).get_texts():
        text.set(text=text.get_text().removeprefix(_SHIELD), **LITERAL)


def name_axes(ax: Axes, x: str = "", y: str = "", title: str = "") -> None:
    ax.set_xlabel(x, **LITERAL)
    ax.set_ylabel(y, **LITERAL)
    if title:
        ax.set_title(title, loc="left", fontsize="medium", **LITERAL)


def name_rows(ax: Axes, names: Iterable[object]) -> None:
    """Name the positions 0, 1, ... from the top down."""
    labels = [shown(name) for name in names]
    ax.set_yticks(range(len(labels)), labels, **LITERAL)
    ax.set_ylim(max(1, len(labels)) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)
    _make_room(ax, across=max(map(len, labels), default=0) - 18)


def name_columns(ax: Axes, names: Iterable[object]) -> None:
    """Name the positions 0, 1, ... from the left, slanted if they would collide."""
    labels = [shown(name) for name in names]
    crowded = len(labels) * (1 + max(map(len, labels))) > max(30, 3 * len(labels))
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(labels)), labels, **LITERAL, **(slant if crowded else {}))
    ax.set_xlim(-0.5, len(labels) - 0.5)
    _make_room(ax, down=0.7 * max(map(len, labels)) * crowded)


def _make_room(ax: Axes, across: float = 0, down: float = 0) -> None:
    """Enlarge a figure of our own by so many characters, so that long names do not crush it."""
    if ax.get_gid() == _OURS:
        figure, extra = ax.figure.figure, np.maximum([across, down], 0) * _INCHES_PER_CHARACTER
        figure.set_size_inches(*figure.get_size_inches() + extra)


def outer_axis(secondary: Any) -> Any:
    """Style a second scale on the top or the right."""
    secondary.spines[:].set_color(GREY)
    secondary.tick_params(color=GREY, labelsize="small")
    return secondary


def height_for(n_rows: int) -> float:
    return max(2.0, 1.1 + 0.24 * n_rows)


def band(ax: Axes, x: Array, lower: Array, upper: Array, shade: str) -> None:
    ax.fill_between(x, lower, upper, color=shade, alpha=0.18, linewidth=0)


def intervals(
    ax: Axes, middle: Array, lower: Array, upper: Array, k: int, n_series: int, label: str | None
) -> None:
    """Draw series `k` as a point with its limits in each named row, clear of the other series."""
    rows = np.arange(len(middle)) + 0.7 * ((k + 0.5) / n_series - 0.5)
    ax.hlines(rows, lower, upper, colour(k))
    ax.plot(middle, rows, ls="none", markersize=5, label=label, **point(k))


def whole_numbers(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
