from typing import Any, final

__version__: str

@final
class Run:
    def __new__(cls, in_process: bool) -> Run: ...
    def run(self, args: list[str], worker: list[str]) -> tuple[int, str, str]: ...
    def cancel(self) -> None: ...

def main(args: list[str], worker: list[str]) -> int: ...
def catalogued(name: str) -> tuple[str, str] | None: ...
def format_names(name: str) -> tuple[str, list[str]] | None: ...
def surely_close(
    actual: tuple[Any, str],
    expected: tuple[Any, str],
    atol: float,
    rtol: float,
    shrinks_for: str | None,
    equal_nan: bool,
) -> bool: ...
def default_atol(expected: tuple[Any, str], atol: float, format: str) -> float: ...
def diff(
    actual: tuple[Any, str],
    expected: tuple[Any, str],
    truth: tuple[Any, str] | None,
    within: tuple[float, float] | None,
    steps: int | None,
    exact: bool,
) -> tuple[str, str]: ...
