"""Running the command from Python."""

import json
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from . import _native
from ._devices import library_of_device, name_of
from ._result import Error, Results
from ._threads import CallerThread, has_standard_arithmetic

WORKER = [sys.executable, "-P", "-u", "-m", "lastbit"]

#: A callable on arrays, or a target as the command takes it.
Target = Callable[..., Any] | str


@dataclass
class Guests:
    """The callables of one run, by their targets' names, and what went wrong in them."""

    callables: dict[str, Callable[..., Any]] = field(default_factory=dict)
    array: str | None = None
    error: BaseException | None = None
    #: Where they are called, while the engine runs on other threads.
    caller: CallerThread | None = None
    #: Names the run, if this is one of its shards on an executor.
    shared_run: str | None = None

    @staticmethod
    def of(array: str | None, options: Mapping[str, Any]) -> "Guests":
        """A library's own device object says whose arrays are wanted."""
        return Guests(array=array or library_of_device(options.get("device")))

    def name(self, target: Target) -> str:
        if isinstance(target, str):
            return target
        if not callable(target):
            raise TypeError(f"a target is a callable or a string, not {type(target).__name__}")
        named = target if hasattr(target, "__name__") else type(target)
        # torch's functions are qualified by a private class.
        own = getattr(named, "__qualname__", named.__name__).removeprefix("_VariableFunctionsClass.")
        name = ".".join(filter(None, [getattr(named, "__module__", None), own]))
        while self.callables.setdefault(name, target) is not target:
            name += "'"
        return f"py:{name}"


#: Has `guests` while this thread runs a command for the Python API.
current = threading.local()


def words(key: str, value: Any) -> Iterator[str]:
    """Each value of an option, as it would be typed."""
    if key == "range" and isinstance(value, Mapping):
        yield from (f"{name}={ends}" for name, own in value.items() for ends in words(key, own))
    elif (
        key == "range" and isinstance(value, Sequence) and len(value) == 2 and not isinstance(value[0], str | Sequence)
    ):
        # A float's shortest decimal may be on the wrong side of it.
        yield "..".join(
            str(end) if isinstance(end, int) or Decimal(str(end)) == float(end) else float(end).hex() for end in value
        )
    elif key == "shape" and isinstance(value, tuple):
        yield "x".join(map(str, value))
    elif isinstance(value, list | tuple | set):
        yield from (word for item in value for word in words(key, item))
    elif key == "device" and value is not None:
        yield name_of(value)
    elif isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif key.endswith(("format", "from")) and not isinstance(value, str):
        yield getattr(value, "__name__", str(value)).rpartition(".")[2]
    elif value is not None:
        yield str(value)


def pairs(options: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for name, value in options.items():
        key = name.rstrip("_").replace("_", "-")
        if value is not None and value is not False:
            yield key, list(words(key, value))


def flags(options: Mapping[str, Any]) -> list[str]:
    return [f"--{key}" if word == "True" else f"--{key}={word}" for key, own in pairs(options) for word in own]


def run(args: list[str], guests: Guests, *, waits: bool = False) -> tuple[int, Results]:
    """Gives the exit status and the results.

    With `waits`, the engine runs on other threads, and this one makes the calls and hears Ctrl-C.
    """
    session = _native.Run(bool(guests.callables))

    def work() -> tuple[int, str, str]:
        outer, current.guests = getattr(current, "guests", None), guests
        try:
            return session.run(args, WORKER)
        finally:
            current.guests = outer

    # The engine sets the arithmetic of its own threads, so it cannot share one whose arithmetic the caller has set.
    if waits or not guests.callables or not has_standard_arithmetic():
        guests.caller = caller = CallerThread()
        with ThreadPoolExecutor(1) as helper:
            try:
                status, text, printed = caller.serve(helper.submit(work))
            finally:
                session.cancel()
                caller.close()
    else:
        status, text, printed = work()
    if not printed:
        raise Error(text.removeprefix("error: ").partition("\nUsage:")[0].partition("\nFor more")[0].strip())
    document = json.loads(printed)
    if document["errors"]:
        message = "; ".join(": ".join(filter(None, [own["target"], own["message"]])) for own in document["errors"])
        if guests.error is None:
            raise Error(message)
        guests.error.add_note(f"lastbit: {message}")
        raise guests.error
    return status, Results(document, text, status)
