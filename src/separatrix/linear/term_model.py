"""A linear model whose terms are the columns of X, or those of a formula."""

from collections.abc import Mapping
from typing import Any, ClassVar

from separatrix._base.data.schema import Schema
from separatrix._base.data.sources import as_float_matrix
from separatrix._base.results.stored import require
from separatrix._base.support.notices import listing
from separatrix._base.support.types import Floats, Matrix
from separatrix._core.runtime import Run
from separatrix.linear.contrasts import SomeRows, reference_codes
from separatrix.linear.formula.expressions import Rows
from separatrix.linear.formula.fitting import learn_formula, pose, unused_columns
from separatrix.linear.formula.terms import Evaluation, Formula, Term, terms_of_columns
from separatrix.linear.problem import Problem
from separatrix.linear.scores import LinearClassifier


class TermClassifier(LinearClassifier):
    """Its settings include `formula` and `reference`."""

    # With a formula, `_design` reads the table of its terms, and not X.
    _formula: Formula | None

    _absent: ClassVar[Mapping[str, Any]] = {"formula": None, "_formula": None}

    def _margin(self, X: Matrix, run: Run) -> Floats:
        if self._formula is None:
            scores = super()._margin(X, run)
        else:
            terms = Evaluation(self._formula, Rows(X, self._schema), run)
            scores = super()._margin(terms.table(), run)
            if len(rows := terms.partly_unseen()):
                exact = (terms.matrix(rows) - self._centre) @ self.coef_.T + self._at_centre
                scores[rows] = exact.reshape(scores[rows].shape)
            if (offset := terms.offset()) is not None:
                scores += offset
        return scores

    @property
    def _terms(self) -> list[Term]:
        return terms_of_columns(self._design) if self._formula is None else self._formula.terms

    def _design_matrix(self, X: Matrix, run: Run) -> tuple[Floats, Floats | None]:
        """Return encoded rows as the columns that `coef_` multiplies, and their offsets."""
        if self._formula is None:
            return self._design.matrix(as_float_matrix(X, keep_sparse=False)), None
        terms = Evaluation(self._formula, Rows(X, self._schema), run)
        return terms.matrix(), terms.offset()

    def _pose(self, data: SomeRows, run: Run) -> tuple[SomeRows, Problem]:
        """Learn the terms. The data that is returned has the columns that the design reads."""
        text, reference = vars(self)["formula"], vars(self)["reference"]
        self._formula = None if text is None else learn_formula(text, reference, data, run)
        if self._formula is None:
            return data, Problem.of(data, run, reference_codes(reference, data))
        return pose(self._formula, data, run, warn=True)

    def _pose_again(self, data: SomeRows, run: Run) -> Problem:
        """Pose the fitted terms on rows that have the fitted schema."""
        if self._formula is None:
            return Problem.of(data, run, self._design.references)
        return pose(self._formula, data, run)[1]

    def _unused_columns(self, schema: Schema) -> tuple[int, ...]:
        return unused_columns(vars(self)["formula"], schema)

    def _schema_of_terms(self) -> Schema:
        if self._formula is None:
            return self._schema
        self._formula.check_against(self._schema)
        require(self._formula.labels == self._design.labels, "its formula has other columns")
        return self._formula.schema

    def _describe_design(self) -> str:
        if self._formula is not None:
            return self._formula.describe()
        schema, references = self._schema, self._design.references
        levels = [
            f"{schema.names[j]}[{schema.level_names(j)[references.get(j, 0)]}]"
            for j, own in schema.levels.items()
            if len(own) > 1
        ]
        return f"Reference levels: {listing(levels, 20)}." if levels else ""
