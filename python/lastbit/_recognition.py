"""Telling what a callable computes, and whose arrays it takes."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _native
from ._arrays import LIBRARIES
from ._callables import resolve

#: The modules whose functions are recognised.
MODULES = "numpy scipy.special torch torch.special torch.nn.functional jax.numpy jax.nn jax.lax jax.scipy.special"

#: Where a library's name is not the catalogue's. None marks one that computes something else than its name says.
RENAMED: dict[str, str | None] = {
    **{"power": "pow", "float_power": None, "subtract": "sub", "multiply": "mul", "true_divide": "div"},
    **{"reciprocal": "recip", "absolute": "fabs", "rad2deg": "degrees", "deg2rad": "radians", "fix": "trunc"},
    **{"round": "roundeven", "rint": "roundeven", "maximum": "fmaximum", "minimum": "fminimum"},
    **{"gamma": "tgamma", "gammaln": "lgamma", "expit": "sigmoid", "logistic": "sigmoid", "swish": "silu"},
    **{"bessel_j0": "j0", "bessel_j1": "j1", "bessel_y0": "y0", "bessel_y1": "y1", "square": "x*x"},
    **{"jax.nn.gelu": "gelu_tanh", "jax.lax.round": "round", "jax.lax.rem": "fmod", "frac": "x-trunc(x)"},
    **dict.fromkeys(["remainder", "max", "min", "modf", "frexp", "jn", "convert"]),
}

#: What a library's kernel computes, where that is no product of matrices.
OPERATIONS = {"sum": "sum", "nansum": "sum", "mv": "gemv", "matvec": "gemv"}
OPERATIONS |= dict.fromkeys(["vdot", "inner", "vecdot", "torch.dot"], "dot")


class PublicName(NamedTuple):
    module: str
    name: str


def public_names(target: Callable[..., Any]) -> Iterator[PublicName]:
    """Each name under which a loaded array library exports this very callable."""
    for module in MODULES.split():
        members = list(vars(sys.modules[module]).items()) if module in sys.modules else []
        yield from (PublicName(module, name) for name, value in members if value is target)


def function_of(target_name: str) -> str | None:
    """The catalogue's name, or a formula, for one of a library's own functions. The native module calls this."""
    for module, name in public_names(resolve(target_name)):
        function = RENAMED.get(f"{module}.{name}", RENAMED.get(name, name))
        if function and (not function.isidentifier() or _native.catalogue_name(function)):
            return function
    return None


def abi_of(kernel: Callable[..., Any]) -> str:
    """A library's own kernel is known by name. Any other is a sum if it can be called with one argument."""
    for module, name in public_names(kernel):
        if abi := OPERATIONS.get(f"{module}.{name}", OPERATIONS.get(name)):
            return abi
    try:
        inspect.signature(kernel).bind(None)
    except (TypeError, ValueError):
        return "mnk"
    return "sum"


def likely_libraries(target: Any) -> list[str]:
    """The libraries whose arrays it may take, the likeliest first."""
    while isinstance(target, functools.partial):
        target = target.func
    if public := next(public_names(target), None):
        return ["numpy" if public.module == "scipy.special" else public.module.partition(".")[0]]
    names_used = getattr(getattr(target, "__code__", None), "co_names", ())
    globals_used = [getattr(target, "__globals__", {}).get(name) for name in names_used]
    modules = [
        getattr(value, "__name__" if inspect.ismodule(value) else "__module__", None) or ""
        for value in (target, *type(target).__mro__, *globals_used)
    ]
    named = [library for library in ("torch", "jax", "numpy") if any(name.startswith(library) for name in modules)]
    return list(dict.fromkeys([*named, *(library for library in LIBRARIES if library in sys.modules)]))
