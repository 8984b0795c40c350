import json
import warnings

import lastbit
import ml_dtypes
import numpy as np
import pytest


def test_a_name_that_computes_something_else_is_not():
    for target in (np.remainder, np.max, lambda x: x):
        with pytest.raises(lastbit.Error, match="fn="):
            lastbit.sweep(target)


def test_a_range_holds_the_very_floats_that_it_is_given():
    x = 0.1 + 0.2
    assert lastbit.sweep(np.exp, format="f64", range=(x, x)).inputs == 1
    assert lastbit.sweep(np.add, range={"x": [(1, 1), (2, 2)], "y": "3..3"}).inputs == 2


def test_short_unaligned_and_unlike_arrays_are_tried():
    def verdict(is_wrong, **options):
        return lastbit.sweep(lambda x: -x if is_wrong(x) else x, fn="x", format="f16", limit="cr", **options).verdict

    def is_ragged(x):
        return len(x) % 4 != 0

    def is_unaligned(x):
        return x.ctypes.data % 32 != 0

    assert verdict(is_ragged) == verdict(is_unaligned) == "fail"
    assert verdict(lambda x: len(x) < 1000 and x.max() > 6e4 and 0 < abs(x).min() < 1e-4) == "fail"
    assert verdict(lambda x: is_ragged(x) or is_unaligned(x), call="whole(4); aligned(32)") == "pass"
    with pytest.raises(lastbit.Error, match="whole arrays"):
        verdict(is_ragged, call="f(x)")


def test_a_search_tries_the_callables_own_constants():
    def target(x):
        return np.where(x == 1.2345678912345, 0, np.sqrt(x))

    assert not lastbit.sweep(target, fn="sqrt", format="f64", range=(1, 2), limit="cr", budget=50_000)


def test_no_limit_is_no_pass():
    with pytest.raises(AssertionError, match="nothing to pass"):
        lastbit.assert_ulp(np.exp, range=(1, 1.1))


def test_an_exception_comes_with_its_traceback_and_its_input():
    def fragile(x):
        if (x == 1.5).any():
            raise ZeroDivisionError("not there")
        return x

    with pytest.raises(ZeroDivisionError) as caught:
        lastbit.sweep(fragile, fn="convert", range=(1.49, 1.51))
    assert caught.traceback[-1].name == "fragile" and "x = 1.5 " in caught.value.__notes__[0]
    assert 1.5 in caught.value.lastbit_inputs[0]


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (lambda x: x.astype(float), "f64 where f32"),
        (lambda x: x[1:], "the shape"),
        (lambda x: None, "NoneType"),
        (lambda x: x.sum(), "the shape"),
    ],
)
def test_a_wrong_result_is_named(target, words):
    with pytest.raises(lastbit.TargetError, match=words):
        lastbit.sweep(target, fn="convert", range=(1, 2))


def test_a_callable_that_spoils_or_keeps_its_input_harms_nothing():
    kept = []

    def rude(x):
        for old in kept:
            old[:] = np.nan
        kept[:] = [x]
        return np.sqrt(x, out=x)

    lastbit.assert_ulp(rude, "cr", fn="sqrt", range=(1, 2))


def test_overflow_gives_no_warning():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert lastbit.sweep(np.exp, format="f16").exhaustive


def test_the_command_takes_python_targets(command, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os\ndef cube(x): return x * x * x\ndef dies(x): return os.abort() if 1.5 in x else x"
    )
    assert (
        json.loads(command("sweep", "py:numpy.sqrt", "--range=1..2", "--limit=cr", "--json").stdout)["results"][0][
            "verdict"
        ]
        == "pass"
    )
    assert "aborted at x = 1.5 " in command("sweep", "py:mine.dies", "--fn=x", "--range=1.49..1.51").stderr
    (tmp_path / "lastbit.toml").write_text(
        "[[function]]\nname = 'a'\ntarget = 'py:mine.cube'\nfn = 'x^3'\nrange = '1..2'"
    )
    assert command("lock").returncode == command("check").returncode == 0
    (tmp_path / "mine.py").write_text("def cube(x): return x * x * x * 1.0001")
    assert command("check").returncode == 1
    assert "cannot find" in command("sweep", "py:nowhere.f").stderr


@pytest.mark.parametrize("format", ["bf16", ml_dtypes.float8_e5m2, np.float16, np.dtype("float16")])
def test_a_format_is_a_name_or_a_dtype(format):
    assert lastbit.assert_ulp(lambda x: x.copy(), "cr", fn="convert", format=format).exhaustive
