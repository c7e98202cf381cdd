"""A leaf or a spine: sshd, FRR and the NVUE stand-in."""
import json
import re
import sys
from contextlib import contextmanager
from typing import Any, Iterator, Optional

from lab.layout import LEAF_TOOLS, POD
from lab.node import LabError, Node, sh, wait_for
from lab.standins.nvue import client
from lab.standins.nvue.config import Schema, Tree
from lab.standins.nvue.revisions import NO_DIFF

# Runs the script of standard input.  Starting 'nv' for each of its settings would take seconds, so they go in batches.
PASTE = """lines=$(mktemp)
    nv() {
        case $1 in
        set | unset) echo "$*" >>"$lines" ;;
        *) { [ ! -s "$lines" ] || command nv lab-lines <"$lines"; } && : >"$lines" && command nv "$@" ;;
        esac
    }
    eval "$(cat)"
"""


class Switch:
    def __init__(self, name: str) -> None:
        self.name = name
        self.node = Node(name)
        self.schema = Schema(POD.switches[name].release)

    def start(self, public_key: str) -> None:
        """Blank, but for its management address.  Its cables must be in place."""
        node = self.node
        node.run("install", "-d", "-o", "frr", "-g", "frr", "/run/frr", "/etc/frr")
        node.write("/etc/frr/vtysh.conf", "")
        for daemon in ("zebra", "bgpd"):
            node.write(f"/etc/frr/{daemon}.conf", "frr defaults datacenter\n")
        node.start("nvued", sys.executable, "-m", "lab.standins.nvue.server", self.name)
        node.start("zebra", "/usr/lib/frr/zebra", "--vrfwnetns", "-P", 0, "--log", "stdout")
        wait_for(node.path("/run/frr/zserv.api").exists, f"zebra on {self.name}")
        node.start("bgpd", "/usr/lib/frr/bgpd", "-P", 0, "--log", "stdout")
        node.write("/var/lib/onefabric/.ssh/authorized_keys", public_key, owner="onefabric")
        node.write("/etc/issue.net", "Authorised use only.\n")
        self.start_sshd()
        wait_for(node.path("/run/frr/bgpd.vty").exists, f"bgpd on {self.name}")
        wait_for(node.path(client.SOCKET).exists, f"nvued on {self.name}")

    def start_sshd(self) -> None:
        # bash reads this file for a command that comes by SSH.
        self.node.write("/var/lib/onefabric/.bashrc", f"PATH={LEAF_TOOLS}:$PATH\n", owner="onefabric")
        self.node.start_sshd("Banner /etc/issue.net", f"ListenAddress {self.node.address}")

    def paste(self, script: str) -> None:
        """Into an administrator's shell.  reset() then goes back to what it has made."""
        said = self.node.run("sh", "-c", PASTE, stdin=script, check=False)
        # 'nv config apply' can fail with an exit status of 0.
        if said.returncode or not re.search(rf"(?m)^applied|{NO_DIFF}", said.stdout):
            raise LabError(f"{self.name}: {said.stdout}{said.stderr}")
        self.request("POST", "/lab/keep")

    def has_all_sessions(self) -> bool:
        return bool(self.request("GET", "/lab/has-all-sessions"))

    def request(self, method: str, path: str, body: Any = None) -> Any:
        status, reply = client.request(method, path, body, str(self.node.path(client.SOCKET)))
        if status >= 400:
            raise LabError(f"{self.name}: {reply['detail']}")
        return reply

    def state(self) -> Tree:
        """The applied and the saved configuration, and the number of applies so far."""
        return dict(self.request("GET", "/lab/state"))

    def edit(self, *patches: Tree) -> None:
        """Changes the configuration as an administrator would."""
        name = next(iter(self.request("POST", "/nvue_v1/revision")))
        for patch in patches:
            self.request("PATCH", f"/nvue_v1/?rev={name}", patch)
        self.apply(name)

    def apply(self, name: str) -> None:
        self.request("PATCH", f"/nvue_v1/revision/{name}", {"state": "apply"})

        def has_ended() -> bool:
            revision = self.request("GET", "/nvue_v1/revision")[name]
            if revision["transition"]["issue"] and revision["state"] in ("invalid", "apply_error"):
                raise LabError(f"{self.name}: {revision['transition']['issue']}")
            return "applied" in revision["state"] or revision["transition"]["progress"] == NO_DIFF

        wait_for(has_ended, f"revision {name} on {self.name}")

    def type(self, text: str) -> None:
        """Takes the lines of 'nv set', 'nv unset' and 'nv config apply' in the text, and applies what is left."""
        for number, part in enumerate(parts := re.split(r"(?m)^\s*nv config apply\b", text), 1):
            lines = re.findall(r"(?m)^\s*nv ((?:set|unset) .*)", part)
            if lines or number < len(parts):
                name = next(iter(self.request("POST", "/nvue_v1/revision")))
                self.request("POST", f"/lab/type?rev={name}", {"lines": [line.split() for line in lines]})
                self.apply(name)

    @contextmanager
    def without_nvued(self) -> Iterator[None]:
        """As just after a boot: sshd answers, and nvued has no socket yet."""
        socket = self.node.path(client.SOCKET)
        hidden = socket.rename(socket.with_suffix(".hidden"))
        try:
            yield
        finally:
            hidden.rename(socket)

    def by_hand(self, *commands: str) -> None:
        """Changes the kernel as root would, with the commands of standins/nvue/by_hand.py."""
        self.request("POST", "/lab/by-hand", {"commands": commands})

    def converge(self) -> list[str]:
        """Brings up to date the routes that FRR cannot make here, and returns what the leaf has learned."""
        return list(self.request("POST", "/lab/converge"))

    def mend_neighbours(self) -> None:
        """For after a change of route targets, which can make zebra forget another leaf's MAC address."""
        self.request("POST", "/lab/mend-neighbours")

    def reset(self, config: Optional[Tree] = None) -> None:
        """To the given configuration, or to the planned one."""
        self.request("POST", "/lab/reset", config)

    def ports(self) -> dict[str, str]:
        """Each host port's VRF, addresses and link, as the kernel has them."""
        found = {}
        for vrf in ["default", *(path.name for path in self.node.path("/run/netns").iterdir())]:
            inside = ["-n", vrf] if vrf != "default" else []
            shown = sh("nsenter", "-t", self.node.pid, "-m", "-n", "ip", *inside, "-j", "address",
                       check=False).stdout
            for link in json.loads(shown or "[]"):
                if link["ifname"].startswith("swp") and not POD.is_between_switches((self.name, link["ifname"])):
                    found[link["ifname"]] = " ".join([
                        vrf, *(f"{address['local']}/{address['prefixlen']}"
                               for address in link["addr_info"] if address["scope"] == "global"),
                        "up" if "UP" in link["flags"] else "down"])
        return found
