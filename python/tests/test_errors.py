import pickle
import re
from pathlib import Path

import lastbit
import numpy as np
import pytest

ONES = np.ones(3, np.float32)
FLAG = re.compile(r"(?<![\w-])(--[a-z]|-o\b)")


def c_file(source):
    Path("f.c").write_text(source)
    return "f.c:f"


FAILURES = [
    (lastbit.UsageError, lambda: lastbit.sweep(np.exp, format="f17")),
    (lastbit.UsageError, lambda: lastbit.sweep(np.exp, steps=1)),
    (lastbit.UsageError, lambda: lastbit.sweep(np.exp, spec="opencl", limit=1)),
    (lastbit.UsageError, lambda: lastbit.sweep(lambda x: x)),
    (lastbit.UsageError, lambda: lastbit.sweep(np.exp, abi="array")),
    (lastbit.UsageError, lambda: lastbit.sweep(c_file("float f(float x) { return x; }"))),
    (lastbit.UsageError, lambda: lastbit.tradeoff(np.matmul)),
    (lastbit.UsageError, lambda: lastbit.diff(ONES, ONES, exact=True, steps=1)),
    (lastbit.InputError, lambda: lastbit.replay("exact", ONES, ONES[:2])),
    (lastbit.InputError, lambda: lastbit.report(lastbit.Recipe("not a recipe"))),
    (lastbit.ResourceError, lambda: lastbit.sweep(np.exp, format="f16", html="missing/page.html")),
    (lastbit.BuildError, lambda: lastbit.sweep(c_file("not C"), fn="exp")),
    (lastbit.BuildError, lambda: lastbit.sweep("py:nowhere.f", fn="exp")),
    (lastbit.DeviceError, lambda: lastbit.sweep(np.exp, device="cuda")),
    (lastbit.TargetError, lambda: lastbit.audit(lambda a, b: a, (2, 3, 4))),
    (
        lastbit.TargetError,
        lambda: lastbit.sweep(c_file("float f(float x) { __builtin_trap(); }"), fn="x", range=(1, 1)),
    ),
    (lastbit.UnmatchedError, lambda: lastbit.reveal(lambda x: np.sort(x).sum(), 100)),
    (lastbit.UnmatchedError, lambda: lastbit.tradeoff(lambda x: np.sort(x).sum(), 100)),
]


@pytest.mark.parametrize(("error_class", "call"), FAILURES)
def test_an_error_has_its_class_names_no_flag_and_can_be_pickled(error_class, call, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lastbit.Error) as caught:
        call()
    error = caught.value
    assert type(error) is error_class and not FLAG.search(str(error))
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy)) == (error_class, str(error))


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("atol=", lambda: lastbit.diff(ONES, 2 * ONES)),
        ("atol=", lambda: lastbit.diff({"a": ONES, "b": ONES}, {"a": ONES, "b": 2 * ONES})),
        ("atol=", lambda: lastbit.audit(np.matmul, (2, 2, 8))),
        ("narrowed_inputs=", lambda: lastbit.audit(lambda x: np.float32(np.float16(x)).sum(), 64)),
        ("narrowed_inputs=", lambda: lastbit.audit(lambda x: np.float32(np.float16(x)).sum(), 64).to_dict()),
        ("differing", lambda: lastbit.sweep(np.negative, against=np.positive, fn="x", format="f16", steps=0)),
        ("sample", lambda: lastbit.sweep(np.exp, format="f64", budget=2000, limit=2)),
        ("split-k-2", lambda: lastbit.tradeoff(np.sum, 64, step="split-k-2", budget="1ms")),
    ],
)
def test_a_result_gives_its_advice_in_keywords(words, call):
    text = repr(call())
    assert words in text and not FLAG.search(text)


@pytest.mark.parametrize("exception", [ZeroDivisionError("no"), lastbit.InputError("no"), SystemExit(3)], ids=repr)
@pytest.mark.parametrize(
    "run", [lambda f: lastbit.sweep(f, fn="x", range=(1, 1)), lambda f: lastbit.audit(f, 8)], ids=["sweep", "audit"]
)
def test_a_callables_exception_comes_back_as_itself(run, exception):
    def fragile(x):
        if x.any():
            raise exception
        return x

    with pytest.raises(type(exception)) as caught:
        run(fragile)
    assert caught.value is exception
