"""The NVLink side of a rack: its switch trays with the NMX-C stand-in, and their certificates."""
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from lab.layout import NVLINK_DIRECTORY, RACKS, SWITCH_TRAYS
from lab.node import Node, sh, wait_for, write
from lab.standins.nmxc import domain
from lab.standins.nmxc.domain import Domain
from lab.standins.nmxc.gateway import PORT

# The only name in the certificate of a rack's NMX-C, whichever switch tray runs it.
SERVER_NAME = "nmxc.example"


def make_certificate(directory: Path, name: str, *options: object) -> None:
    sh("openssl", "req", "-config", "/dev/null", "-x509", "-nodes", "-days", 365, "-subj", f"/CN={name}",
       "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
       "-keyout", directory / f"{name}.key", "-out", directory / f"{name}.crt", *options)


def make_domain(directory: Path, number: int) -> None:
    """A fresh rack, with an authority of its own: ca.crt, and client.crt and client.key for a client."""
    directory.mkdir(parents=True)
    make_certificate(directory, "ca", "-addext", "basicConstraints=critical,CA:TRUE")
    signed = ["-CA", directory / "ca.crt", "-CAkey", directory / "ca.key"]
    make_certificate(directory, "nmxc", *signed, "-addext", f"subjectAltName=DNS:{SERVER_NAME}")
    make_certificate(directory, "client", *signed, "-addext", "extendedKeyUsage=clientAuth")
    domain.save(directory, Domain(number))


class Switches:
    def __init__(self, rack: str) -> None:
        self.name = rack
        self.node = Node(rack)
        self.addresses = SWITCH_TRAYS[rack]
        self.directory = NVLINK_DIRECTORY / rack

    def start(self) -> None:
        if self.node.daemons:
            return
        make_domain(self.directory, RACKS.index(self.name) + 1)
        # A player edits it too.
        write(self.directory / "lock", "", 0o666)
        self.directory.chmod(0o777)
        self.node.boot()
        self.node.run("ip", "address", "add", f"{self.addresses[1]}/24", "dev", "eth0")
        self.node.start("nmxc", sys.executable, "-m", "lab.standins.nmxc.server", self.directory, *self.addresses)
        wait_for(lambda: f"{self.addresses[-1]}:{PORT}" in self.node.run("ss", "-ltn").stdout, f"NMX-C of {self.name}")

    def renew(self) -> None:
        """The rack is as it was delivered."""
        domain.save(self.directory, Domain(RACKS.index(self.name) + 1))

    def read(self) -> Domain:
        return domain.read(self.directory)

    def edit(self) -> AbstractContextManager[Domain]:
        """As an administrator, behind the product's back."""
        return domain.edit(self.directory)

    def log(self) -> str:
        """A line for each call, with the reason of a refusal."""
        return (self.node.home / "nmxc.log").read_text()
