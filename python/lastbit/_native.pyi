import os
from typing import Any, final

__version__: str

@final
class Cancellation:
    def cancel(self) -> None: ...

@final
class Outcome:
    exit_status: int
    json: str
    text: str
    result_texts: list[str]
    errors: list[BaseException]
    product: Any

@final
class Request:
    def __new__(cls, json: str) -> Request: ...
    @staticmethod
    def from_options(verb: str, options: str) -> Request: ...
    def to_json(self) -> str: ...
    def shard(self, number: int, count: int) -> Request: ...
    def run(
        self,
        *,
        worker: list[str] | None,
        cancellation: Cancellation | None,
        html: str | os.PathLike[str] | None = None,
        for_command: bool = False,
    ) -> Outcome: ...

def run_command(args: list[str], worker: list[str]) -> int: ...
def serve_if_worker() -> None: ...
def catalogue_name(name: str) -> str | None: ...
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
