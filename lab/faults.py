"""Switchable faults and delays: a file for each, so that any process in the lab can see it."""
import os
import signal
from contextlib import contextmanager, suppress
from typing import BinaryIO, Iterator, Optional

from lab.layout import FAULTS

CALLS = FAULTS / "calls"
VICTIM = FAULTS / "victim"


def turn_on(node: str, name: str, value: object = "on") -> None:
    (FAULTS / f"{node}.{name}").write_text(str(value))


def turn_off(node: str, name: str) -> None:
    (FAULTS / f"{node}.{name}").unlink(missing_ok=True)


def clear() -> None:
    for path in FAULTS.iterdir():
        path.unlink(missing_ok=True)


def get(node: str, name: str) -> Optional[str]:
    """The fault's value, if it is on.  The value "once" turns it off again."""
    try:
        value = (FAULTS / f"{node}.{name}").read_text()
    except FileNotFoundError:
        return None
    if value == "once":
        turn_off(node, name)
    return value


def runs_of(hook: str) -> range:
    """The front-end's faults skip-HOOK and repeat-HOOK, for pre, post, clean and state."""
    return range(0 if get("frontend", f"skip-{hook}") else 2 if get("frontend", f"repeat-{hook}") else 1)


def flood(node: str, client: BinaryIO) -> None:
    """An HTTP reply that goes on for as long as that fault is on."""
    with suppress(ConnectionError):
        client.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while get(node, "flood"):
            client.write(b" " * (1 << 20))


def cut_call(number: int, how: str) -> None:
    """Has the call of that number, to any stand-in, "fail", or "kill" the process in VICTIM once it is done."""
    CALLS.touch()
    CALLS.chmod(0o666)
    turn_on("lab", "cut", f"{number} {how}")


def stop_counting() -> int:
    turn_off("lab", "cut")
    count = CALLS.stat().st_size
    CALLS.unlink()
    return count


@contextmanager
def counted_call(counts: bool) -> Iterator[bool]:
    """Around the handling of one call.  Gives whether to refuse it."""
    how = ""
    if counts and (cut := get("lab", "cut")):
        with suppress(FileNotFoundError), open(os.open(CALLS, os.O_WRONLY | os.O_APPEND), "ab", 0) as calls:
            calls.write(b".")
            how = cut.split()[1] if calls.tell() == int(cut.split()[0]) else ""
    yield how == "fail"
    if how == "kill":
        with suppress(ProcessLookupError):
            os.kill(int(VICTIM.read_text()), signal.SIGKILL)
