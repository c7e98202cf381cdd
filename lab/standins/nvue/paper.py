"""nvued of a leaf without a datapath, whose ports are as they are set.  Run with its name and number of ports."""
import sys
from typing import Optional

from lab.layout import LEAVES
from lab.standins.nvue import server
from lab.standins.nvue.config import Schema, Tree, at
from lab.standins.nvue.datapath import Datapath
from lab.standins.nvue.revisions import Revisions


class PaperDatapath(Datapath):
    def __init__(self, schema: Schema, config: Tree) -> None:
        super().__init__(schema)
        self.config = config

    def follow(self, config: Tree) -> None:
        self.config = config

    def operational(self, name: str) -> Optional[Tree]:
        port = at(self.config, "interface", name)
        status = "down" if "down" in at(port, "link", "state") else "up"
        return {"type": "swp", "link": {"state": {status: {}}, "admin-status": status, "oper-status": status},
                **self.schema.layer3(self.schema.vrf_of(port), dict.fromkeys(self.schema.addresses_of(port), {}))
                } if port else None


def main() -> None:
    name, count = sys.argv[1], int(sys.argv[2])
    api = server.Api("leaf01")
    kept = {key: value for key, value in api.base["interface"].items() if key in ("eth0", "lo")}
    api.base["interface"] = kept | {f"swp{1 + number // 2}s{number % 2}": {"link": {"state": {"down": {}}}}
                                    for number in range(count)}
    LEAVES[name] = LEAVES["leaf01"]
    api.leaf, api.datapath = name, PaperDatapath(api.schema, api.base)
    api.revisions = Revisions(name, api.schema, api.base, api.datapath.follow)
    server.serve(api)


if __name__ == "__main__":
    main()
