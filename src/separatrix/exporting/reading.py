"""The user's columns as inputs, and from them the encoded columns that each model sees."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from separatrix._base.data.schema import UNSEEN, Schema
from separatrix._base.protocol.estimator import Classifier
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Level
from separatrix.exporting.values import (
    LARGEST,
    Input,
    Value,
    argmax,
    as_value,
    coalesce,
    if_less,
    lookup,
    softmax,
)


class Answer(NamedTuple):
    """What a model's `_decide`, `_proba` and `_margin` give."""

    decision: Value
    proba: list[Value] | None
    margin: list[Value] | None

    @classmethod
    def of_margin(cls, margin: list[Value], proba: list[Value] | None = None) -> Self:
        decision = if_less(0, margin[0], 1, 0) if len(margin) == 1 else argmax(margin)
        return cls(decision, proba, margin)

    @classmethod
    def of_log_odds(cls, margin: list[Value]) -> Self:
        return cls.of_margin(margin, softmax(margin))

    @classmethod
    def of_proba(cls, proba: list[Value]) -> Self:
        return cls(argmax(proba), proba, None)


class Reader:
    """Shared by a model and all those inside it, each of which encodes the inputs its own way."""

    def __init__(self, schema: Schema, scalar: bool) -> None:
        self.scalar = scalar
        self.inputs = {
            j: Value("input", detail=_input(schema, j))
            for j in sorted(set(range(schema.n_columns)) - set(schema.ignored))
        }
        self._categories = {*schema.levels, *schema.ranked}
        self._encoded: dict[tuple[object, ...], Value] = {}
        self._refusals: dict[object, Value] = {}
        self._given: list[Value] | None = None

    @property
    def refusals(self) -> list[Value]:
        """Values that are 1 in the rows which `predict` would refuse, and 0 in the others."""
        return list(self._refusals.values())

    def refuse(self, where: Value) -> None:
        self._refusals[where] = where

    def giving(self, columns: list[Value]) -> Self:
        """Return a reader for a model that is handed these columns, encoded already."""
        reader = copy.copy(self)
        reader._given = columns
        return reader

    def columns(self, model: Classifier) -> list[Value]:
        """Return what `model._encode` makes of the inputs."""
        if self._given is not None:
            return list(self._given)
        schema, columns = model._schema, []
        ignored, native = set(schema.ignored), model._missing_values == "native"
        for j in range(schema.n_columns):
            if j in ignored:
                columns.append(as_value(0))
                continue
            fill = np.nan if model._fill is None else float(model._fill[j])
            unseen = np.nan if native or j in schema.ranked else UNSEEN
            levels = schema.levels.get(j) or schema.ranked.get(j)
            key = (j, levels, repr(unseen), repr(fill))  # NaN does not equal itself
            if key not in self._encoded:
                self._encoded[key] = self._encode(j, levels, unseen, fill)
            columns.append(column := self._encoded[key])
            if not native and model._fill is None:
                self._refusals[j] = if_less(abs(column), np.inf, 0, 1)
            elif j not in self._categories:
                self._refusals.setdefault(j, if_less(LARGEST, abs(self.inputs[j]), 1, 0))
        return columns

    def _encode(self, j: int, levels: Sequence[Level] | None, unseen: float, fill: float) -> Value:
        given = self.inputs[j]
        if levels is None:
            if j in self._categories:  # of which a model's sample had no level
                return as_value(fill)
            return given if np.isnan(fill) else coalesce(given, fill)
        spell = str if given.detail.kind == "text" else float
        codes = {spell(level): code for code, level in enumerate(levels) if level is not None}
        return lookup(given, codes, list(codes.values()), unseen, fill)


def _input(schema: Schema, j: int) -> Input:
    name, known = schema.name(j), schema.levels.get(j) or schema.ranked.get(j)
    if known is None:
        return Input(name, schema.time_kinds.get(j, "date" if j in schema.times else "number"))
    levels = [level for level in known if level is not None]
    if all(isinstance(level, bool) for level in levels):
        return Input(name, "boolean")
    if all(not isinstance(level, str) and abs(level) < 2**53 for level in levels):
        return Input(name, "number")
    if len(set(map(str, levels))) < len(levels):
        raise ValueError(
            f"Column {name!r} cannot be exported: some of its levels, {listing(levels, 10)}, are "
            "the same as text. Give the column one type, and fit again."
        )
    return Input(name, "text", tuple(map(str, levels)))
