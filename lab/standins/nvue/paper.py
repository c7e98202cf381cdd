"""nvued of a leaf without a datapath, whose ports are as they are set.  Run with its name and number of ports."""
import re
import sys
from typing import Optional

from lab.layout import LEAVES, POD, ROOT
from lab.node import write
from lab.standins.nvue import ifupdown, server
from lab.standins.nvue.config import Schema, Tree, at
from lab.standins.nvue.datapath import Datapath
from lab.standins.nvue.kernel import Link, Route
from lab.switch import Switch

# In place of BGP: a folder for each VNI, where each VTEP has a file of its prefixes.
EVPN = ROOT / "paper-evpn"


class PaperDatapath(Datapath):
    def __init__(self, schema: Schema, config: Tree) -> None:
        super().__init__(schema)
        self.names = [name for name in config["interface"] if re.fullmatch(r"swp\d+s\d", name)]
        self.advertised: dict[int, str] = {}
        self.follow(config)

    def ports(self) -> list[str]:
        return self.names

    def l3vnis(self) -> dict[str, int]:
        """By the SVI of each."""
        vnis = self.kernel.links.get("vxlan99", Link()).vnis
        return {f"vlan{vlan}_l3": vni for vlan, vni in vnis.items()}

    def follow(self, config: Tree) -> None:
        self.config = config
        self.kernel = kernel = ifupdown.build(config, self.schema, self.names, self.kernel)
        connected = kernel.connected()
        wanted = {vni: " ".join(route.prefix for route in connected if route.vrf == kernel.vrf_of(svi))
                  for svi, vni in self.l3vnis().items()}
        for vni in wanted.keys() | self.advertised.keys():
            if wanted.get(vni) != self.advertised.get(vni):
                write(EVPN / str(vni) / kernel.vtep, wanted.get(vni, ""))
        self.advertised = wanted

    def routes(self, family: int) -> list[Route]:
        kernel = self.kernel
        return [Route(kernel.vrf_of(svi), prefix, svi, file.name, "bgp", onlink=True)
                for svi, vni in self.l3vnis().items() for file in (EVPN / str(vni)).glob("*")
                if file.name != kernel.vtep for prefix in file.read_text().split() if (":" in prefix) == (family == 6)]

    def operational(self, name: str) -> Optional[Tree]:
        port = at(self.config, "interface", name)
        status = "down" if "down" in at(port, "link", "state") else "up"
        return self.show_port(name, status) if port else None


def main() -> None:
    """It is configured as the lab's first leaf is, with other ports and another VTEP."""
    name, count = sys.argv[1], int(sys.argv[2])
    release, config = POD.switches[LEAVES[0]].release, Switch(LEAVES[0]).state()["planned"]
    vtep = f"10.10.11.{1 + int(name.removeprefix('paper'))}"
    config["interface"] = {
        "eth0": config["interface"]["eth0"], "lo": {"type": "loopback", "ipv4": {"address": {f"{vtep}/32": {}}}},
        **{f"swp{1 + number // 2}": {"link": {"breakout": {"2x": {}}}} for number in range(count)},
        **{f"swp{1 + number // 2}s{number % 2}": {"link": {"state": {"down": {}}}} for number in range(count)}}
    config["nve"]["vxlan"]["source"]["address"] = vtep
    server.serve(server.Api(name, release, config, PaperDatapath(Schema(release), config)))


if __name__ == "__main__":
    main()
