"""Columns of values as aligned text and as HTML."""

import math
import unicodedata
from collections.abc import Mapping
from html import escape

import numpy as np

from separatrix._base.support.types import Array

SIGNIFICANT_DIGITS = 4
_MOST_DECIMALS = 8
_GAP = "…"


def format_column(values: Array) -> list[str]:
    """Give floats one number of decimals, enough for the smallest, where that stays short."""
    if values.dtype.kind != "f":
        return [_format_cell(value) for value in values]
    finite = values[np.isfinite(values)]
    sizes = np.abs(finite[finite != 0]).astype(np.promote_types(values.dtype, np.float32))
    decimals = 0
    if np.any(sizes != np.round(sizes)):
        decimals = max(1, SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(sizes.min())))
    largest = sizes.max(initial=0)
    if decimals > _MOST_DECIMALS or largest >= 10.0 ** (12 - decimals):
        return [f"{value:.{SIGNIFICANT_DIGITS}g}" for value in values]
    while decimals > 1 and np.array_equal(np.round(sizes, decimals - 1), sizes):
        decimals -= 1
    return [f"{value:.{decimals}f}" for value in values]


def _format_cell(value: object) -> str:
    """A float among text or other objects is cut to seven digits."""
    return one_line(str(float(f"{value:.7g}") if isinstance(value, float) else value))


def counted(count: int, one: str, many: str = "") -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def one_line(text: str) -> str:
    """Spell out controls and undecoded bytes, so that a name cannot upset a printout."""
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") else c for c in text)


def as_text(columns: Mapping[str, Array], most_rows: int) -> str:
    aligned = []
    for name, values in columns.items():
        cells = [one_line(str(name)), *_cells(values, most_rows)]
        width = max(map(len, cells))
        pad = str.rjust if _is_number(values) else str.ljust
        aligned.append([pad(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*aligned, strict=True))


def as_html(columns: Mapping[str, Array], most_rows: int) -> str:
    head, body = [], []
    for name, values in columns.items():
        style = f'style="text-align:{"right" if _is_number(values) else "left"}"'
        head.append(f"<th {style}>{escape_html(str(name))}</th>")
        body.append([f"<td {style}>{escape_html(c)}</td>" for c in _cells(values, most_rows)])
    rows = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*body, strict=True))
    return f"<table><thead><tr>{''.join(head)}</tr></thead><tbody>{rows}</tbody></table>"


def escape_html(text: str) -> str:
    """Escape markup, and keep a notebook from typesetting what looks like TeX."""
    escaped = escape(text)
    if "$" not in text and "\\" not in text:
        return escaped
    return f'<span class="tex2jax_ignore mathjax_ignore">{escaped}</span>'


def _is_number(values: Array) -> bool:
    return values.dtype.kind in "iuf"


def _cells(values: Array, most_rows: int) -> list[str]:
    if len(values) <= most_rows:
        return format_column(values)
    end = min(10, most_rows // 2)
    cells = format_column(np.concatenate([values[:end], values[-end:]]))
    return [*cells[:end], _GAP, *cells[end:]]
