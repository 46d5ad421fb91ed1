"""Coarse parallel loops in Python. Results and warnings come back in the order of the tasks."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from functools import partial
from typing import Any, TypeVar

from separatrix._base.job import Job, Scope, current_scope
from separatrix._base.notices import Notice, gather_warnings, warn_once_each

Task = TypeVar("Task")
Result = TypeVar("Result")


def map_on_threads(
    function: Callable[[Task], Result], tasks: Sequence[Task], job: Job
) -> list[Result]:
    """Run on this process's threads, counting one unit of progress per task.

    A task that calls compiled code opens its own ``Job(None)``, which gets its share of the cores.
    """
    run = partial(_run_task, _task_scope(job, len(tasks)), function)
    if job.n_threads == 1 or len(tasks) <= 1:
        return _collect(map(run, tasks), job)
    executor = ThreadPoolExecutor(job.n_threads)
    try:
        return _collect(executor.map(run, tasks), job)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def map_on_backend(
    function: Callable[..., Result], tasks: Sequence[Any], job: Job, *shared: Any
) -> list[Result]:
    """Run ``function(*shared, task)`` through joblib: on threads, or the backend the user chose.

    The function must be picklable and return its results. Large data goes in `shared`.
    """
    from joblib import Parallel, delayed

    scope = _task_scope(job, len(tasks))
    if job.scope.in_task:
        return _collect((_run_task(scope, function, *shared, task) for task in tasks), job)
    loop = Parallel(job.n_threads, prefer="threads", return_as="generator", batch_size=1)
    return _collect(loop(delayed(_run_task)(scope, function, *shared, t) for t in tasks), job)


def _task_scope(job: Job, n_tasks: int) -> Scope:
    return Scope(max(1, job.n_threads // max(1, n_tasks)), job.scope, in_task=True)


def _run_task(
    scope: Scope, function: Callable[..., Result], *arguments: Any
) -> tuple[Result, list[Notice]]:
    def run() -> tuple[Result, list[Notice]]:
        if scope.is_cancelled():
            raise KeyboardInterrupt
        current_scope.set(scope)
        with gather_warnings() as notices:
            return function(*arguments), notices

    return Context().run(run)


def _collect(outcomes: Iterable[tuple[Result, list[Notice]]], job: Job) -> list[Result]:
    results, notices = [], []
    for result, raised in outcomes:
        results.append(result)
        notices.extend(raised)
        job.advance()
    warn_once_each(notices)
    return results
