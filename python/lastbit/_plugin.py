"""The pytest fixture `ulp`, which keeps each test's limits in `lastbit.lock`."""

import ast
import json
import tomllib
from collections.abc import Callable, Generator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from ._command import Guests, Target, pairs, run
from ._result import Result

#: What the run saw, as sets of node ids, so that xdist's workers can send theirs:
#: `collected` tests; `files` that were collected; `unread` files and folders, which had an error or a conditional skip;
#: tests that are `disabled` by an unconditional skip; tests that were `skipped` at run time, or `started`, or `ran`
#: without failing the run; and the lock's entries that `held`.
SEEN = pytest.StashKey[dict[str, set[str]]]()
#: A test's node id as it was collected. xdist adds its group to that.
NAME = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lastbit")
    group.addoption("--lastbit-lock", action="store_true", help="measure, and write new limits to lastbit.lock")
    group.addoption("--lastbit-tighten", action="store_true", help="also lower the limits that the tests do not state")
    group.addoption("--lastbit-raise", action="append", default=[], metavar="NAME", help="let this entry promise less")
    group.addoption("--lastbit-reason", metavar="TEXT", help="why, for the reviewers who will read the lock")
    group.addoption("--lastbit-quick", action="store_true", help="search briefly, in place of each whole sweep")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[SEEN] = {
        what: set[str]() for what in ("collected", "files", "unread", "disabled", "skipped", "started", "ran", "held")
    }


def _locked(config: pytest.Config) -> set[str]:
    path = config.rootpath / "lastbit.lock"
    entries = tomllib.loads(path.read_text("utf-8-sig")).get("entry", {}) if path.exists() else {}
    return {name for name, entry in entries.items() if entry.get("pytest")}


def _raising(config: pytest.Config, name: str) -> list[str]:
    is_asked = name in config.getoption("lastbit_raise")
    return [f"--raise={name}", f"--reason={config.getoption('lastbit_reason') or ''}"] if is_asked else []


@pytest.fixture
def ulp(request: pytest.FixtureRequest) -> Callable[..., Result]:
    """`ulp(f, **options)` holds a function to its limit in `lastbit.lock`. Several in one test each need a `name`."""
    config, own_names = request.config, set[str]()

    def check(target: Target, *, name: str | None = None, array: str | None = None, **options: Any) -> Result:
        __tracebackhide__ = True
        key, guests = (
            request.node.stash.get(NAME, request.node.nodeid) + (f" # {name}" if name else ""),
            Guests.of(array, options),
        )
        if key in own_names:
            pytest.fail("this test calls `ulp` more than once; give each call its own name=")
        own_names.add(key)
        lines = [
            f"{option} = {json.dumps(['true'] if own == ['True'] else own, ensure_ascii=False)}"
            for option, own in pairs({"name": key, "target": guests.name(target), **options})
        ]
        place = [f"--folder={config.rootpath}", "--pytest=" + "\n".join(["[[function]]", *lines])]
        tighten, raising = ["--tighten"] * config.getoption("lastbit_tighten"), _raising(config, key)
        if config.getoption("lastbit_lock") or tighten or raising:
            args = ["lock", *place, *tighten, *raising]
        elif key in _locked(config):
            args = ["check", *place, *["--quick"] * config.getoption("lastbit_quick")]
        else:
            pytest.fail(f"lastbit.lock has no limit for {key}; run pytest --lastbit-lock")
        status, results = run(args, guests, waits=True)
        if status:
            pytest.fail(
                repr(results)
                .replace("lastbit lock --raise", "pytest --lastbit-raise")
                .replace(" --reason", " --lastbit-reason")
            )
        config.stash[SEEN]["held"].add(key)
        return results[-1]

    return check


def _always_skips(report: pytest.CollectReport | pytest.TestReport) -> bool:
    """Whether it was skipped by a `pytest.skip()` that stands in its module's or its test's own body, under no `if`."""
    if not report.skipped or not isinstance(report.longrepr, tuple):
        return False
    path, line, _ = report.longrepr
    try:
        module = ast.parse(Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return False
    name = report.nodeid.partition("[")[0].rpartition("::")[2]
    tests = [own for own in ast.walk(module) if isinstance(own, ast.FunctionDef) and own.name == name]
    return any(
        isinstance(step, ast.Expr)
        and isinstance(step.value, ast.Call)
        and step.lineno == line
        and ast.unparse(step.value.func) in ("pytest.skip", "skip")
        for body in (module.body, *(test.body for test in tests))
        for step in body
    )


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if _always_skips(report):
        return report
    if not report.passed or isinstance(collector, pytest.File):
        collector.config.stash[SEEN]["files" if report.passed else "unread"].add(collector.nodeid)
    return report


def pytest_itemcollected(item: pytest.Item) -> None:
    item.stash[NAME] = item.nodeid
    item.config.stash[SEEN]["collected"].add(item.nodeid)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    seen, name = item.config.stash[SEEN], item.stash.get(NAME, item.nodeid)
    seen["started"].add(name)
    if hasattr(report, "wasxfail") or (report.when == "call" and report.passed):
        seen["ran"].add(name)
    elif report.skipped:
        seen["disabled" if item.get_closest_marker("skip") or _always_skips(report) else "skipped"].add(name)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    for what, names in getattr(node, "workeroutput", {}).get("lastbit", {}).items():
        node.config.stash[SEEN][what].update(names)


def _is_within(node: str, outer: str) -> bool:
    return outer in (node, "", ".") or node.startswith((f"{outer}/", f"{outer}::", f"{outer}["))


def _is_asked_for(config: pytest.Config, test: str) -> bool:
    """Whether the run would have collected this test, if it were still there."""
    file, here = test.partition("::")[0], config.invocation_params.dir
    path = config.rootpath / file
    # What the settings leave out is never run. What this command line leaves out is only not run now.
    given = " ".join(config.invocation_params.args)
    ignored = [here / own for own in config.getoption("ignore") or () if own in given]
    globs = [here / own for own in config.getoption("ignore_glob") or () if own in given]
    is_ignored = any(path.is_relative_to(own.resolve()) for own in ignored) or any(
        fnmatch(str(own), str(glob)) for own in (path, *path.parents) for glob in globs
    )
    if is_ignored or config.getoption("lf", False):
        return False
    if config.args_source != pytest.Config.ArgsSource.ARGS and here == config.rootpath:
        return True

    def covers(argument: str) -> bool:
        place, _, inner = argument.partition("::")
        if inner:
            return (here / place).resolve() == path.resolve() and _is_within(test, f"{file}::{inner}")
        is_module = config.getoption("pyargs") and file in config.stash[SEEN]["files"]
        return is_module or path.resolve().is_relative_to((here / place).resolve())

    return any(map(covers, config.args))


def _is_unchecked(config: pytest.Config, name: str) -> bool:
    """Whether an entry that did not hold in this run has no test that could fail for it."""
    seen, test = config.stash[SEEN], name.partition(" # ")[0]
    if test in seen["collected"]:
        given = " ".join(config.invocation_params.args)
        is_deselected = test.startswith(tuple(own for own in config.getoption("deselect") or () if own not in given))
        return test in seen["ran"] or test in seen["disabled"] or is_deselected
    if not (config.rootpath / test.partition("::")[0]).exists():
        return True
    return _is_asked_for(config, test) and not any(_is_within(test, own) for own in seen["unread"])


def _chooses_tests(config: pytest.Config) -> bool:
    """Whether this command line, and not the settings or a hook, may be why a collected test did not start."""
    choices = ("-k", "-m", "--deselect", "--lf", "--last-failed", "--sw", "--stepwise")
    return config.getoption("collectonly") or any(own.startswith(choices) for own in config.invocation_params.args)


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    """Dropping a limit raises it, so a lock's entry whose test is gone, or no longer checks it, fails the run."""
    config, seen = session.config, session.config.stash[SEEN]
    if hasattr(config, "workeroutput"):
        config.workeroutput["lastbit"] = {what: sorted(names) for what, names in seen.items()}
        return
    # A run that broke off may not have collected everything.
    if exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        return
    left_out = set() if session.testsfailed or _chooses_tests(config) else seen["collected"] - seen["started"]
    for name in sorted(_locked(config) - seen["held"]):
        test = name.partition(" # ")[0]
        if not _is_unchecked(config, name):
            if any(_is_within(test, own) for own in seen["skipped"] | seen["unread"]):
                print(f"\nlastbit: the limit of {name} was not checked, since its test was skipped")
            elif test in left_out:
                print(f"\nlastbit: the limit of {name} was not checked, since the settings or a hook deselect its test")
        elif raising := _raising(config, name):
            run(["lock", f"--folder={config.rootpath}", "--pytest=", *raising], Guests())
        else:
            advice = f"restore it, or run pytest --lastbit-raise {name!r} --lastbit-reason '...'"
            print(f"\nlastbit: no test checks the limit of {name} any more; {advice}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
