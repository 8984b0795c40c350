"""Sharing a sweep among machines. The executor schedules and retries; lastbit cuts and merges."""

import argparse
import contextvars
import json
import os
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from . import _native
from ._command import WORKER, Guests, flags, run
from ._result import Error, Results
from ._threads import LibraryState, contexts


class Executor(Protocol):
    """A `concurrent.futures` executor, or a Dask client."""

    def submit(self, function: Callable[..., Any], /, *args: Any) -> Any: ...


def _threaded(args: list[str]) -> list[str]:
    """The executor has a task for each core."""
    return args if args[0] != "sweep" or any(arg.startswith("--threads") for arg in args) else [*args, "--threads=1"]


def _sweep_shard(args: list[str], caller: tuple[Guests, LibraryState, set[str]], token: str) -> str:
    guests, state, libraries = caller

    def sweep() -> str:
        with state.entered(libraries):
            own = Guests(guests.callables, guests.array, shared_run=token)
            return json.dumps(run(args, own, waits=True)[1].document)

    return contexts.get(token, contextvars.Context()).copy().run(sweep)


def _command_shard(args: list[str], folder: str, _run: str) -> str:
    ran = subprocess.run(
        [*WORKER, *args, "--json"], cwd=folder if os.path.isdir(folder) else None, capture_output=True, text=True
    )
    if not ran.stdout:
        raise Error(ran.stderr.removeprefix("error: ").strip())
    return ran.stdout


@contextmanager
def _files(
    executor: Executor, count: int, task: Callable[..., str], args: list[str], context: Any
) -> Iterator[list[str]]:
    """The results of every shard, as files."""
    if count < 1:
        raise Error("there must be at least one shard")
    # Dask would take a task with the same arguments for one that it has done.
    token = uuid.uuid4().hex
    contexts[token], futures = contextvars.copy_context(), []
    try:
        for shard in range(count):
            futures.append(executor.submit(task, [*_threaded(args), f"--shard={shard + 1}/{count}"], context, token))
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"shard-{shard + 1}.json") for shard in range(count)]
            for path, future in zip(paths, futures, strict=True):
                path.write_text(future.result(), "utf-8")
            yield list(map(str, paths))
    finally:
        del contexts[token]
        for future in futures:
            future.cancel()


def in_shards(executor: Executor, count: int, args: list[str], guests: Guests, merging: list[str]) -> Results:
    from ._reach import Reach

    libraries = Reach(list(guests.callables.values())).libraries | {guests.array or "numpy"}
    with _files(executor, count, _sweep_shard, args, (guests, LibraryState.of_this_thread(), libraries)) as paths:
        return run(["merge", *paths, *merging], Guests())[1]


def on_dask(address: str, args: list[str]) -> int:
    """Runs `sweep` or `check` on a cluster whose workers see the same files, and prints what `merge` does."""
    from ._arrays import load

    parser = argparse.ArgumentParser(prog="lastbit", add_help=False, allow_abbrev=False)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--junit")
    parser.add_argument("--html")
    own, rest = parser.parse_known_args(args)
    try:
        if rest[:1] not in (["sweep"], ["check"]) or any(arg.startswith(("--resume", "--shard")) for arg in rest):
            raise Error("--dask goes with `sweep` or `check`, and with no --shard or --resume")
        with load("distributed", "--dask").Client(address) as client:
            count = min(4 * max(sum(client.nthreads().values()), 2), 65536)
            with _files(client, count, _command_shard, rest, os.getcwd()) as paths:
                return _native.main(["merge", *paths, *flags(vars(own))], WORKER)
    except (Exception, KeyboardInterrupt) as error:
        print(f"error: {error or 'interrupted'}", file=sys.stderr)
        return 2
