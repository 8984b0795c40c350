"""Sums and matrix products.

A kernel takes A and B and returns A B; a sum takes one vector, and with `abi="dot"` a kernel takes two. A shape is
`(m, n, k)`, or K alone.

Each keyword is the command's option of that name, so a function hands on all its arguments at once, as `locals()`.
"""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, overload

from . import _native
from ._arrays import Buffer, buffer_of, dtype_of, from_bytes, holds_mask, kind_of, library_of
from ._callables import RunCallables, Target, are_callables
from ._errors import InputError, UnmatchedError, UsageError
from ._options import ArrayLibrary, Device, FilePath, Format, InMemory, Shape, Words, request_of, warn_of_unused
from ._result import R, Results
from ._running import run
from .results import AuditResult, RecipeResult, StepResult

#: On a device, the work-items across and down: `(16, 4)`, or text such as `"n/4,m"`.
WorkSize: TypeAlias = str | tuple[int | str, ...]
#: Several shapes. Three bare numbers are refused, since they could also be one shape.
Shapes: TypeAlias = list[Any]

#: The keywords that say how to call a kernel.
FOR_COMPILED_KERNELS = ("call", "half", "cflags", "grid", "block")
FOR_ALL_KERNELS = ("abi", "layout", "device", "aligned", "zeroed_output", "timeout", "seed")
THREAD_SETTINGS = ("OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS")


@dataclass(frozen=True)
class Recipe:
    """How a kernel computes each output, to the bit."""

    #: The TOML.
    text: str
    #: What it does, in words.
    explanation: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return "\n".join(self.explanation) or self.text

    def assert_pass(self) -> None:
        """Fails unless `reveal` verified it."""
        __tracebackhide__ = True
        if not self.explanation:
            raise AssertionError("No kernel was seen to follow this recipe; use replay(recipe, against=kernel).")

    def save(self, path: FilePath) -> None:
        """Writes the TOML to a file, whole or not at all."""
        partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
        partial.write_text(self.text, "utf-8")
        partial.replace(path)


#: A kernel, a recipe, or a recipe's file.
Candidate: TypeAlias = Target | Recipe | FilePath


def _candidate(candidate: Candidate, number: int, callables: RunCallables) -> InMemory | str:
    if isinstance(candidate, Recipe):
        return InMemory(f"recipe-{number}", candidate.text)
    return os.fspath(candidate) if isinstance(candidate, os.PathLike) else callables.add(candidate)


def _operand(tensor: Any) -> Buffer | FilePath:
    if holds_mask(tensor):
        raise InputError("a tensor has a mask, which a kernel would ignore; give it as `.filled(0)`")
    return tensor if isinstance(tensor, str | os.PathLike) else buffer_of(tensor)


def _format_of(operands: Sequence[Buffer | FilePath]) -> str | None:
    """The format of those that are arrays of floats."""
    kinds = {operand.kind for operand in operands if isinstance(operand, Buffer) and _native.format_names(operand.kind)}
    if len(kinds) > 1:
        raise UsageError(f"tensors= has {' and '.join(sorted(kinds))}; say with format= which the kernel takes")
    return next(iter(kinds), None)


def _one_or_several(results: Results[R], shape: Shape | Shapes | None) -> R | Results[R]:
    """A list of shapes gives `Results` whatever its length, and so does any other way of asking for several."""
    return results if isinstance(shape, list) or len(results) != 1 else results.only()


def _run(verb: str, keywords: dict[str, Any], callables: RunCallables) -> _native.Outcome:
    if "kernel" in keywords:
        keywords["target"] = callables.add(keywords.pop("kernel"))
    callables.take_keywords(keywords)
    targets = [keywords.get("target"), keywords.get("against"), *(keywords.get("candidate") or ())]
    if are_callables(targets):
        warn_of_unused(keywords, FOR_COMPILED_KERNELS, "on a callable")
    html = keywords.pop("html")
    tensors = keywords.pop("tensors", None)
    request = request_of(verb, keywords)
    if tensors is not None:
        request = request.with_tensors(tensors)
    return run(request, callables, html=html)


@overload
def audit(
    kernel: Target, shape: int | tuple[int, ...], *,
    narrowed_inputs: Format = None, accumulator: Format = None, allow: Words | None = None, skips_zeros: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> AuditResult: ...  # fmt: skip
@overload
def audit(
    kernel: Target, shape: Shapes, *,
    narrowed_inputs: Format = None, accumulator: Format = None, allow: Words | None = None, skips_zeros: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> Results[AuditResult]: ...  # fmt: skip
@overload
def audit(
    kernel: Target, shape: Shape, *,
    narrowed_inputs: Format = None, accumulator: Format = None, allow: Words | None = None, skips_zeros: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> AuditResult | Results[AuditResult]: ...  # fmt: skip
def audit(
    kernel: Target, shape: Shape | Shapes, *,
    narrowed_inputs: Format = None, accumulator: Format = None, allow: Words | None = None, skips_zeros: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> AuditResult | Results[AuditResult]:  # fmt: skip
    """Tells a legitimate reordering from a wrong kernel.

    A list of shapes, or a grid such as `"2x2x1,8"`, gives a result for each.
    """
    keywords = dict(locals())
    return _one_or_several(Results.of(_run("audit", keywords, RunCallables()), AuditResult), shape)


def reveal(
    kernel: Target, shape: Shape, *, output: FilePath | None = None, one_shape: bool = False, trees: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> Recipe:  # fmt: skip
    """Finds and verifies a kernel's recipe. If none gives every bit, `UnmatchedError` says why."""
    keywords = dict(locals())
    result = Results.of(_run("reveal", keywords, RunCallables()), RecipeResult).only()
    if not result or result.recipe is None:
        raise UnmatchedError(f"no recipe matches: {result.mismatch or repr(result)}")
    return Recipe(result.recipe, tuple(filter(None, [*result.explanation, result.reach])))


@overload
def replay(
    recipe: Recipe | FilePath, *, against: Target, shape: int | tuple[int, ...] | None = None,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> RecipeResult: ...  # fmt: skip
@overload
def replay(
    recipe: Recipe | FilePath, *, against: Target, shape: Shapes,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> Results[RecipeResult]: ...  # fmt: skip
@overload
def replay(
    recipe: Recipe | FilePath, *, against: Target, shape: Shape,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> RecipeResult | Results[RecipeResult]: ...  # fmt: skip
@overload
def replay(
    recipe: Recipe | FilePath, *tensors: Any,
    alpha: float | None = None, beta: float | None = None, rowwise: bool = False,
    format: Format = None, out_format: Format = None, html: FilePath | None = None,
) -> Any: ...  # fmt: skip
def replay(
    recipe: Recipe | FilePath, *tensors: Any, against: Target | None = None, shape: Shape | Shapes | None = None,
    alpha: float | None = None, beta: float | None = None, rowwise: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> Any:  # fmt: skip
    """Computes a recipe, a recipe's file or a matrix unit on A, B and perhaps C, and gives an array like A.

    With `against` in place of tensors, it checks that kernel, and gives the result, or one for each of several shapes.
    """
    keywords = dict(locals())
    callables = RunCallables()
    keywords["recipe"] = InMemory("recipe", recipe.text) if isinstance(recipe, Recipe) else recipe
    keywords["tensors"] = [_operand(tensor) for tensor in tensors]
    if against is not None:
        keywords["against"] = callables.add(against)
        return _one_or_several(Results.of(_run("replay", keywords, callables), RecipeResult), shape)
    warn_of_unused(keywords, FOR_COMPILED_KERNELS + FOR_ALL_KERNELS, "without against=")
    if recipe != "exact":
        warn_of_unused(keywords, ["format", "out_format"], "on a recipe, which has its own formats")
    elif format is None and tensors and hasattr(tensors[0], "dtype"):
        keywords["format"] = kind_of(tensors[0].dtype)
    computed = _run("replay", keywords, callables).array
    assert computed is not None
    data, kind, result_shape = computed
    library = library_of(tensors[0]) or "numpy"
    return from_bytes(data, dtype_of(kind, library), library, None).reshape(result_shape)


def tradeoff(
    kernel: Target, shape: Shape | Shapes | None = None, *,
    candidate: Candidate | Sequence[Candidate] | None = None, tensors: Sequence[Any] | None = None,
    data: str | None = None, step: Words | None = None, save: Words | None = None, unmatched: bool = False,
    full: bool = False, budget: str | None = None, threads: int | None = None,
    narrowed_inputs: Format = None, accumulator: Format = None, allow: Words | None = None, skips_zeros: bool = False,
    array: ArrayLibrary | None = None, device: Device = None, format: Format = None, out_format: Format = None,
    abi: str | None = None, layout: str | None = None, call: str | None = None, half: str | None = None,
    cflags: Words | None = None, grid: WorkSize | None = None, block: WorkSize | None = None, aligned: bool = False,
    zeroed_output: bool = False, timeout: str | None = None, seed: int | None = None, html: FilePath | None = None,
) -> Results[StepResult]:  # fmt: skip
    """Matches a stock kernel, then measures what each change buys and costs, at a `shape` or on `tensors=(a, b)`.

    `threads` are for lastbit's own steps, and should be as many as the callable uses. The default is torch's number if
    torch is loaded, and otherwise a BLAS's: as the environment says, or one for each core.
    """
    keywords = dict(locals())
    callables = RunCallables()
    keywords["kernel"] = callables.add(kernel)
    if tensors is not None:
        if not isinstance(tensors, list | tuple) or not tensors:
            raise UsageError("tensors= is (a, b), or (a,) for a sum")
        keywords["tensors"] = [_operand(tensor) for tensor in tensors]
        # A compiled kernel has a format of its own, but a callable computes in whichever it is given.
        if format is None and are_callables([keywords["kernel"]]):
            keywords["format"] = _format_of(keywords["tensors"])
    if threads is None and callables.by_name and not any(setting in os.environ for setting in THREAD_SETTINGS):
        keywords["threads"] = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else os.cpu_count()
    if candidate is not None:
        candidates: Sequence[Any] = candidate if isinstance(candidate, list | tuple) else [candidate]
        keywords["candidate"] = [_candidate(rival, number, callables) for number, rival in enumerate(candidates)]
    return Results.of(_run("tradeoff", keywords, callables), StepResult)
