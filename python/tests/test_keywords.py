"""Each option of a request is a keyword, and no value of one is dropped."""

import inspect
import json
import math
import re
import typing

import lastbit
import numpy as np
import pytest
from lastbit._options import SWITCHES, given_options, request_of

#: The keywords that are not options of a request.
PYTHON_ONLY = {"array", "executor", "shards", "html"}
#: By verb: the options that Python names otherwise, and with None those that it has no use for.
RENAMED = {
    "sweep": {"targets": "target"},
    "diff": {},
    "audit": {"target": "kernel"},
    # Two kernels are compared with `replay(reveal(first), against=second)`.
    "reveal": {"target": "kernel", "other": None},
    # The array is returned.
    "replay": {"output": None},
    "tradeoff": {"target": "kernel"},
    "report": {"files": "results"},
}


def parameters(function):
    return inspect.signature(function).parameters


def options_of(verb):
    """In a request's stored form, a group of options is an object."""
    stored = json.loads(request_of(verb, {}).to_json())[verb]
    return [name for key, value in stored.items() for name in (value if isinstance(value, dict) else [key])]


@pytest.mark.parametrize("verb", RENAMED)
def test_the_keywords_are_the_requests_options(verb):
    options = {RENAMED[verb].get(name, name) for name in options_of(verb)} - {None}
    keywords = {name.rstrip("_").replace("_", "-") for name in parameters(getattr(lastbit, verb))}
    assert keywords - PYTHON_ONLY == options


@pytest.mark.parametrize("function", [lastbit.sweep, lastbit.diff, lastbit.audit, lastbit.replay])
def test_the_overloads_have_just_the_functions_keywords(function):
    declared = {name for overload in typing.get_overloads(function) for name in parameters(overload)}
    assert declared == set(parameters(function))


def test_assert_ulp_has_sweeps_keywords():
    assert set(parameters(lastbit.assert_ulp)) == set(parameters(lastbit.sweep)) - {"show_source"}


def test_no_function_takes_any_keyword_at_all(ulp):
    for function in [ulp, *filter(inspect.isfunction, vars(lastbit).values())]:
        assert all(parameter.kind != parameter.VAR_KEYWORD for parameter in parameters(function).values())


@pytest.mark.parametrize(
    "keywords",
    [
        *({"limit": value} for value in (math.nan, False, True, "", [1, 2])),
        *({"range": value} for value in ([], (), {}, {"x": []}, {"x": None}, [None], (None, 1), (1, math.nan), False)),
        {"abs_limit": np.float32("nan")},
        {"threads": 0},
        {"budget": 0},
        {"seed": 1.5},
        {"quick": "no"},
        {"resume": False},
        {"array": ""},
    ],
    ids=repr,
)
def test_an_odd_value_is_refused(keywords):
    with pytest.raises(lastbit.UsageError):
        lastbit.sweep(np.exp, format="f16", **keywords)


@pytest.mark.parametrize("value", [math.nan, math.inf, -1, False])
def test_an_odd_tolerance_is_refused(value):
    for keyword in ("atol", "rtol", "steps"):
        with pytest.raises(lastbit.UsageError) as caught:
            lastbit.diff([1.0], [2.0], **{keyword: value})
        assert "expected" not in str(caught.value)


def test_zero_is_a_value_and_none_is_not():
    assert lastbit.sweep(np.exp, format="f16", limit=0).verdict == "fail"
    assert lastbit.sweep(np.exp, format="f16", limit=None, quick=np.False_).verdict == "measured"
    assert lastbit.sweep(np.exp, against=np.expm1, fn="exp", format="f16", steps=0).verdict == "fail"
    assert lastbit.sweep(np.float32, fn="convert", from_="f16", format="f32", seed=np.int64(7)).run.seed == 7


@pytest.mark.parametrize(
    ("keyword", "call"),
    [
        ("shards", lambda: lastbit.sweep(np.exp, format="f16", shards=2)),
        ("timeout", lambda: lastbit.sweep(np.exp, format="f16", timeout="1s")),
        ("array", lambda: lastbit.sweep("expf", range=(1, 1), array="numpy")),
        ("half", lambda: lastbit.sweep(np.exp, format="f16", half="bits")),
        ("cflags", lambda: lastbit.audit(np.sum, 8, cflags="-O3")),
        ("layout", lambda: lastbit.replay("exact", np.eye(2), np.eye(2), layout="nt")),
    ],
)
def test_a_keyword_that_has_no_effect_gives_a_warning(keyword, call):
    with pytest.warns(UserWarning, match=f"{keyword}= has no effect"):
        call()


@pytest.mark.parametrize("keyword", ["format", "from_", "out_format", "narrowed_inputs", "accumulator"])
def test_a_type_means_what_it_does_to_numpy(keyword):
    for dtype, name in [(float, "float64"), (np.double, "float64"), (np.single, "float32"), (np.half, "float16")]:
        assert list(given_options({keyword: dtype}).values()) == [[name]]
    for dtype in (int, complex, np.floating, np.dtype("f4").newbyteorder(), type("double", (), {}), 32):
        with pytest.raises(lastbit.UsageError, match=f"{keyword}=: lastbit has no format"):
            given_options({keyword: dtype})


def test_code_of_f32_quality_fails_as_float():
    result = lastbit.sweep(lambda x: x.astype("f4").astype(x.dtype), fn="x", format=float, budget=5000, limit=1)
    assert (result.format, result.verdict) == ("f64", "fail")


def test_every_switch_is_known():
    for verb in RENAMED:
        stored = request_of(verb, {}).to_json()
        assert set(re.findall(r'"([\w-]+)":false', stored)) <= set(SWITCHES)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"threads": 2.0}, "threads= is an int"),
        ({"seed": -1}, "seed= is an int"),
        ({"quick": 1}, "quick= is True or False"),
        ({"fn": True}, "fn= takes a value"),
        ({"html": ""}, "html= names a file"),
        ({"resume": ""}, "resume= names a file"),
        ({"format": []}, "format= is empty"),
    ],
)
def test_a_refusal_is_in_pythons_terms(keywords, words):
    with pytest.raises(lastbit.UsageError, match=words):
        lastbit.sweep(np.exp, range=(1, 1), **keywords)


def test_a_range_may_be_an_array():
    ends = np.float16([1, 2])
    for interval in (ends, {"x": ends}, [ends, ends], np.stack([ends, ends])):
        assert lastbit.sweep(np.exp, format="f16", range=interval).inputs == 1025
