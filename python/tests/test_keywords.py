"""Each option of a request is a keyword, and no value of one is dropped."""

import inspect
import json
import math
import typing

import lastbit
import numpy as np
import pytest
from lastbit._options import request_of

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


@pytest.mark.parametrize("function", [lastbit.sweep, lastbit.diff, lastbit.replay])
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
        with pytest.raises(lastbit.UsageError):
            lastbit.diff([1.0], [2.0], **{keyword: value})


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
        ("cflags", lambda: lastbit.audit(np.sum, 8, cflags="-O3")),
        ("layout", lambda: lastbit.replay("exact", np.eye(2), np.eye(2), layout="nt")),
    ],
)
def test_a_keyword_that_has_no_effect_gives_a_warning(keyword, call):
    with pytest.warns(UserWarning, match=f"{keyword}= has no effect"):
        call()
