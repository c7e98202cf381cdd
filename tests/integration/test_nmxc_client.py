"""Our client of NMX-C against a real gRPC and TLS stack.  tests/unit/planes/test_nmxc.c has its logic."""
import json

import pytest

from lab import faults
from lab.node import wait_for
from lab.nvlink import SERVER_NAME, Switches, make_certificate

HOME = "/var/lib/one/nmxc"


class Rack:
    def __init__(self, lab, switches):
        self.lab, self.switches = lab, switches

    def add(self, *words, name=SERVER_NAME, ca="ca", own="client"):
        keys = ["--certificate-file", f"{HOME}/{own}.crt", "--key-file", f"{HOME}/{own}.key"] if own else []
        return self.lab.onefabric("fabric", "add", "rack1", "--addresses", ",".join(self.switches.addresses),
                                  "--server-name", name, "--ca-file", f"{HOME}/{ca}.crt", *keys, *words, check=False)

    def show(self):
        return json.loads(self.lab.onefabric("fabric", "show", "rack1", "--json", check=False).stdout)


@pytest.fixture
def rack(lab):
    switches = Switches("rack1")
    switches.start()
    switches.renew()
    make_certificate(switches.directory, "stranger")
    for name in "ca.crt", "client.crt", "client.key", "stranger.crt", "stranger.key":
        lab.frontend.write(f"{HOME}/{name}", (switches.directory / name).read_text(), 0o600, "oneadmin")
    directory = f"{lab.cloud.frontend.etc}/onefabric"
    lab.frontend.run("chown", "oneadmin", directory)
    lab.undo.callback(faults.clear)
    lab.undo.callback(lab.frontend.run, "sh", "-c",
                      f"rm -rf {HOME} {directory}/domains {lab.cloud.frontend.remotes}/../onefabric/domain-*")
    return Rack(lab, switches)


def test_a_domain_is_registered_only_with_the_right_certificates(rack):
    for result, words in [(rack.add(ca="stranger"), "its certificate is not trusted"),
                          (rack.add(name="other.example"), "its certificate is not trusted"),
                          (rack.add(own="stranger"), "trusts our certificate"),
                          (rack.add("--security=tls", own=None), "trusts our certificate"),
                          (rack.add("--security=plain", own=None), "security is as on the switch")]:
        assert result.returncode == 2 and words in result.stderr, result.stderr

    faults.turn_on("rack1", "plain")
    plain = rack.add("--security=plain", "--dry-run", "--json", own=None)
    assert json.loads(plain.stdout)["ports"] == 72, plain.stderr
    assert rack.add().returncode == 2


def test_a_dead_controller_is_named_by_its_addresses(lab, rack):
    assert rack.add().returncode == 0
    lab.frontend.run("rack", "rack1", "stop")
    wait_for(lambda: ":9370" not in rack.switches.node.run("ss", "-ltn").stdout, "the controller's end")
    detail = rack.show()["fabric"]["detail"]
    assert "192.0.2.51:9370, 192.0.2.52:9370: cannot connect: Connection refused" in detail
    assert "certificate" not in detail

    lab.frontend.run("rack", "rack1", "start")
    wait_for(lambda: "devices" in rack.show(), "the controller's return")


def test_the_client_follows_the_leader_and_never_repeats_a_cut_write(lab, rack):
    assert rack.add().returncode == 0
    faults.turn_on("rack1", "leader", 1)
    shown = rack.show()
    assert {device["port"] for device in shown["devices"]} == {
        f"GPU {gpu.uid:#018x}" for gpu in rack.switches.read().gpus}
    assert [(row["partition"], row["gpus"]) for row in shown["partitions"]] == [(32766, 72)]

    before = len(rack.switches.log())
    faults.turn_on("rack1", "reply-cut", "once")
    lab.onefabric("fabric", "enforce", "rack1", "--yes")
    calls = rack.switches.log()[before:]
    assert rack.switches.read().writes == ["DeletePartition"] and "is not answered" not in calls
    assert "Hello" in calls.partition("DeletePartition")[2]
    assert rack.show()["fabric"]["status"] == "ok"
