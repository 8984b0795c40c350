import pytest

TEST = """
import numpy as np
def test_cube(ulp):
    ulp(lambda x: x * x * x, fn='x^3', range=(1, 2))
def test_other(): pass
"""


@pytest.mark.full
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


@pytest.mark.parametrize(
    "workers", [(), pytest.param(("-n", "2", "--dist=loadgroup"), marks=pytest.mark.full)], ids=["alone", "xdist"]
)
def test_a_limit_whose_test_has_gone_fails_the_run(pytester, workers):
    def status(source, *args):
        pytester.makepyfile(test_a="import pytest\n" + source, test_b="def test_other(): pass")
        return pytester.runpytest("-p", "no:cacheprovider", "--assert=plain", *workers, *args).ret

    test = "def test_half(ulp): ulp(lambda x: x / 2, fn='x/2', range=(1, 1.001))"
    broken = test.replace("x / 2", "x / 3")
    assert status(test, "--lastbit-lock") == status("@pytest.mark.xdist_group('g')\n" + test) == 0
    assert status(test.replace("test_half", "check_half")) == 1
    assert status("@pytest.mark.xfail\n" + broken) == 1
    if not workers:
        for gone in ("", "@pytest.mark.skip\n" + broken, "def test_half(ulp): pass"):
            assert status(gone) == status(gone, ".") == status(gone, "test_a.py") == 1
        assert status("pytest.skip('later', allow_module_level=True)\n" + test) == 1
        assert status("def test_half(ulp):\n    pytest.skip('later')") == 1
        assert status("def test_half(ulp):\n    if ulp:\n        pytest.skip('no GPU')") == 0
        assert status(test, "-o", "python_files=test_b.py") == 1
        for choice in (["test_b.py"], ["--ignore=test_a.py"], ["-k", "other"], ["test_b.py::test_other"]):
            assert status(broken, *choice) == 0
        assert status("pytest.importorskip('absent')\n" + test) == 0
    assert status("", "--lastbit-raise=test_a.py::test_half", "--lastbit-reason=gone") == status("") == 0


@pytest.mark.parametrize("workers", [(), pytest.param(("-n", "2"), marks=pytest.mark.full)], ids=["alone", "xdist"])
def test_a_limit_that_the_settings_deselect_is_not_passed_over_in_silence(pytester, workers):
    def run(addopts, *args):
        pytester.makeini(f"[pytest]\naddopts = {addopts}")
        result = pytester.runpytest("-p", "no:cacheprovider", "--assert=plain", *workers, *args)
        return result.ret, "test_cube was not checked" in result.stdout.str()

    pytester.makepyfile(test_a=TEST.replace("(1, 2)", "(1, 1.001)"))
    assert run("", "--lastbit-lock") == run("", "--deselect=test_a.py::test_cube") == (0, False)
    assert run("-k other") == (0, True)
    assert run("--deselect test_a.py::test_cube") == (1, False)


def test_a_raise_that_does_nothing_is_an_error(pytester):
    def status(*args):
        return pytester.runpytest("-p", "no:cacheprovider", "--assert=plain", *args).ret

    pytester.makepyfile(test_a=TEST.replace("(1, 2)", "(1, 1.001)"))
    assert status("--lastbit-lock") == 0
    for args in (["--lastbit-raise=typo", "--lastbit-reason=x"], ["--lastbit-reason=x"], ["--lastbit-raise=typo"]):
        assert status(*args) == pytest.ExitCode.USAGE_ERROR
