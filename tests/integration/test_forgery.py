"""What a tenant can write with OpenNebula's stock configuration gains nothing."""
import pytest

from lab import layout
from lab.node import LabError, wait_for
from scene import A0, A1, A2, HIGH, LOW

pytestmark = [pytest.mark.live, pytest.mark.usefixtures("run_on")]
CLAIMS = f'SPX_VNI="10100",SPX_NIC_IP="{A2.nic_ip}",SPX_LEAF_IP="192.0.2.21",SPX_LEAF_PORT="{A2.port}"'


def test_attributes_on_the_vm_are_ignored_wherever_they_stand(lab):
    alices = lab.one.find("vn", "alice-ns")
    vm = lab.boot("bob", vnet="", extra=f"""SPX_VNI="10100"
        NIC=[NETWORK="bob-ns",NAME="first",SPX_VNI="10100"]
        NIC_ALIAS=[NETWORK="bob-ew",PARENT="first",SPX_VNI="10100"]
        NIC_DEFAULT=[SPX_VNI="10100"]
        CONTEXT=[{CLAIMS}]
        PCI=[SHORT_ADDRESS="{A0.address}",NETWORK_ID="{alices}",NETWORK="alice-ns",NIC_ID="7",VN_MAD="dummy",
             PREV_ADDRESS="0000:4f:00:0",{CLAIMS}]
        PCI=[SHORT_ADDRESS="{A1.address}",TYPE="NIC",NETWORK="bob-ew",{CLAIMS},
             ADDRESS="0000:4f:00:0",DOMAIN="0000",BUS="4f",SLOT="00",FUNCTION="0"]
        NIC=[VN_MAD="dummy",SPX_VNI="10100"]
        """)
    lab.settle()
    lab.assert_fabric(bob=[A0, A1])
    wait_for(lambda: lab.one.info("vm", vm).findtext("TEMPLATE/CONTEXT/SPX_VNI") == "10200", "the true context")
    lab.settle()
    assert f"SPX_LEAF_PORT '{A2.port}' on the VM is ignored; {A0.port} applies" in lab.log(vm)
    bob = lab.one.as_user("bob")
    bob.call("vm.update", vm, f'PCI=[ADDRESS="0000:4f:00:0",ATTACH="YES",VN_MAD="dummy",{CLAIMS}]\n'
             f'NIC=[NETWORK_ID="{alices}",ATTACH="YES",VN_MAD="dummy"]\nHID="1"\nID="0"', 1)
    bob.call("vm.update", vm, "<TEMPLATE><spx_vni>10100</spx_vni></TEMPLATE>", 1)
    lab.without_state_hooks()
    lab.act(vm, "poweroff", "POWEROFF")
    lab.assert_fabric()
    lab.act(vm, "resume", "RUNNING")
    lab.assert_fabric(bob=[A0, A1])


def test_no_vnet_gives_another_tenants_vni(lab):
    bob, alices, own = lab.one.as_user("bob"), lab.one.find("vn", "alice-ns"), lab.one.find("vn", "bob-ns")
    reserved = bob.call("vn.reserve", alices, f'NAME="reserved-{lab.run_on}"\nSIZE="2"')
    assert lab.one.info("vn", reserved).findtext("TEMPLATE/SPX_VNI") == "10100"
    bob.call("vn.update", own, 'SPX_VNI="10100"', 1)
    lab.undo.callback(lab.one.call, "vn.update", own, 'SPX_VNI="10200"', 1)
    shared = lab.one.call("vntemplate.allocate", f'NAME="shared-{lab.run_on}"\nVN_MAD="dummy"\nBRIDGE="north"\n'
                          'SPX_VNI="10100"\nAR=[TYPE="ETHER",SIZE="4"]')
    lab.one.call("vntemplate.chmod", shared, -1, -1, -1, -1, -1, -1, 1, -1, -1)
    made = bob.call("vntemplate.instantiate", shared, f"made-{lab.run_on}", "")
    for vnet in (reserved, made):
        lab.afterwards.callback(lab.one.call, "vn.delete", vnet)
    wait_for(lambda: lab.one.info("vn", made).findtext("STATE") == "1", "the vNet")
    applies = lab.applies()
    for vnet, rail in [(alices, A0), (reserved, A1), (own, A2), (made, layout.Rail("gpu01", 3))]:
        hidden = vnet == reserved and lab.run_on == "host"
        assert ("if it is a reservation" if hidden else "selects VNI 10100, which was not given") in lab.refused(
            "bob", rails=[rail], vnet="", extra=f'NIC=[NETWORK_ID="{vnet}"]\n')
    assert lab.applies() == applies


@pytest.mark.in_process("sync/test_hooks.c")
def test_swapping_a_running_vms_nic_changes_nothing(lab):
    vm = lab.boot("bob", rails=[A0])
    lab.detach(vm, "NIC")
    lab.attach(vm, f'NIC=[NETWORK_ID="{lab.one.find("vn", "alice-ns")}"]')
    assert lab.one.info("vm", vm).find("TEMPLATE/NIC") is None
    lab.onefabric("sync", "--yes")
    lab.assert_fabric(bob=[A0])
    lab.attach_rail(vm, A1, "bob-ew")
    lab.assert_fabric(bob=[A0, A1])


@pytest.mark.in_process("sync/test_hooks.c")
def test_an_nvswitch_is_refused_and_so_is_a_hot_gpu(lab):
    switch = f'SHORT_ADDRESS="{layout.address(layout.SWITCH_BUSES[0])}"'
    assert "for the Service VM alone" in lab.refused("bob", LOW, extra=f"PCI=[{switch}]\n")
    lab.act(lab.vms[0], "terminate-hard", "DONE")
    vm = lab.boot("bob", HIGH)
    for device in (f'{switch},TYPE="NIC"', f'SHORT_ADDRESS="{layout.address(layout.GPU_BUSES[1])}",'
                   'TYPE="NIC",NETWORK="bob-ew"'):
        lab.attach(vm, f"PCI=[{device}]")
        assert len(lab.one.info("vm", vm).findall("TEMPLATE/PCI")) == 4
    lab.assert_fabric(gpu01=[2])


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_stowaway_on_a_stale_port_is_put_off_by_the_state_hook(lab):
    """The one start that passes nothing of ours: a hot plug into a VM that has no network."""
    stowaway = lab.boot("oneadmin", vnet="")
    vm = lab.boot("alice", rails=[A0], vnet="")
    with lab.scope():
        lab.without_state_hooks()
        lab.act(vm, "terminate-hard", "DONE")
        lab.settle()
    lab.assert_fabric(alice=[A0])
    lab.attach_rail(stowaway, A0)
    lab.assert_fabric()
    assert any(record["vm"] == stowaway and record["action"] == "refusal" for record in lab.audit(lab.frontend))


@pytest.mark.in_process("sync/test_hooks.c")
def test_a_tenant_can_touch_neither_the_wiring_nor_the_documents(lab):
    bob = lab.one.as_user("bob")
    with pytest.raises(LabError, match="uthorized"):
        bob.call("host.update", 0, A0.wiring, 1)
    document = bob.call("document.allocate", 'NAME="bob"\nONEFABRIC_FORMAT="1"\nONEFABRIC_HOST_ID="0"', 7101)
    lab.undo.callback(lab.one.call, "document.delete", document)
    lab.boot("alice", rails=[A0])
