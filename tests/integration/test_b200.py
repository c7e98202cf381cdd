"""A B200 host: its bridge, nvlsm before Fabric Manager, and its own table of partitions."""
import json
import re

import pytest

from lab import service_vm
from lab.b200 import B200, b200_template
from lab.layout import BRIDGE, GPU_BUSES, address
from lab.node import wait_for

TABLE = {2: [1, 2, 3, 4], 3: [5, 6, 7, 8], 4: [1, 2], 5: [3, 4], 6: [5, 6], 7: [7, 8],
         **{module + 7: [module] for module in GPU_BUSES}}
DRIVER = "570.148.08"


@pytest.fixture
def b200(lab):
    host = B200(lab.cloud)
    host.deliver()
    lab.afterwards.callback(host.take_away)
    return host


def modules_of(lab, vm_id):
    held = [node.text for node in lab.one.info("vm", vm_id).findall("TEMPLATE/PCI/SHORT_ADDRESS")]
    return [module for module, bus in GPU_BUSES.items() if address(bus) in held]


def script(host, *words):
    return host.node.run(service_vm.SCRIPT, *words, user="oneadmin", check=False)


def doctor(lab, host):
    return json.loads(lab.onefabric("doctor", "--host", host.name, "--json", check=False).stdout)["hosts"][0]


def test_a_b200_host_boots_vms_of_4_2_1_and_1_gpus(lab, b200):
    b200.start_service_vm()
    passed = re.findall(r"<source>\s*<address domain='0x(\w+)' bus='0x(\w+)' slot='0x(\w+)' function='0x(\w)'",
                        b200.virsh("dumpxml", service_vm.NAME).stdout)
    assert ["{}:{}:{}.{}".format(*fields) for fields in passed] == list(BRIDGE)
    b200.join()
    assert lab.cloud.monitored(b200.name, "ONEFABRIC_NVSWITCH_BRIDGE") == [" ".join(BRIDGE)]
    assert lab.cloud.monitored(b200.name, "ONEFABRIC_GUEST_DRIVER") == [DRIVER]

    lab.vms += [lab.cloud.request(user, b200_template(gpus))
                for user, gpus in [("alice", 4), ("bob", 2), ("alice", 1), ("bob", 1)]]
    wait_for(lambda: all(map(lab.cloud.runs, lab.vms)), "the four VMs", 300)
    lab.settle()
    held = [modules_of(lab, vm_id) for vm_id in lab.vms]
    assert list(map(len, held)) == [4, 2, 1, 1]
    assert sorted(TABLE[number] for number in b200.active_partitions()) == sorted(held)
    assert b200.take_resets() == list(GPU_BUSES)

    result = lab.onefabric("verify", "--host", b200.name)
    assert f"the NVLink routes of {b200.name}: this board gives no routing matrix" in result.stdout
    assert doctor(lab, b200)["status"] == "ok"


@pytest.mark.slow
def test_what_the_image_of_a_b200_lacks_is_named(lab, b200):
    assert "--find-bridge" in script(b200, "--start").stderr
    assert "only root" in script(b200, "--find-bridge").stderr
    b200.node.run(service_vm.SCRIPT, "--find-bridge")
    b200.leave_out_of_image("nvlsm", "mlx5_ib", "libibumad3")
    result = script(b200, "--start")
    assert result.returncode == 1 and "ib_umad" not in result.stderr
    for words in ("the package nvlsm", "the package libibumad3", "the kernel module mlx5_ib", "linux-modules-extra"):
        assert words in result.stderr
    report = json.loads(b200.node.run("onefabric", "doctor", "--local", "--json", user="oneadmin", check=False).stdout)
    assert report["hosts"][0]["cause"] == "image-incomplete"


@pytest.mark.slow
def test_the_service_vm_of_a_b200_comes_back_without_a_reset_of_held_gpus(lab, b200):
    b200.start_service_vm()
    b200.join()
    lab.boot("alice", [5, 6], host=b200.name)
    assert "for the Service VM alone" in lab.refused("bob", host=b200.name,
                                                     extra='PCI=[SHORT_ADDRESS="0000:05:00.3"]\n')
    assert (b200.active_partitions(), b200.take_resets()) == ([6], [5, 6])
    assert "(Code: -17)" in b200.in_service_vm("nv-partitioner -o 1 -p 6")

    b200.in_service_vm("kill $(cat /run/nvlsm.lab-pid)")
    wait_for(lambda: b200.in_service_vm("cat /fm/fault") == "down\n", "the unit to end")
    report = doctor(lab, b200)
    assert report["cause"] == "nvlsm-down" and not report["findings"][0]["next"].endswith("--restart")
    assert script(b200, "--start").returncode == 0
    assert (b200.active_partitions(), b200.take_resets()) == ([6], [])

    # Whoever boots it, the guest starts nvlsm by itself.
    b200.virsh("destroy", service_vm.NAME)
    b200.virsh("start", service_vm.NAME)
    wait_for(lambda: "\n6,2," in script(b200, "--list", "--csv").stdout, "Fabric Manager")
    assert b200.active_partitions() == []
    assert script(b200, "--restore").returncode == 0
    assert (b200.active_partitions(), b200.take_resets()) == ([6], [])
