"""Counting what a fit asks of Dask: graphs, tasks, and messages on its connections."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from distributed import Client, SchedulerPlugin
from distributed.comm.tcp import TCP

# Of this process. A LocalCluster's scheduler lives in the client's.
_counts: Counter[str] = Counter()


class _Work(SchedulerPlugin):
    def update_graph(self, *_: Any, **__: Any) -> None:
        _counts["passes"] += 1

    def transition(self, key: Any, start: str, finish: str, *_: Any, **__: Any) -> None:
        _counts["tasks"] += start == "processing" and finish == "memory"


@contextmanager
def counted(client: Client) -> Iterator[dict[str, float]]:
    """Fill the dictionary on leaving. Messages are everyone's, heartbeats included."""
    client.register_plugin(_Work())
    client.run(_count_writes)
    _count_writes()
    found: dict[str, float] = {}
    before, start = _everyones(client), time.process_time()
    yield found
    found["steering_seconds"] = time.process_time() - start
    found.update(_everyones(client) - before)


def _count_writes() -> None:
    write = TCP.write

    async def counting(*arguments: Any, **settings: Any) -> int:
        n_bytes = await write(*arguments, **settings)
        _counts.update(messages=1, bytes=n_bytes)
        return n_bytes

    TCP.write = counting


def _everyones(client: Client) -> Counter[str]:
    return sum(map(Counter, client.run(_own).values()), Counter(_counts))


def _own() -> dict[str, int]:
    return dict(_counts)
