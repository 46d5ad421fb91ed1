"""Timing the contenders of a workload, one process at a time."""

import os
import pickle
import shutil
import signal
import statistics
import subprocess
import tempfile
import threading
from functools import cache, partial
from importlib import metadata
from pathlib import Path

import cloudpickle
import numpy as np

from benchmarks.data import Split
from benchmarks.methods import OURS, THREADS, Contender, InPython, InR
from benchmarks.run import Result
from benchmarks.workloads import Workload

MOST_RUNS, ENOUGH_SECONDS = 7, 1.5
# A peer that is this far behind the fastest peer is stopped, since it cannot change the ratio.
PATIENCE_FACTOR, PATIENCE_SECONDS = 1.25, 0.5
LONGEST_SECONDS = 120.0  # for any one step of any contender
FEWEST_ROWS = 300  # of a quick trial


@cache
def installed_version(contender: Contender) -> str | None:
    if isinstance(contender, InPython):
        folders = list(map(str, contender.environment.glob("lib/*/site-packages")))
        found = metadata.distributions(name=contender.distribution, path=folders)
        return next((f"{contender.distribution} {each.version}" for each in found), None)
    if not shutil.which("Rscript"):
        return None
    ask = ["Rscript", "-e", f"cat(format(packageVersion('{contender.package}')))"]
    version = subprocess.run(ask, capture_output=True, text=True).stdout
    return f"R's {contender.package} {version}" if version else None


def measure(workload: Workload, divisor: int) -> Result:
    """Return each contender's `seconds` and `error`, or else `stopped` after or `absent` why."""
    peers = {name: each for name, each in workload.contenders.items() if name != OURS}
    split = workload.load()
    split = split.thinned(max(1, min(divisor, len(split.y) // FEWEST_ROWS)))
    timings: dict[str, Result] = {}
    with tempfile.TemporaryDirectory() as name_of_folder:
        folder = Path(name_of_folder)
        _write(split, folder, for_r=any(isinstance(each, InR) for each in peers.values()))
        part = "predict" if workload.times_prediction else "fit"
        enough = ENOUGH_SECONDS if divisor == 1 else 0
        for name, contender in (peers | {OURS: workload.contenders[OURS]}).items():
            ahead = [each["seconds"] for each in timings.values() if "seconds" in each]
            patience = LONGEST_SECONDS
            if ahead and name != OURS and divisor == 1:
                patience = PATIENCE_FACTOR * min(ahead) + PATIENCE_SECONDS
            if installed_version(contender):
                timings[name] = _time(_command(contender, folder, part), patience, enough)
            else:
                timings[name] = {"absent": "not installed"}
            print(f"  {name:20}", _in_words(timings[name]))
    if "seconds" not in timings[OURS]:
        raise RuntimeError(f"{OURS} gave no result.")
    versions = [version for each in peers.values() if (version := installed_version(each))]
    return {"ours": timings.pop(OURS), "peers": timings, "versions": versions}


def _write(split: Split, folder: Path, for_r: bool) -> None:
    with (folder / "split").open("wb") as file:
        pickle.dump(tuple(split), file)
    if for_r:  # as raw doubles, row by row
        for name, values in split._asdict().items():
            np.asarray(values, dtype=np.float64).tofile(folder / name)


def _command(contender: Contender, folder: Path, part: str) -> list[str]:
    if isinstance(contender, InPython):
        (folder / "contender").write_bytes(cloudpickle.dumps(contender.build))
        python = contender.environment / "bin" / "python"
        return [str(python), "-m", "benchmarks.contender", str(folder), part]
    details = (folder, THREADS, part, contender.package, contender.method, *contender.settings)
    return ["Rscript", str(Path(__file__).with_name("peers.R")), *map(str, details)]


def _time(command: list[str], patience: float, enough: float) -> Result:
    """Take the median of the runs, unless the first takes longer than `patience`."""
    runs: list[float] = []
    error, started = None, False
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        stop = partial(os.killpg, process.pid, signal.SIGKILL)  # its workers too
        deadline = threading.Timer(LONGEST_SECONDS, stop)
        deadline.start()
        try:
            for line in process.stdout or ():
                match line.split():
                    case ["start"]:
                        started = True
                    case ["seconds", value]:
                        runs.append(float(value))
                    case ["error", value]:
                        error = float(value)
                    case _:
                        continue
                if error is not None and (len(runs) == MOST_RUNS or sum(runs) > enough):
                    return {"seconds": statistics.median(runs), "error": error, "runs": runs}
                deadline.cancel()
                deadline = threading.Timer(LONGEST_SECONDS if runs else patience, stop)
                deadline.start()
        finally:
            deadline.cancel()
            stop()
    was_slow = started and process.returncode == -signal.SIGKILL
    return {"stopped": patience} if was_slow else {"absent": "failed"}


def _in_words(timing: Result) -> str:
    if "seconds" in timing:
        return f"{timing['seconds']:9.4f} s, test error {timing['error']:.4f}"
    return timing.get("absent") or f"stopped after {timing['stopped']:.1f} s"
