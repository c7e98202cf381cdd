"""Switchable faults and delays: a file for each, so that any process in the lab can see it."""
from typing import Optional

from lab.layout import FAULTS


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
