"""'pod check', on what real FRR and the kernel show."""
import json

from lab import faults
from lab.layout import POD
from lab.node import wait_for
from scene import A0, A1

KNOWN_HOSTS = "/var/lib/one/pod_known_hosts"


def test_pod_check_passes_the_lab_and_names_planted_faults(lab):
    def check(*words):
        result = lab.onefabric("pod", "check", "--json", *words, check=False)
        return result.returncode, json.loads(result.stdout)

    def findings(*words):
        return check("--plan", POD.directory, *words)[1]["findings"]

    lab.boot("alice", rails=[A0, A1])
    lab.afterwards.callback(lab.frontend.path(KNOWN_HOSTS).unlink, missing_ok=True)
    lab.configure(f"leaf_known_hosts = {KNOWN_HOSTS}")
    status, report = check("--plan", POD.directory)
    assert status == 3 and ["--record-keys" in found["deed"] for found in report["findings"]] == [True] * 3
    findings("--record-keys", "--yes")
    wait_for(lambda: not findings(), "a pod without findings")
    status, report = check("--switch", POD.switches["spine01"].address)
    assert (status, report["findings"]) == (0, [])
    covered = {entry["what"]: entry["count"] for entry in report["covered"]}
    assert (covered["BGP neighbours"], covered["routes of tenants between two leaves"]) == (12, 2)

    faults.turn_on("leaf01", "crossed", "swp33s0 swp33s1")
    lab.spine01.type("nv set vrf default router bgp neighbor swp2s0 shutdown enabled")
    lab.cloud.leaves["leaf02"].type(f"nv set interface {A1.port} link mtu 1500")
    planted = findings()
    assert [(found["check"], found["switch"], found["ports"]) for found in planted] == [
        ("mtu", "leaf02", A1.port), ("cable", "leaf01", "swp33s0-1"), ("bgp", "spine01", "swp2s0")]

    faults.clear()
    lab.cloud.leaves["leaf02"].type(planted[0]["commands"])
    lab.spine01.type(planted[2]["commands"])
    wait_for(lambda: not findings(), "the mended pod")
