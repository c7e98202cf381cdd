"""A lab whose hosts are also on InfiniBand, beside bare-metal servers."""
import json

from lab import faults, layout
from lab.infiniband import CLOSED
from lab.layout import ADDRESSES, HCAS, NORTH_PORTS, PARTITIONS_FILE, Hca
from lab.node import wait_for

G0, G1, H0, H1 = (Hca(host, number) for host in layout.HOSTS for number in range(2))
M0, M1, N0, N1 = (Hca(host, number) for host in ("metal01", "metal02") for number in range(2))
ALONE = [0x7fff]
POOLS = "vlan_pool = 100-199\nvnet_phydev = uplink\n"
CLEAR = "<T><ONEFABRIC_IB_PORT><![CDATA[]]></ONEFABRIC_IB_PORT><ONEFABRIC_NS_PORT><![CDATA[]]></ONEFABRIC_NS_PORT></T>"


def member(pkey):
    return [0x8000 | pkey, 0x7fff]


def pci(*hcas):
    return "".join(f'PCI=[SHORT_ADDRESS="{hca.address}"]\n' for hca in hcas)


class Hall:
    def __init__(self, lab):
        self.lab, self.one = lab, lab.one
        self.fabric = lab.cloud.infiniband()
        self.documents = {node.findtext("ID"): node for node in self.all_documents()}
        self.vnets = {node.findtext("ID") for node in self.one.xml("vnpool.info", -2, -1, -1)}
        for user in ("erin", "frank"):
            if user not in self.one.call("userpool.info"):
                lab.cloud.add_user(user)
        self.configure(POOLS)

    def all_documents(self):
        return [node for kind in (7100, 7102) for node in self.one.xml("documentpool.info", -2, -1, -1, kind)]

    def delete_vnets(self):
        """Reservations go before their parents, and oned deletes in the background."""
        def added(reservations):
            return [int(node.findtext("ID")) for node in self.one.xml("vnpool.info", -2, -1, -1)
                    if node.findtext("ID") not in self.vnets
                    and bool(node.findtext("PARENT_NETWORK_ID")) == reservations]

        for reservations in (True, False):
            for number in added(reservations):
                self.one.call("vn.unlock", number)
                self.one.call("vn.delete", number)
            wait_for(lambda: not added(reservations), "the vNets to go")

    def clear(self):
        faults.clear()
        self.lab.delete_vms()
        for node in self.all_documents():
            if node.findtext("ID") not in self.documents:
                self.one.call("document.delete", int(node.findtext("ID")))
        self.delete_vnets()
        for node in self.one.xml("hostpool.info"):
            number = int(node.findtext("ID"))
            self.one.call(*(["host.update", number, CLEAR, 1] if node.findtext("NAME") in layout.HOSTS
                            else ["host.delete", number]))
        self.lab.frontend.run("sh", "-c", f"rm -rf {self.fabric.directory}/fabrics {self.state_directory}/fabric-*")
        self.fabric.ufm("POST", "/lab/reset")
        self.fabric.load(CLOSED)
        self.expect({hca: ALONE for hca in (G0, G1, H0, H1, M0, M1, N0, N1)})

    @property
    def state_directory(self):
        return self.lab.cloud.frontend.remotes.replace("remotes", "onefabric")

    def configure(self, text):
        self.lab.run_on = "frontend"
        self.lab.configure(text)
        with self.lab.frontend.path(f"{self.fabric.directory}/leaf_known_hosts").open("a") as known:
            known.write("".join(node.known_host() for node in self.fabric.managers))

    def use(self, backend, extra=""):
        self.backend = backend
        self.fabric.describe(self.fabric.settings(backend) + extra)

    def wire(self, *hcas, north=(), mode="enforce"):
        rows = [f"{hca.host},{hca.address},{hca.guid:#018x},,," for hca in hcas]
        rows += [f"{host},0000:01:00.0,,{ADDRESSES[NORTH_PORTS[host][0]]},{NORTH_PORTS[host][1]},"
                 f"{'trunk' if host in layout.HOSTS else 'access'}" for host in north]
        header = "Server,PCI address,Port GUID,Leaf IP,Leaf port,Role"
        self.lab.frontend.write("/tmp/hall.csv", "\n".join([header, *rows]))
        self.lab.onefabric("wiring", "import", "/tmp/hall.csv", "--bare-metal")
        self.lab.onefabric("mode", mode)

    def tenant(self, *words, check=True):
        return self.lab.onefabric("tenant", *words, check=check)

    def create(self, name, *words):
        tenant = json.loads(self.tenant("create", name, *words, "--json").stdout)
        return int(tenant["pkey"], 16) if tenant["pkey"] else None

    def tenants(self):
        return {tenant["name"]: tenant for tenant in json.loads(self.tenant("list", "--json").stdout)["tenants"]}

    def launch(self, how, user, *hcas):
        return how(user, host=hcas[0].host, vnet=user, extra=pci(*hcas))

    def boot(self, user, *hcas):
        return self.launch(self.lab.boot, user, *hcas)

    def refused(self, user, *hcas):
        return self.launch(self.lab.refused, user, *hcas)

    def tables(self, *hcas):
        return self.fabric.tables(*hcas)

    def expect(self, wanted):
        """For a change that is not ours, and so is not waited for."""
        wait_for(lambda: self.tables(*wanted) == list(wanted.values()), f"the tables {wanted}")

    def by_hand(self, partitions):
        """Adds the operator's PKeys, each with its ports."""
        if self.backend == "ufm":
            for pkey, hcas in partitions.items():
                self.fabric.ufm("POST", "/resources/pkeys",
                                {"pkey": hex(pkey), "guids": [f"{hca.guid:016x}" for hca in hcas], "index0": True})
        else:
            self.fabric.load(self.file() + "".join(
                f"hand{pkey}={pkey:#x}, indx0, defmember=full : {', '.join(hex(hca.guid) for hca in hcas)};\n"
                for pkey, hcas in partitions.items()))
        wait_for(lambda: all(0x8000 | pkey in table for pkey, hcas in partitions.items()
                             for table in self.tables(*hcas)), "the operator's PKeys")

    def file(self, index=0):
        return self.fabric.managers[index].path(PARTITIONS_FILE).read_text()

    def assert_islands(self, *islands):
        """By the subnet administrator: a path inside each island, and none between."""
        ports = [hca for island in islands for hca in island]
        found = {(a, b) for index, a in enumerate(ports) for b in ports[index + 1:] if self.fabric.has_path(a, b)}
        assert found == {(a, b) for island in islands for index, a in enumerate(island) for b in island[index + 1:]}


SERVER_PORTS = [hca for hca in HCAS if hca.host not in layout.HOSTS]
