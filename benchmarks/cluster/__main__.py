"""Time the fits by partition beside dask-ml and XGBoost, and rewrite the tables of docs/dask.md."""

import tempfile
import traceback
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarks import run
from benchmarks.cluster import fits, tables
from benchmarks.machine import in_fresh_process
from benchmarks.methods import OURS
from benchmarks.run import Result

IN_MEMORY = [250_000] * 20  # the rows of each partition
# 4.9 GB of numbers, which is three times the two workers' limits.
ON_DISK, MEMORY_LIMIT = [125_000] * 240, 800_000_000
LONGEST_SECONDS = 150.0
# A peer that is this far behind one that reached the optimum is stopped.
PATIENCE_FACTOR = 1.25


def race(
    ours: fits.Contender,
    peers: dict[str, fits.Contender],
    distributions: list[str],
    divisor: int,
    held_out: bool = False,
) -> Result:
    sizes = [n_rows // divisor for n_rows in IN_MEMORY]
    timings = {OURS: in_fresh_process(fits.in_memory, ours, sizes, LONGEST_SECONDS, held_out)}
    _show(OURS, timings[OURS])
    if "stopped" in timings[OURS]:
        raise RuntimeError(f"{OURS} gave no result.")
    patience = LONGEST_SECONDS
    for name, peer in peers.items():
        try:
            timing = in_fresh_process(fits.in_memory, peer, sizes, patience, held_out)
        except Exception:  # it is listed as failed, and the others still run
            traceback.print_exc()
            timing = {}
        if tables.at_optimum(timing, timings[OURS]):
            patience = min(patience, PATIENCE_FACTOR * timing["seconds"])
        timings[name] = timing
        _show(name, timing)
    return {"timings": timings, "versions": _versions(*distributions)}


def beyond_memory(divisor: int) -> Result:
    found: dict[str, list[Result]] = {}
    # Not the system's temporary folder, which may be held in memory.
    with tempfile.TemporaryDirectory(dir=run.KEPT) as folder:
        n_files = max(10, len(ON_DISK) // divisor)
        in_fresh_process(fits.write_parquet, ON_DISK[:n_files], Path(folder))
        files = sorted(Path(folder).glob("*.parquet"))
        for name, contender in (("Logistic regression", fits.LOGISTIC), ("LDA", fits.LDA)):
            for used in (files[: n_files // 10], files):
                arguments = contender, used, MEMORY_LIMIT, LONGEST_SECONDS
                found.setdefault(name, []).append(in_fresh_process(fits.from_parquet, *arguments))
                _show(name, found[name][-1])
    return {"fits": found, "memory_limit": MEMORY_LIMIT, "versions": _versions("pyarrow")}


def _show(name: str, timing: Result) -> None:
    print(f"  {name:20}", timing or "failed")


def _versions(*distributions: str) -> list[str]:
    return [f"{name} {version(name)}" for name in ("dask", "pandas", *distributions)]


MEASURES = {
    "dask-logistic": partial(race, fits.LOGISTIC, fits.DASK_ML, ["dask-ml", "dask-glm"]),
    "dask-boosting": partial(race, fits.BOOSTING, fits.XGBOOST, ["xgboost-cpu"], held_out=True),
    "dask-parquet": beyond_memory,
}

if __name__ == "__main__":
    run.main("benchmarks.cluster", MEASURES, tables.write)
