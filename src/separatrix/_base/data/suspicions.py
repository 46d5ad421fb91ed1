"""Text that is usable, but probably not what was meant."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from separatrix._base.data.columns import Column
from separatrix._base.support.exceptions import SuspiciousDataWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Indices

# As people write them: 1,5  1 234.5  $12  (3.5)  45%  1e-3
_WRITTEN_NUMBER = re.compile(
    r"[\s(]*[-+\u2212]?[$€£¥]?\s?-?[.,]?\d[\d.,'\u2019\s]*([eE][-+]?\d+)?[%$€£¥)-]?\s*"
)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# 2024-03-05  5/3/24  05-Mar-2024  Tue, 5 March 2024  March 5, 2024; any of them with a time
_WRITTEN_DATE = re.compile(
    rf"\s*(\d{{1,4}}([-/.])\d{{1,2}}\2\d{{1,4}}|([a-z]{{3,9}},? )?"
    rf"(\d{{1,2}}[- /]?{_MONTH}[- /]?|{_MONTH} \d{{1,2}},? )\d{{2,4}})([ T].*)?",
    re.IGNORECASE,
)
_LONGEST_NUMBER_OR_DATE = 64
_FEW_LEVELS = 20

_READING_NUMBERS = {
    "pandas": " (pandas.read_csv has decimal=, thousands= and na_values=)",
    "polars": " (polars.read_csv has decimal_comma= and null_values=)",
    "pyarrow": " (pyarrow.csv.ConvertOptions has decimal_point= and null_values=)",
    "command": " (see --decimal and --missing)",
}
_READING_DATES = {
    "pandas": ", with pandas.to_datetime",
    "polars": ", with str.to_date or str.to_datetime",
    "pyarrow": ", with pyarrow.compute.strptime",
    "command": ", with --date-format",
}


class Finding(NamedTuple):
    """Something doubtful about a table."""

    column: str  # or "y" for the labels and "X" for the rows
    finding: str  # the rest of a sentence that opens with the column
    advice: str
    of_column: bool = True

    def __str__(self) -> str:
        subject = f"Column {self.column!r}" if self.of_column else self.column
        return f"{subject} {self.finding}. {self.advice}"

    def warn(self) -> None:
        warn(str(self), SuspiciousDataWarning)


def inspect_category(
    name: str, column: Column, library: str, n_present: int = 0, origin: Indices | None = None
) -> Finding | None:
    """Return the first thing that is doubtful, with advice for the frame's `library`.

    The column may hold only the rows `origin` of `n_present`, among them each level's first.
    """
    if not column.categorical and (misread := _misread(name, column, library, origin)):
        return misread
    n_present = n_present or int(np.count_nonzero(~np.isnan(column.values)))
    if looks_like_identifier(len(column.levels), n_present):
        return Finding(
            name,
            f"has {len(column.levels):,} different values in {n_present:,} rows, so it looks like "
            "an identifier, which cannot predict new rows",
            "Drop it.",
        )
    return look_alikes(name, column.levels)


def looks_like_identifier(n_levels: int, n_rows: int) -> bool:
    return n_levels >= _FEW_LEVELS and n_levels > 0.9 * n_rows


def looks_like_dates(levels: Sequence[object]) -> bool:
    return _mostly(_WRITTEN_DATE, levels)


def plain_spelling(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def look_alikes(name: str, values: Iterable[object], of_column: bool = True) -> Finding | None:
    spellings = defaultdict(list)
    for value in values:
        if isinstance(value, str):
            spellings[plain_spelling(value)].append(value)
    alike = [value for group in spellings.values() if len(group) > 1 for value in group]
    if not alike:
        return None
    return Finding(
        name,
        f"has the {'levels' if of_column else 'labels'} {listing(alike, 8)}, which differ only in "
        "case or spacing and are taken to be different",
        "If they mean the same, spell them the same.",
        of_column,
    )


def _mostly(pattern: re.Pattern[str], levels: Sequence[object]) -> bool:
    short = (text for text in map(str, levels) if len(text) <= _LONGEST_NUMBER_OR_DATE)
    return 2 * sum(bool(pattern.fullmatch(text)) for text in short) > len(levels)


def _misread(name: str, column: Column, library: str, origin: Indices | None) -> Finding | None:
    texts = [str(level) for level in column.levels]
    taken = f"so its {len(texts):,} values are taken as categories"
    if looks_like_dates(texts):
        example = next(text for text in texts if _WRITTEN_DATE.fullmatch(text))
        return Finding(
            name,
            f"looks like dates but is text, such as {example!r}, {taken}",
            f"Parse it as dates{_READING_DATES.get(library, '')}.",
        )
    if not _mostly(_WRITTEN_NUMBER, texts):
        return None
    if len(texts) <= _FEW_LEVELS and all(text.isdecimal() for text in texts):
        return None  # codes, such as "1", "2", "3"
    rows = np.flatnonzero(~np.isnan(column.values))
    codes = column.values[rows].astype(np.intp)
    plain = np.array([bool(_PLAIN_NUMBER.fullmatch(text)) for text in texts])[codes]
    first = np.argmin(plain)
    rows = rows if origin is None else origin[rows]
    found = "is text" if plain[first] else "is not a number"
    return Finding(
        name,
        f"looks like numbers, but {texts[codes[first]]!r} in row {rows[first]} {found}, {taken}",
        f"Convert it to numbers{_READING_NUMBERS.get(library, '')}, or make it categorical if "
        "that is meant.",
    )
