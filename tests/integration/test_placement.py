"""Ask for N GPUs: the scheduler's driver, re-pinning, capacity, and the guest's rails."""
import json
from collections import Counter

import pytest

from lab import faults, layout
from lab.cloud import generic_template
from lab.layout import GPU_BUSES, Rail
from lab.node import wait_for
from scene import A0, A1, HIGH, LOW, PINNING

PARTITIONS = [LOW + HIGH, LOW, HIGH, [1, 3], [2, 4], [5, 7], [6, 8], *([module] for module in LOW + HIGH)]
MODULES = {layout.address(bus): module for module, bus in GPU_BUSES.items()}


@pytest.fixture(autouse=True)
def enforcing(lab):
    """The scheduler goes by what the hosts last reported."""
    lab.run_on = "frontend"
    lab.configure("")
    lab.onefabric("mode", "enforce")
    for host in layout.HOSTS:
        await_report(lab, host, "ONEFABRIC_MODE", ["enforce"])
        await_report(lab, host, "NVSWITCH_PARTITION/PARTITION_ID", [])
        await_report(lab, host, "ONEFABRIC_NVSWITCH_STATE", ["READY"])


def await_report(lab, host, path, values):
    wait_for(lambda: lab.cloud.monitored(host, path) == values, f"{path} of {host} to be {values}")


def request(lab, gpus, nics=0, host=None, user="alice", extra="", hold=False):
    template = generic_template(gpus, nics, f"{user}-ns") + extra
    if host:
        template += f'SCHED_REQUIREMENTS="ID = {lab.cloud.host_ids[host]}"\n'
    lab.vms.append(lab.one.as_user(user).call("vm.allocate", template, hold))
    return lab.vms[-1]


def deploy(lab, vm, host="gpu01"):
    lab.one.call("vm.deploy", vm, lab.cloud.host_ids[host], False, -1)


def await_running(lab, *vms):
    wait_for(lambda: all(map(lab.cloud.runs, vms)), f"VMs {vms} to run", 180)
    wait_for(lambda: not pinnings(lab), "the pinnings to go")


def pinnings(lab):
    return [node.findtext("TEMPLATE/ONEFABRIC_STEP") for node in lab.one.xml("documentpool.info", -2, -1, -1, PINNING)]


def entries(lab, vm, key="SHORT_ADDRESS"):
    return [node.findtext(key) for node in lab.one.info("vm", vm).findall("TEMPLATE/PCI")]


def host_of(lab, vm):
    return lab.one.info("vm", vm).findall("HISTORY_RECORDS/HISTORY/HOSTNAME")[-1].text


def modules_of(lab, vm):
    return sorted(MODULES[address] for address in entries(lab, vm) if address in MODULES)


def assert_islands(lab, *vms):
    """Each has one partition, and oned's accounting names the devices that its domain really has."""
    for name, host in lab.cloud.hosts.items():
        here = [vm for vm in vms if host_of(lab, vm) == name]
        assert host.active_partitions() == sorted(PARTITIONS.index(modules_of(lab, vm)) for vm in here)
        listed = lab.one.info("host", lab.cloud.host_ids[name]).findall("HOST_SHARE/PCI_DEVICES/PCI")
        for vm in vms:
            booked = [node.findtext("SHORT_ADDRESS") for node in listed if node.findtext("VMID") == str(vm)]
            assert sorted(booked) == sorted(entries(lab, vm) if vm in here else [])
            domain = host.virsh("dumpxml", f"one-{vm}").stdout if vm in here else ""
            assert domain.count("<hostdev") == len(booked)
            assert all(f"bus='0x{address[5:7]}' slot='0x00'" in domain for address in booked)


def nearest_rails(lab, vm):
    return [Rail(host_of(lab, vm), sorted(MODULES).index(address))
            for address in sorted(entries(lab, vm)) if address in MODULES]


def await_message(lab, vm, phrase, key="SCHED_MESSAGE"):
    owner = lab.one.as_user(lab.one.info("vm", vm).findtext("UNAME"))
    wait_for(lambda: phrase in owner.info("vm", vm).findtext(f"USER_TEMPLATE/{key}", ""), f"'{phrase}'", 60)


def quota_used(lab):
    """Only a real oned counts.  It loses count in some life cycles, so only differences mean anything."""
    quota = lab.one.info("user", lab.one.find("user", "alice")).find("VM_QUOTA/VM")
    return Counter({node.tag.removesuffix("_USED"): round(float(node.text), 2)
                    for node in quota or [] if node.tag.endswith("_USED")})


def repins(lab):
    return [(record["vm"], record["result"]) for record in lab.audit(lab.frontend) if record["action"] == "repin"]


def assert_first_boot(lab, *vms):
    """With nothing left hidden."""
    assert [len(lab.one.info("vm", vm).findall("HISTORY_RECORDS/HISTORY")) for vm in vms] == [1] * len(vms)
    for host_id in lab.cloud.host_ids.values():
        host = lab.one.info("host", host_id)
        assert not host.findtext("TEMPLATE/PCI_SHORT_ADDRESS")
        assert set(MODULES) <= {node.text for node in host.findall("HOST_SHARE/PCI_DEVICES/PCI/SHORT_ADDRESS")}


@pytest.mark.live
def test_a_job_of_two_hosts_waits_whole_and_starts_on_the_same_rails(lab):
    blocker = lab.boot("bob", LOW + HIGH, host="gpu02")
    job = [request(lab, 2, 2, extra='ONEFABRIC_JOB="train"\nONEFABRIC_JOB_SIZE="2"\n') for _ in range(2)]
    for vm in job:
        await_message(lab, vm, "full: its job needs 2 VMs at once, and 1 fit now")
    assert lab.onefabric("capacity", "--fit", "2x2+2", check=False).returncode == 1
    assert [lab.one.state(vm) for vm in job] == ["PENDING"] * 2 and not pinnings(lab)
    lab.act(blocker, "terminate-hard", "DONE")
    await_running(lab, *job)
    assert_first_boot(lab, *job)
    assert not any(lab.one.info("vm", vm).findtext("USER_TEMPLATE/SCHED_MESSAGE") for vm in job)
    for near, far in zip(*map(lab.rails_of, job)):
        assert near.number == far.number and near.host != far.host
        lab.wait_to_reach(job[0], near, far.nic_ip)


@pytest.mark.in_process("placement/test_first_boot.c")
def test_the_scheduler_survives_being_killed_at_any_call(lab, pytestconfig):
    """Its script goes on with the stock driver, so a VM may be re-pinned."""
    place = f"{lab.cloud.frontend.remotes}/onefabric/place"
    lab.frontend.run("cp", place, "/tmp/place")
    lab.replace(lab.frontend, place, f'#!/bin/sh\necho $$ >{faults.VICTIM}\nexec /tmp/place "$@"\n')

    def attempt(number):
        vm = request(lab, 2, 1, "gpu01", hold=True)
        faults.cut_call(number, "kill")
        lab.one.call("vm.action", "release", vm)
        wait_for(lambda: lab.one.state(vm) != "PENDING", "the VM to be deployed", 120)
        calls = faults.stop_counting()
        await_running(lab, vm)
        lab.settle()
        assert_first_boot(lab)
        assert_islands(lab, vm)
        lab.act(vm, "terminate-hard", "DONE")
        lab.settle()
        return calls

    calls = attempt(0) + 5
    for number in range(1, calls + 1, 1 if pytestconfig.getoption("every_call") else 5):
        attempt(number)
    print(f"{calls} calls")


@pytest.mark.live
@pytest.mark.in_process("placement/test_repinning.c")
def test_2_4_1_and_1_gpus_share_a_host_also_after_an_undeploy_and_a_migration(lab):
    vms = [request(lab, gpus, gpus, "gpu01") for gpus in (2, 4, 1, 1)]
    quota = quota_used(lab)
    await_running(lab, *vms)
    assert_first_boot(lab, *vms)
    assert quota_used(lab) == quota
    assert_islands(lab, *vms)
    assert [lab.rails_of(vm) for vm in vms] == [nearest_rails(lab, vm) for vm in vms]
    lab.assert_fabric(gpu01=lab.gpu01.active_partitions(), alice=layout.rails_of("gpu01"))
    assert not any(lab.one.info("vm", vm).findtext("USER_TEMPLATE/ERROR") for vm in vms)
    for rail in layout.rails_of("gpu01"):
        vm = next(vm for vm in vms if rail in lab.rails_of(vm))
        lab.wait_to_reach(vm, rail, Rail("gpu01", (rail.number + 3) % 8).nic_ip)

    for vm in vms[:2]:
        lab.act(vm, "undeploy", "UNDEPLOYED")
    for vm in vms[:2]:
        lab.one.call("vm.action", "resume", vm)
    await_running(lab, *vms)
    assert_islands(lab, *vms)
    assert quota_used(lab) == quota

    lab.one.call("vm.migrate", vms[0], lab.cloud.host_ids["gpu02"], False, False, -1, 1)
    await_running(lab, *vms)
    assert quota_used(lab) == quota
    assert_islands(lab, *vms)
    for rail in lab.rails_of(vms[0]):
        lab.wait_to_reach(vms[0], rail, Rail("gpu01", rail.number).nic_ip
                          if Rail("gpu01", rail.number) in lab.rails_of(vms[1]) else lab.rails_of(vms[1])[0].nic_ip)
    lab.settle()
    assert lab.onefabric("verify").returncode == 0


@pytest.mark.live
@pytest.mark.in_process("jobs/test_host_cases.c")
def test_guests_ping_along_every_rail_with_what_their_context_says(lab):
    scheduled = request(lab, 8, 8, "gpu01")
    by_hand = request(lab, 4, 7, hold=True)
    deploy(lab, by_hand, "gpu02")
    await_running(lab, scheduled, by_hand)
    for rail in lab.rails_of(by_hand):
        lab.wait_to_reach(by_hand, rail, Rail("gpu01", rail.number).nic_ip)
        assert lab.reaches(scheduled, Rail("gpu01", rail.number), rail.nic_ip)
    context = lab.one.info("vm", scheduled).find("TEMPLATE/CONTEXT")
    assert [context.findtext(name) for name in ("SPX_VNI", "SPX_NIC_IP_9", "ONEFABRIC_GATEWAY_9", "ONEFABRIC_ROUTES_9")
            ] == ["10100", A1.nic_ip, A1.gateway, "172.18.0.0/15 172.16.0.0/12"]
    assert repins(lab) == []

    lab.act(scheduled, "poweroff", "POWEROFF")
    lab.one.call("vm.detachpci", scheduled, 15)
    lab.act(scheduled, "resume", "RUNNING")
    wait_for(lambda: not lab.one.info("vm", scheduled).findtext("TEMPLATE/CONTEXT/SPX_NIC_IP_15"), "the name to go")


@pytest.mark.live
def test_a_repinned_vm_keeps_its_owner_quota_lease_and_settings(lab, run_on):
    alice = lab.one.find("user", "alice")
    used = quota_used(lab)
    lab.one.call("user.quota", alice, "VM=[{}]".format(",".join(
        f'{prefix}{kind}="{used[prefix + kind] + more:.0f}"'
        for prefix in ("", "RUNNING_") for kind, more in (("PCI_DEV", 2), ("PCI_NIC", 1)))))
    lab.undo.callback(lab.one.call, "user.quota", alice,
                      'VM=[PCI_DEV="-1",PCI_NIC="-1",RUNNING_PCI_DEV="-1",RUNNING_PCI_NIC="-1"]')
    note = 'a "b" <c> & $(d)'
    vm = request(lab, 1, hold=True, extra='PCI=[CLASS="0302",NOTE="{}"]\n'.format(note.replace('"', '\\"'))
                 + 'PCI=[DEVICE="a2dc",TYPE="NIC",NETWORK="alice-ew"]\n')
    mac, quota = entries(lab, vm, "MAC")[2], quota_used(lab)
    deploy(lab, vm)
    await_running(lab, vm)
    assert_islands(lab, vm)
    assert repins(lab) == [(vm, "done")] and lab.one.info("vm", vm).findtext("UNAME") == "alice"
    assert (entries(lab, vm, "NOTE")[1], entries(lab, vm, "MAC")[2]) == (note, mac)
    assert entries(lab, vm, "PCI_ID") == ["0", "1", "2"]
    assert quota_used(lab) == quota
    lab.assert_fabric(gpu01=lab.gpu01.active_partitions(), alice=nearest_rails(lab, vm)[:1])


@pytest.mark.live
@pytest.mark.in_process("jobs/test_host_cases.c")
def test_small_vms_are_packed_and_a_pin_is_left_alone(lab, run_on):
    pinned = request(lab, 0, host="gpu02", extra=f'PCI=[SHORT_ADDRESS="{layout.address(GPU_BUSES[3])}"]\n')
    await_running(lab, pinned)
    vms = [request(lab, 1, user="bob"), request(lab, 2, user="bob")]
    await_running(lab, *vms)
    assert [(host_of(lab, vm), modules_of(lab, vm)) for vm in (pinned, *vms)] == [
        ("gpu02", [3]), ("gpu02", [1]), ("gpu02", [2, 4])]
    assert pinned not in dict(repins(lab))
    rows = {row["name"]: row for row in json.loads(lab.onefabric("capacity", "--json").stdout)["capacity"]}
    assert (rows["gpu02"]["fits"], rows["default"]["fits"]) == (
        {"1": 4, "2": 2, "4": 1, "8": 0}, {"1": 12, "2": 6, "4": 3, "8": 1})
    assert "The job fits" in lab.onefabric("capacity", "--fit", "1x8+8,2x2").stdout
    result = lab.onefabric("capacity", "--fit", "2x8", "--csv", check=False)
    assert (result.returncode, result.stdout) == (1, "VMS,GPUS,NICS,FIT\n2,8,0,1\n")


@pytest.mark.live
@pytest.mark.in_process("placement/test_first_boot.c")
def test_a_vm_that_cannot_be_placed_is_told_why_and_others_go_on(lab, run_on):
    lab.onefabric("maintenance", "start", "--leaf", "192.0.2.21")
    lab.undo.callback(lab.onefabric, "maintenance", "end", "--leaf", "192.0.2.21")
    lab.unplug(lab.leaf02.node)
    three, with_nic, plain = request(lab, 3), request(lab, 1, 1), request(lab, 0)
    await_message(lab, three, "no NVSwitch partition has 3 GPUs; ask for one of these numbers: 1 2 4 8")
    await_message(lab, with_nic, "out of service: a leaf or a fabric is down or in maintenance")
    await_running(lab, plain)
    assert [lab.one.state(vm) for vm in (three, with_nic)] == ["PENDING"] * 2
    lab.one.call("vm.action", "terminate", three)
    lab.leaf02.node.plug_in()
    lab.frontend.run("rm", lab.leaf_cache)
    await_running(lab, with_nic)
    assert [rail.leaf for rail in lab.rails_of(with_nic)] == ["leaf02"]


@pytest.mark.in_process("jobs/test_host_cases.c")
def test_hosts_that_are_assigned_unhealthy_or_without_the_gate_get_no_gpu_vm(lab):
    lab.onefabric("tenant", "assign", "bob", "--host", "gpu01")
    lab.afterwards.callback(lab.onefabric, "tenant", "release", "bob", "--host", "gpu01")
    lab.gpu02.in_service_vm("echo down >/fm/fault")
    lab.refresh_monitoring(1)
    await_report(lab, "gpu02", "ONEFABRIC_NVSWITCH_STATE", ["DOWN"])
    vm = request(lab, 4)
    await_message(lab, vm, "its NVSwitch fabric is not ready (1 host)")
    rows = {row["name"]: row for row in json.loads(lab.onefabric("capacity", "--json").stdout)["capacity"]}
    assert [(rows[name]["fits"]["8"], rows[name]["assigned"], rows[name]["stranded"]) for name in ("alice", "bob")
            ] == [(0, 8, 8), (1, 0, 8)]
    with lab.scope():
        lab.gpu02.in_service_vm("rm /fm/fault")
        lab.replace(lab.frontend, f"{lab.cloud.frontend.remotes}/etc/vmm/kvm/kvmrc", "")
        lab.refresh_monitoring(1)
        await_message(lab, vm, "isolation is not set up on it (1 host)")
    lab.refresh_monitoring(1)
    await_running(lab, vm)
    assert host_of(lab, vm) == "gpu02"


@pytest.mark.in_process("placement/test_first_boot.c")
def test_a_stock_driver_that_gives_a_host_several_vms_fills_it(lab):
    faults.turn_on("frontend", "max-host", 8)
    vms = [request(lab, gpus, 0, "gpu01", hold=True) for gpus in (2, 1, 4, 1, 1)]
    for vm in vms:
        lab.one.call("vm.action", "release", vm)
    await_running(lab, *vms[:4])
    assert_islands(lab, *vms[:4])
    assert_first_boot(lab, *vms[:4])
    await_message(lab, vms[4], "full: no NVSwitch partition of 1 GPU(s) is free")


@pytest.mark.parametrize("fault", ["crash", "documents"])
def test_other_vms_are_scheduled_when_our_part_fails(lab, fault):
    if fault == "crash":
        lab.replace(lab.frontend, f"{lab.cloud.frontend.remotes}/onefabric/place", "#!/bin/sh\necho '<PL'; kill $$\n")
    else:
        faults.turn_on("frontend", "error", "one.documentpool.info")
        await_message(lab, request(lab, 1), "cannot read its records")
    await_running(lab, request(lab, 0))


@pytest.mark.in_process("placement/test_first_boot.c")
def test_a_host_that_observes_is_left_to_opennebula(lab):
    lab.onefabric("mode", "observe")
    await_report(lab, "gpu01", "ONEFABRIC_MODE", ["observe"])
    vm = request(lab, 2, 1, "gpu01")
    await_running(lab, vm)
    lab.settle()
    assert modules_of(lab, vm) == [5, 8] and lab.one.info("vm", vm).find("TEMPLATE/CONTEXT/SPX_VNI") is None


@pytest.mark.in_process("placement/test_repinning.c")
def test_a_resume_after_a_move_while_powered_off_is_repinned(lab):
    vm = lab.boot("alice", [1, 3], host="gpu02")
    lab.act(vm, "poweroff", "POWEROFF")
    lab.one.call("vm.migrate", vm, lab.cloud.host_ids["gpu01"], False, False, -1, 1)
    lab.settle()
    assert (lab.one.state(vm), modules_of(lab, vm)) == ("POWEROFF", [5, 8])
    lab.one.call("vm.action", "resume", vm)
    await_running(lab, vm)
    assert_islands(lab, vm)


@pytest.mark.in_process("placement/test_repinning.c")
def test_repinning_gives_up_with_a_reason_and_loses_no_device(lab):
    dedicated = request(lab, 1, hold=True, extra='PCI=[CLASS="0302",ROOT="dedicated"]\n')
    deploy(lab, dedicated, "gpu02")
    await_message(lab, dedicated, "cannot be exchanged", "ERROR")
    assert (lab.one.state(dedicated), modules_of(lab, dedicated)) == ("BOOT_FAILURE", [5, 8])

    faults.turn_on("frontend", "error", "one.vm.attachpci")
    vm = request(lab, 2, hold=True)
    deploy(lab, vm)
    await_message(lab, vm, "could not give it suitable devices on this host: ", "ERROR")
    lab.settle()
    assert (lab.one.state(vm), entries(lab, vm), pinnings(lab)) == ("POWEROFF", [], ["exchanging"])
    faults.clear()
    lab.onefabric("sync")
    await_running(lab, vm)
    assert len(modules_of(lab, vm)) == 2 and modules_of(lab, vm) in PARTITIONS


@pytest.mark.in_process("placement/test_repinning.c")
def test_repinning_survives_being_killed_at_any_call(lab, pytestconfig):
    """A hook is run by hand on a refused VM, and 'sync' has to finish what it leaves."""
    hook = f"{lab.cloud.frontend.remotes}/hooks/onefabric/state-hook"
    lab.frontend.run("cp", hook, "/tmp/state-hook")
    lab.without_state_hooks()

    def attempt(number, how):
        vm = request(lab, 2, hold=True, extra='PCI=[DEVICE="a2dc",TYPE="NIC",NETWORK="alice-ew",NOTE="kept"]\n')
        deploy(lab, vm)
        lab.one.wait(vm, "BOOT_FAILURE")
        faults.cut_call(number, how)
        lab.frontend.run("sh", "-c", f"echo $$ >{faults.VICTIM}; base64 -w0 >/tmp/vm; exec /tmp/state-hook </tmp/vm",
                         user="oneadmin", stdin=lab.one.call("vm.info", vm), check=False)
        calls = faults.stop_counting()
        lab.settle()
        if not lab.cloud.runs(vm):
            lab.assert_fabric()
        lab.onefabric("sync", "--yes")
        await_running(lab, vm)
        assert_islands(lab, vm)
        assert entries(lab, vm, "NOTE") == [None, None, "kept"]
        lab.assert_fabric(gpu01=lab.gpu01.active_partitions(), alice=lab.rails_of(vm))
        lab.act(vm, "terminate-hard", "DONE")
        return calls

    calls = attempt(0, "kill")
    for number in range(1, calls + 1, 1 if pytestconfig.getoption("every_call") else 9):
        attempt(number, "kill")
    print(f"{calls} calls")


@pytest.mark.in_process("placement/test_repinning.c")
def test_a_vm_that_oned_cannot_describe_keeps_no_devices_after_its_end(lab):
    lab.without_state_hooks()
    vm = request(lab, 2, host="gpu01")
    lab.one.wait(vm, "RUNNING")
    assert pinnings(lab) == ["planned"]
    lab.one.as_user("alice").call("vm.update", vm, "<TEMPLATE><NOTE>&#x1F680;</NOTE></TEMPLATE>", 1)
    lab.undo.callback(lab.one.call, "vm.update", vm, 'NOTE="none"', 1)
    lab.one.call("vm.action", "terminate", vm)
    lab.settle()
    lab.onefabric("sync", check=False)
    assert pinnings(lab) == []


def halt_in_the_brief_running(lab):
    faults.turn_on("gpu01", "late-domains")
    faults.turn_on("frontend", "error", "one.vm.action")
    vm = request(lab, 2, 1, hold=True)
    deploy(lab, vm)
    await_message(lab, vm, "could not give it suitable devices", "ERROR")
    lab.settle()
    faults.turn_off("frontend", "error")
    assert (lab.one.state(vm), lab.rails_of(vm)) == ("RUNNING", [A0])
    lab.assert_fabric()
    return vm


@pytest.mark.in_process("placement/test_repinning.c")
def test_sync_does_not_take_the_brief_running_for_a_start(lab):
    vm = halt_in_the_brief_running(lab)
    lab.onefabric("sync")
    await_running(lab, vm)


@pytest.mark.in_process("placement/test_repinning.c")
def test_repinning_goes_on_when_a_lost_host_is_back(lab):
    vm = halt_in_the_brief_running(lab)
    with lab.scope():
        lab.gpu01.node.run("sh", "-c", "kill -STOP $(cat /var/tmp/one_db/.monitor_client.pid)")
        lab.undo.callback(lab.gpu01.node.run, "sh", "-c", "kill -CONT $(cat /var/tmp/one_db/.monitor_client.pid)")
        lab.one.wait(vm, "UNKNOWN")
        lab.onefabric("sync")
        assert pinnings(lab) == ["exchanging"]
        lab.assert_fabric()
        faults.clear()
    await_running(lab, vm)
    lab.assert_fabric(gpu01=[PARTITIONS.index(modules_of(lab, vm))], alice=lab.rails_of(vm))
