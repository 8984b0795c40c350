TEST = """
import numpy as np
def test_cube(ulp):
    ulp(lambda x: x * x * x, fn='x^3', range=(1, 2))
def test_other(): pass
"""


def test_limits_are_kept_and_only_raised_on_record(pytester):
    def status(source, *args):
        pytester.makepyfile(test_a=source)
        return pytester.runpytest("-p", "no:cacheprovider", "--assert=plain", *args).ret

    lock = pytester.path / "lastbit.lock"
    assert status(TEST) == 1 and not lock.exists()
    assert status(TEST, "--lastbit-lock") == status(TEST) == status(TEST, "-k", "other") == 0
    first = lock.read_text()
    worse = TEST.replace("x * x * x", "x * x * x * np.float32(1.000001)")
    for raised in (
        worse,
        TEST.replace("(1, 2)", "(1, 1.5)"),
        TEST.replace("fn=", "limit=9, fn="),
        TEST.replace("test_cube", "cube"),
        TEST.replace("    ulp", "    dict() and ulp"),
    ):
        assert status(raised) == status(raised, "--lastbit-lock") == 1
        assert lock.read_text() == first
    assert status(worse, "--lastbit-raise=test_a.py::test_cube", "--lastbit-reason=faster") == status(worse) == 0
    assert "faster" in lock.read_text()
    assert status("def test_other(): pass", "--lastbit-raise=test_a.py::test_cube", "--lastbit-reason=gone") == 0
    assert "[entry." not in lock.read_text()
