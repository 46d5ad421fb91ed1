"""Running every check, the gravest first."""

import numpy as np

from separatrix._base.data.alignment import check_aligned
from separatrix._base.data.labels import distinct_values, read_labels, read_vector
from separatrix._base.data.learning import learn_schema
from separatrix._base.data.sources import open_table
from separatrix._base.data.suspicions import Finding, look_alikes
from separatrix._base.data.training import Data, check_shape, check_two_classes
from separatrix._base.results.table import Table
from separatrix._base.support.job import Job
from separatrix._base.support.notices import gather_warnings
from separatrix._base.support.types import TableLike, VectorLike
from separatrix.auditing.copied_labels import find_copied_labels
from separatrix.auditing.copied_rows import find_copied_rows
from separatrix.auditing.idle_columns import find_duplicates, find_empty_and_constant
from separatrix.auditing.profile import Profile
from separatrix.auditing.values import find_dates, find_fill_values, find_missing_as_text


def audit(X: TableLike, y: VectorLike) -> Table:
    """Look for what would make test errors too good to be true, and for useless columns.

    It finds a copy or near copy of the label, a row number that gives the class away, rows that
    were oversampled, dates, fill values such as -9999, "NA" as a class or level, misread text,
    identifiers, and constant, duplicated and nearly empty columns. It cannot know when a column
    was recorded, so a leak that predicts only fairly well passes.

    Parameters
    ----------
    X : table
    y : array-like

    Returns
    -------
    Table
        ``column``, ``finding`` and ``advice``, with leaks first; empty for a clean table.
        ``column`` is "y" for a finding about the labels, and "X" for one about whole rows.
    """
    return audit_table(X, y, groups=None)


def audit_table(X: TableLike, y: VectorLike, groups: VectorLike | None) -> Table:
    """As `audit`, for rows that are to be split by `groups` if there are any."""
    source = open_table(X)
    check_shape(source)
    n_rows = source.shape[0]
    # Read without the limits of a fit: too many levels and infinities are findings here.
    with gather_warnings():
        classes, codes = read_labels(y, n_rows)
        schema, matrix = learn_schema(source, keep_sparse=True, limit_levels=False)
    check_aligned({"X": X, "y": y})
    data = Data(
        X=matrix,
        schema=schema,
        y=codes,
        classes=classes,
        weight=np.ones(n_rows),
        complete=False,
        origin=np.arange(n_rows),
        n_given=n_rows,
        groups=None
        if groups is None
        else distinct_values("groups", read_vector("groups", groups, n_rows))[1],
        findings=tuple(source.findings),
    )
    check_two_classes(data)
    return as_table(audit_data(data))


def audit_data(data: Data, by_time: bool = False) -> list[Finding]:
    """Audit rows that are to be split at random, by `data.groups`, or `by_time`."""
    if not data.X.shape[1]:  # the table was left unread, for another library's model
        return _about_labels(data)
    # The job holds BLAS to one thread. Sums may overflow, and then match nothing.
    with Job(1), np.errstate(all="ignore"):
        profile = Profile(data)
        copied_rows = find_copied_rows(profile)
        leaks = find_copied_labels(profile, rows_repeat=bool(copied_rows))
        leaking = {finding.column for finding in leaks if finding.of_column}
        idle = [*find_duplicates(profile), *find_empty_and_constant(profile)]
        return [
            *leaks,
            *copied_rows,
            *([] if by_time or data.timeline else find_dates(profile)),
            *find_fill_values(profile),
            *_about_labels(data),
            *(
                finding
                for j, levels in data.schema.levels.items()
                for finding in find_missing_as_text(data.schema.names[j], levels)
            ),
            *data.findings,
            *(finding for finding in idle if finding.column not in leaking),
        ]


def as_table(findings: list[Finding]) -> Table:
    fields = ("column", "finding", "advice")
    return Table({name: np.array([getattr(f, name) for f in findings], object) for name in fields})


def _about_labels(data: Data) -> list[Finding]:
    labels = data.classes.tolist()
    alike = look_alikes("y", labels, of_column=False)
    return find_missing_as_text("y", labels, of_column=False) + ([alike] if alike else [])
