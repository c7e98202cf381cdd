"""A lab where each test begins with an OpenNebula that has never seen onefabric."""
import hashlib
import json
from contextlib import suppress

from lab import faults
from lab.frontend import PCI_CONF
from lab.node import LabError, sh, wait_for
from scene import STATE, Scene


class StockScene(Scene):
    def prepare(self):
        self.etc, self.remotes = self.cloud.frontend.etc, self.cloud.frontend.remotes
        self.pci_conf = self.frontend.path(f"{self.remotes}/{PCI_CONF}")
        self.kvmrc = self.frontend.path(f"{self.remotes}/etc/vmm/kvm/kvmrc")
        self.oned_conf = self.frontend.path(f"{self.etc}/oned.conf")
        self.originals = {path: path.read_text() for path in (self.pci_conf, self.kvmrc, self.oned_conf)}

    def reset(self):
        self.undo.close()
        faults.clear()
        self.setup("--undo")
        for vm_id in self.vms:
            with suppress(LabError):
                self.one.call("vm.recover", vm_id, 3)
        self.vms = []
        self.settle()
        for document in self.one.xml("documentpool.info", -2, -1, -1, 7100):
            self.one.call("document.delete", int(document.findtext("ID")))
        self.cloud.forget_approvals()
        self.forget_audit()
        for path, text in self.originals.items():
            path.write_text(text)
        self.frontend.run("rm", "-rf", f"{self.etc}/onefabric", f"{self.etc}/onefabric.conf",
                          f"{self.remotes}/scheduler/onefabric", self.leaf_cache)
        for name, host in self.cloud.hosts.items():
            self.one.call("host.update", self.cloud.host_ids[name], 'SPX_NIC=""\nONEFABRIC_VERSION=""', 1)
            host.in_service_vm("rm -f /fm/fault /fm/saved /fm/active/*")
            host.node.run("rm", "-rf", STATE)
        for switch in self.cloud.switches.values():
            switch.reset()
        self.cloud.await_sessions()
        self.cloud.frontend.restart()

    def setup(self, *words, user="root"):
        """The exit status, and the items that are not simply in order, by machine and name."""
        result = self.onefabric("setup", *words, "--json", user=user, check=False)
        assert result.stdout, result.stderr
        return result.returncode, {f"{item['machine']} {item['item']}": item for item in
                                   json.loads(result.stdout)["items"] if item["result"] not in ("ok", "note")}

    def files(self):
        """Every file that setup might touch, with its owner and mode."""
        places = [(self.frontend, [self.etc, self.remotes, "/var/lib/one/.ssh"]),
                  *((host.node, [STATE, "/etc/one"]) for host in self.cloud.hosts.values())]
        return {f"{node.name}:{place}/{path.relative_to(node.path(place))}":
                (hashlib.md5(path.read_bytes()).hexdigest(), path.stat().st_uid, path.stat().st_mode)
                for node, roots in places for place in roots for path in node.path(place).rglob("*")
                if path.is_file() and path.name not in ("lock", ".update") and path.parent.name != "known"}

    def parses(self, path, lens, directory="/usr/share/augeas/lenses"):
        """Whether the lens reads the file, as OpenNebula's onecfg needs for an upgrade."""
        said = sh("augtool", "--noautoload", "--include", directory, "--transform", f"{lens} incl /{path.name}",
                  "--root", path.parent, stdin=f"match /augeas//error\nmatch /files/{path.name}\n").stdout
        return "/error" not in said and f"/files/{path.name}" in said

    def offer_devices(self):
        """An undo takes the PCI filter back, and a host's next report then withdraws its free devices."""
        self.pci_conf.write_text(self.originals[self.pci_conf].replace("'0:0'", "'10de:*:0302,15b3:*'"))
        for number in self.cloud.host_ids.values():
            self.one.force_update(number)
            wait_for(lambda: {"0302", "0200"} <= self.cloud.device_classes(number), "the devices on offer", 90)

    def set_up_and_enforce(self):
        self.cloud.set_up()
        self.onefabric("mode", "enforce")
        self.onefabric("tenant", "create", "alice", "--vnet", "alice-ns")
        self.onefabric("sync")
