"""Sums and matrix products.

A kernel takes A and B and returns A B; a sum takes one vector, and with `abi="dot"` a kernel takes two. A shape is
`(m, n, k)`, or K alone. Any other option is the command's.
"""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._arrays import as_numpy, dtype_of, from_bytes, kind_of, library_of
from ._command import Guests, Target, flags, run
from ._result import Error, Result, Results

Shape = int | tuple[int, int, int] | str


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

    def save(self, path: str | os.PathLike[str]) -> None:
        partial = Path(f"{os.fspath(path)}.{os.getpid()}.partial")
        partial.write_text(self.text, "utf-8")
        partial.replace(path)


@contextmanager
def _folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def _filed(recipe: Recipe | str | os.PathLike[str], path: Path) -> str:
    if isinstance(recipe, Recipe):
        recipe.save(path)
    return os.fspath(path if isinstance(recipe, Recipe) else recipe)


def reveal(kernel: Target, shape: Shape, *, array: str | None = None, **options: Any) -> Recipe:
    """Finds and verifies a kernel's recipe. If none gives every bit, the error says why."""
    guests = Guests.of(array, options)
    with _folder() as folder:
        own = flags({"shape": shape, "output": folder / "recipe.toml", **options})
        result = run(["reveal", guests.name(kernel), *own], guests)[1].only()
        if not result:
            raise Error(f"no recipe matches: {result.mismatch or repr(result)}")
        return Recipe((folder / "recipe.toml").read_text("utf-8"), (*result.explanation, result.reach))


def audit(kernel: Target, shape: Shape, *, array: str | None = None, **options: Any) -> Result:
    """Tells a legitimate reordering from a wrong kernel."""
    guests = Guests.of(array, options)
    return run(["audit", guests.name(kernel), *flags({"shape": shape, **options})], guests)[1].only()


def replay(
    recipe: Recipe | str | os.PathLike[str],
    *tensors: Any,
    against: Target | None = None,
    array: str | None = None,
    **options: Any,
) -> Any:
    """Computes a recipe, a recipe's file or a matrix unit on A, B and perhaps C, and gives an array like A.

    With `against` in place of tensors, it checks that kernel, and gives the `Result`.
    """
    import numpy as np

    guests = Guests.of(array, options)
    with _folder() as folder:
        args = ["replay", _filed(recipe, folder / "recipe.toml"), *flags(options)]
        if against is not None:
            return run([*args, f"--against={guests.name(against)}"], guests)[1].only()
        paths = [str(folder / f"{name}.npy") for name, _ in zip("abc", tensors, strict=False)]
        for path, tensor in zip(paths, tensors, strict=True):
            values = np.asarray(as_numpy(tensor))
            np.save(path, values if values.dtype.isbuiltin == 1 else values.astype(np.float32))
        if "format" not in options and recipe == "exact" and tensors:
            args.append(f"--format={kind_of(tensors[0].dtype)}")
        run([*args, *paths, f"--output={folder / 'out.npy'}"], guests)
        result = np.load(folder / "out.npy")
    library = library_of(tensors[0]) or "numpy"
    # NumPy's files have no name for bf16.
    kind = kind_of(result.dtype) if result.dtype.kind == "f" else "bf16"
    return from_bytes(bytearray(result.tobytes()), dtype_of(kind, library), library, None).reshape(result.shape)


def tradeoff(
    kernel: Target,
    shape: Shape | list[Shape],
    *,
    candidate: Target | Recipe | list[Target | Recipe] | None = None,
    threads: int | None = None,
    array: str | None = None,
    **options: Any,
) -> Results:
    """Matches a stock kernel, then measures what each change buys and costs.

    `threads` are for lastbit's own steps, and should be as many as the callable uses. The default is torch's number if
    torch is loaded, and otherwise a BLAS's: as the environment says, or one for each core.
    """
    guests = Guests.of(array, options)
    name = guests.name(kernel)
    is_set = any(f"{own}_NUM_THREADS" in os.environ for own in ("OPENBLAS", "BLIS", "MKL", "OMP"))
    if threads is None and guests.callables and not is_set:
        threads = sys.modules["torch"].get_num_threads() if "torch" in sys.modules else os.cpu_count()
    with _folder() as folder:
        names = [
            _filed(own, folder / f"recipe-{number}.toml") if isinstance(own, Recipe) else guests.name(own)
            for number, own in enumerate(candidate if isinstance(candidate, list | tuple) else [candidate])
            if own is not None
        ]
        return run(
            ["tradeoff", name, *flags({"shape": shape, "candidate": names, "threads": threads, **options})], guests
        )[1]
