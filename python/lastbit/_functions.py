"""Sweeping a function.

Each keyword is the command's option of that name, so a function hands on all its arguments at once, as `locals()`.
"""

from typing import Any, Literal, overload

from ._callables import RunCallables, Target, are_callables
from ._errors import UsageError
from ._options import (
    ArrayLibrary,
    Device,
    FilePath,
    Format,
    Range,
    Words,
    checked_path,
    request_of,
    warn_of_unused,
    whole_number,
)
from ._result import R, Result, Results
from ._running import run
from ._shards import Executor, sweep_in_shards
from .results import AgainstResult, SourceResult, SweepResult

DEFAULT_SHARDS = 32


@overload
def sweep(
    target: Target, *, limit: float | str | None = None,
    abs_limit: float | str | None = None, spec: FilePath | None = None, saturate: bool = False,
    shard: str | None = None, resume: FilePath | None = None,
    executor: Executor | None = None, shards: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> SweepResult: ...  # fmt: skip
@overload
def sweep(
    target: Target, *, against: Target, steps: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> AgainstResult: ...  # fmt: skip
@overload
def sweep(
    target: str, *, show_source: Literal[True],
    fn: str | None = None, format: Format = None, from_: Format = None, rounding: str | None = None,
    math: str | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    cflags: Words | None = None,
) -> SourceResult: ...  # fmt: skip
def sweep(
    target: Target, *, limit: float | str | None = None,
    against: Target | None = None, steps: int | None = None, show_source: bool = False,
    abs_limit: float | str | None = None, spec: FilePath | None = None, saturate: bool = False,
    shard: str | None = None, resume: FilePath | None = None,
    executor: Executor | None = None, shards: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> Result:  # fmt: skip
    """Tries a callable on every input, or searches where there are too many, and judges it against the exact value.

    `range` is `(low, high)`, a string, a list of those, or a dictionary of them by argument. `array` says whose arrays
    it takes, if that cannot be told. An `executor` runs the sweep as so many `shards`, or 32. Every other keyword is
    the command's option of that name, with `from_` for `from`.
    """
    return _sweep(dict(locals()), SourceResult if show_source else SweepResult if against is None else AgainstResult)


@overload
def assert_ulp(
    target: Target, limit: float | str | None = None, *,
    abs_limit: float | str | None = None, spec: FilePath | None = None, saturate: bool = False,
    resume: FilePath | None = None, executor: Executor | None = None, shards: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> SweepResult: ...  # fmt: skip
@overload
def assert_ulp(
    target: Target, *, against: Target, steps: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> AgainstResult: ...  # fmt: skip
def assert_ulp(
    target: Target, limit: float | str | None = None, *, against: Target | None = None, steps: int | None = None,
    abs_limit: float | str | None = None, spec: FilePath | None = None, saturate: bool = False,
    shard: str | None = None, resume: FilePath | None = None,
    executor: Executor | None = None, shards: int | None = None,
    fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
    allow: Words | None = None, rounding: str | None = None, math: str | None = None,
    array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
    half: str | None = None, cflags: Words | None = None, timeout: str | None = None,
    budget: float | str | None = None, quick: bool = False, seed: int | None = None, threads: int | None = None,
    oracle: str | None = None, html: FilePath | None = None,
) -> Result:  # fmt: skip
    """Sweeps as `sweep` does, and fails with its report unless every result meets `limit`, or a `spec`.

    With `against`, every result must be within `steps`, and what it returns is an `AgainstResult`.
    """
    if shard is not None:
        raise UsageError(
            "an assertion on one shard would leave the other inputs untried; drop shard=, or use executor="
        )
    result = _sweep(dict(locals()), SweepResult if against is None else AgainstResult)
    __tracebackhide__ = True
    result.assert_pass()
    return result


def _sweep(keywords: dict[str, Any], result_class: type[R]) -> R:
    callables = RunCallables()
    keywords["targets"] = callables.add(keywords.pop("target"))
    if keywords["against"] is not None:
        keywords["against"] = callables.add(keywords["against"])
    callables.take_keywords(keywords)
    if are_callables([keywords["targets"], keywords["against"]]):
        warn_of_unused(keywords, ["half"], "on a callable")
    html = keywords.pop("html")
    executor = keywords.pop("executor")
    if executor is None:
        warn_of_unused(keywords, ["shards"], "without executor=")
    shards = keywords.pop("shards")
    request = request_of("sweep", keywords)
    if executor is None:
        outcome = run(request, callables, html=html, calls_from_threads=True)
    else:
        count = DEFAULT_SHARDS if shards is None else whole_number("shards", shards)
        page = None if html is None else checked_path("html", html)
        outcome = sweep_in_shards(executor, count, request, callables, page)
    return Results.of(outcome, result_class).only("name one function, in the target or with fn=")
