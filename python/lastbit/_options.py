"""Keyword arguments, turned into the library's requests.

Only None means that an option was not given. Every other value, be it False or 0, is used or refused.
"""

import json
import math
import numbers
import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, TypeAlias

from . import _native
from ._devices import name_of
from ._errors import UsageError

FilePath: TypeAlias = str | os.PathLike[str]
#: A name such as `"bf16"`, or a dtype of NumPy's, torch's or JAX's.
Format: TypeAlias = Any
#: A name or a number, or a device object of torch's or JAX's.
Device: TypeAlias = Any
#: One value, or several.
Words: TypeAlias = str | Sequence[str] | set[str]
#: `(low, high)` with both ends, or text such as `"1..2"`.
Interval: TypeAlias = str | Sequence[float]
#: One interval or several, or a dictionary of those by argument.
Range: TypeAlias = Interval | Sequence[Interval] | Mapping[str, Interval | Sequence[Interval]]
#: `(m, n, k)`, K alone, or text such as `"8x8x64"`.
Shape: TypeAlias = int | tuple[int, ...] | str
#: Whose arrays a callable takes.
ArrayLibrary: TypeAlias = Literal["numpy", "torch", "jax"]

#: Without one of these options the library takes everything, which is the opposite of what an empty list asks for.
NEVER_EMPTY = ("range", "shape", "step", "name")


@dataclass(frozen=True)
class InMemory:
    """A file's text, given in place of its path."""

    #: What messages call it.
    name: str
    value: str


def _is_interval(value: Any) -> bool:
    return isinstance(value, Sequence) and len(value) == 2 and not isinstance(value[0], str | Sequence)


def _end_of_interval(end: Any) -> str:
    if isinstance(end, numbers.Integral):
        return str(end)
    try:
        # The shortest decimal of a float may be on the wrong side of it, and leave it out of the range.
        return str(end) if Decimal(str(end)) == float(end) else float(end).hex()
    except (TypeError, ValueError, ArithmeticError):
        raise UsageError(f"the ends of a range are numbers, not {end!r}") from None


def _values(option: str, value: Any) -> Iterator[Any]:
    """An option's values as the library reads them: a switch as a bool, and all else as text."""
    keyword = option.replace("-", "_")
    if value is None:
        raise UsageError(f"{keyword}= has a None among its values; leave that out")
    if isinstance(value, list | tuple | set | dict) and not value and option in NEVER_EMPTY:
        raise UsageError(f"{keyword}= is empty; fill it in, or leave it out")
    if isinstance(value, numbers.Real) and math.isnan(value):
        raise UsageError(f"{keyword}= is NaN")
    if isinstance(value, InMemory):
        yield vars(value)
    elif isinstance(value, bool | getattr(sys.modules.get("numpy"), "bool_", bool)):
        yield bool(value)
    elif option == "range" and isinstance(value, Mapping):
        yield from (f"{argument}={text}" for argument, ends in value.items() for text in _values(option, ends))
    elif option == "range" and _is_interval(value):
        yield "..".join(map(_end_of_interval, value))
    elif option == "shape" and isinstance(value, tuple):
        yield "x".join(map(str, value))
    elif option in ("grid", "block") and isinstance(value, tuple):
        yield ",".join(map(str, value))
    elif option == "step" and isinstance(value, str):
        yield from value.split(",")
    elif isinstance(value, list | tuple | set):
        yield from (text for item in value for text in _values(option, item))
    elif option == "device":
        yield name_of(value)
    elif isinstance(value, os.PathLike):
        yield os.fspath(value)
    elif option in ("format", "from", "out-format", "narrowed-inputs", "accumulator") and not isinstance(value, str):
        yield getattr(value, "__name__", str(value)).removeprefix("torch.")
    else:
        yield str(value)


def given_options(keywords: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Each option that was given, by the library's name for it, with its values."""
    named = {keyword.rstrip("_").replace("_", "-"): value for keyword, value in keywords.items()}
    return {option: list(_values(option, value)) for option, value in named.items() if value is not None}


def warn_of_unused(keywords: Mapping[str, Any], names: Iterable[str], reason: str) -> None:
    """Warns of each of these keywords that was given."""
    for name in names:
        if keywords.get(name) is not None and keywords[name] is not False:
            warnings.warn(f"{name}= has no effect {reason}", stacklevel=_callers_depth())


def _callers_depth() -> int:
    """The `stacklevel` of the first frame outside this package."""
    frames = traceback.walk_stack(sys._getframe(1))
    return next(
        depth for depth, (frame, _) in enumerate(frames, 1) if frame.f_globals.get("__package__") != __package__
    )


def request_of(verb: str, keywords: Mapping[str, Any], **verbatim: Any) -> _native.Request:
    """`verbatim` has options whose values are already in the library's form."""
    options = [(option, value) for option, values in given_options(keywords).items() for value in values]
    return _native.Request.from_options(verb, json.dumps([*options, *verbatim.items()]))
