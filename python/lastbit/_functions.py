"""Sweeping a function."""

from typing import Any

from ._command import Guests, Target, flags, run
from ._result import Result
from ._shards import Executor, in_shards


def sweep(
    target: Target,
    *,
    fn: str | None = None,
    format: Any = None,
    range: Any = None,
    limit: float | str | None = None,
    against: Target | None = None,
    array: str | None = None,
    executor: Executor | None = None,
    shards: int = 32,
    **options: Any,
) -> Result:
    """Tries a callable on every input, or searches where there are too many, and judges it against the exact value.

    `range` is `(low, high)`, a string, a list of those, or a dictionary of them by argument. `array` is `"numpy"`,
    `"torch"` or `"jax"`, if that cannot be told. An `executor` runs the sweep as so many `shards`. Any other option is
    the command's, with `from_` for `--from`.
    """
    guests = Guests.of(array, options)
    stock = None if against is None else guests.name(against)
    own = {"fn": fn, "format": format, "range": range, "limit": limit, "against": stock, **options}
    page = flags({"html": own.pop("html", None)})
    args = ["sweep", guests.name(target), *flags(own)]
    if executor is None:
        return run([*args, *page], guests, waits=True)[1].only()
    return in_shards(executor, shards, args, guests, page).only()


def assert_ulp(target: Target, limit: float | str | None = None, **options: Any) -> Result:
    """Sweeps as `sweep` does, and fails with its report unless every result meets `limit`, or a `spec`."""
    __tracebackhide__ = True
    result = sweep(target, limit=limit, **options)
    result.assert_pass()
    return result
