"""lastbit says exactly how wrong numerical code is."""

from . import results
from ._close import assert_allclose, assert_close
from ._diff import diff
from ._errors import (
    BuildError,
    DeviceError,
    Error,
    InputError,
    InternalError,
    ResourceError,
    TargetError,
    UnmatchedError,
    UsageError,
)
from ._functions import assert_ulp, sweep
from ._kernels import Recipe, audit, replay, reveal, tradeoff
from ._native import __version__
from ._report import report
from ._result import Result, Results

__all__ = [
    "BuildError",
    "DeviceError",
    "Error",
    "InputError",
    "InternalError",
    "Recipe",
    "ResourceError",
    "Result",
    "Results",
    "TargetError",
    "UnmatchedError",
    "UsageError",
    "__version__",
    "assert_allclose",
    "assert_close",
    "assert_ulp",
    "audit",
    "diff",
    "replay",
    "report",
    "results",
    "reveal",
    "sweep",
    "tradeoff",
]
