"""The machine that is measured: its name, the cores that are used, and memory. Linux only."""

import ctypes
import multiprocessing
import os
import platform
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import separatrix as sx
from benchmarks.methods import THREADS
from separatrix._core.runtime import instruction_set

MEGABYTE = 1e6


def limit_threads() -> None:
    """Hold every process that is started from now on to the same cores and number of threads."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:THREADS])
    for library in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{(*names, platform.machine())[0]} ({instruction_set()})"


def description() -> str:
    return (
        f"separatrix {sx.__version__} on {THREADS} cores of {processor()}, "
        f"with Python {platform.python_version()} and NumPy {version('numpy')}"
    )


def in_fresh_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(function, *arguments).result()


def peak_bytes() -> int:
    """The most memory that this process has had resident."""
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def reset_peak() -> None:
    # Freed memory that malloc still holds would let a fit grow unseen.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
