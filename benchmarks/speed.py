"""Timing the contenders of a workload, one process at a time."""

import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from functools import cache, partial
from importlib import metadata
from pathlib import Path

from benchmarks.contender import write_split
from benchmarks.workloads import OURS, THREADS, WORKLOADS, Contender, InPython

MOST_RUNS, ENOUGH_SECONDS = 7, 3.0
# A peer that is this far behind the fastest peer is stopped, since it cannot change the ratio.
PATIENCE_FACTOR, PATIENCE_SECONDS = 1.25, 2.0


@dataclass(frozen=True)
class Timing:
    seconds: float
    error: float


@dataclass(frozen=True)
class Outcome:
    title: str
    ours: Timing
    peer_name: str
    peer: Timing

    @property
    def ratio(self) -> float:
        return self.peer.seconds / self.ours.seconds


@cache
def installed_version(contender: Contender) -> str | None:
    if isinstance(contender, InPython):
        found = metadata.distributions(name=contender.distribution)
        return next((f"{contender.distribution} {each.version}" for each in found), None)
    if not shutil.which("Rscript"):
        return None
    ask = ["Rscript", "-e", f"cat(format(packageVersion('{contender.package}')))"]
    version = subprocess.run(ask, capture_output=True, text=True).stdout
    return f"R's {contender.package} {version}" if version else None


def run_workload(key: str) -> Outcome | None:
    """Return None, and say why, if the data or all of the peers are not to be had."""
    workload = WORKLOADS[key]
    print(workload.title)
    peers = [n for n, each in workload.contenders.items() if n != OURS and installed_version(each)]
    if not peers:
        print("  skipped: no peer is installed")
        return None
    try:
        split = workload.load()
    except OSError as error:
        print(f"  skipped: {error}")
        return None
    with tempfile.TemporaryDirectory() as folder:
        write_split(split, Path(folder))
        finished: dict[str, Timing] = {}
        patience = threading.TIMEOUT_MAX
        for name in peers:
            if timing := _time_contender(key, name, folder, patience):
                finished[name] = timing
                patience = min(patience, PATIENCE_FACTOR * timing.seconds + PATIENCE_SECONDS)
        ours = _time_contender(key, OURS, folder, threading.TIMEOUT_MAX)
    assert ours is not None
    fastest = min(finished, key=lambda name: finished[name].seconds)
    outcome = Outcome(workload.title, ours, fastest, finished[fastest])
    print(f"  {outcome.ratio:.1f} times as fast as {fastest}")
    return outcome


def _command(key: str, name: str, folder: str) -> list[str]:
    workload = WORKLOADS[key]
    contender = workload.contenders[name]
    if isinstance(contender, InPython):
        return [sys.executable, "-m", "benchmarks.contender", key, name, folder]
    part = "predict" if workload.times_prediction else "fit"
    details = (folder, THREADS, part, contender.package, contender.method, *contender.settings)
    return ["Rscript", str(Path(__file__).with_name("peers.R")), *map(str, details)]


def _time_contender(key: str, name: str, folder: str, patience: float) -> Timing | None:
    """Return the median time, or None if the first run takes longer than `patience`."""
    runs: list[float] = []
    error = None
    with subprocess.Popen(
        _command(key, name, folder), stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        stop = partial(os.killpg, process.pid, signal.SIGKILL)  # its workers too
        deadline = threading.Timer(patience, stop)
        try:
            for line in process.stdout or ():
                match line.split():
                    case ["start"] if not runs:
                        deadline.start()
                    case ["seconds", value]:
                        deadline.cancel()
                        runs.append(float(value))
                    case ["error", value]:
                        error = float(value)
                if error is not None and (len(runs) == MOST_RUNS or sum(runs) > ENOUGH_SECONDS):
                    timing = Timing(statistics.median(runs), error)
                    print(f"  {name:20} {timing.seconds:9.4f} s, test error {error:.4f}")
                    return timing
        finally:
            deadline.cancel()
            stop()
    if process.returncode != -signal.SIGKILL:
        raise RuntimeError(f"{name} failed on {key}.")
    print(f"  {name:20} stopped after {patience:.1f} s")
    return None
