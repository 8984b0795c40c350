"""The `lastbit` command."""

import argparse
import os
import signal
import sys

from . import _native
from ._command import WORKER


def main() -> int:
    parser = argparse.ArgumentParser(prog="lastbit", add_help=False, allow_abbrev=False)
    parser.add_argument("--dask")
    if any(arg.partition("=")[0] == "--dask" for arg in sys.argv):
        from ._shards import on_dask

        own, args = parser.parse_known_args()
        return on_dask(own.dask, args)
    # As for `python -m`, but after the installed packages.
    sys.path.append(os.getcwd())
    # The command hears Ctrl-C itself, and prints what it has found.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(sys.argv[1:], WORKER)


if __name__ == "__main__":
    sys.exit(main())
