"""Input past its limit is refused within a cap on memory.  Most of it never ends, so it cannot have been read."""
import pytest

from lab import faults
from lab.standins.oned.drivers import REMOTES

# A sanitizer needs more address space than any cap.
pytestmark = pytest.mark.static
CAP = "ulimit -d 900000; "
HEADER = "echo Host,PCI,NIC IP,Leaf,Port"
COMMANDS = {
    "yes | ONEFABRIC_CONF=/dev/stdin onefabric status": "limit of 1 MiB",
    "yes | onefabric gpumap --from -": "limit of",
    "yes | onefabric wiring import -": "limit of 32 MiB",
    f"({HEADER}; yes a,b,c,d,e | head -n 3000000) | onefabric wiring import -": "131072 rows",
    f"({HEADER}; yes , | head -n 9000000 | tr -d '\\n') | onefabric wiring import -": "no rows"}


def capped(node, script):
    result = node.run("sh", "-c", CAP + script, user="oneadmin", check=False)
    return result.returncode, result.stdout + result.stderr


def test_files(bare):
    for script, complaint in COMMANDS.items():
        status, said = capped(bare.frontend, script)
        assert status == 2 and complaint in said, script


def test_what_a_host_is_sent(bare):
    assert capped(bare.gpu01.node, f"yes | {REMOTES}/vnm/dummy/pre.d/50-onefabric") == (
        0, "onefabric: warning: cannot read the hook's input\n")
    status, said = capped(bare.gpu01.node, f"yes | tr -d '\\n' | {REMOTES}/onefabric/host serve")
    assert status == 2 and "limit of 1 MiB" in said


@pytest.mark.parametrize("machine, complaint", [("frontend", "limit of 256 MiB"), ("leaf01", "limit of 32 MiB")])
def test_an_endless_reply(lab, machine, complaint):
    faults.turn_on(machine, "flood")
    status, said = capped(lab.frontend, "onefabric verify")
    assert status == 3 and complaint in said


def test_an_endless_answer_of_a_host(lab):
    lab.replace(lab.gpu01.node, f"{REMOTES}/onefabric/host", "#!/bin/sh\nyes | tr -d '\\n'\n")
    status, said = capped(lab.frontend, "onefabric verify --host gpu01")
    assert status == 3 and "limit of 32 MiB" in said
