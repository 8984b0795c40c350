"""Running the command from Python, and its results as objects."""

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

WORKER = [sys.executable, "-P", "-u", "-m", "lastbit"]

#: A callable on arrays, or a target as the command takes it.
Target = Callable[..., Any] | str


class Error(Exception):
    """Something could not be run. The message names the cause and the next step."""


class Result:
    """One result of a command. It has the JSON's fields as attributes, and prints as the command does."""

    def __init__(self, fields: dict[str, Any], text: str | None = None, run: dict[str, Any] | None = None) -> None:
        self._fields, self._text, self._run = fields, text, run

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_fields", {}):
            raise AttributeError(f"a result has no `{name}`")
        return _wrapped(self._fields[name])

    def __dir__(self) -> list[str]:
        return [*self._fields, "to_dict"]

    def __repr__(self) -> str:
        return repr(self._fields) if self._text is None else self._text.strip()

    def to_dict(self) -> dict[str, Any]:
        """The JSON's object."""
        return self._fields


class Results(list[Result]):
    """Several results, which print together as the command prints them."""

    def __init__(self, document: dict[str, Any], text: str) -> None:
        super().__init__(Result(fields, None, document) for fields in document["results"])
        self.document, self._text = document, text

    def __repr__(self) -> str:
        return self._text.strip()

    def only(self) -> Result:
        if len(self) != 1:
            raise Error(f"it gives {len(self)} results; choose one, with fn= or a single shape")
        return Result(self[0].to_dict(), self._text, self.document)


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Result(value) if isinstance(value, dict) else value


@dataclass
class Guests:
    """The callables of one run, by their targets' names, and what went wrong in them."""

    callables: dict[str, Callable[..., Any]] = field(default_factory=dict)
    array: str | None = None
    error: BaseException | None = None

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
    """Gives the exit status and the results. With `waits`, it runs on another thread, so that this one hears Ctrl-C."""
    session = _native.Run(bool(guests.callables))

    def work() -> tuple[int, str, str]:
        outer, current.guests = getattr(current, "guests", None), guests
        try:
            return session.run(args, WORKER)
        finally:
            current.guests = outer

    if waits or not guests.callables:
        with ThreadPoolExecutor(1) as helper:
            try:
                status, text, printed = helper.submit(work).result()
            finally:
                session.cancel()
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
    return status, Results(document, text)
