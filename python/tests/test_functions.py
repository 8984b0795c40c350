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


def test_torchs_frac_is_not_modf():
    assert lastbit.assert_ulp(torch.frac, "cr", format="f16").exhaustive
    assert not lastbit.sweep(torch.frac, fn="modf", limit="cr", format="f16")


def test_a_device_is_a_name_or_a_librarys_object():
    cases = [(np.sqrt, "cpu:0"), (torch.abs, "cpu:0"), (jnp.abs, "cpu:0"), (jnp.abs, jax.devices()[0])]
    for target, device in [*cases, (lambda x: x.abs(), torch.device("cpu", 0)), (lambda x: abs(x), jax.devices()[0])]:
        result = lastbit.assert_ulp(
            target, "cr", fn="sqrt" if target is np.sqrt else "fabs", range=(1, 1.001), device=device
        )
        assert result.origin.arrays.endswith("on cpu:0")
    assert "jax" in result.origin.arrays and lastbit.audit(torch.matmul, (2, 2, 8), device="cpu:0")
    with pytest.raises(lastbit.Error, match="JAX has no device cpu:99"):
        lastbit.sweep(jnp.abs, device="cpu:99")


def test_a_timing_waits_on_each_tensors_own_device(monkeypatch):
    class OnSecondGpu(torch.Tensor):
        device = torch.device("cuda", 1)

    waited = []
    monkeypatch.setattr(torch.accelerator, "synchronize", waited.append)
    lastbit._devices.wait_for([torch.ones(1), torch.ones(1).as_subclass(OnSecondGpu)])
    assert waited == [torch.device("cuda", 1)]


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


def test_jax_gets_a_few_ragged_lengths():
    lengths = set()

    def verdict(wrong_from, **options):
        @jax.jit
        def target(x):
            lengths.add(len(x))
            return x.at[wrong_from(len(x)) :].multiply(-1)

        return lastbit.sweep(target, fn="x", range=(1, 1.01), limit="cr", **options).verdict

    assert verdict(lambda n: n) == "pass" and len(lengths) < 20
    assert verdict(lambda n: n // 8 * 8) == verdict(lambda n: n // 1024 * 1024 or n) == "fail"
    assert verdict(lambda n: n // 8 * 8, call="whole(8)") == "pass"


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
