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


def answer(host: str, action: str, arguments: object) -> object:
    if action == "lock":
        fcntl.flock(os.open(f"{DIRECTORY}/{host}.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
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
        print(json.dumps({"version": 1, "result": answer(host, request["action"], request["arguments"])}), flush=True)


if __name__ == "__main__":
    main()
    os._exit(0)
