"""NVSwitch partitions: by a VM, by hand, and with a Service VM that fails."""
import json

import pytest

from lab import layout
from lab.node import wait_for
from scene import A0, HIGH, LOW


def wait_for_monitoring(lab, path, values):
    wait_for(lambda: lab.cloud.monitored("gpu01", path) == values, f"{path} to be {values}")


@pytest.mark.in_process("planes/test_board_transactions.c")
def test_gpus_that_form_no_partition_are_told_which_would(lab):
    lab.configure("placement = off\n")
    log = lab.refused("alice", [8, 5], [A0])
    assert "0000:43:00.0 0000:52:00.0 (partition 5)" in log
    lab.assert_fabric()


def test_a_dead_service_vm_refuses_gpus_and_nothing_else(lab):
    lab.without_state_hooks()
    lab.stop_service_vm(lab.gpu01)
    log = lab.refused("alice", LOW, [A0], vnet="")
    assert "the Service VM one-fabricmanager is not running" in log
    assert set(lab.cloud.ports().values()) == {"spxpark down"}
    lab.act(lab.vms[0], "terminate", "DONE")
    lab.boot("alice", rails=[A0])
    result = lab.onefabric("list", check=False)
    assert result.returncode == 1 and result.stdout.count("Total supported partitions") == 1
    assert "host gpu01: the Service VM" in result.stderr


@pytest.mark.parametrize("fault, phrase", [
    ("down", "Fabric Manager is not running"), ("starting", "still starting"),
    ("training", "NVLink training failed"), ("deaf", "its list does not show it"),
    ("hang", "Service VM"), ("garbage", "instead of a partition list"), ("flood", "nv-partitioner")])
def test_a_failing_fabric_manager_refuses_the_boot(lab, fault, phrase):
    if fault in ("starting", "hang"):
        lab.configure("service_vm_timeout = 10\n")
    lab.without_state_hooks()
    lab.gpu01.in_service_vm(f"echo {fault} >/fm/fault")
    assert phrase in lab.refused("alice", LOW, vnet="")
    lab.assert_fabric()


def test_a_boot_waits_for_a_fabric_manager_that_does_not_listen_yet(lab):
    host = lab.gpu01
    host.in_service_vm("rm -f /var/lib/nvidia-lab/active; echo late >/fm/fault")
    vm = lab.launch("alice", LOW)
    wait_for(lambda: host.in_service_vm("ls /var/lib/nvidia-lab/active"), "the question whether its unit runs")
    host.in_service_vm("rm /fm/fault")
    lab.one.wait(vm, "RUNNING")
    lab.assert_fabric(gpu01=[1])


def test_gpus_are_reset_before_their_activation_but_never_under_a_domain(lab):
    files = {module: lab.gpu01.node.path(f"/sys/bus/pci/devices/0000:{bus}:00.0/reset")
             for module, bus in layout.GPU_BUSES.items()}

    def take_resets():
        modules = [module for module, file in sorted(files.items()) if file.read_text() == "1\n"]
        for file in files.values():
            file.write_text("")
        return modules

    lab.onefabric("activate", 5, "--host", 0)
    assert take_resets() == []
    lab.configure("gpu_reset = on\n")
    lab.boot("alice", LOW)
    lab.settle()
    assert take_resets() == LOW
    lab.gpu01.in_service_vm("rm /fm/active/1")
    lab.onefabric("sync")
    assert take_resets() == []
    files[6].unlink()
    files[6].mkdir()
    lab.undo.callback(files[6].touch, 0o200)
    lab.undo.callback(files[6].rmdir)
    refusal = lab.onefabric("activate", 6, "--host", 0, check=False).stderr
    assert "could not be reset" in refusal and layout.GPU_BUSES[6] in refusal
    lab.assert_fabric(gpu01=[1, 5])


def test_a_map_file_wins_over_smbios_and_a_wrong_one_is_not_used(lab):
    swapped = dict(zip(HIGH + LOW, layout.GPU_BUSES.values()))
    text = "".join(f"{module};{bus.upper()}:00.0\r\n" for module, bus in swapped.items())
    lab.gpu01.node.write("/etc/one/onefabric/gpumap", f"\ufeffModule;Address\r\n{text}")
    lab.boot("alice", LOW)
    lab.assert_fabric(gpu01=[2])
    lab.gpu01.node.write("/etc/one/onefabric/gpumap", text.replace("1B", "18"))
    assert "where there is no NVIDIA GPU" in lab.refused("alice", HIGH)


@pytest.mark.in_process("planes/test_board_transactions.c")
def test_manual_activation_waits_for_the_operator(lab):
    lab.configure("activation = manual\n")
    assert "onefabric activate 1 --host 0" in lab.refused("alice", LOW)
    lab.onefabric("activate", 1, "--host", "gpu01")
    lab.one.call("vm.recover", lab.vms[0], 2)
    lab.one.wait(lab.vms[0], "RUNNING")
    lab.act(lab.vms[0], "terminate", "DONE")
    lab.settle()
    lab.assert_fabric(gpu01=[1])


@pytest.mark.in_process("planes/test_board_transactions.c")
def test_a_partition_activated_by_hand_stays_until_deactivated_by_hand(lab):
    lab.onefabric("activate", 1, "--host", 0)
    assert "already active" in lab.onefabric("activate", 1, "--host", 0).stdout
    vm = lab.boot("alice", LOW)
    for words, phrase in [(["activate", 0], "partition 1 (used by one-"), (["deactivate", 1], "--force")]:
        result = lab.onefabric(*words, "--host", 0, check=False)
        assert result.returncode == 1 and phrase in result.stderr
    lab.act(vm, "terminate", "DONE")
    lab.onefabric("sync")
    lab.assert_fabric(gpu01=[1])
    assert "activated by hand" in lab.refused("bob", [1, 3])
    lab.onefabric("deactivate", 1, "--cluster", "default")
    lab.onefabric("sync")
    lab.assert_fabric()
    assert [(r["host"], r["before"], r["after"]) for r in lab.audit(lab.frontend)
            if r["actor"] == "oneadmin@frontend" and r["result"] == "done"][0] == (
        "gpu01", "inactive", "active")


def test_list_and_activate_print_what_scripts_expect(lab):
    assert lab.onefabric("activate", 1, "--host", 0).stdout.splitlines() == [
        "Executing on 1 host(s).",
        "Command: /usr/lib/one/opennebula-fabricmanager.rb --activate 1", "",
        "--- [Host 0: gpu01] (remote) ---",
        "Executing inside FabricManager VM: nv-partitioner -o 1 -p '1'",
        "Successfully connected to Fabric Manager at 127.0.0.1",
        "Successfully sent activation request for partition 1", ""]
    assert "1              4              1, 2, 3, 4               18                  ACTIVE" in (
        lab.onefabric("list").stdout.splitlines())
    assert '1,4,"1 2 3 4",18,ACTIVE' in lab.onefabric("list", "--csv").stdout.splitlines()
    table = [line.split() for line in lab.onefabric("list", "--plain").stdout.splitlines()]
    assert len(table) == 31 and table[2][:3] + table[2][-2:] == ["gpu01", "0", "1", "ACTIVE", "true"]
    hosts = json.loads(lab.onefabric("list", "--json").stdout)["hosts"]
    assert [[p["id"] for p in host["partitions"] if p["active"]] for host in hosts] == [[1], []]


def test_monitoring_follows_each_change_at_once(lab):
    vm = lab.boot("alice", LOW)
    wait_for_monitoring(lab, "NVSWITCH_PARTITION/PARTITION_ID", ["1"])
    assert {node.tag: node.text for node in lab.one.info("host", 0).find("TEMPLATE/NVSWITCH_PARTITION")} == {
        "NUM_GPUS": "4", "PARTITION_GPU_IDS": "1 2 3 4", "PARTITION_ID": "1", "PARTITION_STATUS": "ACTIVE",
        "PARTITION_GPU_ADDR": "0000:c3:00.0 0000:df:00.0 0000:d1:00.0 0000:9d:00.0"}
    assert len(lab.cloud.monitored("gpu01", "ONEFABRIC_PARTITION")) == 15
    lab.act(vm, "poweroff", "POWEROFF")
    wait_for_monitoring(lab, "NVSWITCH_PARTITION", [])


def test_forceupdate_shows_a_change_behind_our_back_and_a_dead_fabric_manager(lab):
    lab.gpu01.in_service_vm("nv-partitioner -o 1 -p 5")
    lab.one.force_update(0)
    wait_for_monitoring(lab, "NVSWITCH_PARTITION/PARTITION_ID", ["5"])
    lab.gpu01.in_service_vm("echo down >/fm/fault")
    lab.one.force_update(0)
    wait_for_monitoring(lab, "ONEFABRIC_NVSWITCH_STATE", ["DOWN"])
    assert lab.cloud.monitored("gpu01", "NVSWITCH_PARTITION") == []
