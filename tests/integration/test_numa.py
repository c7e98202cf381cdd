"""OpenNebula's recommended GPU template, with q35 and pinned CPUs, on hosts with two sockets."""
import json

import pytest

from lab import layout
from lab.cloud import generic_template, vm_template
from lab.layout import Rail
from lab.node import wait_for
from lab.standins.guest_buses import Buses
from scene import HIGH, LOW
from test_first_boot import reported  # noqa: F401
from test_placement import assert_islands, await_message, await_running, deploy, enforcing, entries  # noqa: F401

Q35 = 'OS=[MACHINE="q35"]\n'


def pinned(cpus, sockets=1):
    return f'{Q35}VCPU="{cpus}"\nTOPOLOGY=[PIN_POLICY="CORE",SOCKETS="{sockets}"]\n'


@pytest.fixture
def pinning(lab):
    """The first host takes only pinned VMs.  A real oned counts the machine's CPUs, which may be too few."""
    lab.set_attributes("host", 0, PIN_POLICY="PINNED", RESERVED_CPU="-3200")


def cpu_sockets(lab, vm):
    nodes = lab.one.info("vm", vm).findall("TEMPLATE/NUMA_NODE")
    return {int(cpu) // layout.CORES_PER_NODE for node in nodes for cpu in node.findtext("CPUS").split(",")}


def sockets(lab, vm):
    """Those of its CPUs, GPUs and NICs."""
    return cpu_sockets(lab, vm) | set(map(layout.numa_node, entries(lab, vm)))


def instantiate(lab, text, hold=False):
    """Only the operator may write PIN_POLICY, so alice gets a template."""
    template = lab.one.call("template.allocate", f'NAME="gpus-{len(lab.vms)}"\n{text}')
    lab.undo.callback(lab.one.call, "template.delete", template)
    lab.one.call("template.chown", template, lab.one.find("user", "alice"), -1)
    lab.vms.append(lab.one.as_user("alice").call("template.instantiate", template, "pinned", hold, "", False))
    return lab.vms[-1]


def request(lab, gpus, extra):
    """With a NIC for each GPU."""
    return instantiate(lab, f'{generic_template(gpus, gpus, "alice-ns")}SCHED_REQUIREMENTS="ID = 0"\n{extra}')


def launch(lab, modules, rails, extra):
    """With the devices named, and past the scheduler."""
    text = vm_template(modules, [Rail("gpu01", number) for number in rails], "alice-ns")
    vm = instantiate(lab, f'{text}CONTEXT=[NETWORK="YES"]\n{extra}', hold=True)
    deploy(lab, vm)
    await_running(lab, vm)
    return vm


def assert_rails_work(lab, vm):
    """A leaf's port answers only the address that belongs at the far end of its cable."""
    for rail in lab.rails_of(vm):
        lab.wait_to_reach(vm, rail, rail.gateway)


@pytest.mark.live
def test_pinned_vms_get_a_socket_each_and_reach_each_other_on_every_rail(lab, pinning):
    vms = [request(lab, 4, pinned(4)) for _ in range(2)]
    await_running(lab, *vms)
    assert_islands(lab, *vms)
    assert [sockets(lab, vm) for vm in vms] == [{0}, {1}]
    assert [entries(lab, vm, "VM_ADDRESS")[4] for vm in vms] == ["25:00.0", "35:00.0"]
    for near, far in zip(*map(lab.rails_of, vms), strict=True):
        lab.wait_to_reach(vms[1], far, near.nic_ip)


@pytest.mark.live
@pytest.mark.in_process("placement/test_placement.c")
def test_small_pinned_vms_get_the_devices_of_the_socket_that_oned_pins_them_to(lab, pinning):
    vms = [request(lab, gpus, pinned(cpus)) for gpus, cpus in ((2, 2), (1, 1), (1, 1), (2, 5))]
    await_running(lab, *vms)
    assert [sockets(lab, vm) for vm in vms] == [{0}, {0}, {0}, {1}]

    # The last two GPUs are on socket 1, but socket 0 now has more free cores.
    last = request(lab, 2, pinned(1))
    await_message(lab, last, "its CPUs, GPUs and NICs would not be on one socket")
    lab.act(vms.pop(), "terminate-hard", "DONE")
    await_running(lab, last)
    assert sockets(lab, last) == {1}
    assert_islands(lab, *vms, last)
    for vm in (*vms, last):
        assert_rails_work(lab, vm)


@pytest.mark.live
@pytest.mark.slow
@pytest.mark.parametrize("guest_sockets", [1, 2])
def test_a_pinned_vm_with_the_whole_host_has_all_rails(lab, pinning, guest_sockets):
    vm = request(lab, 8, pinned(4, guest_sockets))
    await_running(lab, vm)
    assert cpu_sockets(lab, vm) == set(range(guest_sockets)) and lab.rails_of(vm) == layout.rails_of("gpu01")
    assert_rails_work(lab, vm)


@pytest.mark.live
@pytest.mark.slow
def test_oned_pins_cpus_near_the_devices_only_on_the_first_socket(lab, pinning):
    """This is why the choice has to foresee the socket."""
    vms = [launch(lab, [module], [], pinned(cpus)) for module, cpus in ((LOW[0], 2), (LOW[1], 3), (HIGH[0], 1))]
    assert [entries(lab, vm, "NUMA_NODE") for vm in vms] == [["1"], ["1"], ["0"]]
    assert [lab.one.info("vm", vm).findtext("TEMPLATE/NUMA_NODE/CPUS") for vm in vms] == ["8,9", "0,1,2", "3"]
    cores = lab.one.info("host", 0).findall("HOST_SHARE/NUMA_NODES/NODE[NODE_ID='1']/CORE")
    assert [[core.findtext(name) for name in ("CPUS", "DEDICATED", "FREE")] for core in cores[1:3]] == [
        [f"9:{vms[0]},25:-1", "YES", "0"], ["10:-1,26:-1", "NO", "2"]]


@pytest.mark.live
@pytest.mark.slow
def test_a_q35_guest_finds_its_rails_behind_an_empty_port(lab):
    vm = launch(lab, [], [0, 1, 2], Q35)
    lab.settle()
    lab.act(vm, "poweroff", "POWEROFF")
    lab.one.call("vm.detachpci", vm, 0)
    lab.act(vm, "resume", "RUNNING")
    assert entries(lab, vm, "VM_ADDRESS") == ["02:00.0", "03:00.0"]
    assert_rails_work(lab, vm)


def numbered_buses(devices):
    """Those behind bridges, from QEMU's query-pci."""
    found = {}
    for device in devices:
        if bridge := device.get("pci_bridge"):
            found |= {device["qdev_id"]: bridge["bus"]["secondary"]} | numbered_buses(bridge.get("devices", []))
    return found


@pytest.mark.live
@pytest.mark.qemu
@pytest.mark.slow
def test_real_firmware_numbers_the_buses_as_the_labs_guests_do(lab, pinning):
    vm = launch(lab, [1], [6], pinned(1))
    domain = lab.gpu01.node.path(f"/run/libvirt/qemu/one-{vm}.pid").read_text()
    argv = lab.gpu01.node.path(f"/proc/{int(domain)}/cmdline").read_text().split("\0")
    ours = Buses([json.loads(value) for option, value in zip(argv, argv[1:]) if option == "-device"]).numbers

    def firmwares():
        reply = lab.gpu01.virsh("qemu-monitor-command", f"one-{vm}", '{"execute": "query-pci"}').stdout
        found = numbered_buses([device for bus in json.loads(reply)["return"] for device in bus["devices"]])
        return all(found.values()) and found

    theirs = wait_for(firmwares, "the firmware to number the buses")
    assert theirs == {name: number for name, number in ours.items() if name not in ("pci.0", "pcie.0", "pci.3")}
    assert (entries(lab, vm, "VM_ADDRESS")[1], entries(lab, vm, "VM_BUS_INDEX")[1], theirs["pci.14"]) == (
        "32:00.0", "14", 5)
    assert_rails_work(lab, vm)
