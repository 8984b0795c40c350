import json
import os
import signal
import threading
import warnings

import jax
import jax.numpy as jnp
import lastbit
import ml_dtypes
import numpy as np
import pytest
import scipy.special
import torch


def test_a_callable_has_the_findings_of_the_same_code_in_c(tmp_path):
    (tmp_path / "t.c").write_text("float f(float x) { return x * x * x; }")
    options = {"fn": "x^3", "range": (1, 1.1)}
    native = lastbit.sweep(f"{tmp_path}/t.c:f", **options)
    for array in ("numpy", "torch", "jax"):
        result = lastbit.sweep(lambda x: x * x * x, array=array, **options)
        assert (result.max_ulp, result.misrounded, result.worst.args) == (
            native.max_ulp,
            native.misrounded,
            native.worst.args,
        )
        assert array in result.origin.arrays and "max error" in repr(result)


@pytest.mark.parametrize(
    ("target", "name"),
    [
        (np.exp, "exp"),
        (np.arctanh, "atanh"),
        (np.rint, "roundeven"),
        (np.power, "pow"),
        (np.ldexp, "ldexp"),
        (scipy.special.gammaln, "lgamma"),
        (scipy.special.expit, "sigmoid"),
        (torch.rsqrt, "rsqrt"),
        (torch.nn.functional.gelu, "gelu"),
        (torch.special.erfc, "erfc"),
        (jnp.log1p, "log1p"),
        (jax.nn.gelu, "gelu_tanh"),
    ],
)
def test_the_libraries_own_functions_are_recognised(target, name):
    result = lastbit.sweep(target, range=(0.5, 0.5001), **{"budget": 5000, "quick": True} if name == "ldexp" else {})
    assert result.function == name and result.max_ulp < 20 and result.special == 0


def test_a_name_that_computes_something_else_is_not():
    for target in (np.remainder, np.max, lambda x: x):
        with pytest.raises(lastbit.Error, match="fn="):
            lastbit.sweep(target)


@pytest.mark.parametrize("format", ["bf16", torch.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float16])
def test_small_formats_reach_it_in_its_own_type(format):
    for target in (lambda x: x.clone(), lambda x: x.copy()):
        assert lastbit.assert_ulp(target, "cr", fn="convert", format=format).exhaustive
    with pytest.raises(AssertionError, match="FAIL"):
        lastbit.assert_ulp(lambda x: torch.zeros_like(x), 1, fn="convert", format=format)


def test_a_range_holds_the_very_floats_that_it_is_given():
    x = 0.1 + 0.2
    assert lastbit.sweep(np.exp, format="f64", range=(x, x)).inputs == 1
    assert lastbit.sweep(np.add, range={"x": [(1, 1), (2, 2)], "y": "3..3"}).inputs == 2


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
    with pytest.raises(lastbit.Error, match=words):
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


def test_ctrl_c_stops_it():
    calls = []

    def interrupting(x):
        calls.append(len(x))
        if len(calls) == 10:
            os.kill(os.getpid(), signal.SIGINT)
        return x

    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        lastbit.sweep(interrupting, fn="convert")
    assert sum(calls) < 2**31 and threading.active_count() == threads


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
