"""The program that string targets run in, so that their crashes are survived. Its order comes on standard input."""

import os
import sys

from . import _native

if __name__ == "__main__":
    # A `py:` target may be in the current folder, as for `python -m`, but installed packages come first.
    sys.path.append(os.getcwd())
    _native.serve_if_worker()
    sys.exit("only lastbit itself starts this module")
