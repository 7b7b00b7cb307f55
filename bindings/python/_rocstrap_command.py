"""The `rocstrap` script of the wheel. It lies outside the package so that it starts without importing that."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "rocstrap/_native/bin/rocstrap"), sys.argv)
