"""All that a callable can reach: a digest of its code and data, and the numbers in them."""

import dis
import enum
import functools
import gc
import hashlib
import inspect
import math
import numbers
import struct
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ._arrays import bits_of, library_of
from ._sources import ARRAY_PACKAGES, Sources, imports, is_installed, is_library, nested, specs

MAX_CONSTANTS = 256
#: A larger array gives no constants: it is likely to hold weights or results, and not thresholds.
MAX_CONSTANT_ARRAY = 64
#: Past this many objects, the walk ends, and the code counts as unseen.
MAX_OBJECTS = 300_000
#: For how many sharded runs an executor's worker remembers its first walk.
MAX_RUNS = 100
#: A function that uses one of these built-in functions or attributes may run code that no walk finds.
DYNAMIC_BUILTINS = frozenset({"eval", "exec", "__import__", "open", "globals"})
DYNAMIC_ATTRIBUTES = frozenset(
    {"import_module", "resolve_name", "run_path", "run_module", "exec_module", "modules", "environ", "getenv"}
    | {"CDLL", "LoadLibrary", "load_library", "dlopen", "subprocess", "ops", "popen", "system", "argv", "stdin"}
    | {"open", "safe_open", "fromfile", "from_file", "genfromtxt", "memmap", "open_memmap", "mmap", "File", "connect"}
    | {"listdir", "scandir", "iterdir", "glob", "rglob", "getline"}
)
#: So may one whose name starts with these, as `read_text` and `loadmat` do.
READING = ("read", "load")


def _literal(constant: Any) -> str:
    """A constant as text that is the same in every process. A set's order is not, so sets are sorted."""
    if isinstance(constant, tuple | frozenset):
        items = [_literal(item) for item in constant]
        return repr(items if isinstance(constant, tuple) else sorted(items))
    return "code" if isinstance(constant, CodeType) else hex(constant) if type(constant) is int else repr(constant)


def _may_load(name: str) -> bool:
    return name in DYNAMIC_ATTRIBUTES or name.startswith(READING)


def _globals_of(module: str | None) -> dict[str, Any]:
    return getattr(sys.modules.get(module or ""), "__dict__", {})


def _numbers(value: Any) -> Iterator[float]:
    """The numbers that a constant holds or may stand for."""
    with suppress(OverflowError, ValueError, TypeError):
        if isinstance(value, tuple | frozenset):
            yield from (number for item in sorted(value, key=_literal) for number in _numbers(item))
        elif isinstance(value, str):
            yield float.fromhex(value) if "0x" in value else float(value)
        elif isinstance(value, complex | np.complexfloating):
            yield from (float(value.real), float(value.imag))
        elif isinstance(value, numbers.Number) and not isinstance(value, bool):
            yield float(value)  # type: ignore[arg-type]
            # A large integer may be a float's bits.
            if isinstance(value, int | np.integer) and 1 << 23 <= value < 1 << 64:
                size = 4 if value < 1 << 32 else 8
                yield struct.unpack("<f" if size == 4 else "<d", int(value).to_bytes(size, "little"))[0]


class CodeWalk:
    """A walk from a callable, nearest first: through its code, defaults, closure and the globals that it names.

    Python's own modules and the array libraries are entered only for what they wrap, as `jax.jit` does.
    """

    def __init__(self, target: Any) -> None:
        self._sources = Sources()
        self._code_digests: set[bytes] = set()
        self._data = hashlib.sha256()
        # A dictionary keeps the order in which they were found.
        self._constants: dict[float, None] = {}
        self._is_complete = True
        # Each object is kept, so that no other takes its id.
        seen: dict[int, Any] = {}
        waiting = deque([target])
        while waiting and len(seen) < MAX_OBJECTS:
            value = waiting.popleft()
            if id(value) in seen:
                continue
            seen[id(value)] = value
            try:
                for child in self._visit(value):
                    if isinstance(child, str | bytes | numbers.Number | np.generic | None):
                        self._add_data(_literal(child))
                        self._add_constants(_numbers(child))
                    else:
                        waiting.append(child)
            except Exception:
                # Any object may refuse to be looked into.
                self._is_complete = False
        self._is_complete &= not waiting and self._sources.is_complete

    @property
    def constants(self) -> list[float]:
        """The finite numbers, nearest to the callable first."""
        return list(self._constants)

    @property
    def libraries(self) -> set[str]:
        """The array libraries that it uses."""
        return self._sources.libraries

    def digest(self, *, with_data: bool) -> bytes:
        """Empty if some code may not have been seen. Data is left out where calls may already have changed it."""
        parts = sorted(self._code_digests | self._sources.digests) + ([self._data.digest()] if with_data else [])
        return hashlib.sha256(b"".join(parts)).digest() if self._is_complete else b""

    def _add_data(self, text: str) -> None:
        self._data.update(text.encode(errors="backslashreplace") + b"\0")

    def _add_constants(self, found: Iterable[float]) -> None:
        for number in found:
            if math.isfinite(number) and len(self._constants) < MAX_CONSTANTS:
                self._constants[number] = None

    def _add_module_file(self, namespace: dict[str, Any]) -> None:
        """Adds the file of the module with these globals.

        The main script is left out, since an executor's worker has another. So is a function that was pickled by
        value, whose globals are a copy with no file. The walk itself reaches all that the callable uses of those.
        """
        name = namespace.get("__name__") or ""
        spec = namespace.get("__spec__")
        if is_library(name):
            self._sources.libraries |= {name.partition(".")[0]} & ARRAY_PACKAGES
        elif spec and spec.has_location and name not in ("__main__", "__mp_main__"):
            self._sources.add_file(spec.origin, spec.parent)

    def _visit(self, value: Any) -> Iterator[Any]:
        """Takes in one object, and gives those that it leads to."""
        if library_of(value):
            self._visit_array(value)
        elif isinstance(value, ModuleType):
            self._add_data(value.__name__)
            self._add_module_file(vars(value))
        elif isinstance(value, FunctionType):
            yield from self._visit_function(value)
        elif isinstance(value, type):
            self._add_data(value.__qualname__)
            if "<locals>" not in value.__qualname__:
                self._add_module_file(_globals_of(value.__module__))
            if not is_library(value.__module__):
                yield from value.__bases__
                yield from (
                    member for name, member in sorted(vars(value).items()) if callable(member) or name[:2] != "__"
                )
        else:
            yield type(value)
            yield from self._visit_instance(value)

    def _visit_array(self, array: Any) -> None:
        if getattr(array.dtype, "hasobject", False):
            raise TypeError("an array of objects has no bits")
        bits, kind = bits_of(array)
        self._add_data(f"{kind} {bits.shape}")
        self._data.update(np.ascontiguousarray(bits).reshape(-1).data)
        if bits.size <= MAX_CONSTANT_ARRAY:
            self._add_constants(number for element in array.reshape(-1).tolist() for number in _numbers(element))

    def _visit_function(self, function: FunctionType) -> Iterator[Any]:
        module = function.__globals__.get("__name__")
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):
                cells.append(cell.cell_contents)
        self._add_module_file(function.__globals__)
        if is_library(module):
            # A function that reads files may have been reached under an alias, so its own name is checked too.
            self._is_complete &= not _may_load(function.__name__)
            self._add_data(f"{module}.{function.__code__.co_qualname}")
            yield from (cell for cell in cells if callable(cell) or isinstance(cell, numbers.Number))
            yield vars(function).get("__wrapped__")
            return
        names: dict[str, None] = {}
        for code in nested(function.__code__):
            facts = (code.co_code, code.co_exceptiontable, code.co_names, code.co_varnames, code.co_consts)
            self._code_digests.add(hashlib.sha256(_literal(facts).encode(errors="backslashreplace")).digest())
            self._add_data(_literal(facts))
            self._add_constants(number for constant in code.co_consts for number in _numbers(constant))
            names |= dict.fromkeys(code.co_names)
            loaded = {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}
            self._is_complete &= DYNAMIC_BUILTINS.isdisjoint(loaded) and not any(map(_may_load, code.co_names))
        reached = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values(), *cells]
        reached += [function.__globals__[name] for name in names if name in function.__globals__]
        yield from reached
        yield from (attribute for name, attribute in vars(function).items() if name in names or name == "__wrapped__")
        for name in imports(function.__code__, function.__globals__.get("__package__")):
            self._visit_import(name)
        yield from self._attributes([value for value in reached if isinstance(value, ModuleType)], names)

    def _visit_import(self, name: str) -> None:
        """What a function imports when it runs may not be loaded yet, so only its source is read."""
        self._sources.add_module(name)
        for spec in () if is_library(name) else specs(name):
            if spec.origin and is_installed(spec.origin):
                self._is_complete = False
            elif spec.origin and spec.origin.endswith(".py"):
                with open(spec.origin, "rb") as source:
                    module = compile(source.read(), spec.origin, "exec", dont_inherit=True)
                self._add_constants(number for code in nested(module) for number in _numbers(code.co_consts))

    @staticmethod
    def _attributes(modules: list[ModuleType], names: Iterable[str]) -> Iterator[Any]:
        """What these names may mean in these modules, as in `helpers.core` or `np.pi`."""
        for module in modules:
            for value in (vars(module)[name] for name in names if name in vars(module)):
                # Whether a library's submodule is loaded yet differs from process to process.
                if isinstance(value, ModuleType) and value not in modules:
                    modules.append(value)
                if isinstance(value, float) or not is_library(module.__name__):
                    yield value

    def _visit_instance(self, value: Any) -> Iterator[Any]:
        module = type(value).__module__
        if isinstance(value, dict):
            yield from chain.from_iterable(list(value.items()))
        elif isinstance(value, list | tuple | deque):
            self._add_data(str(len(value)))
            yield from list(value)
        elif isinstance(value, set | frozenset):
            yield from sorted(value, key=_literal)
        elif isinstance(value, MethodType):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, functools.partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, enum.Enum | range | slice | np.dtype) or type(value).__name__ == "dtype":
            self._add_data(repr(value))
        elif isinstance(value, property | staticmethod | classmethod | functools.cached_property | np.ufunc):
            # Each holds its function in a field of its own.
            self._add_data(getattr(value, "__name__", ""))
            yield from filter(callable, [getattr(value, "func", None), *gc.get_referents(value)])
        elif inspect.isbuiltin(value):
            self._add_data(value.__qualname__)
            self._add_module_file(_globals_of(value.__module__))
            yield value.__self__
        elif module.partition(".")[0] in ("ctypes", "_ctypes", "cffi", "_cffi_backend"):
            # A foreign library may load others.
            self._is_complete = False
        elif module.startswith("torch.jit") and hasattr(value, "inlined_graph"):
            self._add_data(value.code)
            self._is_complete = False
        elif hasattr(type(value), "__call__") and (wrapped := getattr(value, "__wrapped__", None)):  # noqa: B004
            yield wrapped
            if is_library(module):
                return
        if (
            not is_library(module)
            or callable(value)
            or isinstance(value, SimpleNamespace)
            or module.startswith("scipy")
        ):
            attributes = getattr(value, "__dict__", {})
            yield from chain.from_iterable(sorted(attributes.items()))
            members = [member for base in type(value).__mro__ for member in vars(base).values()]
            for slot in filter(inspect.ismemberdescriptor, members if not is_library(module) else ()):
                with suppress(AttributeError):
                    yield slot.__get__(value)


class DigestAndConstants(NamedTuple):
    digest: bytes
    constants: list[float]


#: By the sharded run and the target's name.
_first_walks: dict[tuple[str, str], DigestAndConstants] = {}
_first_walks_lock = threading.Lock()


def digest_and_constants(name: str, target: Any, sharded_run: str | None) -> DigestAndConstants:
    """All the shards of a run in this process use the first one's walk, since calls may load or cache more code."""
    if sharded_run is None:
        walk = CodeWalk(target)
        return DigestAndConstants(walk.digest(with_data=True), walk.constants)
    with _first_walks_lock:
        if (sharded_run, name) not in _first_walks:
            walk = CodeWalk(target)
            _first_walks[sharded_run, name] = DigestAndConstants(walk.digest(with_data=False), walk.constants)
            if len(_first_walks) > MAX_RUNS:
                del _first_walks[next(iter(_first_walks))]
        return _first_walks[sharded_run, name]
