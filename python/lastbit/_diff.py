"""Saying whether two arrays agree, and what kind of difference they have."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias, overload

from . import _native
from ._arrays import buffer_of, have_different_masks, holds_mask
from ._errors import InputError
from ._named_tensors import flattened, masked_members
from ._options import FilePath, Format, Shape, Words, request_of
from ._result import Results
from ._running import run
from .results import DiffResult

#: A dictionary of tensors, which may be nested; or a file or a folder, as for the command.
Tensors: TypeAlias = Mapping[Any, Any] | FilePath


def _masked_arrays(side: Any) -> dict[str, Any]:
    """By name. A bare array's name is empty."""
    return masked_members(side) if isinstance(side, Mapping) or holds_mask(side) else {}


def _refuse_different_masks(first: Any, second: Any) -> None:
    firsts, seconds = _masked_arrays(first), _masked_arrays(second)
    for name in firsts | seconds:
        if have_different_masks(firsts.get(name), seconds.get(name)):
            whose = f"the masks of {name}" if name else "their masks"
            raise InputError(f"{whose} differ; to compare the values, give each as `.filled(np.nan)`")


def _refuse_lossy_conversion(actual: Any, expected: Any) -> None:
    """Refuses what would be lost when two operands become plain arrays."""
    import numpy as np

    _refuse_different_masks(actual, expected)
    for side in (actual, expected):
        if isinstance(side, list | tuple) and (floats := np.asarray(side)).dtype.kind == "f":
            # Under 2^20, integers are exact in f64, and further apart than its default tolerance.
            large = np.asarray(side, object)[abs(floats) >= 2**20]
            if any(isinstance(number, int | np.integer) for number in large):
                raise InputError(
                    "a list mixes floats with large integers, which would not be exact; give each as an array"
                )


def _source(value: Any) -> "_native.Source":
    if isinstance(value, Mapping):
        return flattened(value)
    if isinstance(value, str | os.PathLike):
        return value
    # A lone number is compared as an array of one element.
    return buffer_of(value)._replace(is_scalar=False)


@overload
def diff(
    actual: Tensors, expected: Tensors, *,
    atol: float | None = None, rtol: float | None = None, steps: int | None = None, exact: bool = False,
    truth: Any = None, name: Words | None = None, format: Format = None, shape: Shape | None = None,
    html: FilePath | None = None,
) -> Results[DiffResult]: ...  # fmt: skip
@overload
def diff(
    actual: Any, expected: Any, *,
    atol: float | None = None, rtol: float | None = None, steps: int | None = None, exact: bool = False,
    truth: Any = None, name: Words | None = None, format: Format = None, shape: Shape | None = None,
    html: FilePath | None = None,
) -> DiffResult: ...  # fmt: skip
def diff(
    actual: Any, expected: Any, *,
    atol: float | None = None, rtol: float | None = None, steps: int | None = None, exact: bool = False,
    truth: Any = None, name: Words | None = None, format: Format = None, shape: Shape | None = None,
    html: FilePath | None = None,
) -> DiffResult | Results[DiffResult]:  # fmt: skip
    """Says whether two arrays agree, by how much, and what kind of difference they have, as the command does.

    If both sides are dictionaries of tensors or files, it gives a result for each name.
    """
    _refuse_lossy_conversion(actual, expected)
    if _masked_arrays(truth):
        _refuse_different_masks(truth, expected)
    options = {
        "atol": atol,
        "rtol": rtol,
        "steps": steps,
        "exact": exact,
        "name": name,
        "format": format,
        # There is only one shape here, so a list can only be its sizes.
        "shape": tuple(shape) if isinstance(shape, list) else shape,
    }
    request = request_of("diff", options)
    request = request.comparing(_source(actual), _source(expected), None if truth is None else _source(truth))
    results = Results.of(run(request, html=html), DiffResult)
    has_names = all(isinstance(side, Mapping | str | os.PathLike) for side in (actual, expected))
    return results if has_names else results.only("choose one, with name=")
