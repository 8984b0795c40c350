"""The result classes declare just what the JSON holds, and a type checker can use them."""

import inspect
import os
import pickle
import re
import subprocess
import sys
import types
import typing
from collections import defaultdict
from pathlib import Path

import lastbit
import numpy as np
import pytest

LOCKED_TEST = """
import pickle, pathlib
def test_cube(ulp):
    result = ulp(lambda x: x * x * x, fn="x^3", range=(1, 1.001))
    pathlib.Path("result.pickle").write_bytes(pickle.dumps(result))
"""
#: The JSON leaves these out of every result below. They need a vector target, or a lock whose search found more later.
RARE = {(lastbit.results.Witness, "vector"), (lastbit.results.Baseline, "searched_max_ulp")}


def wrong_if_ragged(x):
    return -x if len(x) % 4 else x


def samples(pytester):
    """Between them, these hold an object of every class."""
    pytester.makepyfile(test_a=LOCKED_TEST)
    assert pytester.runpytest("--assert=plain", "--lastbit-lock").ret == pytester.runpytest("--assert=plain").ret == 0
    yield pickle.loads((pytester.path / "result.pickle").read_bytes())
    yield lastbit.sweep(wrong_if_ragged, fn="x", format="f16", limit="cr")
    yield lastbit.sweep(np.exp, format="f16", shard="1/2")
    yield lastbit.sweep(np.divide, format="f16", budget=5000, limit="1 ulp")
    yield lastbit.sweep(np.sinh, format="f16", spec="wgsl")
    yield lastbit.sweep(wrong_if_ragged, against=lambda x: x * np.float16(1.01), fn="x", format="f16", steps=0)
    yield lastbit.sweep("opencl:exp", show_source=True)
    expected = np.linspace(1e-12, 1, 100).reshape(10, 10)
    yield lastbit.diff(expected.T, expected, truth=expected)
    yield lastbit.diff(expected + 1e-9, expected)
    yield lastbit.audit(lambda a, b: a[:, 1:] @ b[1:], (2, 2, 8))
    yield lastbit.replay(lastbit.reveal(np.sum, 20, one_shape=True), against=np.sum)
    yield from lastbit.tradeoff(np.sum, 64, step="split-k-2", budget="1ms")


def conforms(value, declared, seen):
    """Checks nested results too, and notes which fields each class was seen to have."""
    origin, arguments = typing.get_origin(declared), typing.get_args(declared)
    if origin in (types.UnionType, typing.Union):
        return any(conforms(value, choice, seen) for choice in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(conforms(item, arguments[0], seen) for item in value)
    if declared is typing.Any or type(value) is declared is lastbit.results.Origin:
        return True
    if type(value) is declared and isinstance(value, lastbit.Result):
        fields = typing.get_type_hints(declared)
        names = {"class_" if key == "class" else key for key in value.to_dict()}
        assert names <= set(fields), declared
        seen[declared] |= names
        for name, field_type in fields.items():
            assert conforms(getattr(value, name), field_type, seen), (declared, name)
    return type(value) is declared


def test_the_classes_declare_the_fields_of_the_real_json(pytester):
    seen = defaultdict(set)
    for result in samples(pytester):
        assert conforms(result, type(result), seen)
    for result_class in filter(inspect.isclass, vars(lastbit.results).values()):
        if issubclass(result_class, lastbit.Result):
            found = {name for other, names in seen.items() if issubclass(other, result_class) for name in names}
            missing = {(result_class, name) for name in inspect.get_annotations(result_class) if name not in found}
            assert missing <= RARE


def test_a_wrong_attribute_is_an_error():
    with pytest.raises(AttributeError, match="DiffResult has no `max_ulp`"):
        _ = lastbit.diff([1.0], [1.0]).max_ulp


PROGRAM = """
import pathlib
import lastbit
def f(x: object) -> object: return x
swept = lastbit.sweep(f, fn="x", range=(1, 2), limit=1, from_="f16")
error: float = swept.max_ulp
bits: list[str] = swept.worst.args if swept.worst else [swept.origin.arrays]
steps: int = lastbit.sweep(f, against=f).max_steps + lastbit.diff([1.0], [2.0]).max_steps
names: list[str] = [result.name for result in lastbit.diff({"a": 1}, {"a": 1})]
rms: float = lastbit.tradeoff(f, (8, 8, 8))[0].vs_exact.rms
steps = lastbit.assert_ulp(f, against=f, steps=0).max_steps
shape: str = lastbit.audit(f, [(2, 2, 1), (2, 2, 8)])[1:][0].shape
lastbit.tradeoff(f, 8, candidate=pathlib.Path("r.toml"))[1:].assert_pass()
lastbit.report([swept, lastbit.audit(f, "1,8")])
swept.max_ulps  # attr-defined
swept.run.second  # attr-defined
lastbit.sweep(f, against=f).max_ulp  # attr-defined
lastbit.audit(f, 8).faults[0].knd  # attr-defined
lastbit.audit(f, 8, fromat="f16")  # call-overload
lastbit.sweep(f, limt=1)  # call-overload
lastbit.reveal(f, 8, seed="1")  # arg-type
text: str = swept.inputs  # assignment
"""


def test_mypy_finds_wrong_attributes_and_keywords_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = {**os.environ, "PYTHONPATH": str(Path(lastbit.__file__).parents[1])}
    # Reading the array libraries would take most of a minute.
    (tmp_path / "mypy.ini").write_text("[mypy]\n[mypy-numpy.*]\nfollow_imports = skip\nfollow_imports_for_stubs = True")
    mypy = [sys.executable, "-m", "mypy", "--strict", "program.py"]
    printed = subprocess.run(mypy, cwd=tmp_path, env=environment, capture_output=True, text=True).stdout
    found = {(int(line), code) for line, code in re.findall(r":(\d+): error: .*\[(.*)\]$", printed, re.MULTILINE)}
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == {(number, line.partition("# ")[2]) for number, line in lines if "# " in line}, printed
