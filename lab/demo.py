"""Two tenants on shared hosts and leaves, from deploy to a leak that is found and mended.  Every step is checked."""
import socket
import sys
import time
from typing import Callable, Optional, Sequence, TypeVar

from lab.cloud import PARKED, VNIS, Cloud, generic_template
from lab.daemon import Daemon
from lab.layout import HCAS, HOSTS, LEAVES, ROOT, SERVERS, Hca, Rail, rails_of, vtep
from lab.node import LabError, sh, wait_for
from lab.opennebula import PASSWORD

T = TypeVar("T")
HCA = 'PCI=[VENDOR="15b3",CLASS="0207"]\n'

Vms = dict[int, tuple[str, list[Rail]]]


def expect(what: str, wanted: T, read: Callable[[], T]) -> T:
    """Monitoring and BGP take a moment."""
    deadline = time.monotonic() + 20
    while (found := read()) != wanted:
        if time.monotonic() > deadline:
            raise LabError(f"{what}: expected {wanted}, found {found}")
        time.sleep(0.2)
    return found


def show_partitions(cloud: Cloud, hosts: Sequence[str], wanted: list[str]) -> None:
    for host in hosts:
        ids = expect(f"NVSWITCH_PARTITION of {host}", wanted,
                     lambda: cloud.monitored(host, "NVSWITCH_PARTITION/PARTITION_ID"))
        expect(f"partitions on {host}", list(map(int, ids)), cloud.hosts[host].active_partitions)
        gpus = cloud.monitored(host, "NVSWITCH_PARTITION/PARTITION_GPU_IDS")
        print(f"   {host} monitoring: " + (", ".join(
            f"partition {number} (GPUs {modules})" for number, modules in zip(ids, gpus))
            or "no active partition"))


def deploy(cloud: Cloud) -> Vms:
    """One VM of each tenant is sent to each host, so that they have to share."""
    owners = {cloud.request(tenant, generic_template(4, 2, f"{tenant}-ns") + HCA
                            + f'SCHED_REQUIREMENTS="ID = {number}"\n'): tenant
              for tenant in VNIS for number in cloud.host_ids.values()}
    vms: Vms = {}
    for vm_id, tenant in owners.items():
        wait_for(lambda: cloud.runs(vm_id), f"VM {vm_id} to run", 120)
        rails = cloud.rails_of(vm_id)
        vms[vm_id] = tenant, rails
        for rail in rails:
            expect(f"{rail.leaf} {rail.port}", f"spx{VNIS[tenant]} {rail.gateway}/31 up",
                   lambda: cloud.ports()[rail])
        print(f"   VM {vm_id}  {tenant:5}  {rails[0].host}  "
              f"{', '.join(f'{rail.leaf} {rail.port}' for rail in rails)} in VRF spx{VNIS[tenant]}")
    return vms


def show_pings(cloud: Cloud, vms: Vms) -> None:
    ends = [(tenant, vm_id, rail) for vm_id, (tenant, rails) in vms.items() for rail in rails]
    targets = [(tenant, rail.nic_ip) for tenant, _, rail in ends]
    targets += [("underlay", vtep(leaf)) for leaf in LEAVES]
    matrix = expect("the ping matrix", [[owner == end[0] for owner, _ in targets] for end in ends],
                    lambda: cloud.ping([end[1:] for end in ends], [ip for _, ip in targets]))
    print(f"{'':23}{'alice':12}{'bob':12}underlay")
    for (tenant, vm_id, rail), row in zip(ends, matrix):
        print(f"   {tenant:5} VM {vm_id} rail {rail.number}   "
              + "  ".join("#" if reached else "." for reached in row))


def show_paths(cloud: Cloud, attached: bool) -> None:
    fabric = cloud.infiniband()
    ports = [(tenant, Hca(host, number)) for number, tenant in enumerate(VNIS) for host in HOSTS]
    for (tenant, hca), table in zip(ports, fabric.tables(*(hca for _, hca in ports))):
        wanted = [peer == hca or (attached and owner == tenant) for owner, peer in ports]
        row = expect(f"the paths from {hca.label}", wanted,
                     lambda: [peer == hca or fabric.has_path(hca, peer) for _, peer in ports])
        print(f"   {tenant if attached or hca.host == HOSTS[0] else '':5} {hca.label}  PKey {table[0]:#06x}   "
              + "  ".join("-" if peer == hca else "#" if found else "." for found, (_, peer) in zip(row, ports)))


def set_up(cloud: Cloud) -> None:
    fabric = cloud.infiniband()
    fabric.describe(fabric.settings("opensm"))
    for command, said in zip(["setup", "wiring import", "setup"], cloud.set_up()):
        print(f"   onefabric {command}: {said}")
    key = cloud.frontend.node.path(f"{fabric.directory}/leaf_key").read_text()
    (ROOT / "leaf_key").write_text(key)
    fabric.authorise(sh("ssh-keygen", "-y", "-f", ROOT / "leaf_key").stdout)
    for host in cloud.hosts.values():
        fabric.show_guids(host, True)
    print("   onefabric wiring discover:", cloud.onefabric("wiring", "discover", "--yes").stdout.splitlines()[-1])


def serve(cloud: Cloud, console: socket.socket) -> None:
    print("4. Bare-metal servers are wired, one is assigned, and the daemon starts.")
    cloud.frontend.node.write("/tmp/servers.csv", "Server,PCI address,Port GUID\n" + "".join(
        f"{hca.host},{hca.address},{hca.guid:#018x}\n" for hca in HCAS if hca.host in SERVERS[:4]))
    cloud.onefabric("wiring", "import", "/tmp/servers.csv", "--bare-metal")
    cloud.onefabric("mode", "enforce")
    cloud.onefabric("tenant", "assign", "alice", "--host", SERVERS[0])
    cloud.add_user("carol")
    daemon = Daemon(cloud.frontend)
    daemon.start()
    print(f"   The console is at http://localhost:{console.getsockname()[1]}/")
    print(f"   Sign in as oneadmin, alice or bob, with the password {PASSWORD}. The user carol has no tenant yet.")
    daemon.relay("console", console)


def open_shop(cloud: Cloud) -> Vms:
    print("1. The operator sets onefabric up, imports the cabling, makes tenants, and syncs.")
    set_up(cloud)
    cloud.onefabric("mode", "enforce")
    print("   onefabric setup --check:", cloud.onefabric("setup", "--check").stdout.splitlines()[-1])
    for tenant in VNIS:
        print("  ", cloud.onefabric("tenant", "create", tenant, "--vnet", f"{tenant}-ns").stdout, end="")
    print("  ", cloud.onefabric("sync").stdout.splitlines()[-1])
    print("2. Each tenant asks for any 4 GPUs, 2 SuperNICs and an InfiniBand port on each host.")
    vms = deploy(cloud)
    show_partitions(cloud, HOSTS, ["1", "2"])
    print("3. Every SuperNIC pings every other, and the leaves' own addresses (# is a reply).")
    show_pings(cloud, vms)
    print("   OpenSM is asked for a path between each two InfiniBand ports.")
    show_paths(cloud, True)
    print("   onefabric verify:", cloud.onefabric("verify").stdout.splitlines()[-1])
    return vms


def empty_host(cloud: Cloud, vms: Vms, host: str) -> Vms:
    """Returns the VMs that are left."""
    print(f"4. The VMs on {host} are terminated.")
    going = [vm_id for vm_id, (_, rails) in vms.items() if rails[0].host == host]
    for vm_id in going:
        cloud.one.call("vm.action", "terminate", vm_id)
    for vm_id in going:
        cloud.one.wait(vm_id, "DONE")
    show_partitions(cloud, [host], [])
    expect(f"the leaf ports of {host}", {PARKED},
           lambda: {state for rail, state in cloud.ports().items() if rail.host == host})
    print(f"   All {len(rails_of(host))} leaf ports of {host} are parked.")
    show_paths(cloud, False)
    print("   onefabric verify:", cloud.onefabric("verify").stdout.splitlines()[-1])
    return {vm_id: vm for vm_id, vm in vms.items() if vm_id not in going}


def plant_leak(cloud: Cloud, vms: Vms) -> None:
    (alice_vm, (_, alices)), (_, (_, bobs)) = vms.items()
    rail, target = alices[0], next(rail for rail in bobs if rail.leaf == alices[0].leaf)
    leaf = cloud.leaves[rail.leaf]

    def ping() -> bool:
        return cloud.ping([(alice_vm, rail)], [target.nic_ip])[0][0]

    print(f"5. On {rail.leaf}, an engineer puts alice's port {rail.port} into bob's VRF by mistake.")
    leaf.edit({"interface": {rail.port: leaf.schema.layer3(f"spx{VNIS['bob']}", {f"{rail.gateway}/31": {}})}})
    expect("a reply from bob", True, ping)
    print("   alice pings bob, and gets a reply.")
    verified = cloud.onefabric("verify", check=False)
    paths = [line.strip() for line in verified.stdout.partition("Paths that are open:\n")[2].splitlines()]
    if verified.returncode != 1 or not paths or "alice (" not in paths[0] or "bob (" not in paths[0]:
        raise LabError(f"verify did not show the path:\n{verified.stdout}")
    print(f"   onefabric verify: {paths[-1]}\n     {paths[0]}")
    print("6. The operator mends it.")
    print("   onefabric sync --yes:", cloud.onefabric("sync", "--yes").stdout.splitlines()[-1])
    expect("no reply from bob", False, ping)
    print("   alice pings bob, and gets no reply.")
    print("   onefabric verify:", cloud.onefabric("verify").stdout.splitlines()[-1])


def main(console: Optional[socket.socket] = None) -> None:
    """With a socket for the console, the VMs are left running."""
    print("Starting the lab: two 8-GPU hosts on a planned pod and on InfiniBand, with stand-ins for NVIDIA's parts...",
          flush=True)
    try:
        cloud = Cloud.start(stock=True, emulates=False)
        vms = open_shop(cloud)
        if console:
            serve(cloud, console)
        else:
            plant_leak(cloud, empty_host(cloud, vms, HOSTS[1]))
    except LabError as error:
        sys.exit(f"The demo failed: {error}")


if __name__ == "__main__":
    main()
