"""The tutorial's commands, as they are written there, print what it shows."""
import re
import time

import pytest

from lab.node import sh, write
from lab.sandbox import CHECKOUT

pytestmark = [pytest.mark.stock, pytest.mark.pod(blank=True), pytest.mark.slow]

# What differs from run to run.
VARYING = r"SHA256:\S+|\d{4}-\d\d-\d\dT\S+|hook:\w+|\d+ in order|time \d+ms|\d+ s\b|\S+ errors a second"
# These change nothing, and a reader would try them again while a VM starts or a route spreads.
PATIENT = r"onefabric (status|verify|links|log|setup --check)|lab vm "


def steps():
    """Each command, with the lines below it."""
    text = (CHECKOUT / "docs/tutorial.md").read_text()
    found = re.findall(r"(?m)^    (?:\$ (.*)|(\./dev .*))\n((?:(?:    (?!\$ |\./dev ).*)?\n)*)", text)
    return [(typed or bare, shown) for typed, bare, shown in found if not re.match(r"\./dev lab (up|down)", bare)]


def plain(text):
    return [" ".join(re.sub(VARYING, "", line).split()) for line in text.splitlines() if line.strip()]


def missing(shown, said):
    patterns = {line: ".*".join(map(re.escape, line.split("..."))) for line in plain(shown) if line != "..."}
    return [line for line, pattern in patterns.items() if not any(re.fullmatch(pattern, own) for own in plain(said))]


def test_the_tutorial_goes_from_a_plan_to_two_tenants(shared_scene, tmp_path):
    write(tmp_path / "dev", f'#!/bin/sh\nshift\ncd {CHECKOUT}\nexec python3 -m lab within "$@"\n', 0o755)
    # LeakSanitizer cannot inspect a process that may become root again.
    shared_scene.frontend.write("/etc/sudo-environment", "LSAN_OPTIONS=detect_leaks=0\n")
    shared_scene.frontend.run("sh", "-c", "echo Defaults env_file=/etc/sudo-environment >>/etc/sudoers")
    assert "pod plan" in steps()[0][0]
    for command, shown in steps():
        deadline = time.monotonic() + (90 if re.search(PATIENT, command) else 0)
        while True:
            result = sh("env", "-C", tmp_path, "sh", "-c", f"exec 2>&1; {command}", check=False)
            if not missing(shown, result.stdout) or time.monotonic() > deadline:
                break
        assert not missing(shown, result.stdout), f"{command}\n{result.stdout}"
        assert shown.strip() or result.returncode == 0, f"{command}\n{result.stdout}"
        shared_scene.settle()
