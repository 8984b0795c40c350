"""lastbit says exactly how wrong numerical code is."""

from ._close import assert_allclose, assert_close, diff
from ._functions import assert_ulp, sweep
from ._kernels import Recipe, audit, replay, reveal, tradeoff
from ._native import __version__
from ._report import report
from ._result import Error, Result, Results

__all__ = [
    "Error",
    "Recipe",
    "Result",
    "Results",
    "__version__",
    "assert_allclose",
    "assert_close",
    "assert_ulp",
    "audit",
    "diff",
    "replay",
    "report",
    "reveal",
    "sweep",
    "tradeoff",
]
