"""A piece of work that a user started: its threads, its progress bar and its way to stop."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib import import_module
from importlib.util import find_spec
from typing import Any, Self

from separatrix._base.support.blas import one_blas_thread
from separatrix._base.support.cores import default_n_jobs, usable_cores
from separatrix._base.support.settings import check_choice, check_integer
from separatrix._base.support.types import Progress
from separatrix._core.runtime import Run

_QUIET_SECONDS = 1.0
# What sys.stderr raises when it is None or a partial stand-in, is closed, or has lost its reader.
_NO_STDERR = (AttributeError, ValueError, OSError)


@dataclass
class Scope:
    """What enclosing work tells the fits inside it. It travels with a task to other processes."""

    n_threads: int
    outer: "Scope | None" = None
    in_task: bool = False
    cancelled: bool = field(default=False, init=False)

    def is_cancelled(self) -> bool:
        return self.cancelled or (self.outer is not None and self.outer.is_cancelled())


current_scope: ContextVar[Scope | None] = ContextVar("scope", default=None)


class Job(Run):
    """The `Run` that compiled code takes. Enter it with ``with``, and use it on that thread only.

    Inside it BLAS has one thread, since its sums depend on the number, and other jobs show no bar.
    """

    def __init__(self, n_jobs: int | None, progress: Progress = False, title: str = "") -> None:
        super().__init__(thread_count(n_jobs))
        outer = current_scope.get()
        self.scope = Scope(self.n_threads, outer, in_task=outer is not None and outer.in_task)
        progress = check_choice("progress", progress, ("auto", True, False))
        self._shown = outer is None and (_is_watched() if progress == "auto" else bool(progress))
        self._show_at = time.monotonic() + (_QUIET_SECONDS if progress == "auto" else 0)
        self._title = title
        self._total: int | None = None
        self._unit, self._step = "steps", ""
        self._bar: Any = None
        self._at_exit: list[Callable[[], object]] = []

    def at_exit(self, callback: Callable[[], object]) -> None:
        self._at_exit.append(callback)

    def expect(self, units: int, name: str) -> None:
        """Say how many more units, such as "trees", `advance` and `sx_advance` will count."""
        self._total, self._unit = self.done + units, name

    def name_step(self, name: str) -> None:
        """Say on the bar what is running now."""
        self._step = name

    def on_poll(self) -> None:
        if self.scope.is_cancelled():
            raise KeyboardInterrupt
        if self._shown and time.monotonic() >= self._show_at:
            self._draw()

    @contextmanager
    def blocked(self) -> Iterator[None]:
        """Around a wait in which this thread cannot poll: the bar still appears on time."""
        if not self._shown:
            yield
            return
        timer = threading.Timer(self._show_at - time.monotonic(), self._draw)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def _draw(self) -> None:
        if self._bar is None:
            self._bar = _open_bar(self._title, self._total)
        self._bar.total, self._bar.unit = self._total, f" {self._unit}"
        self._bar.bar_format = None if self._total or self.done else "{desc}: {elapsed}{postfix}"
        if self._step != (self._bar.postfix or ""):
            self._bar.set_postfix_str(self._step)
        self._bar.update(self.done - self._bar.n)

    def __enter__(self) -> Self:
        one_blas_thread.hold()
        self._token = current_scope.set(self.scope)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        current_scope.reset(self._token)
        one_blas_thread.release()
        for callback in self._at_exit:
            callback()
        if kind is not None:
            self.scope.cancelled = True  # tasks in other threads may still be running
        elif self._shown and time.monotonic() >= self._show_at:
            self._draw()
        if self._bar is not None:
            self._bar.close()


def thread_count(n_jobs: int | None) -> int:
    """None means the usable cores, or a share of them inside a parallel loop; -1 means all."""
    if n_jobs is None:
        scope = current_scope.get()
        if scope is not None:
            return scope.n_threads
        n_jobs = default_n_jobs()
    n_jobs = check_integer("n_jobs", n_jobs, at_least=-(2**15), at_most=2**15)
    if n_jobs == 0:
        raise ValueError("n_jobs is 0. Give a number of threads, or None for all cores.")
    return n_jobs if n_jobs > 0 else max(1, usable_cores() + 1 + n_jobs)


def _is_watched() -> bool:
    try:
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    except _NO_STDERR:
        return False


def _open_bar(title: str, total: int | None) -> Any:
    # In a notebook without ipywidgets, tqdm.auto warns before it falls back to text.
    module = import_module("tqdm.auto" if find_spec("ipywidgets") else "tqdm")
    return module.tqdm(
        desc=title, total=total, leave=False, miniters=0, file=_Stderr(), dynamic_ncols=True
    )


class _Stderr:
    """Drops what it cannot write. An error would end the fit, and leave tqdm's lock held."""

    def __init__(self) -> None:
        self._stream = sys.stderr

    def write(self, text: str) -> None:
        with suppress(*_NO_STDERR):
            self._stream.write(text)

    def flush(self) -> None:
        with suppress(*_NO_STDERR):
            self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
