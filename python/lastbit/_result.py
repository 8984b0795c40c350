"""Results as objects."""

from typing import Any

#: The verdicts that are a pass. One that only `measured` is not: nothing bounded it.
PASSES = ("pass", "identical", "equivalent", "faster", "slower", "tie")
#: The same for an entry of the lock, whose status says more than its sweep's verdict.
HOLDS = ("holds", "improved", "drifted")


class Error(Exception):
    """Something could not be run. The message names the cause and the next step."""


class Result:
    """One result of a command. It has the JSON's fields as attributes, and prints as the command does.

    It is true only if it passed. A field that has no verdict of its own, such as `worst`, is always true.
    """

    def __init__(self, fields: dict[str, Any], text: str | None = None, run: dict[str, Any] | None = None) -> None:
        self._fields, self._text, self._run = fields, text, run

    def __getattr__(self, name: str) -> Any:
        if name not in self.__dict__.get("_fields", {}):
            raise AttributeError(f"a result has no `{name}`")
        return _wrapped(self._fields[name])

    def __dir__(self) -> list[str]:
        return [*self._fields, "assert_pass", "to_dict"]

    def __repr__(self) -> str:
        return repr(self._fields) if self._text is None else self._text.strip()

    def __bool__(self) -> bool:
        verdict = self._fields.get("verdict", "pass")
        if "status" in self._fields:
            return self._fields["status"] in HOLDS and verdict in (*PASSES, "measured")
        return verdict in PASSES

    def assert_pass(self) -> None:
        """Fails with the report unless it passed."""
        __tracebackhide__ = True
        if "verdict" not in self._fields:
            raise Error("that is a field of a result, and has no verdict; use the whole result")
        if not self:
            hint = "\nNothing bounds these results, so there is nothing to pass." if self.verdict == "measured" else ""
            raise AssertionError(f"{self!r}{hint}")

    def to_dict(self) -> dict[str, Any]:
        """The JSON's object."""
        return self._fields


class Results(list[Result]):
    """Several results, which print together as the command prints them. They are true only if all passed."""

    def __init__(self, document: dict[str, Any], text: str, status: int = 0) -> None:
        super().__init__(Result(fields, None, document) for fields in document["results"])
        self.document, self._text, self._status = document, text, status

    def __repr__(self) -> str:
        return self._text.strip()

    def __bool__(self) -> bool:
        return self._status == 0 and len(self) > 0 and all(self)

    def assert_pass(self) -> None:
        """Fails with the report unless all passed."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(repr(self))

    def only(self) -> Result:
        if len(self) != 1:
            raise Error(f"it gives {len(self)} results; choose one, with fn= or a single shape")
        return Result(self[0].to_dict(), self._text, self.document)


def _wrapped(value: Any) -> Any:
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Result(value) if isinstance(value, dict) else value
