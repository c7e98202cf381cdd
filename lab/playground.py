"""The lab that people play in, and how it is lent to the tests.

The tests' cloud is connected by hand, without the restricted attributes and the PCI filter, since they play tenants
who get past those.  A player's has been through 'setup' as well.
"""
import re
import shutil
import subprocess
from pathlib import Path

from lab import sandbox
from lab.cloud import Cloud
from lab.layout import PLANES, RAILS, ROOT
from lab.node import wait_for
from lab.racks import Racks

TENANT = 7100
# Exists in a lab that was set up when it started.
CONNECTED = ROOT / "connected"
WITH_RACKS = ROOT / "with-racks"
NVSWITCH = "0680"


def await_nvswitches(cloud: Cloud, offered: bool) -> None:
    for number in cloud.host_ids.values():
        wait_for(lambda: (NVSWITCH in cloud.device_classes(number)) == offered, "the hosts' lists of devices")


def finish_setup(cloud: Cloud) -> None:
    cloud.onefabric("setup", "--yes", user="root")
    cloud.frontend.restart()
    await_nvswitches(cloud, False)


def lift_restrictions(cloud: Cloud) -> None:
    """Undoes finish_setup(), except that the hosts' account in oned stays."""
    oned_conf = cloud.frontend.node.path(f"{cloud.frontend.etc}/oned.conf")
    oned_conf.write_text(re.sub(r"(?m)^\w+_RESTRICTED_ATTR .* # onefabric\n", "", oned_conf.read_text()))
    cloud.frontend.restart()
    for number in cloud.host_ids.values():
        cloud.one.call("host.update", number, 'PCI_FILTER=""', 1)
        cloud.one.force_update(number)
    await_nvswitches(cloud, True)
    cloud.install_settings()


def start(stock: bool, with_racks: bool) -> None:
    """The racks are left for the player to set up, and so are the switches of a stock lab."""
    cloud = Cloud.start(stock=stock, emulates=False, with_ips=with_racks, blank_switches=stock)
    if with_racks:
        Racks(cloud).deliver()
        cloud.authorise_hosts()
        cloud.install_settings(run_on="frontend")
        WITH_RACKS.touch()
    if not stock:
        cloud.frontend.node.run("chown", "oneadmin", f"{cloud.frontend.etc}/onefabric")
        finish_setup(cloud)
        cloud.onefabric("sync", "--yes")
        CONNECTED.touch()


def why_not_for_tests() -> str:
    """The tests would destroy what a player has made, or fail by it."""
    if not CONNECTED.exists():
        return "it was started with a stock OpenNebula"
    if WITH_RACKS.exists():
        return "it has racks"
    if len(PLANES) > 1 or ":" in RAILS[0].nic_ip:
        return "it has another pod"
    cloud = Cloud.attach()
    if len(cloud.one.xml("vmpool.info", -2, -1, -1, -1)) or len(cloud.one.xml("documentpool.info", -2, -1, -1, TENANT)):
        return "it has VMs or tenants"
    if cloud.frontend.node.run("systemctl", "is-active", "onefabricd", check=False).returncode == 0:
        return "onefabricd runs in it"
    return ""


def install(cloud: Cloud, stage: Path) -> None:
    sandbox.install(stage)
    cloud.frontend.copy_remotes()
    cloud.one.server.lab.sync()


def lend(stage: Path, command: list[str]) -> int:
    """Runs the command with the programs of that stage, and then gives the lab back to the player."""
    cloud, players_stage = Cloud.attach(), ROOT / "players-stage"
    shutil.copytree(sandbox.STAGE, players_stage, symlinks=True)
    try:
        install(cloud, stage)
        lift_restrictions(cloud)
        with subprocess.Popen(command) as tests:
            try:
                return tests.wait()
            except KeyboardInterrupt:
                return tests.wait()
    finally:
        for document in cloud.one.xml("documentpool.info", -2, -1, -1, TENANT):
            cloud.one.call("document.delete", int(document.findtext("ID", "")))
        install(cloud, players_stage)
        shutil.rmtree(players_stage)
        finish_setup(cloud)
