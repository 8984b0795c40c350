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


@pytest.mark.parametrize("format", ["bf16", torch.float8_e4m3fn, ml_dtypes.float8_e5m2, np.float16])
def test_small_formats_reach_it_in_its_own_type(format):
    for target in (lambda x: x.clone(), lambda x: x.copy()):
        assert lastbit.assert_ulp(target, "cr", fn="convert", format=format).exhaustive
    with pytest.raises(AssertionError, match="FAIL"):
        lastbit.assert_ulp(lambda x: torch.zeros_like(x), 1, fn="convert", format=format)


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
