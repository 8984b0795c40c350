"""Sharing a sweep among machines. The executor schedules and retries; lastbit cuts and merges."""

import contextvars
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from . import _native
from ._callables import RunCallables
from ._errors import UsageError
from ._options import FilePath, InMemory, request_of
from ._running import run
from ._threads import POLL_SECONDS, LibraryState

MAX_SHARDS = 65536


class Executor(Protocol):
    """A `concurrent.futures` executor, or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Any: ...


@dataclass
class _LocalState:
    """What cannot be pickled, and so reaches only those shards that run in the caller's process."""

    context: contextvars.Context = field(default_factory=contextvars.Context)
    cancellation: _native.CancelFlag = field(default_factory=_native.CancelFlag)
    is_abandoned: bool = False
    #: One for each shard that has started, which it sets as it ends.
    endings: list[threading.Event] = field(default_factory=list)


#: By the identifier of each sharded run that this process is waiting for.
_local_states: dict[str | None, _LocalState] = {}


def map_shards(
    executor: Executor, request: _native.Request, count: int, task: Callable[..., str], *arguments: Any
) -> list[str]:
    """Runs `task(shard, *arguments)` for each shard of a request, and gives the JSON that each returns."""
    if not 1 <= count <= MAX_SHARDS:
        raise UsageError(f"there must be at least one shard, and at most {MAX_SHARDS}")
    futures = []
    try:
        for number in range(1, count + 1):
            futures.append(executor.submit(task, request.shard(number, count), *arguments))
        for future in futures:
            while not future.done():
                time.sleep(POLL_SECONDS)
            future.result()
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()


def _sweep_shard(shard: _native.Request, callables: RunCallables, state: LibraryState, libraries: set[str]) -> str:
    def sweep() -> str:
        with state.entered(libraries):
            return run(shard, replace(callables), calls_from_threads=True, cancellation=local.cancellation).json

    local = _local_states.get(callables.sharded_run) or _LocalState()
    ended = threading.Event()
    local.endings.append(ended)
    try:
        return local.context.copy().run(sweep)
    except KeyboardInterrupt:
        # Nobody reads the result of an abandoned shard, and Dask would take this exception as an order to shut down.
        if local.is_abandoned:
            return ""
        raise
    finally:
        ended.set()


def sweep_in_shards(
    executor: Executor, count: int, request: _native.Request, callables: RunCallables, html: FilePath | None
) -> _native.Outcome:
    from ._code_walk import CodeWalk

    libraries = CodeWalk(list(callables.by_name.values())).libraries | {callables.library or "numpy"}
    # The identifier also keeps Dask from taking these tasks for equal ones that it has done before.
    identifier = uuid.uuid4().hex
    sent = replace(callables, sharded_run=identifier)
    local = _local_states[identifier] = _LocalState(contextvars.copy_context())
    try:
        shards = map_shards(executor, request, count, _sweep_shard, sent, LibraryState.of_this_thread(), libraries)
    finally:
        # After Ctrl-C or an error, no shard in this process goes on running.
        local.is_abandoned = True
        local.cancellation.cancel()
        for ended in local.endings:
            ended.wait()
        del _local_states[identifier]
    files = [InMemory(f"shard {number}", json) for number, json in enumerate(shards, 1)]
    return run(request_of("merge", {"files": files}), html=html)
