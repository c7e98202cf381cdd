"""The last release's own programs set a cloud up and run it, and then this one takes over."""
import json
import re
import signal
import subprocess
from contextlib import ExitStack

import pytest

from lab import faults, layout
from lab.cloud import PARKED
from lab.node import sh, wait_for
from lab.sandbox import CHECKOUT
from scene import A0, A2, B0, B1, HIGH, LOW, REMOTES, STATE, port

pytestmark = [pytest.mark.stock, pytest.mark.live]
RELEASED = CHECKOUT / "build/released/build/stage"
INSTALLED = ["/usr/bin/onefabric", "/usr/libexec/onefabric", "/usr/share/onefabric"]


def install_released(lab):
    """Until the returned stack is closed."""
    # That release cannot work with a leaf that does not show a port's VRF.
    faults.turn_on("leaf02", "shows-vrf")
    stack = lab.undo.enter_context(ExitStack())
    for path in INSTALLED:
        sh("cp", "-rT", f"{RELEASED}{path}", lab.frontend.path(f"/tmp/{path.replace('/', '-')}"))
        lab.frontend.run("mount", "--bind", f"/tmp/{path.replace('/', '-')}", path)
        stack.callback(lab.frontend.run, "umount", "--lazy", path)
    return stack


def start_pinging(lab, vm, rail, other):
    lab.wait_to_reach(vm, rail, other.nic_ip)
    ping = subprocess.Popen(lab.cloud.hosts[rail.host].node.argv(
        ["ip", "netns", "exec", f"one-{vm}", "ping", "-i", "0.05", "-I", rail.nic_ip, other.nic_ip]),
        stdout=lab.undo.enter_context(lab.frontend.path(f"/tmp/ping-{vm}").open("w")))
    lab.undo.callback(ping.kill)
    return ping


def answered(lab, vm):
    return [int(number) for number in re.findall(r"from .* icmp_seq=(\d+) ttl",
                                                 lab.frontend.path(f"/tmp/ping-{vm}").read_text())]


def printed(lab, *words):
    return json.loads(lab.onefabric(*words, "--json").stdout)


def is_released(host):
    return host.node.path(f"{REMOTES}/onefabric/request").read_bytes() == (
        RELEASED / "usr/libexec/onefabric/remotes/onefabric/request").read_bytes()


def boot_and_end(lab, rail):
    vm = lab.boot("alice", LOW, [rail])
    assert lab.cloud.ports()[rail].startswith("spx10100") and lab.cloud.hosts[rail.host].active_partitions() == [1]
    lab.act(vm, "terminate-hard", "DONE")
    lab.settle()
    assert lab.cloud.ports()[rail] == PARKED


def without_vnets(tenants):
    """A vNet that the last release made is replaced by one that is closed to others.  That release did not
    print all of a PKey's settings, and knew no NVLink partition of a tenant."""
    added = dict.fromkeys(["rate", "service_level", "ipoib", "nvlink_partition", "multicast_groups"])
    return [{**added, **tenant, "vnet": None} for tenant in tenants["tenants"]]


@pytest.mark.skipif(not RELEASED.exists(), reason="the last release is built from git's history, which is absent")
def test_what_the_last_release_stored_works_without_a_lost_ping(lab):
    released = install_released(lab)
    assert lab.onefabric("wiring", "approve", check=False).returncode == 2
    # That release prints one apply for its key, and this leaf needs two.
    lab.leaf01.type(lab.onefabric("setup", user="root").stdout)
    lab.set_up_and_enforce()
    lab.onefabric("tenant", "create", "bob", "--description", "a 100% tenant", "--max-gpus", "16")
    lab.afterwards.callback(lab.onefabric, "tenant", "delete", "bob", check=False)
    lab.onefabric("tenant", "assign", "bob", "--host", "gpu01", "--device", A2.address)
    bobs = [A2, layout.Rail("gpu02", 3)]
    first, _ = lab.boot("alice", LOW, [A0]), lab.boot("alice", rails=[B1])
    second, _ = lab.boot("bob", HIGH, bobs[:1], vnet="bob"), lab.boot("bob", rails=bobs[1:], vnet="bob")
    lab.settle()
    tenants, wiring, records = (printed(lab, *words) for words in (["tenant", "list"], ["wiring", "export"], ["log"]))
    grants, ports = lab.gpu01.node.path(f"{STATE}/grants.json").read_text(), lab.cloud.ports()
    pings = {first: start_pinging(lab, first, A0, B1), second: start_pinging(lab, second, *bobs)}

    released.close()
    assert not lab.parses(lab.kvmrc, "Shellvars")
    status, findings = lab.report("verify")
    assert status and "setup" in findings["wiring"]["detail"]
    status, items = lab.setup("--yes", "--host", "gpu01")
    assert status == 0 and "keeps the programs" in items["gpu02 remotes"]["detail"]
    lab.cloud.frontend.restart()
    assert [is_released(host) for host in (lab.gpu01, lab.gpu02)] == [False, True]
    boot_and_end(lab, B0)
    assert lab.setup()[0] == 0 and not is_released(lab.gpu02)
    assert lab.kvmrc.read_text().count("# onefabric") == 1 and lab.parses(lab.kvmrc, "Shellvars")
    lab.onefabric("sync")
    assert "Isolated" in lab.onefabric("verify").stdout
    assert without_vnets(printed(lab, "tenant", "list")) == without_vnets(tenants)
    assert printed(lab, "wiring", "export") == wiring
    assert printed(lab, "log")["records"][:len(records["records"])] == records["records"] != []
    assert lab.gpu01.node.path(f"{STATE}/grants.json").read_text() == grants and lab.cloud.ports() == ports
    for vm, ping in pings.items():
        so_far = len(answered(lab, vm))
        wait_for(lambda: len(answered(lab, vm)) > so_far + 5, "more replies")
        ping.send_signal(signal.SIGINT)
        ping.wait()
        numbers = answered(lab, vm)
        assert sorted(numbers) == list(range(1, len(numbers) + 1))

    lab.one.call("host.update", lab.cloud.host_ids["gpu02"], A0.wiring, 1)
    lab.boot("bob", rails=[B0], vnet="bob")
    assert lab.cloud.ports()[B0] != PARKED and lab.cloud.ports()[A0] == ports[A0]
    lab.act(first, "terminate-hard", "DONE")
    lab.settle()
    assert lab.report("verify")[1][port(A0)]["found"] == "parked"


@pytest.mark.slow
@pytest.mark.skipif(not RELEASED.exists(), reason="the last release is built from git's history, which is absent")
@pytest.mark.parametrize("where", ["frontend", "host"])
def test_the_way_back_and_the_undo_of_what_the_last_release_wrote(lab, where):
    lab.set_up_and_enforce()
    assert lab.setup("--run-on", where)[0] == 0
    released = install_released(lab)
    assert lab.setup()[0] == 0 and is_released(lab.gpu02)
    lab.cloud.frontend.restart()
    boot_and_end(lab, B0)
    released.close()
    assert lab.setup("--host", "gpu01")[0] == 0 and is_released(lab.gpu02)
    boot_and_end(lab, B0)

    with install_released(lab):
        assert lab.setup()[0] == 0
    assert lab.setup("--undo")[0] == 0
    assert {path: path.read_text() for path in lab.originals} == lab.originals
