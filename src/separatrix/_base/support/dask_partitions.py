"""Passes over parts that lie on Dask's workers. Dask schedules them, and recomputes lost ones."""

import uuid
import weakref
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import cycle
from typing import Any, NamedTuple, TypeVar

import numpy as np

from separatrix._base.support.job import Job
from separatrix._base.support.notices import Notice, gather_warnings, warn
from separatrix._base.support.partitions import Partitions, add
from separatrix._core.runtime import Run

Part = TypeVar("Part")
Result = TypeVar("Result")
Step = tuple[Callable[..., Any], tuple[Any, ...]]

_FAN_IN = 8  # results that one task adds up, and the most that reach the client
_POLL_SECONDS = 0.1
# Parts are held if they take this share of the workers' memory: a model may hold a second form.
_KEPT_SHARE = 0.25
_KEPT_WITHOUT_CLUSTER = 2**30
_MOST_JOINED_BYTES = 2**28


@dataclass(frozen=True, eq=False)
class _Outcome:
    """What a task returns. Dask does not look into it, but asks its size to know when to spill."""

    value: Any
    notices: list[Notice]
    n_bytes: int | None = None

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return self.n_bytes or int(sizeof(self.value))


class _Recipe(NamedTuple):
    """How a part is made: from the result of a task, by steps that run in the task that uses it."""

    key: Hashable
    steps: tuple[Step, ...] = ()


@dataclass(eq=False)
class _Scheduler:
    """Whatever Dask would compute with now, for the length of one job."""

    job: Job
    get: Callable[..., Any]
    client: Any
    n_passes: int = 0
    given: set[Notice] = field(default_factory=set)  # lazy steps repeat theirs in every pass
    held: weakref.WeakSet[Any] = field(default_factory=weakref.WeakSet)
    latest: list[Any] = field(default_factory=list)  # the futures of the last pass

    @classmethod
    def current(cls, job: Job) -> "_Scheduler":
        import dask.base
        import dask.threaded

        get = dask.base.get_scheduler() or dask.threaded.get  # type: ignore[no-untyped-call]
        owner = getattr(get, "__self__", None)
        scheduler = cls(job, get, owner if hasattr(owner, "scheduler_info") else None)
        # A notebook keeps the traceback of a Ctrl-C, and with it the futures.
        job.at_exit(lambda: [future.release() for future in list(scheduler.held)])
        return scheduler

    def threads(self) -> list[str | None]:
        """Return the worker of each thread that can run a task; without a cluster, None."""
        if self.client is None:
            return [None] * self.job.n_threads
        counts = self.client.nthreads()
        return [w for i in range(max(counts.values(), default=0)) for w in counts if i < counts[w]]

    def start(
        self, graph: Mapping[Hashable, Any], keys: list[Hashable], preferred: str | None = None
    ) -> list[Any]:
        """Return the futures of these keys; or without a cluster, their results."""
        if self.client is None:
            poll = (None, None, None, lambda *_: self.job.advance(0), None)
            return list(self.get(graph, keys, num_workers=self.job.n_threads, callbacks=[poll]))
        hint = {"workers": [preferred], "allow_other_workers": True} if preferred else {}
        futures: list[Any] = self.client.get(graph, keys, sync=False, **hint)
        self.held.update(futures)
        return futures

    def compute(self, graph: Mapping[Hashable, Any], keys: list[Hashable]) -> list[Any]:
        self.n_passes += 1
        self.job.name_step(f"pass {self.n_passes}")
        outcomes = self.start(graph, keys)
        if self.client is not None:
            # Dask spaces its messages by up to 10 ms, so a release must not go before new work.
            self.latest = outcomes
            self._await(outcomes)
            outcomes = self.client.gather(outcomes)
        self.job.advance(0)
        for notice in (notice for outcome in outcomes for notice in outcome.notices):
            if notice not in self.given:
                self.given.add(notice)
                warn(*notice)
        return [outcome.value for outcome in outcomes]

    def has_room_for(self, n_bytes: int) -> bool:
        if self.client is None:
            return n_bytes <= _KEPT_WITHOUT_CLUSTER
        workers = self.client.scheduler_info()["workers"].values()  # a few, of a large cluster
        least = min((worker["memory_limit"] or float("inf") for worker in workers), default=0)
        return bool(n_bytes <= _KEPT_SHARE * least * len(self.client.nthreads()))

    def _await(self, futures: list[Any]) -> None:
        """Wait in short spells, to draw progress, and only until one of the futures fails."""
        from distributed import wait

        while not any(future.status == "error" for future in futures):
            with suppress(TimeoutError):
                wait(futures, _POLL_SECONDS)
                return
            done = sum(future.done() for future in futures) / len(futures)
            self.job.name_step(f"pass {self.n_passes}, {done:.0%}")
            self.job.advance(0)


class DaskPartitions(Partitions[Part]):
    is_local = False

    def __init__(
        self, graph: Mapping[Hashable, Any], recipes: Sequence[_Recipe], scheduler: _Scheduler
    ) -> None:
        self._graph, self._recipes, self._scheduler = graph, recipes, scheduler

    @classmethod
    def of(
        cls, graph: Mapping[Hashable, Any], keys: Sequence[Hashable], job: Job
    ) -> "DaskPartitions[Any]":
        """The parts are the results of these keys. They can be used until `job` ends."""
        return cls(graph, [_Recipe(key) for key in keys], _Scheduler.current(job))

    def __len__(self) -> int:
        return len(self._recipes)

    def total(
        self,
        function: Callable[..., Result],
        *arguments: Any,
        job: Run,
        combine: Callable[[Result, Result], Result] = add,
    ) -> Result:
        # The tree depends on the number of parts alone, so any workers give the same bits.
        tasks = self.then(function, *arguments)._tasks(function)
        graph = {**self._graph, **tasks}
        while len(tasks) > _FAN_IN:
            keys, name = list(tasks), _task_name("add")
            groups = [keys[start : start + _FAN_IN] for start in range(0, len(keys), _FAN_IN)]
            tasks = {(name, k): (partial(_combined, combine), *g) for k, g in enumerate(groups)}
            graph |= tasks
        return reduce(combine, self._scheduler.compute(graph, list(tasks)))  # type: ignore[no-any-return]

    def each(self, function: Callable[..., Result], *arguments: Any, job: Run) -> list[Result]:
        tasks = self.then(function, *arguments)._tasks(function)
        return self._scheduler.compute({**self._graph, **tasks}, list(tasks))

    def mapped(
        self, function: Callable[..., Result], *arguments: Any, job: Run
    ) -> "DaskPartitions[Result]":
        return self.then(function, *arguments)

    def then(self, function: Callable[..., Result], *arguments: Any) -> "DaskPartitions[Result]":
        """`mapped`, which here needs no job."""
        return self.each_with(function, dict.fromkeys(range(len(self)), arguments))

    def each_with(
        self, function: Callable[..., Result], arguments: Mapping[int, tuple[Any, ...]]
    ) -> "DaskPartitions[Result]":
        """`mapped` for the parts at these positions alone, each with arguments of its own."""
        recipes = [
            _Recipe(self._recipes[k].key, (*self._recipes[k].steps, (function, own)))
            for k, own in arguments.items()
        ]
        return DaskPartitions(self._graph, recipes, self._scheduler)

    def kept(self, n_bytes: int | None) -> "DaskPartitions[Part]":
        steps = self._recipes[0].steps
        if not steps or (n_bytes is not None and not self._scheduler.has_room_for(n_bytes)):
            return self
        tasks = self._tasks(steps[-1][0], None if n_bytes is None else n_bytes // len(self))
        held = self._scheduler.start({**self._graph, **tasks}, list(tasks))
        graph = dict(zip(tasks, held, strict=True))
        return DaskPartitions(graph, [_Recipe(key) for key in tasks], self._scheduler)

    def merged(self, function: Callable[..., Result], most: int) -> "DaskPartitions[Result]":
        """Return ``function(parts, job)`` of each run of up to `most` neighbours, in order."""
        tasks, name = self._tasks(function), _task_name("merge")
        keys, n_runs = list(tasks), -(-len(self) // most)
        for k in range(n_runs):
            run = keys[k * len(keys) // n_runs : (k + 1) * len(keys) // n_runs]
            tasks[name, k] = (partial(_made_of_several, ()), *run)
        recipes = [_Recipe((name, k), ((function, ()),)) for k in range(n_runs)]
        return DaskPartitions({**self._graph, **tasks}, recipes, self._scheduler)

    def joined(
        self, function: Callable[..., Result], n_bytes: Sequence[int], *arguments: Any
    ) -> "DaskPartitions[Result]":
        """Deal parts of these sizes into even lists, and keep ``function(parts, job, *arguments)``.

        There is a list for each of the workers' threads, or several if they would be large. A pass
        then has few tasks, however many the partitions were.
        """
        parts, threads = self.kept(None), self._scheduler.threads() or [None]
        n_lists = len(threads) * (sum(n_bytes) // (len(threads) * _MOST_JOINED_BYTES) + 1)
        loads = np.zeros(min(n_lists, len(self)))
        lists: list[list[Hashable]] = [[] for _ in loads]
        for k in sorted(range(len(self)), key=lambda k: -n_bytes[k]):
            lists[lightest := int(loads.argmin())].append(parts._recipes[k].key)
            loads[lightest] += n_bytes[k]
        name, graph = _task_name("join"), {}
        for k, (keys, worker) in enumerate(zip(lists, cycle(threads))):
            tasks = {key: parts._graph[key] for key in keys}
            tasks[name, k] = (partial(_made_of_several, ((function, arguments),)), *keys)
            # Left to itself, Dask may put them all where most of their parts are.
            (graph[name, k],) = self._scheduler.start(tasks, [(name, k)], worker)
        return DaskPartitions(dict(graph), [_Recipe(key) for key in graph], self._scheduler)

    def _tasks(self, last: Callable[..., Any], n_bytes: int | None = None) -> dict[Hashable, Any]:
        """Return a task for each part, named in Dask's dashboard after its last step."""
        name, scheduler = _task_name(getattr(last, "__name__", "pass")), self._scheduler
        n_threads = 1 if scheduler.client else max(1, scheduler.job.n_threads // len(self))
        return {
            (name, k): (partial(_made, steps, n_threads, n_bytes), key)
            for k, (key, steps) in enumerate(self._recipes)
        }


def _task_name(name: str) -> str:
    return f"separatrix_{name.strip('_<>')}-{uuid.uuid4().hex}"


def _made(steps: Sequence[Step], n_threads: int, n_bytes: int | None, part: Any) -> _Outcome:
    earlier: list[Notice] = []
    if isinstance(part, _Outcome):
        part, earlier = part.value, part.notices
    with gather_warnings() as notices, Job(n_threads) as job:
        for function, arguments in steps:
            part = function(part, job, *arguments)
    return _Outcome(part, earlier + notices, n_bytes)


def _made_of_several(steps: Sequence[Step], *parts: _Outcome) -> _Outcome:
    notices = dict.fromkeys(notice for part in parts for notice in part.notices)
    return _made(steps, 1, None, _Outcome([part.value for part in parts], list(notices)))


def _combined(combine: Callable[[Any, Any], Any], *outcomes: _Outcome) -> _Outcome:
    notices = dict.fromkeys(notice for outcome in outcomes for notice in outcome.notices)
    return _Outcome(reduce(combine, (outcome.value for outcome in outcomes)), list(notices))
