"""'onefabric selftest' with real guest agents, pings and leaves."""
import json
import os
import re
import signal
import subprocess

import pytest

from lab import faults, layout
from lab.node import sh, wait_for
from lab.sandbox import CHECKOUT

from hall import G0, G1, H0, H1
from scene import A0, A1

BUNDLE = "/tmp/selftest.json"
WORDS = ["selftest", "--host", "gpu01", "--host", "gpu02", "--template", "selftest", "--yes", "--json",
         "--bundle", BUNDLE]
TEMPLATE = 'NAME="selftest"\nCPU="0.01"\nMEMORY="32"\nCONTEXT=[NETWORK="YES",PASSWORD="hush-hush"]\n'
AGENT = 'FEATURES=[GUEST_AGENT="yes"]'


def inventory(lab):
    pools = [("userpool.info",), ("grouppool.info",), ("vnpool.info", -2, -1, -1), ("vmpool.info", -2, -1, -1, -1),
             *(("documentpool.info", -2, -1, -1, kind) for kind in (7100, 7102, 7109))]
    return [sorted(node.findtext("ID") for node in lab.one.xml(*pool) if node.findtext("ID")) for pool in pools]


def use_template(lab, more=AGENT):
    lab.undo.callback(lab.one.call, "template.delete", lab.one.call("template.allocate", TEMPLATE + more))
    lab.undo.callback(lab.onefabric, "selftest", "--clean")
    lab.run_on = "frontend"
    lab.configure("")
    lab.await_reported_modes()


def start(lab, *words):
    """Only a lab that began as stock has been set up by 'setup'."""
    skips = [] if lab.cloud.frontend.stock else ["--skip", "setup"]
    command = ["env", *lab.cloud.frontend.environment, "onefabric", *WORDS, *skips, *words]
    process = subprocess.Popen(lab.frontend.argv(command, "oneadmin"), stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                               text=True)
    lab.undo.callback(process.wait, 900)
    return process


def read_until(process, step):
    for line in process.stderr:
        if line.startswith(f"{step}: "):
            return
    raise AssertionError(f"it ended before the step {step}")


def finish(process):
    output, errors = process.communicate(timeout=900)
    assert output, errors
    steps = {step["step"]: step for step in json.loads(output)["steps"]}
    for name, step in steps.items():
        print(name, step["result"], step["problems"] or step["detail"])
    return process.returncode, steps


def not_passed(steps):
    return {name: step["result"] for name, step in steps.items() if step["result"] != "pass"}


def replay(lab):
    result = sh(CHECKOUT / "build/sanitized/tests/replay/replay", lab.frontend.path(BUNDLE), check=False)
    assert result.returncode == 0, result.stdout[-20000:] + result.stderr
    return [json.loads(line.removeprefix("same "))[0] for line in result.stdout.splitlines()]


def test_a_healthy_lab_passes_and_its_bundle_replays(lab):
    use_template(lab)
    before = inventory(lab)
    status, steps = finish(start(lab))
    assert (status, not_passed(steps)) == (0, {"setup": "skipped", "cabling": "skipped"})
    assert "8 GPUs" in steps["nvlink"]["detail"] and "Gb/s" in steps["rdma"]["detail"]
    assert "at least 9000 bytes" in steps["mtu"]["detail"]
    assert inventory(lab) == before
    lab.assert_fabric()
    assert "hush-hush" not in lab.frontend.path(BUNDLE).read_text()
    assert set(replay(lab)) == {"wiring", "verify", "doctor", "audit", "reach"}


@pytest.mark.slow
@pytest.mark.stock
def test_a_site_that_was_set_up_from_stock_passes(lab):
    lab.set_up_and_enforce()
    lab.undo.callback(lab.one.call, "template.delete", lab.one.call("template.allocate", TEMPLATE + AGENT))
    lab.await_reported_modes()
    status, steps = finish(start(lab))
    assert (status, not_passed(steps)) == (0, {"cabling": "skipped"})


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["ufm", "opensm"])
def test_infiniband_ports_are_tested_too(hall, backend):
    use_template(hall.lab)
    hall.configure("")
    hall.use(backend)
    hall.wire(G0, G1, H0, H1)
    status, steps = finish(start(hall.lab, "--skip", "guests"))
    assert status == 0 and steps["cabling"]["result"] == "pass", steps
    assert "2 network(s)" in steps["proof"]["detail"]
    assert layout.UFM_PASSWORD not in hall.lab.frontend.path(BUNDLE).read_text()
    assert replay(hall.lab).count("reach") == 2


def lose_applies(lab):
    faults.turn_on("leaf01", "apply-is-lost")


def pull_cable(lab):
    vm_id = next(vm for vm in map(int, inventory(lab)[3]) if A1 in lab.rails_of(vm))
    lab.gpu01.node.run("ip", "-n", f"one-{vm_id}", "link", "set", A1.device, "down")


def join_vrfs(lab):
    """Both tenants have a port on rail 2 of the first leaf."""
    ports = lab.leaf01.ports()
    ends = [layout.Rail(host, 2) for host in layout.HOSTS]
    for here, there in ends, ends[::-1]:
        lab.leaf01.by_hand(f"ip route add {there.nic_ip}/31 vrf {ports[here.port].split()[0]} dev {there.port}")


def join_partitions(lab):
    lab.gpu01.in_service_vm("echo 1 5 18 >/fm/routes")


def change_mtu(lab):
    lab.leaf01.edit({"interface": {A0.port: {"link": {"mtu": 1500}}}})


@pytest.mark.slow
@pytest.mark.parametrize("plant, after, step, words", [
    (lose_applies, "idle", "attach", "was refused"),
    (pull_cable, "routes", "links", "is down"),
    (join_vrfs, "routes", "between", "LEAK"),
    (join_partitions, "routes", "nvlink", "gpu01"),
    (change_mtu, "routes", "parked", "1500"),
], ids=["lost-applies", "pulled-cable", "joined-vrfs", "joined-partitions", "changed-mtu"])
def test_a_planted_fault_fails_its_step(lab, plant, after, step, words):
    use_template(lab)
    before = inventory(lab)
    process = start(lab, "--wait", "60")
    read_until(process, after)
    plant(lab)
    status, steps = finish(process)
    assert (status, steps[step]["result"]) == (1, "fail") and words in steps[step]["detail"], steps
    assert inventory(lab) == before, steps["cleanup"]
    assert "verify" in replay(lab)


@pytest.mark.in_process("selftest/test_selftest.c")
@pytest.mark.live
@pytest.mark.parametrize("step", ["tenants", "attach"])
def test_a_killed_run_cleans_up_after_itself(lab, step):
    use_template(lab, "")
    before = inventory(lab)
    process = start(lab)
    read_until(process, step)
    # The kernel's list of locks can miss one while others come and go.
    locks = ["lslocks", "-no", "PID,PATH"]
    holder = wait_for(lambda: re.search(r"(\d+) +\S*selftest.lock", lab.frontend.run(*locks).stdout), "its lock")
    os.kill(int(holder[1]), signal.SIGKILL)
    assert "cleanup: pass" in process.communicate(timeout=900)[1]
    wait_for(lambda: inventory(lab) == before, "its vNets to go")
    lab.settle()  # The state hook takes a partition from a VM that has ended.
    lab.assert_fabric()


@pytest.mark.repeats("test_a_healthy_lab_passes_and_its_bundle_replays")
@pytest.mark.live
def test_vms_without_an_agent_are_proved_from_the_devices(lab):
    use_template(lab, "")
    before = inventory(lab)
    status, steps = finish(start(lab, "--skip", "guests"))
    assert (status, steps["proof"]["result"], steps["parked"]["result"]) == (0, "pass", "pass"), steps
    wait_for(lambda: inventory(lab) == before, "its vNets to go")
