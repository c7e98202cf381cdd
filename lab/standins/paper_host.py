"""'host serve' for hosts that exist only as files.  Each is the address that SSH reached.

It replays what a real host of the lab answered when idle, and with all its GPUs in one partition.
A benchmark starts it a thousand times a minute, so it imports little and ends without Python's clean-up.
"""
import fcntl
import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DIRECTORY = "/var/lib/one/paper"


def load(name: str, absent: object) -> "Any":
    try:
        with open(f"{DIRECTORY}/{name}", "rb") as file:
            return json.load(file)
    except FileNotFoundError:
        return absent


def lock(host: str, seconds: int) -> bool:
    file, deadline = os.open(f"{DIRECTORY}/{host}.lock", os.O_CREAT | os.O_RDWR), time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except BlockingIOError:
            time.sleep(0.02)
    os.close(file)
    return False


def wait_for_libvirt(host: str, seconds: int) -> None:
    """It is frozen while HOST.hangs says so.  The real program ends a second after its time."""
    deadline = time.monotonic() + seconds + 1
    while load(f"{host}.hangs", False):
        os.close(os.open(f"{DIRECTORY}/{host}.hanging", os.O_CREAT))
        if time.monotonic() > deadline:
            sys.exit("libvirt or the Service VM does not answer; check them with virsh")
        time.sleep(0.2)


def answer(host: str, action: str, arguments: object) -> object:
    if action in ("lock", "renew"):
        return {}
    if action in ("set-grants", "set-partition"):
        with open(f"{DIRECTORY}/{host}.{action}", "w") as file:
            file.write(json.dumps(arguments))
        return {}
    time.sleep(load(f"delay.{action}", 0))
    recorded = load("busy" if load(f"{host}.set-partition", {}).get("active") else "idle", {})[action]
    if action == "inspect":
        recorded |= {"grants": load(f"{host}.set-grants", {}), "domains": load(f"{host}.domains", {})}
    return recorded


def main() -> None:
    host = os.environ["SSH_CONNECTION"].split()[2]
    for line in sys.stdin:
        request = json.loads(line)
        action, arguments = request["action"], request["arguments"]
        if action == "inspect":
            wait_for_libvirt(host, request["timeout"])
        if action == "lock" and not lock(host, arguments["wait"]):
            reply: dict[str, object] = {"error": "another change still holds its lock; try again", "code": "failed"}
        else:
            reply = {"result": answer(host, action, arguments)}
        print(json.dumps({"version": 1, **reply}), flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
