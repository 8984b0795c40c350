"""The exceptions: one class for each kind of error that the library has."""

from typing import ClassVar


class Error(Exception):
    """Something could not be run. The message names the cause and the next step."""

    #: The same name as in the JSON's `errors`.
    kind: ClassVar[str] = "internal"


class UsageError(Error):
    """An argument is wrong, is missing, or does not go with another."""

    kind = "usage"


class InputError(Error):
    """A file or an array does not hold what it should, or is over a limit."""

    kind = "input"


class ResourceError(Error):
    """The operating system refused a file, a folder, memory or a process."""

    kind = "system"


class BuildError(Error):
    """The code under test could not be compiled, found or loaded."""

    kind = "build"


class DeviceError(Error):
    """A device or its driver is missing, or failed."""

    kind = "device"


class TargetError(Error):
    """The code under test crashed, hung, or returned the wrong type or shape."""

    kind = "target"


class UnmatchedError(Error):
    """A kernel ran, but no recipe gives its bits."""

    kind = "unmatched"


class InternalError(Error):
    """One of lastbit's own checks on itself failed."""

    kind = "internal"


_CLASSES: dict[str, type[BaseException]] = {error.kind: error for error in Error.__subclasses__()}
_CLASSES["interrupted"] = KeyboardInterrupt

# Tracebacks and pickles then use the public names.
for _error in (Error, *Error.__subclasses__()):
    _error.__module__ = "lastbit"


def exception_of(kind: str, message: str) -> BaseException:
    """The native module calls this for each of the library's errors."""
    return _CLASSES[kind](message)
