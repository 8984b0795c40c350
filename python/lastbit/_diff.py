"""Saying whether two arrays agree, and what kind of difference they have."""

import math
from types import SimpleNamespace
from typing import Any

from . import _native
from ._arrays import buffer_of, have_different_masks
from ._errors import InputError, UsageError
from ._result import Results
from .results import DiffResult


def _refuse_lossy_conversion(actual: Any, expected: Any) -> None:
    """Refuses what would be lost when two operands become plain arrays."""
    import numpy as np

    if have_different_masks(actual, expected):
        raise InputError("their masks differ; to compare the values, give both as `.filled(np.nan)`")
    for side in (actual, expected):
        if isinstance(side, list | tuple) and (floats := np.asarray(side)).dtype.kind == "f":
            # Under 2^20, integers are exact in f64, and further apart than its default tolerance.
            large = np.asarray(side, object)[abs(floats) >= 2**20]
            if any(isinstance(number, int | np.integer) for number in large):
                raise InputError(
                    "a list mixes floats with large integers, which would not be exact; give each as an array"
                )


def diff(
    actual: Any,
    expected: Any,
    *,
    atol: float | None = None,
    rtol: float | None = None,
    steps: int | None = None,
    exact: bool = False,
    truth: Any = None,
) -> DiffResult:
    """Says whether two arrays agree, by how much, and what kind of difference they have, as the command does."""
    within = None if atol is None and rtol is None else (atol or 0.0, rtol or 0.0)
    if (within is not None) + (steps is not None) + exact > 1 or not all(0 <= part < math.inf for part in within or ()):
        raise UsageError("give one kind of tolerance: atol and rtol, finite and not negative, or steps, or exact")
    _refuse_lossy_conversion(actual, expected)
    precise = None if truth is None else buffer_of(truth)
    text, json = _native.diff(buffer_of(actual), buffer_of(expected), precise, within, steps, exact)
    outcome: Any = SimpleNamespace(json=json, text=text, result_texts=[text], exit_status=0)
    return Results.of(outcome, DiffResult).only()
