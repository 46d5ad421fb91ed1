"""What a model remembers of its columns, and how other tables are brought into that form."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, get_args

import numpy as np

from separatrix._base.data.columns import Column, Kind, factorize, is_number, read_categorical
from separatrix._base.data.records import Record
from separatrix._base.data.sources import Source, as_float_matrix, blank_columns, default_name
from separatrix._base.data.times import TimeKind, format_time
from separatrix._base.results.stored import Stored, require
from separatrix._base.support import limits
from separatrix._base.support.exceptions import DataConversionWarning, UnseenLevelWarning
from separatrix._base.support.notices import listing, warn
from separatrix._base.support.types import Floats, Level, Matrix

# The code of a level that training did not have. Tree models get NaN instead.
UNSEEN = -1.0
_ABSENT = object()
_VAST = 1e300

PLURAL: dict[Kind, str] = {
    "number": "numbers",
    "category": "categories",
    "date": "dates or timestamps",
    "time of day": "times of day",
    "duration": "durations",
}


@dataclass(frozen=True, eq=False)
class Schema(Stored):
    """The columns of an encoded matrix: float64, categories as codes, NaN where missing."""

    n_columns: int
    given_names: tuple[str, ...] | None
    # By column position. Every level occurs in training; None is the level of missing values.
    levels: dict[int, tuple[Level, ...]]
    times: tuple[int, ...] = ()
    # Of the columns in `times`. Release 0.1 kept neither.
    time_kinds: dict[int, TimeKind] = field(default_factory=dict)
    zones: dict[int, str] = field(default_factory=dict)
    # The levels as the frame listed them, whether or not training had them.
    declared: dict[int, tuple[Level, ...]] = field(default_factory=dict)
    # The categories whose list is a ranking. Their `levels` follow it; all others are sorted.
    ordered: tuple[int, ...] = ()
    # The columns that a formula does not use. They are encoded as zeros, and a frame may lack them.
    ignored: tuple[int, ...] = ()

    _absent: ClassVar[Mapping[str, Any]] = {
        "time_kinds": {},
        "zones": {},
        "declared": {},
        "ordered": (),
        "ignored": (),
    }

    @cached_property
    def names(self) -> tuple[str, ...]:
        return self.given_names or tuple(map(default_name, range(self.n_columns)))

    @cached_property
    def n_levels(self) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
        """Per column; 0 for numbers."""
        counts = np.zeros(self.n_columns, dtype=np.int32)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    @cached_property
    def ranked(self) -> dict[int, tuple[Level, ...]]:
        """The ordered categories that `with_ranks` made numbers: positions in these levels."""
        return {j: self.declared[j] for j in self.ordered if j not in self.levels}

    def name(self, column: int) -> str:
        """One of `names`, without making them all."""
        return self.given_names[column] if self.given_names else default_name(column)

    def kind(self, column: int) -> Kind:
        if column in self.levels or column in self.ranked:
            return "category"
        return self.time_kinds.get(column, "number")

    def format_time(self, column: int, seconds: float) -> str:
        """Write a value of a column in `time_kinds`, exactly."""
        text = format_time(seconds, self.time_kinds[column])
        return f"{text} UTC" if column in self.zones else text

    def format_value(self, column: int, value: float) -> str:
        """Quote an encoded value for a message."""
        if column in self.levels:
            return repr(self.levels[column][int(value)])
        return self.format_time(column, value) if column in self.time_kinds else f"{value:.12g}"

    def with_ranks(self, X: Matrix) -> tuple["Schema", Matrix]:
        """Turn ordered categories into numbers, among which unseen levels have their place."""
        unordered = {j: levels for j, levels in self.levels.items() if j not in self.ordered}
        if len(unordered) == len(self.levels):
            return self, X
        schema = replace(self, levels=unordered)
        return schema, schema.recode(X, self, np.nan)

    def ignoring(self, columns: tuple[int, ...], X: Matrix) -> tuple["Schema", Matrix]:
        gone = set(columns)
        kept: dict[str, Any] = {
            name: {j: value for j, value in getattr(self, name).items() if j not in gone}
            for name in ("levels", "time_kinds", "zones", "declared")
        }
        for name in ("times", "ordered"):
            kept[name] = tuple(j for j in getattr(self, name) if j not in gone)
        return replace(self, ignored=columns, **kept), blank_columns(X, columns)

    def level_names(self, column: int) -> list[str]:
        return ["(missing)" if level is None else str(level) for level in self.levels[column]]

    def encode(
        self, source: Source, owner: str, unseen: float, keep_sparse: bool, in_place: bool = False
    ) -> Matrix:
        """Encode a table at prediction, matching columns by name and levels by value."""
        plain = not (self.levels or self.ordered)
        if source.numbers is not None and source.shape[1] == self.n_columns and plain:
            for j in self.times:
                self._warn_of_kind(j, "numbers", "They are taken as seconds")
            return as_float_matrix(
                blank_columns(source.numbers, self.ignored), keep_sparse, in_place
            )
        positions = self.positions_in(source, owner)
        X = empty_matrix(source.shape[0], self.n_columns)
        for j, position in enumerate(positions):
            if position < 0:
                X[:, j] = 0
                continue
            column = source.column(position)
            if j in self.levels:
                X[:, j] = self._codes(j, column, source, unseen)
            elif j in self.ranked:
                X[:, j] = self._codes(j, column, source, np.nan)
            else:
                X[:, j] = self._numbers(j, column)
        return X

    def encode_plain(self, records: Sequence[Record]) -> Floats | None:
        """A quick `encode` for a few records of numbers, gaps and known levels; None for others."""
        cells = []
        for record in records:
            for name, codes in self._codes_by_name:
                value = record.get(name, _ABSENT)
                if value is None:
                    cells.append(math.nan)
                elif codes is None and type(value) in (float, int) and abs(value) < _VAST:
                    cells.append(value)
                elif codes and type(value) in (str, bool, int) and value in codes:
                    cells.append(codes[value])
                else:
                    return None
        return np.array(cells, dtype=np.float64).reshape(len(records), self.n_columns)

    @cached_property
    def _codes_by_name(self) -> list[tuple[object, dict[Level, int] | None]]:
        """None for a number. A time has no plain values, and a column without a name no key."""
        codes: dict[int, dict[Level, int]] = {j: {} for j in self.times}
        for j, levels in (self.levels | self.ranked).items():
            codes[j] = {level: code for code, level in enumerate(levels)}
        by_name = self.given_names is not None and not self.ignored
        return [(name if by_name else _ABSENT, codes.get(j)) for j, name in enumerate(self.names)]

    def recode(self, X: Matrix, origin: "Schema", unseen: float) -> Matrix:
        """Translate rows encoded by `origin`, a schema of the same columns with other levels."""
        if not origin.levels:
            return X
        X = np.array(X, order="K")
        for j, levels in origin.levels.items():
            if j in self.levels:
                X[:, j] = translate(X[:, j], levels, self.levels[j], unseen)
            elif j in self.ranked:
                X[:, j] = translate(X[:, j], levels, self.ranked[j], np.nan)
            else:
                X[:, j] = np.nan
        return X

    def without_unused_levels(self, X: Matrix) -> tuple["Schema", Matrix]:
        """A category with no level left becomes a column of missing numbers."""
        used = {}
        for j, levels in self.levels.items():
            codes = X[:, j]
            counts = np.bincount(codes[codes >= 0].astype(np.intp), minlength=len(levels))
            if counts.any():
                used[j] = tuple(levels[code] for code in np.flatnonzero(counts))
        if used == self.levels:
            return self, X
        ordered = tuple(j for j in self.ordered if j in used or j in self.ranked)
        schema = replace(self, levels=used, ordered=ordered)
        return schema, schema.recode(X, self, np.nan)

    def positions_in(self, source: Source, owner: str) -> list[int]:
        """Return where each column is in a table, or -1 if it is ignored."""
        ignored = set(self.ignored)
        if self.given_names and source.names is not None:
            position = {str(name): j for j, name in enumerate(source.names)}
            position.update((self.given_names[j], -1) for j in ignored)
            absent = [name for name in self.given_names if name not in position]
            if absent:
                raise ValueError(
                    f"X lacks the columns {listing(absent)}, with which {owner} was fitted. "
                    f"It has {listing(source.names)}."
                )
            return [position[name] for name in self.given_names]
        if source.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {source.shape[1]} features, but {owner} is expecting {self.n_columns} "
                "features as input. Give the columns of training, in the same order."
            )
        return [-1 if j in ignored else j for j in range(self.n_columns)]

    def _codes(self, j: int, column: Column, source: Source, unseen: float) -> Floats:
        levels = self.levels.get(j) or self.ranked[j]
        kind, column = column.kind, _as_category(self.name(j), column)
        values, found = column.values, column.levels
        present = ~np.isnan(values)
        known = set(levels)
        in_use = (found[int(code)] for code in np.unique(values[present]))
        strangers = [level for level in in_use if level not in known]
        changed = kind != "category" and present.any()
        if strangers:
            change = f"held categories in training, but now holds {PLURAL[kind]}. It "
            effect = "treated as missing" if np.isnan(unseen) else "given the average effect"
            warn(
                f"Column {self.names[j]!r} {change if changed else ''}has the levels "
                f"{listing(strangers)}, which training did not have; they are {effect}. The known "
                f"levels are {listing(levels)}. Check the spelling, or fit again with these rows.",
                UnseenLevelWarning,
            )
        # Only a frame could have said that its numbers are levels, and 0 and 1 need no saying.
        elif changed and source.library and not isinstance(levels[0], bool):
            self._warn_of_kind(j, PLURAL[kind], "They are taken as its levels, not as their codes")
        return translate(values, found, levels, unseen)

    def _numbers(self, j: int, column: Column) -> Floats:
        expected = "time" if j in self.times else "number"
        present = ~np.isnan(column.values)
        kind = "time" if column.kind in get_args(TimeKind) else column.kind
        if not present.any():
            return column.values
        if kind == expected:
            if j in self.time_kinds:
                self._check_time(j, column)
            return column.values
        if expected == "number" and column.kind == "category":
            texts = [level for level in column.levels if isinstance(level, str)]
            if not texts:
                if column.categorical:
                    self._warn_of_kind(j, "categories", "Their levels are taken as numbers")
                numbers = np.array([*column.levels, np.nan], dtype=np.float64)
                return numbers[np.where(present, column.values, -1).astype(np.intp)]
            example = f", such as {next((t for t in texts if not _parses(t)), texts[0])!r}"
        else:
            example = ""
        found = "text" if column.kind == "category" else f"{kind}s"
        raise ValueError(
            f"Column {self.names[j]!r} held {expected}s in training, but now holds "
            f"{found}{example}. Convert it to {expected}s."
        )

    def _check_time(self, j: int, column: Column) -> None:
        zones = {self.zones.get(j), column.zone}
        if column.kind != self.time_kinds[j]:
            self._warn_of_kind(j, PLURAL[column.kind], "Both are taken as seconds")
        elif None in zones and zones - {None, "UTC"}:
            found = f"ones in the zone {column.zone}" if column.zone else "ones without a zone"
            self._warn_of_kind(j, found, "Times without a zone are taken as UTC")

    def _warn_of_kind(self, j: int, found: str, effect: str) -> None:
        held = "times" if j in self.times and j not in self.time_kinds else PLURAL[self.kind(j)]
        zone = f" in the zone {self.zones[j]}" if j in self.zones else ""
        warn(
            f"Column {self.name(j)!r} held {held}{zone} in training, but now holds {found}. "
            f"{effect}. Give the column the type that it had.",
            DataConversionWarning,
        )

    def _check_state(self) -> None:
        require(
            type(self.n_columns) is int and 0 <= self.n_columns <= limits.MAX_COLUMNS,
            "the number of columns is out of range",
        )
        names = self.given_names
        require(
            names is None or (len(names) == self.n_columns and all(type(n) is str for n in names)),
            "the column names do not match the columns",
        )
        described = (
            self.levels,
            self.times,
            self.time_kinds,
            self.zones,
            self.declared,
            self.ignored,
        )
        for j in chain(*described):
            require(type(j) is int and 0 <= j < self.n_columns, "a column index is out of range")
        require(set(self.ordered) <= set(self.declared), "an ordered category lacks its order")
        require(set(self.time_kinds.values()) <= set(get_args(TimeKind)), "a time is of no kind")
        for levels in (*self.levels.values(), *self.declared.values()):
            require(0 < len(set(levels)) == len(levels), "a category's levels are not distinct")


def empty_matrix(n_rows: int, n_columns: int) -> Floats:
    limits.check_cells("X as float64", n_rows, n_columns, "Use fewer rows or columns.")
    return np.empty((n_rows, n_columns), order="F")


def _as_category(name: str, column: Column) -> Column:
    if column.kind == "category":
        return column
    present = ~np.isnan(column.values)
    numbers, codes = np.unique(column.values[present], return_inverse=True)
    if column.cells and np.any(np.abs(numbers) >= 2**53):
        return read_categorical(*factorize(name, column.cells()), (), False)
    values = np.full(len(present), np.nan)
    values[present] = codes
    return Column(values, "category", tuple(numbers.tolist()))


def translate(
    codes: Floats, found: tuple[Level, ...], known: tuple[Level, ...], unseen: float
) -> Floats:
    position = {level: float(code) for code, level in enumerate(known)}
    # The last two entries serve NaN and UNSEEN.
    table = np.array([*(position.get(level, unseen) for level in found), np.nan, unseen])
    return table[np.nan_to_num(codes, nan=-2).astype(np.intp)]


def _parses(text: str) -> bool:
    try:
        return is_number(float(text))
    except ValueError:
        return False
