"""Where the databases differ: names, literals, reading a column, and limits."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from separatrix.exporting import spellings
from separatrix.exporting.values import Input

# The most terms in one pair of brackets, and the most branches of a CASE in a search.
FAN = 32


def joined(parts: Sequence[str], separator: str, function: str = "") -> str:
    """Add or compare any number of parts, in brackets of `FAN`."""
    while len(parts) > 1:
        groups = (parts[i : i + FAN] for i in range(0, len(parts), FAN))
        parts = [f"{function}({separator.join(g)})" if len(g) > 1 else g[0] for g in groups]
    return parts[0]


class Dialect:
    title: str
    double: str
    greatest, least = "GREATEST", "LEAST"
    # Ends a step, so that the planner cannot paste its expressions into each place that uses them.
    fence = ""
    most_columns = math.inf
    most_nested_cases = 100
    _integer_types: tuple[str, ...]
    _converted_types: tuple[str, ...]  # all into which text may have been turned on loading

    def name(self, name: str) -> str:
        if not name or "\0" in name:
            raise ValueError(f"The name {name!r} cannot be written in SQL. Choose another.")
        return '"' + name.replace('"', '""') + '"'

    def check_distinct(self, names: Iterable[str], what: str) -> None:
        seen: dict[bytes, str] = {}
        for name in names:
            if (key := self._as_compared(name)) in seen:
                raise ValueError(
                    f"{self.title} cannot tell the {what} {seen[key]!r} and {name!r} apart, so the "
                    "model cannot be exported to it. Rename one."
                )
            seen[key] = name

    def text(self, text: str) -> str:
        if "\0" in text:
            raise ValueError(f"The text {text!r} holds a NUL, which cannot be written in SQL.")
        # A carriage return would not survive reading the file as text.
        parts = [self._quoted(part) for part in text.split("\r")]
        return parts[0] if len(parts) == 1 else f"({f' || {self._return} || '.join(parts)})"

    def number(self, value: float) -> str:
        if math.isnan(value):
            return f"CAST(NULL AS {self.double})"
        return self._infinite(value) if math.isinf(value) else self._finite(float(value))

    def label(self, label: Any) -> str:
        if isinstance(label, bool | int):
            return str(label).upper()
        return self.number(label) if isinstance(label, float) else self.text(str(label))

    def cut(self, value: float, x: str) -> str:
        """A number with which `x` is compared in a tree."""
        return self.number(value)

    def is_among(self, x: str, codes: Iterable[int]) -> str:
        return f"{x} IN ({', '.join(map(str, codes))})"

    def long_sum(self, terms: Sequence[str]) -> str:
        return joined(terms, "\n    + ")

    def read(self, column: Input) -> str:
        """Return text that sorts by code point, or a double that is NULL where it is missing."""
        x = f"t.{self.name(column.name)}"
        if column.kind == "text":
            return f'{self._level(x, column)} COLLATE "C"'
        if column.kind == "boolean":
            x = f"CAST({x} AS INTEGER)"
        elif column.kind != "number":
            x = self._seconds(x)
        return f"NULLIF(CAST({x} AS {self.double}), CAST('NaN' AS {self.double}))"

    _return = "chr(13)"

    def _level(self, x: str, column: Input) -> str:
        """Return the level that a cell stands for.

        A table loaded from a file may hold yes as true and 007 as 7. Such a cell must not pass for
        an unseen level, so the query stops where it cannot tell which level is meant.
        """
        text = f"CAST({x} AS TEXT)"
        cases = {f"{x} IS NULL OR NOT {self._has_type(x, self._converted_types)}": text}
        if numeric := spellings.numeric_levels(column.levels):
            cases[self._is_one_of(text, ", ".join(map(self.text, numeric)))] = text
        if spellings.integers_keep_their_spelling(column.levels):
            cases[self._has_type(x, self._integer_types)] = text
        for value, level in spellings.boolean_levels(column.levels).items():
            cases[f"{text} IN ('{str(value).lower()}', '{value:d}')"] = self.text(level)
        problem = (
            f"Column {column.name} was text in training. Load it as text, since it is not clear "
            "which level is meant by "
        )
        branches = " ".join(f"WHEN {test} THEN {level}" for test, level in cases.items())
        return f"CASE {branches} ELSE {self._error(f'{self.text(problem)} || {text}')} END"

    def _has_type(self, x: str, types: Sequence[str]) -> str:
        raise NotImplementedError

    def _is_one_of(self, x: str, values: str) -> str:
        return f"{x} IN ({values})"

    def _error(self, message: str) -> str:
        """An expression that stops the query, and shows the message."""
        raise NotImplementedError

    def _as_compared(self, name: str) -> bytes:
        return name.encode().lower()

    def _quoted(self, text: str) -> str:
        return "'" + text.replace("'", "''") + "'"

    def _finite(self, value: float) -> str:
        raise NotImplementedError

    def _infinite(self, value: float) -> str:
        return f"CAST('{'-' * (value < 0)}Infinity' AS {self.double})"

    def _seconds(self, x: str) -> str:
        return f"EXTRACT(EPOCH FROM {x})"


class DuckDB(Dialect):
    title, double = "DuckDB", "DOUBLE"
    _integer_types = ("U?INTEGER", "U?[A-Z]+INT")
    _converted_types = (*_integer_types, "BOOLEAN", "FLOAT", "DOUBLE", "DEC.*", "DATE", "TIME.*")

    def is_among(self, x: str, codes: Iterable[int]) -> str:
        """A long IN would become a join."""
        return f"list_contains([{', '.join(f'{code}e0' for code in codes)}], {x})"

    def long_sum(self, terms: Sequence[str]) -> str:
        """The planner visits each term once for every + above it."""
        return terms[0] if len(terms) == 1 else "list_sum([" + ",\n    ".join(terms) + "])"

    def _has_type(self, x: str, types: Sequence[str]) -> str:
        return f"regexp_full_match(typeof({x}), '{'|'.join(types)}')"

    def _is_one_of(self, x: str, values: str) -> str:
        return f"list_contains([{values}], {x})"

    def _error(self, message: str) -> str:
        return f"error({message})"

    def _finite(self, value: float) -> str:
        """Without an exponent it would be a DECIMAL."""
        text = repr(value)
        return text if "e" in text else text.removesuffix(".0") + "e0"


class Postgres(Dialect):
    title, double = "PostgreSQL", "DOUBLE PRECISION"
    fence = " OFFSET 0"
    most_columns = 1664
    _integer_types = ("int2", "int4", "int8")
    _converted_types = (
        *(*_integer_types, "bool", "float4", "float8", "numeric"),
        *("date", "time", "timestamp", "timestamptz"),
    )

    def _has_type(self, x: str, types: Sequence[str]) -> str:
        return f"pg_typeof({x}) = ANY('{{{','.join(types)}}}'::regtype[])"

    def _error(self, message: str) -> str:
        """Plain SQL cannot raise an error, but a failed cast quotes its text."""
        return f"CAST(CAST({message} AS INTEGER) AS TEXT)"

    def _as_compared(self, name: str) -> bytes:
        return name.encode()[:63].decode(errors="ignore").encode()

    def _quoted(self, text: str) -> str:
        """E'' reads backslashes alike whatever standard_conforming_strings is."""
        quoted = super()._quoted(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def _finite(self, value: float) -> str:
        return f"{repr(value).removesuffix('.0')}::float8"


class SQLite(Dialect):
    title, double = "SQLite", "REAL"
    greatest, least = "MAX", "MIN"
    fence = " LIMIT -1 OFFSET 0"
    most_columns = 2000
    most_nested_cases = 12  # before release 3.46, the parser's stack has 100 entries
    _integer_types, _converted_types = ("integer",), ("integer", "real")

    def cut(self, value: float, x: str) -> str:
        """SQLite compares each bare constant with all before it, which takes quadratic time."""
        return f"IFNULL({self.number(value)}, {x})"

    def read(self, column: Input) -> str:
        """A cell may have any type. Text that cannot be read is infinite, which refuses its row."""
        x = f"t.{self.name(column.name)}"
        if column.kind == "text":
            return f"{self._level(x, column)} COLLATE BINARY"
        of_text = "9e999"
        if column.kind == "boolean":
            of_text = f"CASE lower({x}) WHEN 'true' THEN 1.0 WHEN 'false' THEN 0.0 ELSE 9e999 END"
        elif column.kind in ("date", "time of day"):
            moment = x if column.kind == "date" else f"'1970-01-01 ' || {x}"
            of_text = f"IFNULL({self._seconds(moment)}, 9e999)"
        as_number = f"WHEN CAST({x} AS NUMERIC) = {x} THEN CAST({x} AS REAL)"
        return f"CASE {as_number} WHEN {x} <> '' THEN {of_text} END"

    _return = "char(13)"

    def _has_type(self, x: str, types: Sequence[str]) -> str:
        return f"typeof({x}) IN ({', '.join(map(self.text, types))})"

    def _error(self, message: str) -> str:
        """Only a trigger can raise an error, but a bad JSON path is quoted in one."""
        return f"json_extract('{{}}', {message})"

    def _finite(self, value: float) -> str:
        """Some releases read the shortest digits as a neighbouring double, but not 18 of them."""
        text = repr(value)
        return text if Decimal(text) == value else f"{value:.17e}"

    def _infinite(self, value: float) -> str:
        return "-9e999" if value < 0 else "9e999"

    def _seconds(self, x: str) -> str:
        """Of ISO 8601 text. SQLite would round the fraction to a millisecond."""
        rest = f"substr({x}, 20)"
        whole = f"strftime('%s', substr({x}, 1, 19) || ltrim({rest}, '.0123456789'))"
        return f"{whole} + CAST('0' || {rest} AS REAL)"


DIALECTS = {"duckdb": DuckDB(), "sqlite": SQLite(), "postgres": Postgres()}
