"""Who can get into a tenant's north-south network, by OpenNebula's own rights and gaps."""
import json

import pytest

from lab.cloud import vm_template
from lab.node import LabError, wait_for
from lab.sandbox import CHECKOUT
from scene import A0

pytestmark = pytest.mark.live
TENANT, DELETE = 7100, 3
EMOJI = "<TEMPLATE><NOTE>&#x1F600;</NOTE></TEMPLATE>"
USE_MANAGE = (1, 1, 0)


class Site:
    """The users erin and frank, each in a new group with the default rights."""

    def __init__(self, lab, hall):
        self.lab, self.hall, self.one = lab, hall, lab.one
        self.erin, self.frank = self.one.as_user("erin"), self.one.as_user("frank")
        self.known = self.vnets()

    def vnets(self):
        return {int(node.findtext("ID")) for node in self.one.xml("vnpool.info", -2, -1, -1)}

    def clear(self):
        """Reservations go first, and oned deletes in the background."""
        for vm_id in self.lab.vms:
            if self.one.state(vm_id) != "DONE":
                self.one.call("vm.recover", vm_id, DELETE)
        self.lab.settle()
        for number in sorted(self.vnets() - self.known, reverse=True):
            self.one.call("vn.unlock", number)
            self.one.call("vn.delete", number)
            wait_for(lambda: number not in self.vnets(), f"vNet {number} to go")

    def create(self, name, *words):
        self.hall.create(name, "--planes", "ew,ns", *words)
        return self.hall.tenants()[name]["vnet"]

    def ready(self, vnet):
        wait_for(lambda: self.one.info("vn", vnet).findtext("STATE") == "1", f"vNet {vnet}")
        return vnet

    def create_as_released(self, name, vlan, driver='VN_MAD="802.1Q"\nPHYDEV="uplink"'):
        """The document and the vNet of a tenant that the first release made."""
        uid = self.one.find("user", name)
        document = self.one.call("document.allocate", f"""NAME="{name}"
            ONEFABRIC_FORMAT="2" ONEFABRIC_USER_ID="{uid}" SPX_VNI="{vlan}" ONEFABRIC_VNET_ORIGIN="made"
            ONEFABRIC_STATE="active" ONEFABRIC_PENDING="NO" ONEFABRIC_VLAN="{vlan}" ONEFABRIC_L2VNI="9{vlan}"
            """, TENANT)
        vnet = self.ready(self.one.call("vn.allocate", f"""NAME="{name}" ONEFABRIC_TENANT_ID="{document}"
            AR=[TYPE="ETHER",SIZE="1024"] {driver} VLAN_ID="{vlan}" SPX_VNI="{vlan}"
            """, -1))
        self.one.call("vn.chown", vnet, uid, -1)
        self.one.call("document.update", document, f'ONEFABRIC_VNET_ID="{vnet}"', 1)
        return vnet

    def hold(self, user, nic=""):
        """A VM that has its leases, and does not start."""
        self.lab.vms.append(user.call("vm.allocate", vm_template() + (f"NIC=[{nic}]" if nic else ""), True))
        return self.lab.vms[-1]

    def nic(self, vm_id, *keys):
        return [self.one.info("vm", vm_id).findtext(f"TEMPLATE/NIC/{key}") for key in keys]

    def assert_closed(self, user, vnet):
        for spelling in (vnet, f"0{vnet}"):
            for extra in ("", ',FLOATING_IP="YES",FLOATING_ONLY="YES"'):
                with pytest.raises(LabError, match="uthorized"):
                    self.hold(user, f'NETWORK_ID="{spelling}"{extra}')
        with pytest.raises(LabError, match="uthorized|from a reserved"):
            user.call("vn.reserve", vnet, 'NAME="taken"\nSIZE="1"')

    def assert_unchangeable(self, user, vnet):
        for call in (("vn.update", vnet, 'VLAN_ID=""', 1), ("vn.update_ar", vnet, 'AR=[AR_ID="0",DNS="192.0.2.1"]'),
                     ("vn.chmod", vnet, *USE_MANAGE * 3), ("vn.lock", vnet, 1, False),
                     ("vn.reserve", vnet, 'NAME="own"\nSIZE="1"')):
            with pytest.raises(LabError, match="uthorized|from a reserved"):
                user.call(*call)

    def leaks(self, *words):
        """Each leak's object, and the tenant whose network it opens."""
        result = self.lab.onefabric("verify", *words, "--json", check=False)
        status, findings = result.returncode, json.loads(result.stdout)["findings"]
        leaks = {(finding["device"].split(" NIC")[0], finding["tenant"]) for finding in findings
                 if finding["verdict"] == "leak"}
        assert status == bool(leaks), [finding for finding in findings if finding["verdict"] != "ok"]
        return leaks


@pytest.fixture
def site(lab, hall):
    site = Site(lab, hall)
    lab.undo.callback(site.clear)
    return site


def test_a_new_tenants_vnet_is_its_own_and_keeps_its_tag(lab, site):
    vnet = site.create("erin")
    site.assert_closed(site.frank, vnet)
    site.assert_unchangeable(site.erin, vnet)
    own = site.hold(site.erin, 'NETWORK="erin"')
    assert site.nic(own, "NETWORK_ID", "VN_MAD", "PHYDEV", "VLAN_ID") == [str(vnet), "802.1Q", "uplink", "100"]
    assert site.one.as_user("onefabric").info("vn", vnet).findtext("AR_POOL/AR/LEASES/LEASE/VM") == str(own)
    assert sum(int(size.text) for size in site.one.info("vn", vnet).findall("AR_POOL/AR/SIZE")) == 1024
    parent = site.one.info("vn", vnet).findtext("PARENT_NETWORK_ID")
    floating = site.hold(site.frank, f'NETWORK_ID="{parent}",FLOATING_IP="YES",FLOATING_ONLY="YES"')
    assert not any(site.nic(floating, "PHYDEV", "VLAN_ID")) and site.nic(floating, "BRIDGE") != site.nic(own, "BRIDGE")
    assert not site.leaks()
    for vm_id in (own, floating):
        site.one.call("vm.recover", vm_id, DELETE)
    lab.settle()
    site.hall.tenant("delete", "erin")
    assert site.vnets() == site.known


@pytest.mark.in_process("tenant/test_vnets.c")
def test_a_groups_vnet_follows_the_owner_and_is_not_its_administrators(lab, site):
    vnet = site.create("team", "--group", "erin")
    group = site.one.find("group", "erin")
    as_admin = site.one.call("acl.addrule", f"{1 << 32 | site.one.find('user', 'erin'):x}",
                             f"{1 << 38 | 1 << 33 | group:x}", "3")
    lab.undo.callback(site.one.call, "acl.delrule", as_admin)
    site.assert_closed(site.frank, vnet)
    site.assert_unchangeable(site.erin, vnet)
    site.one.call("vm.recover", site.hold(site.erin, f'NETWORK_ID="{vnet}"'), DELETE)
    lab.settle()
    site.hall.tenant("update", "team", "--user", "frank")
    site.assert_closed(site.erin, vnet)
    site.hold(site.frank, 'NETWORK="team"')
    assert not site.leaks()


@pytest.mark.in_process("tenant/test_vnets.c")
def test_an_old_vnet_is_closed_under_its_running_vms(lab, site):
    """Its driver is the dummy, since the lab's kernel has no 802.1Q."""
    old = site.create_as_released("erin", 150, 'VN_MAD="dummy"\nBRIDGE="erin-bridge"')
    for host in lab.cloud.hosts.values():
        host.node.run("ip", "link", "add", "erin-bridge", "up", "type", "bridge")
        lab.afterwards.callback(host.node.run, "ip", "link", "delete", "erin-bridge")
    gone = site.hold(site.erin, 'NETWORK="erin"')
    running = lab.boot("erin", rails=[A0], vnet="erin")
    site.one.call("vm.recover", gone, DELETE)
    lab.settle()
    site.erin.call("vn.chmod", old, *USE_MANAGE * 3)
    site.erin.call("vn.update", old, EMOJI, 1)
    site.erin.call("vn.lock", old, 2, False)

    def remove_emoji():
        for vnet in (old, site.hall.tenants()["erin"]["vnet"]):
            site.one.call("vn.unlock", vnet)
            site.one.call("vn.update", vnet, 'NOTE="plain"', 1)

    lab.undo.callback(remove_emoji)
    keys = ("NETWORK_ID", "MAC", "BRIDGE", "VLAN_ID")
    before = site.nic(running, *keys), lab.cloud.ports(), lab.applies()
    assert lab.report("sync", "--dry-run")[1][f"vNet {old}"]["change"] == "planned"
    assert lab.report("sync")[1][f"vNet {old}"]["change"] == "done"
    assert (site.nic(running, *keys), lab.cloud.ports(), lab.applies()) == before
    assert site.one.state(running) == "RUNNING"
    new = site.hall.tenants()["erin"]["vnet"]
    for vnet in (old, new):
        site.assert_closed(site.frank, vnet)
        site.assert_unchangeable(site.erin, vnet)
    assert site.nic(site.hold(site.erin, 'NETWORK="erin"'), "NETWORK_ID", "BRIDGE", "VLAN_ID") == [
        str(new), "erin-bridge", "150"]
    assert not any(device.startswith("vNet") for device in lab.report("sync")[1])
    site.one.call("vn.unlock", old)
    assert lab.report("sync")[1][f"vNet {old}"]["change"] == "done"
    site.assert_closed(site.frank, old)


@pytest.mark.in_process("tenant/test_vnets.c")
def test_the_closing_of_an_old_vnet_keeps_its_addresses_and_ends_whole_if_it_is_cut(lab, site):
    old = site.create_as_released("erin", 150)
    site.one.call("vn.add_ar", old, 'AR=[TYPE="IP4",IP="198.51.100.1",SIZE="8"]')
    site.hold(site.erin, 'NETWORK="erin"')
    taken = lab.cloud.add_vnet("erin-old", "erin")
    site.erin.call("vn.rename", old, "renamed")
    site.erin.call("vn.rename", taken, "erin")
    status, findings = lab.report("sync")
    assert status == 1 and "one.vn.rename" in findings[f"vNet {old}"]["detail"]
    site.assert_closed(site.frank, old)
    site.erin.call("vn.rename", taken, "other")
    lab.onefabric("sync")
    new = site.one.info("vn", site.hall.tenants()["erin"]["vnet"])
    assert (new.findtext("NAME"), len(site.vnets() - site.known)) == ("erin", 3)
    assert [(node.findtext("SIZE"), node.findtext("IP")) for node in new.findall("AR_POOL/AR")] == [
        ("1023", None), ("8", "198.51.100.1")]
    assert f"VM {lab.vms[0]} uses its vNet {old}" in site.hall.tenant("delete", "erin", check=False).stderr
    site.one.call("vm.recover", lab.vms[0], DELETE)
    lab.settle()
    site.hall.tenant("delete", "erin")
    assert site.vnets() - site.known == {taken}


@pytest.mark.in_process("tenant/test_vnets.c")
def test_what_strangers_took_of_an_old_vnet_is_a_leak_until_it_is_gone(lab, site):
    old = site.create_as_released("erin", 150)
    leased = site.hold(site.frank, f'NETWORK_ID="{old}"')
    floating = site.hold(site.frank, f'NETWORK_ID="{old}",FLOATING_IP="YES",FLOATING_ONLY="YES"')
    reserved = site.ready(site.frank.call("vn.reserve", old, 'NAME="taken"\nSIZE="2"'))
    within = site.hold(site.frank, 'NETWORK="taken"')
    site.hold(site.one, f'NETWORK_ID="{old}"')
    site.hold(site.erin, 'NETWORK="erin"')
    wanted = {(f"vNet {reserved}", "erin"), *((f"VM {vm_id}", "erin") for vm_id in (leased, floating, within))}
    with lab.scope():
        site.frank.call("vm.update", within, EMOJI, 1)
        lab.undo.callback(site.frank.call, "vm.update", within, 'NOTE="plain"', 1)
        assert site.leaks() == wanted
    assert lab.report("sync")[0] == 1
    assert site.leaks("--tenant", "erin") == wanted and not site.leaks("--tenant", "alice")
    for vm_id in (leased, floating, within):
        site.one.call("vm.recover", vm_id, DELETE)
    lab.settle()
    site.one.call("vn.delete", reserved)
    wait_for(lambda: reserved not in site.vnets(), "the reservation to go")
    assert not site.leaks()


@pytest.mark.in_process("tenant/test_vnets.c")
def test_a_wrong_tag_is_a_leak_and_ours_is_corrected(lab, site):
    erins, franks = site.create("erin"), site.create("frank")
    for attributes in ('VLAN_ID="101"', 'VLAN_TAGGED_ID="90-110"'):
        site.one.call("vn.update", erins, attributes, 1)
        assert site.leaks() == {(f"vNet {erins}", "erin"), (f"vNet {erins}", "frank")}
        lab.onefabric("sync")
        assert not site.leaks()
    site.one.call("vn.update", erins, 'VLAN_ID=""', 1)
    assert site.leaks() == {(f"vNet {erins}", "erin")}
    site.one.call("vn.chmod", franks, *USE_MANAGE * 3)
    lab.onefabric("sync")
    assert site.one.info("vn", erins).findtext("VLAN_ID") == "100"
    site.assert_closed(site.erin, franks)
    by_option = site.hold(site.erin, 'NETWORK="erin",IP_LINK_CONF="id=101"')
    assert site.leaks() == {(f"VM {by_option}", "frank")}
    site.one.call("vn.update_ar", franks, 'AR=[AR_ID="0",VLAN_ID="100"]')
    by_range = site.hold(site.frank, 'NETWORK="frank"')
    assert site.leaks() == {(f"VM {by_option}", "frank"), *(
        (thing, tenant) for thing in (f"vNet {franks}", f"VM {by_range}") for tenant in ("erin", "frank"))}


@pytest.mark.in_process("tenant/test_vnets.c")
def test_a_nic_that_bridges_the_trunk_or_joins_two_tenants_is_a_leak(lab, site):
    site.create("erin")
    site.hall.create("frank", "--planes", "ew")
    whole = site.hold(site.frank, 'NETWORK="frank",PHYDEV="uplink"')
    assert site.leaks() == {(f"VM {whole}", "erin"), (f"VM {whole}", "frank")}
    site.one.call("vm.recover", whole, DELETE)
    lab.cloud.add_vnet("second", "alice")
    site.hall.create("second", "--user", "alice", "--vnet", "second", "--planes", "ew")
    both = lab.boot("alice", extra='NIC=[NETWORK="second"]\n')
    assert site.leaks() == site.leaks("--host", "gpu01") == {(f"VM {both}", "second")}
    assert not site.leaks("--host", "gpu02")


def test_the_mode_auto_skips_the_rights_so_setup_restricts_it(lab, site):
    vnet = site.create("erin")
    vm_id = lab.boot("frank", vnet="")
    lab.act(vm_id, "poweroff-hard", "POWEROFF")
    nic = f'NIC=[NETWORK_MODE="auto",NETWORK_ID="{vnet}"]'
    lab.attach(vm_id, nic)
    assert site.leaks() == {(f"VM {vm_id}", "erin")}
    lab.detach(vm_id, "NIC")
    frontend = lab.cloud.frontend
    path = f"{frontend.etc}/oned.conf"
    lab.undo.callback(frontend.restart)
    lab.replace(frontend.node, path,
                frontend.node.path(path).read_text() + (CHECKOUT / "share/restrictions").read_text(), 0o644)
    frontend.restart()
    with pytest.raises(LabError, match="restricted"):
        lab.attach(vm_id, nic)
    for own in ('PHYDEV="uplink"', 'IP_LINK_CONF="id=101"'):
        with pytest.raises(LabError, match="restricted"):
            site.hold(site.erin, f'NETWORK="erin",{own}')
    assert not site.leaks()
