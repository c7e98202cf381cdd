"""Mistakes that oneadmin makes in OpenNebula."""
from lab.cloud import vm_template
from scene import DELETE

from .kinds import kind
from .site import HYPERVISOR, OWN_VLAN


def ids_of(site, tenant):
    return site.one.find("user", tenant.name), site.one.find("group", tenant.name)


def nic(vnet):
    return f'NIC=[NETWORK_ID="{vnet}"]\n'


def remove_vm(site, vm_id):
    site.one.call("vm.recover", vm_id, DELETE)
    site.lab.settle()


def start_vm(site, owner, *vnets):
    """One without PCI devices, which oneadmin makes and then gives away."""
    vm_id = site.call("vm.allocate", vm_template() + "".join(map(nic, vnets)), True)
    site.undo.callback(remove_vm, site, vm_id)
    site.call("vm.chown", vm_id, *ids_of(site, owner))
    site.call("vm.deploy", vm_id, site.lab.cloud.host_ids[HYPERVISOR], False, -1)
    site.one.wait(vm_id, "RUNNING", "BOOT_FAILURE")
    site.lab.settle()


def add_vnet(site, owner, attributes):
    vnet = site.call("vn.allocate", f'NAME="extra{len(site.done)}"\nVN_MAD="802.1Q"\nPHYDEV="uplink"\n{attributes}\n'
                                    'AR=[TYPE="ETHER",SIZE="8"]', 0)
    site.undo.callback(site.one.call, "vn.delete", vnet)
    site.call("vn.chown", vnet, *ids_of(site, owner))
    return vnet


def update_vnet(site, tenant, key, value):
    old = site.one.info("vn", tenant.vnet).findtext(f"TEMPLATE/{key}")
    site.undo.callback(site.one.call, "vn.update", tenant.vnet, f'{key}="{old}"', 1)
    site.call("vn.update", tenant.vnet, f'{key}="{value}"', 1)


def nic_ids(site, vm):
    return {int(node.text) for node in site.one.info("vm", vm.id).findall("TEMPLATE/NIC/NIC_ID")}


def detach_nics(site, vm, kept):
    for number in nic_ids(site, vm) - kept:
        site.one.call("vm.detachnic", vm.id, number)
        site.lab.settle()


def attach_strangers_nic(site, chance):
    vm = chance.choice(site.vms)
    site.undo.callback(detach_nics, site, vm, nic_ids(site, vm))
    site.call("vm.attachnic", vm.id, nic(site.other(chance, vm.tenant).vnet))
    site.lab.settle()


@kind("opennebula")
def strangers_lease(site, chance):
    a, b = chance.sample(site.tenants, 2)
    start_vm(site, a, b.vnet)


@kind("opennebula")
def vm_on_two_vnets(site, chance):
    a, b = chance.sample(site.tenants, 2)
    start_vm(site, a, a.vnet, b.vnet)


@kind("opennebula")
def another_vm_of_a_tenant(site, chance):
    tenant = chance.choice(site.tenants)
    start_vm(site, tenant, tenant.vnet)


@kind("opennebula")
def strangers_nic_attached(site, chance):
    attach_strangers_nic(site, chance)


@kind("opennebula")
def strangers_nic_past_the_hooks(site, chance):
    site.done.append("oned runs no network hook")
    for hook in ("pre", "post"):
        site.turn_on("frontend", f"skip-{hook}")
    attach_strangers_nic(site, chance)


@kind("opennebula")
def owner_changed(site, chance):
    vm = chance.choice(site.vms)
    site.undo.callback(site.one.call, "vm.chown", vm.id, *ids_of(site, vm.tenant))
    site.call("vm.chown", vm.id, *ids_of(site, site.other(chance, vm.tenant)))


@kind("opennebula")
def vlan_id_changed(site, chance):
    a, b = chance.sample(site.tenants, 2)
    update_vnet(site, a, "VLAN_ID", chance.choice([b.vlan, b.vlan, OWN_VLAN]))


@kind("opennebula")
def bridge_changed(site, chance):
    a, b = chance.sample(site.tenants, 2)
    update_vnet(site, a, "BRIDGE", site.one.info("vn", b.vnet).findtext("TEMPLATE/BRIDGE"))
    start_vm(site, a, a.vnet)


@kind("opennebula")
def vnet_in_a_strangers_vlan(site, chance):
    a, b = chance.sample(site.tenants, 2)
    start_vm(site, a, add_vnet(site, a, f'VLAN_ID="{b.vlan}"\nBRIDGE="extra"'))


@kind("opennebula")
def vnet_for_two_tenants(site, chance):
    a, b = chance.sample(site.tenants, 2)
    vnet = add_vnet(site, a, f'VLAN_ID="{OWN_VLAN}"')
    for tenant in (a, b):
        start_vm(site, tenant, tenant.vnet, vnet)


@kind("opennebula")
def vnet_opened(site, chance):
    vnet = chance.choice(site.tenants).vnet
    site.undo.callback(site.one.call, "vn.chmod", vnet, *[-1] * 6, 0, -1, -1)
    site.call("vn.chmod", vnet, *[-1] * 6, 1, -1, -1)


@kind("opennebula")
def owner_of_a_trays_vm_changed(site, chance):
    vm_id = chance.choice(list(site.tray_vms))
    owner = site.gpus[site.tray_vms[vm_id][0]]
    site.undo.callback(site.one.call, "vm.chown", vm_id, *ids_of(site, owner))
    site.call("vm.chown", vm_id, *ids_of(site, site.other(chance, owner)))
