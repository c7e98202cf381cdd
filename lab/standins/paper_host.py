"""'host serve' for hosts that exist only as files.  Each is the address that SSH reached.

It replays what a real host of the lab answered when idle, and with all its GPUs in one partition.
"""
import fcntl
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

DIRECTORY = Path("/var/lib/one/paper")


def load(name: str, absent: Any) -> Any:
    path = DIRECTORY / name
    return json.loads(path.read_text()) if path.exists() else absent


def answer(host: str, action: str, arguments: dict[str, Any]) -> Any:
    if action == "lock":
        fcntl.flock(os.open(DIRECTORY / f"{host}.lock", os.O_CREAT | os.O_RDWR), fcntl.LOCK_EX)
        return {}
    if action in ("set-grants", "set-partition"):
        (DIRECTORY / f"{host}.{action}").write_text(json.dumps(arguments))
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
