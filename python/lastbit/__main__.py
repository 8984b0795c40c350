"""The `lastbit` command."""

import os
import signal
import sys

from . import _native
from ._running import WORKER


def main() -> int:
    # A `py:` target may be in the current folder, as for `python -m`, but installed packages come first.
    sys.path.append(os.getcwd())
    # The command handles Ctrl-C itself, and prints what it has found.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv[1:], WORKER)


if __name__ == "__main__":
    sys.exit(main())
