"""Time separatrix beside its peers, and rewrite docs/performance.md and the README's table."""

from functools import partial
from pathlib import Path

from benchmarks import page, run, scaling, small_calls, speed, speed_pages
from benchmarks.workloads import WORKLOADS

MEASURES = {
    **{key: partial(speed.measure, workload) for key, workload in WORKLOADS.items()},
    **{key: partial(scaling.measure, key) for key in scaling.LARGE_FITS},
    "small-calls": small_calls.measure,
}


def write(results: run.Results, root: Path) -> None:
    manual = root / "docs" / "performance.md"
    page.replace(manual, "machine", page.wrapped(run.measured_with(results)))
    scaling.write(results, manual)
    page.replace(manual, "small", page.table(results["small-calls"]["rows"]))
    speed_pages.write(results, manual, root / "README.md")


if __name__ == "__main__":
    run.main("benchmarks", MEASURES, write)
