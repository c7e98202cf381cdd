"""audit, exec, gpumap and status, and changes by hand that collide or are cut."""
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import layout, service_vm
from lab.node import wait_for
from scene import A0, HIGH, LOW


def hosts(lab, *words):
    result = lab.onefabric(*words, "--json", check=False)
    return result.returncode, json.loads(result.stdout)["hosts"]


@pytest.mark.in_process("jobs/test_host_cases.c")
def test_audit_and_verify_judge_the_routes(lab):
    vm, _ = lab.boot("alice", LOW), lab.boot("bob", HIGH)
    for routes, status, verdict, phrase in [("", 0, "ok", "partitions: 1 2"), ("4 5 18", 1, "leak", "GPU 4 to 5"),
                                            ("2 1 12", 1, "missing", "GPU 2 to 1"), ("2 3 -1", 3, "unknown", "2 to 3")]:
        lab.gpu01.in_service_vm(f"echo {routes} >/fm/routes")
        found, (first, second) = hosts(lab, "audit")
        assert (found, first["verdict"], second["verdict"]) == (status, verdict, "ok") and phrase in first["detail"]
        found, findings = lab.report("verify", "--tenant", "alice")
        assert found == status and (status != 1 or findings[f"NVLink routes of VM {vm}"]["verdict"] == verdict)


@pytest.mark.qemu
def test_exec_gives_both_streams_and_the_status_and_is_on_record(lab):
    command = "echo \"it's out\"; printf 'err\\033[2J' >&2; exit 7"
    result = lab.onefabric("exec", command, "--host", 0, check=False)
    assert result.returncode == 7 and result.stdout.endswith("it's out\n") and result.stderr.startswith("err?[2J\n")
    assert [(r["result"], r["detail"], r["after"]) for r in json.loads(
        lab.onefabric("log", "--action", "exec", "--json").stdout)["records"]] == [
        ("started", command, None), ("failed", command, "exit status 7")]


@pytest.mark.slow
@pytest.mark.qemu
def test_no_exec_breaks_the_agents_channel(lab):
    flood = "yes | head -c 50000000"
    status, (host,) = hosts(lab, "exec", f"{flood}; yes | head -c 1000000 >&2", "--host", 0, "--timeout", 100)
    assert (status, host["cut"], len(host["output"]), len(host["error_output"])) == (0, True, 1 << 19, 1 << 19)
    lab.onefabric("list", "--host", 0)
    for command in ("echo begun; sleep 1000 | cat", "yes begun"):
        status, (host,) = hosts(lab, "exec", command, "--host", 0, "--timeout", 2)
        assert (status, host["timed_out"], host["output"][:5]) == (1, True, "begun")
        lab.onefabric("list", "--host", 0)
    assert lab.gpu01.in_service_vm("pidof yes sleep") == ""


@pytest.mark.slow
def test_twenty_simultaneous_changes_lose_none(lab):
    lab.gpu01.in_service_vm("for id in 3 4; do nv-partitioner -o 1 -p $id; done")
    with ThreadPoolExecutor(20) as pool:
        changes = [("activate", 11), ("activate", 12), ("activate", 13), ("activate", 14)] * 3
        changes += [("deactivate", 3), ("deactivate", 4)] * 4
        list(pool.map(lambda change: lab.onefabric(*change, "--host", 0), changes))
    lab.onefabric("sync")
    lab.assert_fabric(gpu01=[11, 12, 13, 14])
    assert sorted(lab.gpu01.in_service_vm("cat /fm/saved").split()) == ["11", "12", "13", "14"]


@pytest.mark.parametrize("verb, victim", [("activate", "us"), ("deactivate", "us"), ("activate", "Fabric Manager"),
                                          ("activate", "Service VM")])
@pytest.mark.slow
def test_a_change_that_is_cut_ends_in_the_state_before_it(lab, verb, victim):
    host = lab.gpu01
    lab.boot("alice", LOW)
    lab.settle()
    if verb == "deactivate":
        lab.onefabric("activate", 2, "--host", 0)
    host.in_service_vm("echo stall >/fm/fault")
    change = subprocess.Popen(host.node.argv([service_vm.SCRIPT, f"--{verb}", 2], "oneadmin"))
    wait_for(lambda: (2 in host.active_partitions()) == (verb == "activate"), "the change to be half made")
    if victim == "us":
        change.kill()
    if victim == "Service VM":
        host.virsh("destroy", service_vm.NAME)
    else:
        host.in_service_vm("rm /fm/fault" if victim == "us" else "echo down >/fm/fault")
    assert change.wait(60) != 0
    if victim != "us":
        host.start_service_vm()
    if victim != "Service VM":
        lab.onefabric("sync")
    lab.assert_fabric(gpu01=[1, 2] if verb == "deactivate" else [1])


def test_a_dead_host_fails_alone_and_ssh_configuration_is_read(lab):
    path = "/var/lib/one/.ssh/config"
    lab.replace(lab.frontend, path, "Host gpu01\n  Port 9\n" + lab.frontend.path(path).read_text(), 0o600)
    status, (first, second) = hosts(lab, "list")
    assert status == 3 and "cannot connect" in first["error"] and len(second["partitions"]) == 15


def smi_text(buses):
    return "".join(f"GPU 00000000:{bus.upper()}:00.0\r\n    Module Id : {module}\r\n"
                   f"        Bus Id : 00000000:{bus.upper()}:00.0\r\n" for module, bus in buses.items())


def test_gpumap_shows_writes_and_refuses(lab):
    def write(buses, *more):
        lab.replace(lab.frontend, "/tmp/smi", smi_text(buses))
        return lab.onefabric("gpumap", "--from", "/tmp/smi", *more, check=False)

    swapped = dict(zip(HIGH + LOW, layout.GPU_BUSES.values()))
    assert lab.onefabric("gpumap", "--csv").stdout.splitlines()[1] == "gpu01,1,0000:c3:00.0,SMBIOS"
    assert "0000:43:00.0" in write(swapped).stdout and hosts(lab, "gpumap")[1][0]["source"] == "SMBIOS"
    vm = lab.boot("alice", LOW)
    for buses, phrase in [(swapped | {1: "c3"}, "appears twice"), (swapped | {1: "18"}, "no NVIDIA GPU"),
                          ({1: "c3"}, "lacks module 2"), (swapped, f"one-{vm} runs with GPUs")]:
        result = write(buses, "--host", "gpu01")
        assert result.returncode == 1 and phrase in result.stderr
    assert "SMBIOS disagrees" in write(swapped, "--host", "gpu01", "--force").stderr
    first = hosts(lab, "gpumap")[1][0]
    assert (first["source"], first["gpus"][0]["address"]) == ("/etc/one/onefabric/gpumap", "0000:43:00.0")


@pytest.mark.in_process("jobs/test_operating.c")
def test_gpumap_reads_captures_without_any_opennebula(lab, samples):
    def buses(name):
        result = lab.leaf01.node.run("onefabric", "gpumap", "--from", "-", "--json", check=False,
                                     stdin=(samples / name).read_text())
        return result.stderr or " ".join(gpu["address"][5:7] for gpu in json.loads(result.stdout)["gpus"])

    assert buses("nvswitch/nvidia-smi-q-module-ids-h200.txt") == "93 83 9b 8b ab b3 a3 bb"
    assert buses("nvswitch/dmidecode-9-41-h100.txt") == "c3 df d1 9d 43 61 52 1b"
    assert buses("health/smi-q-h100.xml") == "97 ca a8 b9 64 75 53 86"
    assert "names no SXM modules" in buses("nvswitch/dmidecode-9-41-no-sxm.txt")


@pytest.mark.in_process("jobs/test_operating.c")
def test_status_has_one_line_for_each_host_and_marks_old_data(lab):
    def line(number):
        return " ".join(lab.onefabric("status", check=False).stdout.splitlines()[number].split())

    vm = lab.boot("alice", LOW, [A0])
    lab.onefabric("activate", 5, "--host", 0)
    wait_for(lambda: line(1) == f"0 gpu01 enforce running ready 1 (VM {vm}), 5 (by hand) 1 of 8 held -", "status")
    lab.undo.callback(lab.refresh_monitoring, 1)
    lab.gpu02.in_service_vm("echo down >/fm/fault")
    lab.refresh_monitoring(1)
    wait_for(lambda: "running down" in line(2), "a dead Fabric Manager to show")
    assert hosts(lab, "status")[0] == 1
    lab.gpu02.in_service_vm("rm /fm/fault")
    lab.one.server.lab.system(1, False, "a probe failed")
    status, rows = hosts(lab, "status")
    assert (status, rows[1]["stale"]) == (3, True) and "stale" in line(2)
