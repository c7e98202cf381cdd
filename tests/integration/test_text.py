"""What tenants and operators type stays text, or is refused."""
import csv

import pytest

from lab import layout
from scene import A0, A1, LOW

NAMES = ["$(touch owned); `touch owned` && true", "{[swp1-4,7]} ' -- %s%n"]


def test_a_vms_name_and_attributes_go_nowhere(lab):
    for name, rail in zip(NAMES, [A0, A1]):
        vm = lab.boot("alice", rails=[rail], extra=f'NAME="{name}"\nSPX_VNI="{name}"\n')
        assert f"SPX_VNI '{name}' on the VM is ignored; 10100 applies" in lab.log(vm)
    lab.assert_fabric(alice=[A0, A1])
    assert not list(layout.ROOT.glob("nodes/*/var/lib/*/owned"))
    assert "touch" not in str(lab.leaf01.request("GET", "/nvue_v1/revision"))


@pytest.mark.parametrize("right, wrong, phrase", [
    (A0.port, "swp1s0-1", "is not one port"), (A0.port, "swp1s0,swp2s0", "is not one port"),
    (A0.port, "swp1s0; touch owned", "is not one port"), (A0.port, 'swp1s0\\":{}}', "is not one port"),
    (A0.port, "swp40", "has no such port"), (A0.port, "swp1", "broken out"),
    (A0.nic_ip, "$(touch owned)", "is not an IPv4 address"),
    ("192.0.2.21", "-oProxyCommand=touch owned", "is not an IP address"),
    (A0.address, "18:00.0; true", "without wiring")])
@pytest.mark.in_process("jobs/test_host_cases.c")
def test_wiring_that_is_not_one_port_is_refused(lab, right, wrong, phrase):
    lab.rewire(A0.wiring.replace(right, wrong) + A1.wiring)
    applies = lab.applies()
    assert phrase in lab.refused("alice", LOW, [A0])
    lab.settle()
    assert lab.applies() == applies
    lab.assert_fabric()


@pytest.mark.in_process("jobs/test_host_cases.c")
def test_a_report_stays_one_row_for_each_finding(lab):
    lab.rewire(A0.wiring.replace(A0.port, '=1+1,\\"\n[2J'))
    rows = list(csv.DictReader(lab.onefabric("verify", "--csv", "--host", 0, check=False).stdout.splitlines()))
    assert [row["DETAIL"].split("'")[1] for row in rows if row["DEVICE"] != "NVLink routes"] == ['=1+1," [2J']


@pytest.mark.parametrize("words", [
    ["activate", "3x"], ["activate", "4294967297"], ["activate", "1; true"], ["activate"],
    ["list", "--host", "gpu01; true"], ["list", "--cluster", "none"], ["list", "--json", "--csv"],
    ["list", "--force"], ["tenant"], ["tenant", "create", "alice", "--planes", "x"], []])
@pytest.mark.in_process("cli/test_command.c")
def test_wrong_use_exits_2(shared_scene, words):
    result = shared_scene.onefabric(*words, check=False)
    assert (result.returncode, result.stdout) == (2, "") and result.stderr
