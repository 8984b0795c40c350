import lastbit
import numpy as np
import pytest

ONES = np.ones(3, np.float32)


def failing(results):
    return [result.name for result in results if not result]


def test_dictionaries_are_compared_by_name(no_temporary_folder):
    expected = {"bias": ONES, "layers": [{"weight": np.eye(2)}], "step": 3, "note": "ok", "nothing": None}
    assert lastbit.diff(dict(reversed(expected.items())), expected, exact=True)
    changed = {**expected, "layers": [{"weight": np.eye(2)[::-1]}]}
    results = lastbit.diff(changed, expected)
    assert not results and failing(results) == ["layers.0.weight"] and "layers.0.weight" in repr(results)
    assert lastbit.diff(changed, expected, name="bias") and lastbit.diff(changed, expected, atol=1)
    assert failing(lastbit.diff({**expected, "step": 4}, expected)) == ["step"]


def test_a_tensor_on_one_side_only_is_a_difference():
    results = lastbit.diff({"a": ONES}, {"a": ONES, "b": ONES})
    assert not results and [(result.name, result.missing_from) for result in results if not result] == [("b", "actual")]


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ({}, {}),
        ({"a": ONES, "status": "ok"}, {"a": ONES, "status": "diverged"}),
        ({"a": ONES, "opaque": object}, {"a": ONES, "opaque": object}),
        ({"a.b": ONES, "a": {"b": 2 * ONES}}, {"a.b": ONES}),
        ({"a": np.ma.array(ONES, mask=[0, 1, 0])}, {"a": ONES}),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), np.ma.array([1.0, 2.0])),
        ([2**60, 1.5], [2**60 + 1, 1.5]),
        ([2**63, -1], [2**63 + 1, -1]),
    ],
)
def test_what_cannot_be_compared_is_refused(actual, expected):
    with pytest.raises(lastbit.InputError):
        lastbit.diff(actual, expected)


def test_masks_must_be_the_same():
    masked, plain = np.ma.array([1.0, 2.0], mask=[0, 1]), np.ma.array([1.0, 2.0])
    assert lastbit.diff(masked, masked.copy()) and lastbit.diff(plain, [1, 2.0])
    with pytest.raises(AssertionError, match="masks"):
        lastbit.assert_close(masked, plain)


def test_a_dictionary_is_compared_with_a_file(tmp_path):
    np.savez(tmp_path / "saved.npz", a=ONES, b=np.float32(2))
    assert lastbit.diff({"a": ONES, "b": np.float32(2)}, tmp_path / "saved.npz", exact=True)
    assert failing(lastbit.diff({"a": ONES, "b": np.float32(3)}, tmp_path / "saved.npz")) == ["b"]


def test_a_tolerance_of_zero_is_not_the_default():
    near = np.nextafter(ONES, 2)
    assert lastbit.diff(near, ONES) and lastbit.diff(near, ONES, exact=False, atol=None)
    assert not any(lastbit.diff(near, ONES, **{keyword: 0}) for keyword in ("atol", "rtol", "steps"))


@pytest.mark.parametrize("check", [lastbit.assert_close, lastbit.assert_allclose])
def test_an_assertion_reads_any_view_and_fails_with_the_report(check):
    expected = np.arange(12.0).reshape(3, 4)
    actual = expected.copy()
    check(actual.T[::-1], expected.T[::-1].copy())
    actual[2, 3] += 1
    with pytest.raises(AssertionError, match=r"mismatches +\[0, 2\]"):
        check(actual.T[::-1], expected.T[::-1].copy())


def test_masks_are_compared_wherever_they_are():
    masked, other = np.ma.array(ONES, mask=[0, 1, 0]), np.ma.array(ONES, mask=[1, 0, 0])
    assert lastbit.diff({"a": [masked]}, {"a": [masked.copy()]})
    for actual, expected, truth in [({"a": masked}, {"a": other}, None), ([masked], [ONES], None), (ONES, ONES, other)]:
        with pytest.raises(lastbit.InputError, match="masks"):
            lastbit.diff(actual, expected, truth=truth)


@pytest.mark.parametrize("empty", [{}, [], ()])
def test_an_empty_container_keeps_its_key(empty):
    both = {"a": ONES, "b": empty}
    assert lastbit.diff(both, both)
    assert failing(lastbit.diff(both, {"a": ONES})) == failing(lastbit.diff({"a": ONES}, both)) == ["b"]
    with pytest.raises(lastbit.InputError):
        lastbit.diff({"b": empty}, {"b": empty})


@pytest.mark.parametrize("value", [2**70, np.array([None])])
def test_a_refused_value_is_named(value):
    with pytest.raises(lastbit.InputError, match="counter"):
        lastbit.diff({"counter": value}, {"counter": value})
