"""Writing results into a page, between its markers."""

import textwrap
from collections.abc import Iterable
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parent.parent
Rows = list[list[str]]  # the first is the header


def table(rows: Rows) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def replace(page: Path, name: str, *paragraphs: str) -> None:
    before, opening, rest = page.read_text(encoding="utf-8").partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise ValueError(f"{page} lacks the markers <!-- {name} --> and <!-- /{name} -->.")
    text = "\n\n".join(filter(None, paragraphs))
    page.write_text(f"{before}{opening}\n\n{text}\n\n{closing}{after}", encoding="utf-8")


def wrapped(text: str) -> str:
    return textwrap.fill(text, 110, break_on_hyphens=False)


def rounded(value: float, digits: int = 3) -> str:
    """To significant digits, without an exponent."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")


def listed(opening: str, items: Iterable[str], separator: str = "; ") -> str:
    """A sentence, or nothing if there are no items."""
    text = separator.join(items)
    return f"{opening} {text}." if text else ""
