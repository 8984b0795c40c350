"""The files that some Python code may load, found without importing them."""

import dis
import functools
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import CodeType

#: The code of these is never read. A result records their versions instead.
ARRAY_PACKAGES = frozenset({"numpy", "scipy", "torch", "jax", "jaxlib", "ml_dtypes", "lastbit"})


@functools.cache
def is_library(module: str | None) -> bool:
    """Whether a module is Python's own or an array library's. A user's `code.py` only has the name of one."""
    top = (module or "").partition(".")[0]
    if top in ARRAY_PACKAGES or top not in sys.stdlib_module_names:
        return top in ARRAY_PACKAGES
    path = getattr(sys.modules.get(top), "__file__", None)
    return path is None or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def nested(code: CodeType) -> Iterator[CodeType]:
    """It, and the functions, classes and comprehensions that it defines."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def imports(code: CodeType, package: str | None) -> Iterator[str]:
    """The full name of everything that it imports, which may be a module or something in one."""
    for inner in nested(code):
        steps = [step for step in dis.get_instructions(inner) if step.opname != "EXTENDED_ARG"]
        # An import's instruction follows two that load its number of leading dots, and the names after `import`.
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):
                    name = importlib.util.resolve_name("." * level.argval + step.argval, package)
                    yield name
                    yield from (f"{name}.{member}" for member in members.argval or ())


def specs(name: str) -> Iterator[ModuleSpec]:
    """The modules that importing `name` runs: its packages, and then itself."""
    top, *inner = name.split(".")
    with suppress(ImportError, ValueError, KeyError):
        spec = importlib.util.find_spec(top)
        while spec:
            yield spec
            places = spec.submodule_search_locations
            spec = PathFinder.find_spec(f"{spec.name}.{inner.pop(0)}", places) if inner and places else None


class Sources:
    """Digests of files. Their paths are left out, since those differ from machine to machine."""

    def __init__(self) -> None:
        self.digests: set[bytes] = set()
        #: The array libraries that they import.
        self.libraries: set[str] = set()
        self.is_complete = True
        self._seen: set[str] = set()

    def add_file(self, path: str, package: str | None = None) -> None:
        """Adds a file and all that it imports."""
        waiting = [(path, package)]
        while waiting:
            path, package = waiting.pop()
            if path in self._seen:
                continue
            self._seen.add(path)
            try:
                status = Path(path).stat()
                digest, names = _read(path, package, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))
            except (OSError, SyntaxError, ValueError):
                self.is_complete = False
                continue
            self.digests.add(digest)
            waiting += [file for name in names for file in self._files(name)]

    def add_module(self, name: str) -> None:
        for path, package in self._files(name):
            self.add_file(path, package)

    def _files(self, name: str) -> list[tuple[str, str | None]]:
        """The path and the package of each file that importing `name` runs, unless it is a library's or was seen."""
        self.libraries |= {name.partition(".")[0]} & ARRAY_PACKAGES
        if name in self._seen or is_library(name) or name == "__main__":
            return []
        self._seen.add(name)
        return [(spec.origin, spec.parent) for spec in specs(name) if spec.has_location and spec.origin]


@functools.lru_cache(maxsize=4096)
def _read(path: str, package: str | None, _version: tuple[int, int, int]) -> tuple[bytes, list[str]]:
    """A file's digest, and the imports to follow from it. `_version` makes the cache miss once the file changes."""
    data = Path(path).read_bytes()
    # Compiling all of an installed package would take seconds. Its functions are followed one by one instead.
    is_followed = path.endswith(".py") and not is_installed(path)
    names = list(imports(compile(data, path, "exec", dont_inherit=True), package)) if is_followed else []
    return hashlib.sha256(data).digest(), names
