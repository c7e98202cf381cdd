"""No option is dropped in silence."""
import json
import re
import subprocess

import pytest

from lab.sandbox import STAGE
from scene import A0, A1, A2

LISTS = {"--column", "--host", "--cluster", "--leaf", "--device", "--planes", "--fit", "--rotate", "--accept-key",
         "--skip", "--switch"}
FABRICMANAGER = "/usr/lib/one/opennebula-fabricmanager.rb"


def onefabric(*words):
    """Without an OpenNebula, since options are read first."""
    return subprocess.run([STAGE / "usr/bin/onefabric", *words], capture_output=True, text=True, timeout=60)


@pytest.mark.in_process("cli/test_command.c")
def test_every_option_adds_up_or_refuses_a_second_value():
    refused = set()
    for command in re.findall(r"^  ([a-z]+(?: [a-z]+)?) ", onefabric("--help").stdout, re.M):
        for option, text in re.findall(r"^  (--[a-z-]+)=(.*)", onefabric(*command.split(), "--help").stdout, re.M):
            if "may be repeated" in text:
                assert option in LISTS, command
                continue
            result = onefabric(*command.split(), f"{option}=1", f"{option}=2")
            assert result.returncode == 2 and f"{option} is given as both '1' and '2'" in result.stderr, command
            refused.add(f"{command} {option}")
    assert {"maintenance start --leaf", "wiring remove --device", "wiring import --cluster", "verify --vm",
            "tenant create --group", "gpumap --from"} <= refused


@pytest.mark.in_process("jobs/test_site.c")
def test_repeats_add_up_and_an_identical_one_passes(lab):
    def assigned():
        return json.loads(lab.onefabric("tenant", "list", "--json").stdout)["tenants"][0]["assignments"]

    def devices(*rails):
        return ["alice", "--host", "gpu01", *(f"--device={rail.address}" for rail in rails)]

    lab.undo.callback(lab.onefabric, "tenant", "release", "alice", "--host", "gpu01")
    lab.onefabric("tenant", "assign", *devices(A0, A1, A2, A0))
    assert assigned() == 3
    assert "is empty" in lab.onefabric("tenant", "release", *devices(A0), "--device=", check=False).stderr
    lab.onefabric("tenant", "release", *devices(A0, A1))
    assert assigned() == 1
    job = json.loads(lab.onefabric("capacity", "--fit=1x2", "--fit=1x4", "--json", check=False).stdout)["job"]
    assert sorted(part["gpus"] for part in job) == [2, 4]
    lab.onefabric("maintenance", "start", "--dry-run", "--dry-run", "--host=gpu01", "--host=gpu01")


@pytest.mark.parametrize("words, named", [
    ("--undo --run-on host", "--run-on"), ("--undo --leaf 192.0.2.21", "--leaf"),
    ("--check --accept-key SHA256:x", "--accept-key"), ("--rotate none --rotate token", "--rotate")])
@pytest.mark.in_process("jobs/test_site.c")
def test_setup_refuses_what_it_would_ignore(bare, words, named):
    result = bare.onefabric("setup", *words.split(), *([] if "--check" in words else ["--dry-run"]), check=False)
    assert result.returncode == 2 and named in result.stderr


def test_setup_says_when_there_is_nothing_to_rotate_or_to_accept(bare):
    result = bare.onefabric("setup", "--dry-run", "--rotate", "host-keys", "--run-on", "host", check=False)
    assert result.returncode == 1 and "--rotate host-keys has nothing to replace" in result.stdout
    result = bare.onefabric("setup", "--dry-run", "--accept-key", "SHA256:x", check=False)
    assert "--accept-key SHA256:x was not recorded" in result.stdout


@pytest.mark.parametrize("words, named", [
    ("--activate 1 --activate 2", "--activate"), ("--deactivate 1 --deactivate 2", "--deactivate"),
    ("--exec true --exec false", "--exec"), ("--audit --csv", "--csv")])
def test_the_hosts_command_drops_no_option(lab, words, named):
    result = lab.gpu01.node.run(FABRICMANAGER, *words.split(), check=False)
    assert result.returncode == 2 and named in result.stderr and not lab.gpu01.active_partitions()
