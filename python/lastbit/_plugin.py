"""The pytest fixture `ulp`, which keeps each test's limits in `lastbit.lock`."""

import json
import tomllib
from collections.abc import Callable, Generator
from typing import Any

import pytest

from ._command import Guests, Result, Target, pairs, run

#: The tests that were collected, those that passed, and the entries that were checked.
SEEN = pytest.StashKey[dict[str, set[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("lastbit")
    group.addoption("--lastbit-lock", action="store_true", help="measure, and write new limits to lastbit.lock")
    group.addoption("--lastbit-tighten", action="store_true", help="also lower the limits that the tests do not state")
    group.addoption("--lastbit-raise", action="append", default=[], metavar="NAME", help="let this entry promise less")
    group.addoption("--lastbit-reason", metavar="TEXT", help="why, for the reviewers who will read the lock")
    group.addoption("--lastbit-quick", action="store_true", help="search briefly, in place of each whole sweep")


def pytest_configure(config: pytest.Config) -> None:
    config.stash[SEEN] = {what: set[str]() for what in ("collected", "passed", "checked")}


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
        key, guests = request.node.nodeid + (f" # {name}" if name else ""), Guests(array=array)
        if key in own_names:
            pytest.fail("this test calls `ulp` more than once; give each call its own name=")
        own_names.add(key)
        config.stash[SEEN]["checked"].add(key)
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
        return results[-1]

    return check


def pytest_itemcollected(item: pytest.Item) -> None:
    item.config.stash[SEEN]["collected"].add(item.nodeid)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    item.config.stash[SEEN]["passed"].add(item.nodeid)


def pytest_sessionfinish(session: pytest.Session) -> None:
    """Dropping a limit raises it, so a lock's entry whose test is gone, or no longer checks it, fails the run."""
    config, seen = session.config, session.config.stash[SEEN]
    whole_files = (
        set()
        if any("::" in arg for arg in config.args) or config.getoption("lf", False)
        else {own.partition("::")[0] for own in seen["collected"]}
    )
    for name in sorted(_locked(config) - seen["checked"]):
        test, file = name.partition(" # ")[0], name.partition("::")[0]
        is_gone = not (config.rootpath / file).exists() or (file in whole_files and test not in seen["collected"])
        if not is_gone and test not in seen["passed"]:
            continue
        if raising := _raising(config, name):
            run(["lock", f"--folder={config.rootpath}", "--pytest=", *raising], Guests())
        else:
            advice = f"restore it, or run pytest --lastbit-raise {name!r} --lastbit-reason '...'"
            print(f"\nlastbit: no test checks the limit of {name} any more; {advice}")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
