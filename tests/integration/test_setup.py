"""setup: from a stock OpenNebula to isolation, and back."""
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab import faults, layout
from lab.cloud import VNIS
from lab.node import LabError, make_key, sh, wait_for
from scene import A0, A1, B0, B1, HIGH, LOW, REMOTES, STATE

pytestmark = pytest.mark.stock


@pytest.mark.live
def test_from_stock_to_isolation_and_back(lab):
    stock = lab.files()
    status, items = lab.setup("--check")
    assert status == 1 and {"frontend gate", "frontend remotes", "frontend restrictions", "oned restrictions",
                            "oned state-hooks", "gpu01 programs"} <= set(items)
    plan = lab.onefabric("setup", "--dry-run").stdout
    assert '+VNET_RESTRICTED_ATTR = "SPX_VNI" # onefabric' in plan and "-:filter: '0:0'" in plan
    assert lab.files() == stock

    status, items = lab.setup()
    assert (status, items["oned restrictions"]["result"], items["oned scheduler"]["result"]) == (0, "todo", "todo")
    assert "restarted" in lab.setup("--check")[1]["oned restrictions"]["detail"]
    lab.set_up_and_enforce()
    assert lab.setup("--check", user="oneadmin") == (0, {})
    assert lab.parses(lab.kvmrc, "Shellvars")
    assert yaml.safe_load(lab.pci_conf.read_text())[":filter"].startswith("10de:*:0302,15b3:")
    installed = lab.files()
    assert lab.setup() == (0, {}) and lab.files() == installed
    vm = lab.boot("alice", LOW, [A0, A1])
    lab.settle()
    lab.assert_fabric(gpu01=[1], alice=[A0, A1])

    for path in (lab.oned_conf, lab.kvmrc):
        path.write_text(path.read_text() + "# the operator's\n")
    remains = lab.onefabric("setup", "--undo", user="root").stdout
    assert re.search(rf"192.0.2.21 {A0.port} +spx10100 .* {vm}\n", remains) and "partition 1" in remains
    for path in (lab.oned_conf, lab.kvmrc):
        assert path.read_text() == lab.originals[path] + "# the operator's\n"
        path.write_text(lab.originals[path])
    kept = {name: value for name, value in lab.files().items() if stock.get(name) != value}
    assert sorted(name.split("/")[-1] for name in kept) == ["grants.json", "leaf_key", "leaf_known_hosts", "place"]
    assert stock.keys() <= lab.files().keys() and not len(lab.one.xml("hookpool.info", -2, -1, -1))
    lab.wait_to_reach(vm, A0, A1.nic_ip)
    lab.offer_devices()
    lab.act(vm, "undeploy", "UNDEPLOYED")
    lab.act(vm, "resume", "RUNNING")
    lab.cloud.frontend.restart()
    lab.setup("--undo")
    assert not lab.frontend.path(f"{lab.remotes}/scheduler/onefabric").exists()


@pytest.mark.skipif("ONE_SOURCE" not in os.environ, reason="the lens of oned.conf is in OpenNebula's source")
def test_onecfg_can_read_the_real_files_after_setup(lab):
    source = Path(os.environ["ONE_SOURCE"])
    lab.oned_conf.write_text((source / "share/etc/oned.conf").read_text())
    lab.kvmrc.write_text((source / "src/vmm_mad/remotes/kvm/kvmrc").read_text())
    lab.pci_conf.write_text((source / "src/im_mad/remotes/node-probes.d/pci.conf").read_text())
    assert lab.setup()[0] == 0
    assert "-p onefabric" in lab.oned_conf.read_text() and lab.parses(lab.oned_conf, "Oned", source / "share/augeas")
    assert "onefabric/gate" in lab.kvmrc.read_text() and lab.parses(lab.kvmrc, "Shellvars")
    assert yaml.safe_load(lab.pci_conf.read_text())[":filter"].startswith("10de:*:0302,")


def configure_by_hand(lab, tenants):
    for leaf in lab.cloud.leaves.values():
        on = leaf.schema.on
        family = {**on, "redistribute": {"connected": {**on, "route-map": "own"}}, "route-export": {"to-evpn": on}}
        leaf.edit({
            "vrf": {vrf: {"evpn": {**on, "vni": {str(vni): {}}},
                          "router": {"bgp": {**on, "address-family": {"ipv4-unicast": family}}}}
                    for vrf, (vni, _) in tenants.items()},
            "interface": {rail.port: {**leaf.schema.layer3(vrf, {f"{rail.gateway}/31": {}}),
                                      "link": {"state": {"down": None, "up": {}}}}
                          for vrf, (_, rails) in tenants.items() for rail in rails if rail.leaf == leaf.name}})


@pytest.mark.live
@pytest.mark.slow
def test_a_running_cloud_is_taken_over_without_a_lost_ping(lab):
    bobs = [layout.Rail("gpu01", 2), layout.Rail("gpu02", 3)]
    lab.cloud.frontend.list_all_devices()
    for number in (0, 1):
        lab.refresh_monitoring(number)
        wait_for(lambda: len(lab.one.info("host", number).findall("*/PCI_DEVICES/PCI")) == 22, "the devices", 90)
    configure_by_hand(lab, {"red": (VNIS["alice"], [A0, B1]), "blue": (VNIS["bob"], bobs), "storage": (5000, [])})
    lab.gpu01.in_service_vm("nv-partitioner -o 1 -p 1")
    alice, _ = lab.boot("alice", LOW, [A0]), lab.boot("alice", rails=[B1])
    bob, _ = lab.boot("bob", rails=bobs[:1]), lab.boot("bob", rails=bobs[1:])
    paths = [(alice, A0, B1), (bob, *bobs)]
    for vm, source, target in paths:
        lab.wait_to_reach(vm, source, target.nic_ip)
    pings = [subprocess.Popen(lab.gpu01.node.argv(["ip", "netns", "exec", f"one-{vm}", "ping", "-i0.1", "-w600", "-I",
                                                   source.nic_ip, target.nic_ip]),
                              stdout=(layout.ROOT / f"ping{vm}").open("w"))
             for vm, source, target in paths]

    lab.cloud.set_up()
    assert lab.onefabric("adopt", check=False).returncode == 1
    rows = lab.onefabric("adopt", "--yes", "--csv").stdout.splitlines()[1:]
    assert [row.split(",")[:5] for row in rows] == [
        ["leave", "", "5000", "storage", ""], ["adopt", "red", "10100", "red", "alice"],
        ["adopt", "blue", "10200", "blue", "bob"]]
    assert "adopt" not in lab.onefabric("adopt").stdout.lower()
    vrfs = lab.leaf01.state()["applied"]["vrf"]
    for host in ("gpu01", "gpu02"):
        lab.onefabric("mode", "enforce", "--host", host)
        lab.onefabric("sync", "--host", host)
    lab.onefabric("verify")

    for ping, (vm, _, _) in zip(pings, paths):
        ping.terminate()
        ping.wait()
        numbers = [int(number) for number in re.findall(r"icmp_seq=(\d+) ttl", (layout.ROOT / f"ping{vm}").read_text())]
        assert len(numbers) > 50 and numbers == list(range(1, len(numbers) + 1))
    for vm, source, target in paths:
        assert lab.reaches(vm, source, target.nic_ip)
        lab.act(vm, "poweroff", "POWEROFF")
        assert lab.cloud.ports()[source] == "spxpark down"
        lab.act(vm, "resume", "RUNNING")
        lab.wait_to_reach(vm, source, target.nic_ip)
    assert not lab.reaches(alice, A0, bobs[1].nic_ip) and lab.gpu01.active_partitions() == [1]
    assert vrfs.items() <= lab.leaf01.state()["applied"]["vrf"].items()


def breakages(lab):
    """The item that each must fail, with a phrase of its advice.  Those of one list do not hide each other."""
    host, frontend, leaf = lab.gpu01.node, lab.frontend, lab.leaf01

    def edit(node, path, old, new, mode=0o644):
        lab.replace(node, path, node.path(path).read_text().replace(old, new), mode)

    def drop_restrictions():
        with lab.scope():
            edit(frontend, f"{lab.etc}/oned.conf", "VNET_RESTRICTED", "#")
            lab.cloud.frontend.restart()
        lab.undo.callback(lab.cloud.frontend.restart)

    def drop_hook():
        lab.one.call("hook.delete", int(lab.one.xml("hookpool.info", -2, -1, -1)[0].findtext("ID")))
        lab.undo.callback(lab.setup)

    def edit_leaf(patch):
        lab.undo.callback(lab.cloud.await_sessions)
        lab.undo.callback(leaf.reset, leaf.state()["applied"])
        leaf.edit(patch)
        leaf.edit()  # This release changes keys only at the second apply.

    def open_api():
        leaf.node.start("api", sys.executable, "-m", "http.server", "-b", "0.0.0.0", 8765)
        lab.undo.callback(leaf.node.stop, "api")
        wait_for(lambda: ":8765" in leaf.node.run("ss", "-ltn").stdout, "the API")

    def offer_switches():
        """A host's own report can come at any time, and must not change what either host offers."""
        faults.turn_on("gpu02", "late-devices")
        with lab.scope():
            edit(frontend, f"{lab.remotes}/etc/im/kvm-probes.d/pci.conf", "10de:*:0302", "10de:*")
            lab.one.server.lab.system(0, True, "A=1\n")
            faults.turn_on("gpu01", "late-devices")
        lab.undo.callback(lab.one.server.lab.system, 0, True, "A=1\n")
        lab.undo.callback(faults.clear)

    def stop_fabric_manager():
        lab.gpu01.in_service_vm("echo down >/fm/fault")
        lab.undo.callback(lab.gpu01.in_service_vm, "rm /fm/fault")

    kvmrc, hook = "etc/vmm/kvm/kvmrc", "vnm/bridge/pre.d/50-onefabric"
    return [
        [("oned restrictions", "restart", drop_restrictions),
         ("gpu01 gpu-map", "onefabric gpumap", lambda: lab.replace(host, "/etc/sudoers", None)),
         ("192.0.2.21 release", "5.9 or later", lambda: faults.turn_on("leaf01", "release", "5.8.0"))],
        [("oned state-hooks", "onefabric setup", drop_hook),
         ("gpu01 programs", "libjansson", lambda: lab.without_libraries(lab.gpu01)),
         ("192.0.2.21 nvue", "", lambda: faults.turn_on("leaf01", "dead"))],
        [("frontend restrictions", "oned.conf", lambda: edit(frontend, f"{lab.etc}/oned.conf", "VNET_RESTRICTED", "#")),
         ("gpu01 login", "refused", lambda: lab.replace(host, "/var/lib/one/.ssh/authorized_keys", None)),
         ("192.0.2.21 login", "on the leaf", lambda: edit_leaf({"system": {"aaa": None}}))],
        [("frontend gate|gpu01 gate|gpu02 gate", "kvmrc",
          lambda: edit(frontend, f"{lab.remotes}/{kvmrc}", "[ -n ", "# ")),
         ("gpu01 service-vm", "nvidia-fabricmanager", stop_fabric_manager),
         ("192.0.2.21 host-key", "--accept-key SHA256:",
          lambda: lab.restart_sshd(leaf, f"ListenAddress {leaf.node.address}", key="other_key"))],
        [("frontend remotes|gpu01 remotes|gpu02 remotes", "remotes",
          lambda: lab.replace(frontend, f"{lab.remotes}/{hook}", None)),
         ("gpu01 wiring", "not one port", lambda: lab.rewire(A0.wiring.replace(A0.port, "swp1-4"))),
         ("192.0.2.21 api-closed", "all addresses", open_api)],
        [("frontend authorized-keys|gpu01 request", "authorized_keys",
          lambda: edit(frontend, "/var/lib/one/.ssh/authorized_keys", "--for-host 0", "--for-host 1")),
         ("gpu01 secrets", "remove it", lambda: lab.replace(host, "/etc/one/onefabric/leaf_key", "old")),
         ("192.0.2.21 underlay", "lacks 'nve vxlan'", lambda: edit_leaf({"nve": None}))],
        [("gpu01 gate", "onefabric setup", lambda: edit(host, f"{REMOTES}/{kvmrc}", "[ -n ", "# ")),
         ("192.0.2.21 ssh-closed", "all addresses", lambda: lab.restart_sshd(leaf))],
        [("gpu01 hooks", "onefabric setup", lambda: lab.replace(host, f"{REMOTES}/{hook}", None)),
         ("gpu01 pci-list", "0000:7e:00.0", lambda: lab.rewire(A0.wiring.replace(A0.address, "0000:7e:00.0")))],
        [("gpu01 hooks", "not executable",
          lambda: lab.replace(host, f"{REMOTES}/vnm/dummy/pre.d/10-notes", "", 0o644)),
         ("gpu01 request", "cannot connect", lambda: lab.replace(host, "/etc/one/onefabric.conf",
                                                                 "frontend_ssh_port=9")),
         ("gpu01 pci-filter", "NVSwitches", offer_switches)]]


@pytest.mark.parametrize("way", ["together", "alone"])
@pytest.mark.repeats("test_check_names_each_thing_that_is_broken", keep=["together"])
def test_check_names_each_thing_that_is_broken(lab, way):
    lab.set_up_and_enforce()
    groups = breakages(lab)
    for group in groups if way == "together" else [[breakage] for group in groups for breakage in group]:
        with lab.scope():
            for _, _, harm in group:
                harm()
            status, items = lab.setup("--check")
            assert (status, set(items)) == (1, {name for names, _, _ in group for name in names.split("|")})
            for names, phrase, _ in group:
                assert phrase in items[names.split("|")[0]]["detail"], names
            if group[0][0] == "gpu01 gate":
                assert lab.report("verify")[1]["gate"]["verdict"] == "drift"
                lab.gpu01.node.run(f"{REMOTES}/onefabric/host", "refresh", user="oneadmin")
                wait_for(lambda: "does not run the gate" in lab.onefabric("status", check=False).stdout, "status")
                assert lab.onefabric("status", check=False).returncode == 1
        faults.clear()
    assert lab.setup("--check") == (0, {})


@pytest.mark.live
@pytest.mark.slow
def test_keys_and_tokens_are_rotated_and_the_work_can_move_to_the_hosts(lab):
    def secret(name):
        path = lab.gpu01.node.path(f"{STATE}/{name}")
        return path.exists() and path.read_text()

    def assert_working():
        assert lab.setup("--check") == (0, {})
        lab.act(lab.boot("alice", rails=[A0]), "terminate-hard", "DONE")
        lab.settle()

    lab.set_up_and_enforce()
    old_key = secret("frontend_key")
    assert lab.setup("--rotate", "host-keys")[0] == 0 and secret("frontend_key") != old_key
    assert len(lab.frontend.path("/var/lib/one/.ssh/authorized_keys").read_text().splitlines()) == 2
    for step in (["--rotate", "leaf-key"], []):
        said = lab.onefabric("setup", *step, user="root").stdout
        assert set(lab.setup("--check")[1]) == {f"192.0.2.{number} {'login' if step else 'old-key'}"
                                                for number in (21, 22)}
        for leaf in lab.cloud.leaves.values():
            leaf.type(said)
    assert "nv unset" in said and len(lab.leaf01.state()["applied"]["system"]["aaa"]["user"]["onefabric"]["ssh"][
        "authorized-key"]) == 1
    assert_working()
    assert lab.setup()[0] == 0 and not list(lab.frontend.path(f"{lab.etc}/onefabric").glob("leaf_key.*"))

    said = lab.onefabric("setup", "--run-on", "host", user="root").stdout
    token = secret("one_auth").strip()
    assert token.split(":")[1] not in said and secret("leaf_key") and not secret("frontend_key")
    reader = type(lab.one)(token)
    with pytest.raises(LabError, match="uthorized"):
        reader.call("host.update", 0, "A=1", 1)
    assert lab.setup("--rotate", "token")[0] == 0
    with pytest.raises(LabError, match="authenticated"):
        reader.call("host.info", 0)
    assert_working()
    assert lab.setup("--run-on", "frontend")[0] == 0
    assert not secret("leaf_key") and not secret("one_auth") and "onefabric" not in lab.one.call("userpool.info")

    make_key(lab.leaf01.node.home / "new_key")
    lab.restart_sshd(lab.leaf01, f"ListenAddress {lab.leaf01.node.address}", key="new_key")
    fingerprint = sh("ssh-keygen", "-lf", lab.leaf01.node.home / "new_key.pub").stdout.split()[1]
    assert fingerprint in lab.setup("--yes")[1]["192.0.2.21 host-key"]["detail"]
    assert lab.setup("--accept-key", fingerprint)[0] == 0
    *_, first, second = [record for record in lab.audit(lab.frontend) if record["device"] == "192.0.2.21"]
    assert (first["before"], second["before"], second["after"]) == (None, first["after"], fingerprint)
    assert_working()


def test_machines_that_are_away(lab):
    stock = lab.files()
    with lab.scope():
        lab.replace(lab.gpu02.node, "/var/lib/one/.ssh/authorized_keys", None)
        status, items = lab.setup()
    assert status == 1 and "nothing more was done" in items["gpu02 mode"]["detail"]
    assert {name: value for name, value in lab.files().items() if not name.startswith("gpu01")}.items() <= stock.items()
    assert "sudo" in lab.setup(user="oneadmin")[1]["frontend restrictions"]["detail"]

    lab.set_up_and_enforce()
    faults.turn_on("frontend", "dead")
    with lab.scope():
        lab.replace(lab.gpu02.node, "/var/lib/one/.ssh/authorized_keys", None)
        assert lab.setup("--undo")[0] == 1
    assert not lab.frontend.path(f"{lab.remotes}/onefabric").exists()
    lab.offer_devices()
    lab.boot("alice", HIGH, [A0])
    lab.boot("alice", HIGH, [B0])


def test_the_hosts_get_the_command_that_cleans_devices(lab):
    settings = "clean_command = /usr/bin/sudo -n /opt/clean\nclean_timeout = 60\nclean_gpus = on\n"
    lab.replace(lab.frontend, f"{lab.etc}/onefabric.conf", settings, 0o644)
    lab.undo.callback(lab.setup, "--undo")
    assert lab.setup()[0] == 0
    assert settings in lab.gpu01.node.path(f"{STATE}/setup.conf").read_text()


def test_every_front_end_of_the_zone_is_set_up(lab):
    peer = lab.gpu02.node
    for path, text in lab.originals.items():
        lab.replace(peer, "/" + str(path).split("/root/", 1)[1], text, 0o644)
    peer.run("chown", "root", "/etc/one/oned.conf")
    lab.replace(peer, "/etc/ssh/ssh_host_ed25519_key.pub", (peer.home / "host_key.pub").read_text())
    lab.undo.callback(peer.run, "sh", "-c", "rm -f /etc/one/onefabric/leaf_*")
    lab.undo.callback(lab.setup, "--undo")
    faults.turn_on("frontend", "term", 7)
    faults.turn_on("frontend", "servers", "frontend gpu02")
    assert "sudo on that machine" in lab.setup()[1]["gpu02 restrictions"]["detail"]
    peer.run("sh", "-c", "cp -p /etc/sudoers /tmp; echo 'oneadmin ALL=(root) NOPASSWD: ALL' >>/etc/sudoers")
    lab.undo.callback(peer.run, "cp", "/tmp/sudoers", "/etc")
    lab.undo.callback(lab.setup, "--undo")
    assert lab.setup()[0] == 0
    for path in ("/etc/one/oned.conf", "/etc/one/onefabric/leaf_key", f"{lab.remotes}/onefabric/sync"):
        assert peer.path(path).read_bytes() == lab.frontend.path(path).read_bytes()
    assert peer.path("/var/lib/one/.ssh/authorized_keys").read_text().count("--for-host") == 2
    assert "frontends = frontend gpu02\n" in lab.gpu01.node.path(f"{STATE}/setup.conf").read_text()
