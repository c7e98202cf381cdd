"""The 'nv' command.  Patch files must be in YAML's JSON form.  Fault: set-delay (seconds).

'nv lab-lines' is the lab's own.  It takes the words of many a 'set' and 'unset' from standard input.
"""
import argparse
import json
import os
import socket
import sys
import time
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import quote, urlencode

from lab import faults
from lab.standins.nvue.client import request

# One pending revision for each user, whatever login made it.
PENDING = Path(f"/run/lock/nv-pending-{os.getuid()}")


def call(method: str, path: str, body: Any = None, root: str = "/nvue_v1") -> Any:
    status, reply = request(method, f"{root}{path}", body)
    if status >= 400:
        sys.exit(f"Error: {reply['detail']}")
    return reply


def as_nulls(tree: Any) -> Any:
    return {key: as_nulls(value) for key, value in tree.items()} if tree else None


def as_commands(tree: Any, words: str = "nv set") -> Iterator[str]:
    if isinstance(tree, dict) and tree:
        for key, value in tree.items():
            yield from as_commands(value, f"{words} {key}")
    else:
        yield words if tree == {} else f"{words} {tree}"


def pending() -> str:
    if not PENDING.exists():
        PENDING.write_text(next(iter(call("POST", "/revision"))))
        print(f"created [rev_id: {PENDING.read_text()}]")
    return f"/?rev={PENDING.read_text()}"


def patch(file: str) -> None:
    for item in json.loads(Path(file).read_text()):
        call("PATCH", pending(), item.get("set") or as_nulls(item["unset"]))


def type_lines(lines: list[list[str]]) -> None:
    time.sleep(float(faults.get(socket.gethostname(), "set-delay") or 0))
    call("POST", pending(), {"lines": lines}, "/lab/type")


def show(words: list[str]) -> None:
    """Only as JSON."""
    parser = argparse.ArgumentParser("nv show")
    parser.add_argument("path", nargs="+")
    parser.add_argument("-o", "--output", choices=["json"], required=True)
    parser.add_argument("--view")
    parser.add_argument("--applied", dest="rev", action="store_const", const="applied")
    options = vars(parser.parse_args(words))
    query = urlencode({name: options[name] for name in ("view", "rev") if options[name]})
    path = "/".join(quote(key, safe="") for key in options["path"])
    print(json.dumps(call("GET", f"/{path}?{query}"), indent=2))


def apply(options: list[str]) -> None:
    name = PENDING.read_text() if PENDING.exists() else next(iter(call("POST", "/revision")))
    answer = "yes" if {"-y", "--assume-yes"} & set(options) else "no"
    call("PATCH", f"/revision/{name}", {
        "state": "apply", "message": options[options.index("-m") + 1] if "-m" in options else "",
        "auto-prompt": {question: f"{question}_{answer}" for question in ("ays", "ignore_fail")}})
    while True:
        time.sleep(0.02)
        revision = call("GET", "/revision")[name]
        state, transition = revision["state"], revision["transition"]
        issues = "".join(f"\n  {issue['message']}" for issue in transition["issue"].values())
        if state.startswith("applied"):
            PENDING.unlink()
            print(f"{state} [rev_id: {name}]")
            return
        if "no config diff" in transition["progress"]:
            print(transition["progress"])
            return
        if state == "invalid":
            sys.exit(f"{transition['progress']} [rev_id: {name}]{issues}")
        if state.endswith(("_fail", "_error")) and state != "ignore_fail":
            # With exit status 0, as has been seen on real switches.
            print(f"{transition['progress']}{issues}")
            return


def run(words: list[str]) -> None:
    match words:
        case ["config", "show", "-o", "json"]:
            config = call("GET", "/?rev=applied&filled=false")
            headers = [{"header": config.pop("header")}] if "header" in config else []
            print(json.dumps([*headers, {"set": config}], indent=2))
        case ["config", "show", "-o", "commands"]:
            config = call("GET", "/?rev=applied&filled=false")
            print("\n".join(as_commands({key: value for key, value in config.items() if key != "header"})))
        case ["action", "clear", "interface", name, "link", "flap-protection", "violation"]:
            call("POST", f"/interface/{name}/link/flap-protection", {"@clear": {"state": "start"}})
            print("Action succeeded")
        case ["show", *rest]:
            show(rest)
        case ["set" | "unset", _, *_]:
            type_lines([words])
        case ["lab-lines"]:
            type_lines([line.split() for line in sys.stdin])
        case ["config", "patch", file]:
            patch(file)
        case ["config", "apply", *options]:
            apply(options)
        case ["config", "detach"]:
            PENDING.unlink(missing_ok=True)
        case ["config", "save"]:
            call("PATCH", "/revision/applied", {"state": "save"})
            print("saved")
        case ["config", "revision"]:
            print(f"{'Rev ID':22}{'State':19}{'Apply ID':22}Message\n{'-' * 20}  {'-' * 17}  {'-' * 20}  {'-' * 31}")
            for name, revision in call("GET", "/revision").items():
                apply_id = revision.get("last-apply", {}).get("apply-id", "")
                print(f"{name:22}{revision['state']:19}{apply_id:22}{revision.get('message', '')}")
        case _:
            sys.exit(f"Invalid Command: {' '.join(words)}")


def main() -> None:
    try:
        run(sys.argv[1:])
    except (ConnectionError, FileNotFoundError):
        sys.exit("Error: Could not connect to nvued.\nTo start nvued, use\n\n"
                 "    sudo systemctl start nvued")
