"""The pytest fixture `ulp`, which keeps each test's limits in `lastbit.lock`."""

import ast
import json
import tomllib
from collections.abc import Generator
from dataclasses import asdict, dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from . import _native
from ._callables import RunCallables, Target, are_callables
from ._options import ArrayLibrary, Device, FilePath, Format, Range, Words, given_options, request_of, warn_of_unused
from ._result import Results
from ._running import run
from .results import CheckResult


@dataclass
class Seen:
    """What the run saw, as sets of node ids, which xdist's workers send to their controller."""

    #: Tests that were collected, and files that were.
    collected: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    #: Files and folders that were not, because of an error or a conditional skip.
    unread: set[str] = field(default_factory=set)
    #: Tests that always skip, and tests that skipped on a condition.
    disabled: set[str] = field(default_factory=set)
    skipped: set[str] = field(default_factory=set)
    #: Tests that started, and those of them that ran without failing the run.
    started: set[str] = field(default_factory=set)
    ran: set[str] = field(default_factory=set)
    #: The names of the lock's entries whose limits held.
    held: set[str] = field(default_factory=set)
    #: The names of those that `--lastbit-raise` was applied to.
    raised: set[str] = field(default_factory=set)


SEEN = pytest.StashKey[Seen]()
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
    config.stash[SEEN] = Seen()
    names, reason = config.getoption("lastbit_raise"), config.getoption("lastbit_reason")
    if names and not (reason or "").strip():
        raise pytest.UsageError("--lastbit-raise needs --lastbit-reason; add that too")
    if reason is not None and not names:
        raise pytest.UsageError("--lastbit-reason needs --lastbit-raise; add that too")
    if config.getoption("lastbit_quick") and (config.getoption("lastbit_lock") or config.getoption("lastbit_tighten")):
        config.issue_config_time_warning(UserWarning("--lastbit-quick has no effect when writing the lock"), 2)


def _locked(config: pytest.Config) -> set[str]:
    """The names of the lock's entries that belong to tests."""
    path = config.rootpath / "lastbit.lock"
    entries = tomllib.loads(path.read_text("utf-8-sig")).get("entry", {}) if path.exists() else {}
    return {name for name, entry in entries.items() if entry.get("pytest")}


def _raise_options(config: pytest.Config, name: str) -> dict[str, Any]:
    """The options of `lock` that let this entry promise less, if the command line asks for that."""
    if name not in config.getoption("lastbit_raise"):
        return {}
    config.stash[SEEN].raised.add(name)
    return {"raise": name, "reason": config.getoption("lastbit_reason")}


def _suite_request(
    verb: str, config: pytest.Config, entries: list[dict[str, Any]], options: dict[str, Any]
) -> _native.Request:
    """A `lock` or a `check` with these entries in place of a `lastbit.toml`."""
    return request_of(verb, {"folder": config.rootpath, **options}, pytest=entries)


class Ulp:
    """The type of the fixture `ulp`."""

    def __init__(self, config: pytest.Config, test: str) -> None:
        self._config = config
        self._test = test
        self._names_used: set[str] = set()

    def __call__(
        self, target: Target, *, name: str | None = None,
        limit: float | str | None = None, abs_limit: float | str | None = None, spec: FilePath | None = None,
        fn: str | None = None, format: Format = None, from_: Format = None, range: Range | None = None,
        allow: Words | None = None, rounding: str | None = None, saturate: bool = False, math: str | None = None,
        array: ArrayLibrary | None = None, device: Device = None, abi: str | None = None, call: str | None = None,
        half: str | None = None, cc: Words | None = None, cflags: Words | None = None, timeout: str | None = None,
        budget: float | str | None = None, seed: int | None = None, threads: int | None = None,
    ) -> CheckResult:  # fmt: skip
        """Holds a function to its limit in the lock. The keywords are the keys of an entry in `lastbit.toml`."""
        keywords = {key: value for key, value in locals().items() if key not in ("self", "target", "name")}
        __tracebackhide__ = True
        entry_name = f"{self._test} # {name}" if name else self._test
        if entry_name in self._names_used:
            pytest.fail("this test calls `ulp` more than once; give each call its own name=")
        self._names_used.add(entry_name)
        callables = RunCallables()
        target_name = callables.add(target)
        callables.take_keywords(keywords)
        if are_callables([target_name]):
            warn_of_unused(keywords, ["half", "cc"], "on a callable")
        # A lock records each key that an entry has, so a switch that is off is left out.
        keywords["saturate"] = None if saturate is False else saturate
        options = {
            key: [json.dumps(value) if isinstance(value, bool) else value for value in values]
            for key, values in given_options(keywords).items()
        }
        request = self._request({"name": entry_name, "target": target_name, "options": options})
        outcome = run(request, callables, calls_from_threads=True)
        if outcome.exit_status:
            pytest.fail(outcome.text.strip())
        self._config.stash[SEEN].held.add(entry_name)
        return Results.of(outcome, CheckResult)[-1]

    def _request(self, entry: dict[str, Any]) -> _native.Request:
        __tracebackhide__ = True
        config = self._config
        tighten = config.getoption("lastbit_tighten")
        raising = _raise_options(config, entry["name"])
        if config.getoption("lastbit_lock") or tighten or raising:
            return _suite_request("lock", config, [entry], {"tighten": tighten, **raising})
        if entry["name"] not in _locked(config):
            pytest.fail(f"lastbit.lock has no limit for {entry['name']}; run pytest --lastbit-lock")
        return _suite_request("check", config, [entry], {"quick": config.getoption("lastbit_quick")})


@pytest.fixture
def ulp(request: pytest.FixtureRequest) -> Ulp:
    """`ulp(f, ...)` holds a function to its limit in `lastbit.lock`. Several calls in one test each need a `name`."""
    return Ulp(request.config, request.node.stash.get(NAME, request.node.nodeid))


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
    tests = [node for node in ast.walk(module) if isinstance(node, ast.FunctionDef) and node.name == name]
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
    if not report.passed:
        collector.config.stash[SEEN].unread.add(collector.nodeid)
    elif isinstance(collector, pytest.File):
        collector.config.stash[SEEN].files.add(collector.nodeid)
    return report


def pytest_itemcollected(item: pytest.Item) -> None:
    item.stash[NAME] = item.nodeid
    item.config.stash[SEEN].collected.add(item.nodeid)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    seen = item.config.stash[SEEN]
    name = item.stash.get(NAME, item.nodeid)
    seen.started.add(name)
    if hasattr(report, "wasxfail") or (report.when == "call" and report.passed):
        seen.ran.add(name)
    elif report.skipped and (item.get_closest_marker("skip") or _always_skips(report)):
        seen.disabled.add(name)
    elif report.skipped:
        seen.skipped.add(name)
    return report


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    for what, names in getattr(node, "workeroutput", {}).get("lastbit", {}).items():
        getattr(node.config.stash[SEEN], what).update(names)


def _is_within(node: str, outer: str) -> bool:
    return outer in (node, "", ".") or node.startswith((f"{outer}/", f"{outer}::", f"{outer}["))


def _is_asked_for(config: pytest.Config, test: str) -> bool:
    """Whether the run would have collected this test, if it were still there."""
    file = test.partition("::")[0]
    here = config.invocation_params.dir
    path = config.rootpath / file
    # A test that the settings ignore never runs, and so counts as gone. One that this command line ignores does not.
    given = " ".join(config.invocation_params.args)
    ignored = [here / place for place in config.getoption("ignore") or () if place in given]
    globs = [here / glob for glob in config.getoption("ignore_glob") or () if glob in given]
    is_ignored = any(path.is_relative_to(place.resolve()) for place in ignored) or any(
        fnmatch(str(place), str(glob)) for place in (path, *path.parents) for glob in globs
    )
    if is_ignored or config.getoption("lf", False):
        return False
    if config.args_source != pytest.Config.ArgsSource.ARGS and here == config.rootpath:
        return True

    def covers(argument: str) -> bool:
        place, _, inner = argument.partition("::")
        if inner:
            return (here / place).resolve() == path.resolve() and _is_within(test, f"{file}::{inner}")
        is_module = config.getoption("pyargs") and file in config.stash[SEEN].files
        return is_module or path.resolve().is_relative_to((here / place).resolve())

    return any(map(covers, config.args))


def _is_unchecked(config: pytest.Config, name: str) -> bool:
    """Whether an entry that did not hold in this run has no test that could fail for it."""
    seen = config.stash[SEEN]
    test = name.partition(" # ")[0]
    if test in seen.collected:
        given = " ".join(config.invocation_params.args)
        deselected_by_settings = tuple(prefix for prefix in config.getoption("deselect") or () if prefix not in given)
        return test in seen.ran or test in seen.disabled or test.startswith(deselected_by_settings)
    if not (config.rootpath / test.partition("::")[0]).exists():
        return True
    return _is_asked_for(config, test) and not any(_is_within(test, node) for node in seen.unread)


def _chooses_tests(config: pytest.Config) -> bool:
    """Whether this command line, and not the settings or a hook, may be why a collected test did not start."""
    choices = ("-k", "-m", "--deselect", "--lf", "--last-failed", "--sw", "--stepwise")
    return config.getoption("collectonly") or any(arg.startswith(choices) for arg in config.invocation_params.args)


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    """Fails the run for each limit whose test is gone or no longer checks it, since that promises less than before."""
    config = session.config
    seen = config.stash[SEEN]
    if hasattr(config, "workeroutput"):
        config.workeroutput["lastbit"] = {what: sorted(names) for what, names in asdict(seen).items()}
        return
    # A run that broke off may not have collected everything.
    if exitstatus in (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR):
        return
    left_out = set() if session.testsfailed or _chooses_tests(config) else seen.collected - seen.started
    for name in sorted(_locked(config) - seen.held):
        test = name.partition(" # ")[0]
        if not _is_unchecked(config, name):
            if any(_is_within(test, node) for node in seen.skipped | seen.unread):
                print(f"\nlastbit: the limit of {name} was not checked, since its test was skipped")
            elif test in left_out:
                print(f"\nlastbit: the limit of {name} was not checked, since the settings or a hook deselect its test")
        elif raising := _raise_options(config, name):
            run(_suite_request("lock", config, [], raising))
        else:
            advice = f"restore it, or run pytest --lastbit-raise {name!r} --lastbit-reason '...'"
            print(f"\nlastbit: no test checks the limit of {name} any more; {advice}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
    for name in sorted(set(config.getoption("lastbit_raise")) - seen.raised):
        print(f"\nlastbit: --lastbit-raise {name!r} matches no entry of this run; see the names in lastbit.lock")
        session.exitstatus = pytest.ExitCode.USAGE_ERROR
