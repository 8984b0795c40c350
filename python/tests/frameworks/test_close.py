import array
import sys

import jax.numpy as jnp
import lastbit
import numpy as np
import pytest
import torch


def outcome(check, *args, **options):
    try:
        check(*args, **options)
    except (AssertionError, RuntimeError, TypeError, ValueError) as error:
        return type(error)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_at_the_edge_of_a_tolerance_each_has_its_originals_verdict(dtype, monkeypatch):
    random, seen, info = np.random.default_rng(0), set(), torch.finfo(dtype)
    for _ in range(1500):
        rtol, atol = (float(random.choice([0, 1e-8, 1e-5, 1e-2, 3])) for _ in range(2))
        value = float(random.choice([1, info.tiny, info.tiny * info.eps * 8, info.max / 3])) * random.uniform(-2, 2)
        gap = (atol + rtol * abs(value)) * (1 + random.normal() * float(random.choice([info.eps, 10 * info.eps, 0.3])))
        actual, expected = (torch.tensor([side], dtype=torch.float64).to(dtype) for side in (value + gap, value))
        due = outcome(torch.testing.assert_close, actual, expected, rtol=rtol, atol=atol)
        assert outcome(lastbit.assert_close, actual, expected, rtol=rtol, atol=atol) == due
        seen.add(due)
        if dtype != torch.bfloat16:
            pair = actual.numpy(), expected.numpy()
            with np.errstate(all="ignore"):
                assert outcome(lastbit.assert_allclose, *pair, rtol, atol) == outcome(
                    np.testing.assert_allclose, *pair, rtol, atol
                )
            with monkeypatch.context() as patch:
                patch.delitem(sys.modules, "torch")
                assert outcome(lastbit.assert_close, *pair, rtol=rtol, atol=atol) == due
    assert seen == {None, AssertionError}


ONES, NAN = np.ones(3, np.float32), np.array([np.nan, 1])
PAIRS = [
    (NAN, NAN),
    (ONES, ONES.astype(float)),
    (ONES, ONES[:1]),
    (ONES, 1.0),
    (1, 1.0),
    (1.0, 1.0 + 1e-8),
    (True, 1),
    (None, None),
    ("a", "a"),
    ([1.0, 2.0], [1.0]),
    ({"a": ONES}, {"b": ONES}),
    ({"a": [ONES]}, {"a": [ONES + 1]}),
    (ONES * 1j, ONES * 1j + 1e-3),
    (ONES[:0], ONES[:0]),
    (np.array([2**60]), np.array([2**60 + 1])),
    (np.array([np.inf]), np.array([-np.inf])),
    (np.array([0.0]), np.array([-0.0])),
    (np.ones((2, 3)).T, np.ones((3, 2))),
    (np.array([True]), np.array([False])),
    (np.float32(1), np.float32(1.000001)),
]


@pytest.mark.parametrize("pair", PAIRS, ids=repr)
def test_odd_cases_have_the_originals_verdicts(pair, monkeypatch):
    for options in ({}, {"equal_nan": False}, {"strict": True}):
        assert outcome(lastbit.assert_allclose, *pair, **options) == outcome(
            np.testing.assert_allclose, *pair, **options
        )
    for options in ({}, {"equal_nan": True}, {"check_dtype": False}, {"check_stride": True}, {"rtol": 1, "atol": 0}):
        due = outcome(torch.testing.assert_close, *pair, **options)
        assert outcome(lastbit.assert_close, *pair, **options) == due
        with monkeypatch.context() as patch:
            patch.delitem(sys.modules, "torch")
            assert (outcome(lastbit.assert_close, *pair, **options) is None) == (due is None)


def test_one_wrong_element_is_found_in_any_view():
    expected = np.random.default_rng(0).normal(size=(1500, 1500)).astype(np.float32)
    for view in (
        lambda a: a,
        lambda a: a.T,
        lambda a: a[::-1, ::-2],
        lambda a: torch.from_numpy(a).T[1::2].bfloat16(),
        jnp.asarray,
    ):
        actual = expected.copy()
        lastbit.assert_close(view(actual), view(expected))
        actual[1499, 1499] += 1
        with pytest.raises(AssertionError, match="steps"):
            lastbit.assert_close(view(actual), view(expected))
        with pytest.raises(AssertionError, match=r"mine(.|\n)*steps"):
            lastbit.assert_allclose(view(actual), view(expected), err_msg="mine")
    assert lastbit.diff(actual[::-1], np.ascontiguousarray(actual[::-1]), exact=True).identical == actual.size


def test_buffers_and_dlpack_are_taken():
    class Foreign:
        def __init__(self, tensor):
            self.__dlpack__, self.__dlpack_device__ = tensor.__dlpack__, tensor.__dlpack_device__

    for wrap in (
        lambda x: array.array("f", [x]),
        lambda x: Foreign(np.array([x])),
        lambda x: Foreign(torch.tensor([x]).bfloat16()),
    ):
        for check in (lastbit.assert_close, lastbit.assert_allclose):
            assert (outcome(check, wrap(1.0), wrap(1.0)), outcome(check, wrap(1.0), wrap(2.0))) == (
                None,
                AssertionError,
            )


@pytest.mark.parametrize(
    "wrap",
    [
        np.float32,
        np.complex64,
        torch.tensor,
        lambda x: torch.tensor(x).bfloat16(),
        lambda x: torch.tensor(x).to_sparse(),
        lambda x: {"w": torch.nn.Parameter(torch.tensor(x))},
        lambda x: array.array("d", x * 1e-3),
        lambda x: (x * 1e-3).tolist(),
        jnp.asarray,
    ],
)
def test_atol_shrinks_with_small_data_unless_it_is_given(wrap):
    gradients = np.float32(np.random.default_rng(0).normal(size=200) * 1e-6)
    near = gradients.copy()
    gradients[0], near[0] = 2e-14, 1e-14
    lastbit.assert_close(wrap(near), wrap(gradients))
    lastbit.assert_close(wrap(gradients * 1e-3), wrap(gradients), rtol=0, atol=1e-5)
    assert outcome(lastbit.assert_close, wrap(gradients * 1e-3), wrap(gradients)) is AssertionError


def test_assert_close_and_diff_have_one_default(monkeypatch):
    random, seen = np.random.default_rng(0), set()
    for _ in range(200):
        expected = np.float32(random.normal(size=3000) * random.choice([1e-20, 1e-3, 0.5, 4]))
        actual, expected[7] = expected.copy(), 0
        actual[7] = 1e-5 * min(1, np.sqrt(np.mean(np.float64(expected) ** 2))) * random.choice([0.03, 0.95, 1.05])
        due = None if lastbit.diff(actual, expected) else AssertionError
        seen.add(due)
        assert outcome(lastbit.assert_close, actual, expected) is due
        with monkeypatch.context() as patch:
            patch.delitem(sys.modules, "torch")
            assert outcome(lastbit.assert_close, actual, expected) is due
    assert len(seen) == 2


def test_an_array_of_the_standard_library_is_a_sequence_as_in_torch():
    hundred, near = array.array("f", [100]), array.array("f", [100.0001])
    others = [near, [100.0], (100.0,), array.array("d", [100]), array.array("i", [100]), np.float32([100])]
    for other in [*others, hundred * 2, memoryview(near)]:
        assert outcome(lastbit.assert_close, hundred, other) == outcome(torch.testing.assert_close, hundred, other)


def test_the_command_reads_torchs_files_safely(command, tmp_path):
    state = {"layer": {"weight": torch.arange(6.0).reshape(2, 3).T.bfloat16()}, "step": 3}
    torch.save(state, tmp_path / "a.pt")
    assert command("diff", "a.pt", "a.pt").returncode == 0
    state["layer"]["weight"][0, 1] += 1
    torch.save(state, tmp_path / "b.pt")
    ran = command("diff", "a.pt", "b.pt")
    assert ran.returncode == 1 and "layer.weight" in ran.stdout
    torch.save({**state, "status": "ok"}, tmp_path / "ok.pt")
    torch.save({**state, "status": "diverged"}, tmp_path / "bad.pt")
    assert (command("diff", "ok.pt", "ok.pt").returncode, command("diff", "bad.pt", "ok.pt").returncode) == (0, 2)
    torch.save({"code": outcome}, tmp_path / "c.pt")
    assert "safe loader" in command("diff", "a.pt", "c.pt").stderr
