"""Runs a command as one of the calls that faults.counted_call() counts."""
import subprocess
import sys

from lab import faults


def main() -> None:
    with faults.counted_call(True) as refused:
        status = 1 if refused else subprocess.call(sys.argv[1:])
    sys.exit(status)
