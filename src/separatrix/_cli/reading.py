"""A CSV or Parquet file as Arrow tables, with labels and levels as the file spells them."""

import argparse
import difflib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import duckdb
import pyarrow

from separatrix._base.data.schema import Schema
from separatrix._base.data.sources import Source, open_table
from separatrix._base.support.notices import listing
from separatrix._cli.database import fault_of, is_parquet, literal, literally, quoted
from separatrix.exporting.spellings import boolean_levels

TEXT = "VARCHAR"
# Without BOOLEAN, which would turn yes into true.
_CANDIDATES = ["BIGINT", "DOUBLE", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", TEXT]
# Gaps among numbers and dates. In a column of text they may be levels, and so are kept.
_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "NaN", "nan", "?"]
_TYPE_OF_KIND = {"date": "TIMESTAMP", "time of day": "TIME", "duration": "INTERVAL"}
_CELLS_PER_BATCH = 2**21


class DataFile:
    """An open file. `types` has the type that DuckDB finds for each column, by name."""

    def __init__(
        self, connection: duckdb.DuckDBPyConnection, options: argparse.Namespace, whole: bool
    ) -> None:
        """With `whole`, every row has a say in the types, and otherwise only the first ones."""
        self.path, self._connection = options.file, connection
        if not self.path.is_file():
            raise FileNotFoundError(f"There is no file {self.path}.")
        if not self.path.stat().st_size:
            raise ValueError(f"{self.path} is empty.")
        self._decimal, self._date_format = options.decimal, options.date_format
        self._guessed_formats: dict[str, str | None] = {}
        self._spellings: dict[str, list[str]] = {}
        if is_parquet(self.path):
            self._rows = self._call("read_parquet", {"hive_partitioning": False})
            self.types = dict(zip(self._rows.columns, map(str, self._rows.types), strict=True))
        else:
            self._open_csv(options, whole)

    def require(self, names: Sequence[str], wanted_by: str) -> None:
        for name in names:
            if name not in self.types:
                raise ValueError(
                    f"{self.path} has no column {name!r}, for {wanted_by}. {self._hint(name)}"
                )

    def _hint(self, name: str) -> str:
        by_folded = {found.casefold(): found for found in self.types}
        if near := difflib.get_close_matches(name.casefold(), by_folded, n=1):
            return f"Is it {by_folded[near[0]]!r}?"
        found = f"It has {listing(list(self.types), 12)}."
        if is_parquet(self.path):
            return found
        return f"{found} The first line must be the header, and every line have as many fields."

    def spell_booleans(self, levels: Mapping[str, Sequence[Any]]) -> None:
        """Read Parquet's booleans as the True or yes of a model that was fitted to a CSV file."""
        for name, known in levels.items():
            if self.types.get(name) == "BOOLEAN":
                spelt = boolean_levels(known)
                self._spellings[name] = [spelt.get(True, "true"), spelt.get(False, "false")]

    def count_rows(self) -> int:
        return int(self._rows.shape[0])

    def read(self, types: Mapping[str, str]) -> Any:
        """Return these columns, each with the type that it is to have."""
        return pyarrow.concat_tables(self.batches(types))

    def batches(self, types: Mapping[str, str]) -> Iterator[Any]:
        """As `read`, some rows at a time, in order. A file without rows gives one empty table."""
        self._refuse_guessed_dates(types)
        cells = (f"{self._cell(name, kind)} AS {quoted(name)}" for name, kind in types.items())
        rows = self._rows.project(", ".join(cells))
        reader = rows.to_arrow_reader(max(1024, _CELLS_PER_BATCH // len(types)))
        is_empty = True
        try:
            for batch in reader:
                is_empty = False
                yield pyarrow.Table.from_batches([batch])
        except OSError as error:  # DuckDB's, which came through Arrow
            raise fault_of(self.path, error) from None
        if is_empty:
            yield reader.schema.empty_table()

    def _cell(self, name: str, kind: str) -> str:
        """The SQL that gives a column its type. Parquet's own types serve for all but text."""
        cell = quoted(name)
        if kind == TEXT and name in self._spellings:
            true, false = map(literal, self._spellings[name])
            return f"CASE WHEN {cell} THEN {true} WHEN NOT {cell} THEN {false} END"
        if kind == TEXT or is_parquet(self.path):
            return f"{cell}::{TEXT}" if kind == TEXT else cell
        is_date = kind == "DATE" or kind.startswith("TIMESTAMP")
        value = f"trim({cell})"
        if is_date and self._date_format:
            value = f"try_strptime({value}, {literal(self._date_format)})"
        elif kind == "DOUBLE" and self._decimal == ",":
            value = f"translate({value}, ',.', '.,')"
        wanted, option = (
            ("date", "--date-format") if is_date else ("value of its type", "--decimal")
        )
        wanted = "number" if kind in ("DOUBLE", "BIGINT") else wanted
        fault = f"Column {name!r} holds '{{}}', which is not a {wanted}. See {option} and --missing"
        before, _, after = map(literal, fault.rpartition("{}"))
        return (
            f"CASE WHEN trim({cell}) NOT IN {literal(_GAPS)} THEN coalesce("
            f"try_cast({value} AS {kind}), error({before} || {cell} || {after})) END"
        )

    def _open_csv(self, options: argparse.Namespace, whole: bool) -> None:
        """Let DuckDB find the layout and the types, but read text, so that `_cell` decides."""
        layout = {
            "header": True,
            "quote": '"',
            "escape": '"',
            "comment": "",  # or a row that begins with # could be dropped
            "hive_partitioning": False,
            "encoding": options.encoding,
        }
        typing = {
            "nullstr": [*_GAPS, " ", *options.missing],
            "decimal_separator": self._decimal,
            "auto_type_candidates": _CANDIDATES,
        }
        if self._date_format:
            typing["dateformat"] = typing["timestampformat"] = self._date_format
        found = self._call("sniff_csv", layout | typing | ({"sample_size": -1} if whole else {}))
        wanted = "Columns, DateFormat, TimestampFormat, SkipRows, Delimiter"
        columns, date, timestamp, skipped, delimiter = found.project(wanted).fetchall()[0]
        self.types = {column["name"]: column["type"] for column in columns}
        self._guessed_formats = {"DATE": date, "TIMESTAMP": timestamp}
        layout |= {"auto_detect": False, "skip": skipped, "delim": delimiter}
        as_text = {"columns": dict.fromkeys(self.types, TEXT), "nullstr": ["", *options.missing]}
        self._rows = self._call("read_csv", layout | as_text)

    def _call(self, function: str, options: Mapping[str, Any]) -> duckdb.DuckDBPyRelation:
        named = (f"{name} = {literal(value)}" for name, value in options.items())
        arguments = ", ".join([literal(literally(self.path)), *named])
        return self._connection.sql(f"FROM {function}({arguments})")

    def _refuse_guessed_dates(self, types: Mapping[str, str]) -> None:
        """The day and the month could be either way round, and another file guessed otherwise."""
        for name, kind in types.items():
            guess = self._guessed_formats.get(self.types[name])
            if kind != TEXT and guess and not guess.startswith("%Y") and not self._date_format:
                raise ValueError(
                    f"{self.path} has dates in the column {name!r} that do not begin with the "
                    f"year, so their order is in doubt. Give it, as in --date-format '{guess}'."
                )


def as_source(table: Any, categorical: Collection[str] = ()) -> Source:
    """Return the table in a form that is read once, and whose warnings name our options."""
    for j, name in enumerate(table.column_names):
        if name in categorical:
            table = table.set_column(j, name, table[j].dictionary_encode())
    source = open_table(table)
    return replace(source, column=cache(source.column), library="command")


def types_of_model(schema: Schema, names: Sequence[str]) -> dict[str, str]:
    """Return the type that each column had in training, by its name in the file."""
    return {name: _type_of(schema, j) for j, name in enumerate(names) if j not in schema.ignored}


def _type_of(schema: Schema, column: int) -> str:
    if schema.kind(column) != "category":
        default = "TIMESTAMP" if column in schema.times else "DOUBLE"
        kind = _TYPE_OF_KIND.get(schema.kind(column), default)
        return "TIMESTAMPTZ" if column in schema.zones else kind
    levels = [v for v in schema.levels.get(column) or schema.ranked[column] if v is not None]
    if all(isinstance(level, bool) for level in levels):
        return "BOOLEAN"
    numbers = [abs(level) for level in levels if isinstance(level, int | float)]
    if len(numbers) < len(levels):
        return TEXT
    return "BIGINT" if max(numbers) >= 2**53 else "DOUBLE"
