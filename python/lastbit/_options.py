"""Keyword arguments, turned into the library's requests.

Only None means that an option was not given. Every other value, be it False or 0, is used or refused.
"""

import json
import math
import numbers
import operator
import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, Protocol, TypeAlias

from . import _native
from ._arrays import library_of
from ._devices import name_of
from ._errors import UsageError


class Array(Protocol):
    """An array of NumPy's, torch's or JAX's."""

    def tolist(self) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
#: A name such as `"bf16"`, or a dtype of NumPy's, torch's or JAX's, or `float` for f64.
Format: TypeAlias = Any
#: A name or a number, or a device object of torch's or JAX's.
Device: TypeAlias = Any
#: One value, or several.
Words: TypeAlias = str | Sequence[str] | set[str]
#: `(low, high)` with both ends, or text such as `"1..2"`.
Interval: TypeAlias = str | Sequence[float] | Array
#: One interval or several, or a dictionary of those by argument.
Range: TypeAlias = Interval | Sequence[Interval] | Mapping[str, Interval | Sequence[Interval]]
#: `(m, n, k)`, K alone, or text such as `"8x8x64"`.
Shape: TypeAlias = int | tuple[int, ...] | str | Array
#: Whose arrays a callable takes.
ArrayLibrary: TypeAlias = Literal["numpy", "torch", "jax"]

#: Options, by what they take.
FORMATS = ("format", "from", "out-format", "narrowed-inputs", "accumulator")
WHOLE_NUMBERS = ("steps", "seed", "threads")
REAL_NUMBERS = ("atol", "rtol", "alpha", "beta")
PATHS = ("resume", "output", "spec")
SWITCHES = (
    "aligned", "exact", "full", "one-shape", "quick", "rowwise", "saturate", "show-source", "skips-zeros", "tighten",
    "trees", "unmatched", "zeroed-output",
)  # fmt: skip
#: For any other option, an empty list would get the default, such as every input, and not what it asks for.
MAY_BE_EMPTY = ("allow", "cflags", "save", "files")


@dataclass(frozen=True)
class InMemory:
    """A file's text, given in place of its path."""

    #: What messages call it.
    name: str
    value: str


def _is_bool(value: Any) -> bool:
    return isinstance(value, bool | getattr(sys.modules.get("numpy"), "bool_", bool))


def whole_number(keyword: str, value: Any) -> int:
    with suppress(TypeError, ValueError):
        number = int(value) if isinstance(value, str) else operator.index(value)
        if not _is_bool(value) and 0 <= number < 2**64:
            return number
    raise UsageError(f"{keyword}= is an int that is not negative and fits in 64 bits, not {value!r}")


def _finite_number(keyword: str, value: Any) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if not _is_bool(value) and math.isfinite(float(value)):
            return float(value)
    raise UsageError(f"{keyword}= is a finite number, not {value!r}")


def checked_path(keyword: str, value: Any) -> str:
    if isinstance(value, str | os.PathLike) and (path := os.fsdecode(value)):
        return path
    raise UsageError(f"{keyword}= names a file, and cannot be {value!r}")


def _format_name(keyword: str, dtype: Any) -> str:
    """What a type means to its own library. Its name may mislead: Python's `float` is f64, and C's is f32."""
    import numpy as np

    name = ""
    if isinstance(dtype, getattr(sys.modules.get("torch"), "dtype", ())):
        name = str(dtype).removeprefix("torch.")
    # Older versions of NumPy take its abstract types for f64.
    elif not any(dtype is abstract for abstract in (np.floating, np.inexact, np.number)):
        with suppress(TypeError, ValueError):
            name = np.dtype(dtype).name if np.dtype(dtype).isnative else ""
    if not _native.format_names(name):
        raise UsageError(f'{keyword}=: lastbit has no format for {dtype!r}; give one such as "f64" or np.float32')
    return name


def _without_arrays(value: Any) -> Any:
    """The same numbers, with each array as a list."""
    if isinstance(value, list | tuple):
        return [_without_arrays(item) for item in value]
    return value.tolist() if library_of(value) else value


def _shapes(value: Any) -> Iterator[str]:
    """The text of each shape. A tuple or an array of sizes is one shape, and a list holds several."""
    sizes = _without_arrays(value)
    if isinstance(sizes, list | set) and not sizes:
        raise UsageError("shape= is empty; fill it in, or leave it out")
    if isinstance(value, list) and len(sizes) == 3 and all(isinstance(size, int) for size in sizes):
        several = [str(size) for size in sizes]
        raise UsageError(f"shape={sizes} is ambiguous; write {tuple(sizes)} for one shape, or {several} for three")
    if not isinstance(sizes, list | set):
        yield str(sizes)
    elif isinstance(value, list | set) or any(isinstance(size, list) for size in sizes):
        for shape in sizes:
            yield from _shapes(tuple(shape) if isinstance(shape, list) else shape)
    else:
        yield "x".join(map(str, sizes))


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
    keyword = "from_" if option == "from" else option.replace("-", "_")
    if option == "range":
        value = _without_arrays(value)
    if value is None:
        raise UsageError(f"{keyword}= has a None among its values; leave that out")
    if isinstance(value, list | tuple | set | dict) and not value and option not in MAY_BE_EMPTY:
        raise UsageError(f"{keyword}= is empty; fill it in, or leave it out")
    if isinstance(value, numbers.Real) and value != value:
        raise UsageError(f"{keyword}= is NaN")
    if isinstance(value, InMemory):
        yield vars(value)
    elif option in SWITCHES:
        if not _is_bool(value):
            raise UsageError(f"{keyword}= is True or False, not {value!r}")
        yield bool(value)
    elif option in WHOLE_NUMBERS:
        yield str(whole_number(keyword, value))
    elif option in REAL_NUMBERS:
        yield str(_finite_number(keyword, value))
    elif _is_bool(value):
        raise UsageError(f"{keyword}= takes a value, not {value}; None leaves it out")
    elif option in PATHS:
        yield checked_path(keyword, value)
    elif option in FORMATS:
        yield value if isinstance(value, str) else _format_name(keyword, value)
    elif option == "range" and isinstance(value, Mapping):
        yield from (f"{argument}={text}" for argument, ends in value.items() for text in _values(option, ends))
    elif option == "range" and _is_interval(value):
        yield "..".join(map(_end_of_interval, value))
    elif option == "shape":
        yield from _shapes(value)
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
