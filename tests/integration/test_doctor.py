"""The Fabric Manager runbook: each trigger and each rollback case, on bare metal and with a Service VM."""
import json
import shutil
import subprocess

import pytest

from lab import faults, service_vm
from lab.bare_metal import CONFIG, DRIVER, STATE, BareMetal
from lab.cloud import generic_template
from lab.node import Node, wait_for, write
from lab.sandbox import CHECKOUT
from scene import HIGH

SETTINGS = f"""cordon_command = echo "$REASON" >{STATE}/cordoned
cordoned_command = [ ! -e {STATE}/cordoned ] || echo yes
drain_command = [ -e {STATE}/stubborn ] || : >{STATE}/jobs
uncordon_command = rm -f {STATE}/cordoned
registration_timeout = 1
drain_timeout = 2
"""
RESET = ["systemctl enable nvidia-fabricmanager", "systemctl stop nvidia-dcgm", "systemctl stop nvidia-fabricmanager",
         "nvidia-smi -r", "systemctl start nvidia-fabricmanager"]
PROOF = ["dcgmi diag -r 3 -j", "all_reduce_perf -b 8 -e 8G -f 2 -g 8"]


@pytest.fixture(scope="session")
def node(shared_scene):
    node = Node("node01")
    node.boot()
    return node


def machine_of(lab, node, model="H100"):
    node.run("rm", "-rf", "/var/lib/one/onefabric")
    node.write("/etc/one/onefabric.conf", SETTINGS)
    return BareMetal(node, lab.undo, model)


def run(machine, command, *words):
    result = machine.node.run("onefabric", command, "--local", "--json", *words, check=False)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)["hosts"][0]


def is_cordoned(machine):
    return (machine.state / "cordoned").exists()


def fault(name):
    return lambda machine: machine.set(**{name: ""})


def killed(machine):
    machine.clear("active")
    machine.set(**{"needs-reset": ""})


def upgraded(version, *faults):
    def plant(machine):
        machine.set(module=version, **dict.fromkeys(faults, ""))
        machine.reboot()
    return plant


def masked(machine):
    write(machine.node.path(CONFIG), "FABRIC_MODE=0\nFM_STAY_RESIDENT_ON_FAILURES=1\n")
    machine.clear("registered")


def without_ib_umad(machine):
    machine.clear("ib_umad")
    machine.reboot()


def without_driver(machine):
    (machine.root / "driver/nvidia/version").unlink()
    machine.clear("active", "registered")


def uninstalled(machine):
    machine.set(fm="")
    machine.reboot()


# The model, what is planted, the cause, whether it takes --prove to see it, and whether repair restores it.
SCENARIOS = {
    "service killed": ("H100", killed, "service-down", False, True),
    "service killed on A100": ("A100", lambda machine: machine.clear("active"), "service-down", False, True),
    "upgrade within a branch": ("H100", upgraded("570.172.08"), "version-mismatch", False, True),
    "upgrade to 580, rpm": ("H100", upgraded("580.65.06", "rpm"), "version-mismatch", False, True),
    "upgrade to 575, rpm": ("H100", upgraded("575.57.08", "rpm"), "version-mismatch", False, True),
    "not installed": ("H100", uninstalled, "not-installed", False, True),
    "NSCQ behind": ("H100", lambda machine: machine.set(nscq="570.133.20"), "library-mismatch", False, True),
    "driver not loaded": ("H100", without_driver, "driver-not-loaded", False, True),
    "ib_umad": ("B200", without_ib_umad, "ib-umad-missing", False, True),
    "masked dead fabric": ("H100", masked, "dead-fabric", False, True),
    "one GPU unregistered": ("H100", fault("transient.unregistered"), "not-registered", False, True),
    "inactive link": ("H100", fault("transient.links"), "links-down", False, True),
    "PCIe in the topology": ("H100", fault("transient.topology"), "no-nvlink-path", False, True),
    "fatal SXid": ("A100", lambda machine: machine.set(
        kernel="nvidia-nvswitch1: SXid (PCI:0000:19:00.0): 20034, Fatal, Link 48"), "sxid-partition", False, True),
    "restarted without a reset": ("H100", fault("needs-reset"), "stale-registration", True, True),
    "green but at PCIe speed": ("H100", fault("transient.slow"), "collective-slow", True, True),
    "IMEX down": ("GB200", lambda machine: machine.clear("imex"), "imex-down", False, True),
    "links stay down": ("H100", fault("fault.links"), "links-down", False, False),
    "still aborts": ("H100", upgraded(DRIVER, "fault.training"), "link-training", False, False),
    "no matching package": ("H100", upgraded("580.65.06", "fault.repository"), "version-mismatch", False, False),
    "upgrade without reboot": ("H100", lambda machine: machine.set(module="580.65.06"), "reboot-needed", False, False),
    "diagnostic fails": ("H100", fault("fault.dcgm"), "diagnostic-failed", True, False),
    "stays at PCIe speed": ("H100", fault("fault.slow"), "collective-slow", True, False),
    "socket transport": ("H100", fault("fault.socket"), "socket-transport", True, False),
    "a GPU is gone": ("H100", lambda machine: shutil.rmtree(machine.device(3)), "gpu-missing", False, False),
    "a switch is gone": ("H100", lambda machine: shutil.rmtree(machine.device(9)), "switch-missing", False, False),
    "shared mode on bare metal": ("H100", lambda machine: write(machine.node.path(CONFIG), "FABRIC_MODE=1\n"),
                                  "fabric-mode", False, False),
}


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.in_process("doctor/test_repair.c", keep=["upgrade within a branch", "IMEX down"])
def test_doctor_names_the_cause_and_repair_restores_or_leaves_cordoned(bare, node, name):
    model, plant, cause, hidden, restores = SCENARIOS[name]
    machine = machine_of(bare, node, model)
    if model == "GB200":
        node.write("/etc/one/onefabric.conf", SETTINGS + "busbw_floors = GB200:4=550\n")
    plant(machine)
    prove = ["--prove"] * hidden
    if hidden:
        assert run(machine, "doctor")[0] == 0 and run(machine, "repair", "--yes")[1]["outcome"] == "not needed"
    status, report = run(machine, "doctor", *prove)
    assert (status, report["cause"]) == (1, cause) and machine.lines("history") == PROOF * hidden

    machine.set(jobs="" if cause == "driver-not-loaded" else 4242, history="")
    status, report = run(machine, "repair", "--yes", *prove)
    assert machine.lines("violations") == [] and not any("RESIDENT" in line for line in report["plan"])
    assert (status, report["outcome"], is_cordoned(machine)) == (
        (0, "proved", False) if restores else (1, "cordoned", True)), report["detail"]
    if restores:
        assert [line.split()[0] for line in machine.lines("history")[-2:]] == ["dcgmi", "all_reduce_perf"]
        assert ("nvidia-smi -r" in machine.lines("history")) == (name not in ("service killed on A100", "IMEX down"))
        assert run(machine, "doctor")[0] == 0
    else:
        assert cause in machine.lines("cordoned")[0] and report["escalation"]
        assert ("previous branch" in report["escalation"]) == (cause == "version-mismatch")


@pytest.mark.in_process("doctor/test_repair.c")
def test_repair_shows_its_plan_and_changes_nothing_unless_told(bare, node):
    machine = machine_of(bare, node)
    upgraded("570.172.08")(machine)
    for words in (["--dry-run"], []):
        result = node.run("onefabric", "repair", "--local", *words, check=False)
        assert result.returncode == 1 and "'nvidia-fabricmanager-570=570.172.08-*'" in result.stdout
    node.write("/etc/one/onefabric.conf", "")
    assert "set cordon_command" in run(machine, "repair", "--yes")[1]["detail"]
    assert machine.lines("history") == [] and not is_cordoned(machine)


@pytest.mark.in_process("doctor/test_repair.c")
def test_a_job_that_does_not_leave_is_never_touched_and_an_earlier_cordon_stays(bare, node):
    machine = machine_of(bare, node)
    killed(machine)
    machine.set(jobs=4242, stubborn="", cordoned="a new fan")
    assert "still in use by the GPUs' process 4242" in run(machine, "repair", "--yes")[1]["detail"]
    assert run(machine, "doctor", "--prove")[0] == 1 and machine.lines("history") == []
    machine.set(jobs="")
    assert run(machine, "repair", "--yes")[0] == 0 and is_cordoned(machine)
    assert machine.lines("history") == RESET + PROOF


@pytest.mark.in_process("doctor/test_repair.c")
def test_what_could_not_be_checked_is_never_a_pass(bare, node):
    machine = machine_of(bare, node)
    (machine.root / "tools/dcgmi").unlink()
    status, report = run(machine, "repair", "--yes", "--prove")
    assert (status, is_cordoned(machine)) == (1, True) and "dcgm is unknown" in report["detail"]
    write(machine.root / "tools/nvidia-smi", "#!/bin/sh\necho Segmentation fault\n", 0o755)
    status, report = run(machine, "doctor")
    assert status == 3 and [row["check"] for row in report["checks"] if row["result"] == "unknown"] == [
        "registration", "links", "topology", "collective"]


@pytest.mark.in_process("doctor/test_repair.c")
def test_a_disabled_unit_is_a_warning_and_a_pcie_server_is_not_ours(bare, node):
    with bare.scope():
        machine = machine_of(bare, node)
        machine.clear("enabled")
        machine.set(jobs=4242)
        status, report = run(machine, "doctor")
        assert (status, [finding["name"] for finding in report["findings"]]) == (0, ["not-enabled"])
        assert run(machine, "repair", "--yes")[0] == 0 and machine.lines("history") == RESET[:1]
    status, report = run(machine_of(bare, node, "L40S"), "doctor")
    assert (status, report["platform"]) == (0, "no NVSwitch")


@pytest.mark.in_process("doctor/test_repair.c")
def test_a_killed_repair_leaves_no_unproved_node_in_service_and_goes_on(bare, node, pytestconfig):
    def attempt(number):
        with bare.scope():
            machine = machine_of(bare, node)
            upgraded("570.172.08")(machine)
            machine.set(**{"jobs": 4242, "kill-at": number, "calls": ""})
            node.run("sh", "-c", f"echo $$ >{STATE}/victim; exec onefabric repair --local --yes", check=False)
            wait_for(lambda: not subprocess.run(["pgrep", "-f", "TZ=UTC PATH="], capture_output=True).stdout,
                     "its last step to end")
            machine.clear("kill-at")
            history = machine.lines("history")
            assert is_cordoned(machine) or not history or (not number and history[-2:] == PROOF)
            assert run(machine, "repair", "--yes")[0] == 0 and not is_cordoned(machine)
            assert machine.lines("violations") == [] and machine.lines("history")[-2:] == PROOF
            assert len([line for line in machine.lines("history") if "install" in line]) == 1
            return len(machine.lines("calls"))

    for number in range(1, attempt(0) + 1, 1 if pytestconfig.getoption("every_call") else 6):
        attempt(number)


def test_a_bundle_gives_the_same_verdict_and_has_no_secret(bare, node):
    machine = machine_of(bare, node)
    upgraded("570.172.08")(machine)
    machine.set(kernel="NVRM: fetching https://user:hunter2@mirror.example/x")
    live = run(machine, "doctor", "--bundle", "/tmp/bundle")[1]
    saved = json.loads(node.run("onefabric", "doctor", "/tmp/bundle", "--json", check=False).stdout)["hosts"][0]
    assert saved | {"name": "node01"} == live and live["findings"][0]["lines"]
    bundle = node.path("/tmp/bundle")
    assert "hunter2" not in bundle.read_text() and "secret-job" not in bundle.read_text()
    assert "mirror.example" in bundle.read_text() and bundle.stat().st_mode & 0o77 == 0


def test_a_flood_in_the_kernels_log_hides_no_fatal_error_and_names_no_process(bare, node):
    machine = machine_of(bare, node)
    xid = "NVRM: Xid (PCI:0000:3b:00): {}, pid=7, name=secret-job, {}"
    flood = [xid.format(45, f"Ch {channel:08d}") for channel in range(3000)]
    machine.set(kernel="\n".join([*flood, xid.format(149, "NETIR Fatal XC0 i0 Link 01"), *flood]))
    status, report = run(machine, "doctor", "--bundle", "/tmp/bundle")
    assert (status, report["cause"]) == (1, "nvlink-error") and "secret-job" not in node.path("/tmp/bundle").read_text()


def test_files_are_judged_from_the_command_line(bare, node, samples):
    def doctor(*names):
        return subprocess.run(["onefabric", "doctor", *(samples / "health" / name for name in names)],
                              capture_output=True, text=True)

    result = doctor("nvlink-h200.txt", "status-killed.txt")
    assert result.returncode == 1 and "| Active: failed" in result.stdout and "    nvidia-smi -r\n" in result.stdout
    assert [doctor(name).returncode for name in ("topo-b200.txt", "rpm-575.txt", "absent", ".")] == [0, 3, 2, 2]


@pytest.mark.static
def test_a_gigabyte_of_log_is_judged_in_constant_memory(bare, node):
    noise = "[Feb 25 2025 14:01:18] [INFO] [tid 1808] multicast group 0 is allocated." + " 6319a3aba7f6e5de" * 40
    result = node.run("sh", "-c", f"""ulimit -d 32768
        {{ yes '{noise}' | head -c 1G; echo; echo 'detected NVSwitch fatal error 20034 on fid 0'; }} |
        onefabric doctor -""", check=False)
    assert result.returncode == 1 and "sxid-partition" in result.stdout


def test_the_manual_lists_each_cause():
    names = [line.split('"')[1] for line in (CHECKOUT / "lib/doctor/causes.c").read_text().replace(
        "=\n", "=").splitlines() if line.lstrip().startswith("[CAUSE_")]
    manual = (CHECKOUT / "docs/doctor.md").read_text()
    assert len(names) > 30 and [name for name in names if f"`{name}`" not in manual] == []


def use_proof_template(lab, fault="none", more=""):
    number = lab.one.call("template.allocate", generic_template(8).replace('MEMORY="32"', 'MEMORY="256"') + f"""
        NAME="proof-{fault}"
        FEATURES=[GUEST_AGENT="yes"]
        OS=[KERNEL="{service_vm.IMAGE}/vmlinuz",INITRD="{service_vm.IMAGE}/initramfs",
            KERNEL_CMD="{service_vm.COMMAND_LINE} gpus=8 fault={fault}"]""")
    lab.undo.callback(lab.one.call, "template.delete", number)
    lab.afterwards.callback(put_back, lab)
    lab.configure(f"proof_template = proof-{fault}\nregistration_timeout = 1\n{more}")


def put_back(lab):
    lab.one.call("host.update", 0, 'ONEFABRIC_REPAIR=""', 1)
    if is_disabled(lab):
        lab.one.call("host.status", 0, 0)
    lab.gpu01.start_service_vm()
    lab.gpu01.in_service_vm(": >/var/log/fabricmanager.log; rm -f /fm/fault")
    await_health(lab, "OK")


def on_gpu01(lab, command, *words):
    result = lab.onefabric(command, "--host", "gpu01", "--json", *words, check=False)
    assert result.stdout, result.stderr
    return result.returncode, json.loads(result.stdout)["hosts"][0]


def is_disabled(lab):
    return lab.one.info("host", 0).findtext("STATE") == "4"


def await_health(lab, state):
    lab.gpu01.node.run("/var/tmp/one/onefabric/host", "refresh", user="oneadmin")
    wait_for(lambda: lab.cloud.monitored("gpu01", "ONEFABRIC_HEALTH") == [state], f"the health to be {state}")


@pytest.mark.live
@pytest.mark.in_process("doctor/test_repair.c")
def test_a_shared_host_is_drained_mended_and_proved_in_a_vm(lab):
    use_proof_template(lab, more="drain_timeout = 3\n")
    status, report = on_gpu01(lab, "doctor")
    assert (status, report["platform"]) == (0, "shared NVSwitch")
    assert {row["place"] for row in report["checks"] if row["result"] != "pass"} == {"guest"}
    vm = lab.boot("alice", HIGH)
    lab.gpu01.in_service_vm("echo down >/fm/fault")
    await_health(lab, "DEAD")
    assert on_gpu01(lab, "doctor")[1]["cause"] == "service-down"

    status, report = on_gpu01(lab, "repair", "--yes")
    assert (status, is_disabled(lab), lab.one.state(vm)) == (1, True, "RUNNING")
    assert f"still in use by VM {vm}" in lab.cloud.monitored("gpu01", "ONEFABRIC_REPAIR_REASON")[0]
    assert lab.gpu01.in_service_vm("cat /fm/fault") == "down\n"

    status, report = on_gpu01(lab, "repair", "--yes", "--restart")
    assert (status, lab.gpu01.active_partitions()) == (0, [2]) and f"one-{vm} has partition 2" in report["detail"]
    status, report = on_gpu01(lab, "repair", "--yes", "--abort")
    assert (status, is_disabled(lab), lab.one.state(vm)) == (0, False, "RUNNING") and "not proved" in report["detail"]

    lab.gpu01.in_service_vm("echo down >/fm/fault")
    lab.configure("proof_template = proof-none\n")
    status, report = on_gpu01(lab, "repair", "--yes", "--stop-vms")
    assert (status, is_disabled(lab), lab.one.state(vm)) == (0, False, "UNDEPLOYED"), report["detail"]
    assert {row["check"]: row["place"] for row in report["diagnosis"]["checks"]}["collective"] == "guest"
    assert lab.gpu01.domains() == [] and not any(lab.cloud.monitored("gpu01", "ONEFABRIC_REPAIR"))
    assert [record["result"] for record in lab.audit(lab.frontend) if record["action"] == "repair"][-1] == "done"
    await_health(lab, "OK")


@pytest.mark.slow
@pytest.mark.live
@pytest.mark.qemu
def test_a_fatal_sxid_keeps_gpu_vms_away_and_a_slow_proof_keeps_the_host_disabled(lab):
    use_proof_template(lab, "slow", "auto_cordon = on\n")
    lab.onefabric("mode", "enforce")
    lab.gpu01.in_service_vm("echo '[ERROR] detected NVSwitch fatal error 20034 on fid 0' >>/var/log/fabricmanager.log")
    await_health(lab, "DEAD")
    assert lab.one.info("host", 0).findtext("STATE") == "2" and lab.onefabric("status", check=False).returncode == 1
    assert lab.onefabric("capacity", "--fit", "2x8", check=False).returncode == 1
    lab.onefabric("sync")
    assert is_disabled(lab)
    status, report = on_gpu01(lab, "repair", "--yes")
    assert (status, report["cause"], is_disabled(lab)) == (1, "sxid-partition", True)
    reason = lab.cloud.monitored("gpu01", "ONEFABRIC_REPAIR_REASON")[0]
    assert "collective-slow" in reason and "vendor" in reason and lab.gpu01.domains() == []


@pytest.mark.slow
@pytest.mark.qemu
def test_a_stopped_service_vm_comes_back_with_its_partitions_on_a_host_that_stays_disabled(lab):
    use_proof_template(lab)
    lab.onefabric("activate", 0, "--host", "gpu01")
    lab.one.call("host.status", 0, 1)
    lab.gpu01.virsh("destroy", service_vm.NAME)
    status, report = on_gpu01(lab, "repair", "--yes")
    assert (status, report["cause"], is_disabled(lab)) == (0, "service-vm-down", True), report["detail"]
    assert lab.gpu01.active_partitions() == [0]


@pytest.mark.qemu
@pytest.mark.in_process("doctor/test_repair.c")
def test_wrong_routes_are_named_and_a_guest_is_examined_only_on_request(lab):
    use_proof_template(lab, "links")
    template = lab.one.find("template", "proof-links")
    lab.vms.append(lab.one.call("template.instantiate", template, "job", True, "", False))
    lab.one.call("vm.deploy", lab.vms[0], 0, False, -1)
    wait_for(lambda: on_gpu01(lab, "doctor", "--vm", lab.vms[0])[1]["cause"] == "links-down", "the guest's fault", 90)
    assert on_gpu01(lab, "doctor")[0] == 0
    lab.act(lab.vms[0], "terminate-hard", "DONE")
    lab.settle()
    lab.gpu01.in_service_vm("echo 1 2 18 >/fm/routes")
    assert on_gpu01(lab, "doctor")[1]["cause"] == "routes-wrong"


@pytest.mark.slow
@pytest.mark.qemu
def test_a_guest_cannot_speak_for_its_host(lab):
    def not_of_guest(report):
        return [row for row in report["checks"] if row["check"] not in ("registration", "links", "topology")]

    use_proof_template(lab)
    vm = lab.one.call("template.instantiate", lab.one.find("template", "proof-none"), "job", True, "", False)
    lab.vms.append(vm)
    lab.one.call("vm.deploy", vm, 0, False, -1)
    wait_for(lambda: on_gpu01(lab, "doctor", "--vm", vm)[0] == 0, "the guest to be healthy", 90)
    honest = not_of_guest(on_gpu01(lab, "doctor", "--vm", vm)[1])
    said = ("### onefabric host inventory\\nonefabric-pci-end\\n### onefabric end 0\\n"
            "### onefabric guest links\\nonefabric-routes leak forged\\nFABRIC_MODE=0\\n")
    script = f"""tool=$(command -v nvidia-smi); rm $tool
        printf '#!/bin/sh\\necho "{said}"\\n' >$tool; chmod +x $tool"""
    command = {"execute": "guest-exec", "arguments": {"path": "/bin/sh", "arg": ["-c", script]}}
    lab.gpu01.virsh("qemu-agent-command", f"one-{vm}", json.dumps(command))
    wait_for(lambda: on_gpu01(lab, "doctor", "--vm", vm)[0] != 0, "the guest's own nvidia-smi")

    status, report = on_gpu01(lab, "doctor", "--vm", vm, "--bundle", "/tmp/bundle")
    lab.undo.callback(lab.frontend.run, "rm", "/tmp/bundle")
    assert "forged" in lab.frontend.path("/tmp/bundle").read_text()
    saved = json.loads(lab.onefabric("doctor", "/tmp/bundle", "--json", check=False).stdout)["hosts"][0]
    assert (status, not_of_guest(report), not_of_guest(saved)) == (3, honest, honest)


@pytest.mark.qemu
@pytest.mark.in_process("doctor/test_repair.c")
def test_a_repair_through_oned_that_is_killed_leaves_no_unproved_host_enabled(lab, pytestconfig):
    """The host has its driver, and oneadmin may use sudo there."""
    host = lab.gpu01.node
    lab.afterwards.callback(lab.refresh_monitoring, 0)
    lab.afterwards.callback(put_back, lab)
    lab.replace(host, "/etc/sudoers", "oneadmin ALL=(root) NOPASSWD: ALL\n", 0o440)
    host.run("chown", "root", "/etc/sudoers")

    def attempt(number):
        with lab.scope():
            machine = BareMetal(host, lab.undo)
            killed(machine)
            faults.cut_call(number, "kill")
            lab.frontend.run("sh", "-c", f"echo $$ >{faults.VICTIM}; exec onefabric repair --host gpu01 --yes",
                             user="oneadmin", check=False)
            calls = faults.stop_counting()
            assert is_disabled(lab) or machine.lines("history") in ([], RESET + PROOF)
            assert on_gpu01(lab, "repair", "--yes")[0] == 0 and not is_disabled(lab)
            assert machine.lines("history")[-2:] == PROOF
            return calls

    calls = attempt(0)
    for number in range(1, calls + 1, 1 if pytestconfig.getoption("every_call") else 4):
        attempt(number)
    print(f"{calls} calls")
