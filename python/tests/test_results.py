import copy
import pickle
from types import SimpleNamespace

import lastbit
import numpy as np
import pytest

ONE = np.float32([1, 2, 3])
RUNS = {
    "diff": lambda sign: lastbit.diff(ONE, sign * ONE),
    "audit": lambda sign: lastbit.audit(lambda a, b: sign * (a @ b), (8, 8, 16)),
    "sweep": lambda sign: lastbit.sweep(lambda x: sign * np.sin(x), fn="sin", format="f16", limit=1),
    "against": lambda sign: lastbit.sweep(lambda x: sign * x, against=lambda x: x, fn="x", format="f16", steps=0),
    "replay": lambda sign: lastbit.replay(lastbit.reveal(np.sum, 20, one_shape=True), against=lambda x: sign * x.sum()),
    "tradeoff": lambda sign: lastbit.tradeoff(
        np.matmul, (8, 8, 16), candidate=lambda a, b: sign * (a @ b), step="split-k-2", budget="1ms"
    ),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_result_is_true_only_if_it_passed(name):
    right, wrong = RUNS[name](1), RUNS[name](-1)
    assert right and not wrong
    right.assert_pass()
    with pytest.raises(AssertionError) as caught:
        wrong.assert_pass()
    assert repr(wrong) in str(caught.value)


def test_a_measurement_is_no_pass_and_a_field_has_no_verdict():
    measured = lastbit.sweep(np.sin, fn="cos", range=(1, 1.001))
    assert measured.verdict == "measured" and not measured and measured.worst
    with pytest.raises(lastbit.Error, match="whole result"):
        measured.worst.assert_pass()


def test_truth_and_message_follow_the_contents():
    good = lastbit.diff({"good": ONE}, {"good": ONE})
    mixed = lastbit.diff({"good": ONE, "bad": ONE}, {"good": ONE, "bad": -ONE})
    extended = good.copy()
    extended += mixed
    copies = [mixed.copy(), copy.copy(mixed), pickle.loads(pickle.dumps(mixed)), lastbit.Results(mixed)]
    for failing in (mixed[1:], good + mixed, mixed * 1, 2 * mixed, extended, *copies):
        assert not failing
        with pytest.raises(AssertionError, match="divergent"):
            failing.assert_pass()
    assert mixed[:1] and good * 2 and lastbit.Results([mixed[0]])
    assert not (lastbit.Results() or good[:0] or good + [list(mixed)])  # noqa: RUF005
    mixed.pop()
    assert mixed and "divergent" not in repr(mixed) + lastbit.report(mixed)
    mixed.pop()
    with pytest.raises(AssertionError, match="no results"):
        mixed.assert_pass()


def test_a_runs_own_failure_stays_with_its_results():
    outcome = SimpleNamespace(json='{"results": [{"verdict": "pass"}]}', result_texts=[""], text="why", exit_status=1)
    failed = lastbit.Results.of(outcome, lastbit.Result)
    for results in (failed, failed[:], failed.only(), lastbit.diff({"a": 1}, {"a": 1}) + failed):
        assert not results
        with pytest.raises(AssertionError, match="why"):
            results.assert_pass()
