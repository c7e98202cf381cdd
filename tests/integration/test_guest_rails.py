"""The guest's script for rails, with the real ip, in a network and a root of its own.

sysfs and configfs are plain files.  mlnx_qos, dcb and ldconfig are stand-ins.
"""
import json
import shutil
import subprocess

import pytest

from lab.sandbox import CHECKOUT

ENTER = """set -e
    mount --bind -o ro /usr "$0/usr"
    mount --bind /dev/null "$0/dev/null"
    mount --rbind /proc "$0/proc"
    exec /usr/sbin/chroot "$0" /net-12-onefabric-rails network"""
# Each takes only what its model's usage allows.
USAGES = {
    "mlnx_qos": r"-i rail[0-9]+ --trust (dscp|pcp) --pfc [01](,[01]){7}",
    "dcb": r"app replace dev rail[0-9]+ dscp-prio( ([1-5]?[0-9]|6[0-3]):[0-7])+"
           r"|pfc set dev rail[0-9]+ prio-pfc( (all|[0-7]):(on|off))+",
    "ldconfig": "-p"}


def ipv4(number, **more):
    network = f"172.{16 + 2 * number}.0"
    return nic(number, f"{network}.4", **{"gateway": f"{network}.5", "routes": f"{network}.0/15 172.16.0.0/12", **more})


def ipv6(number, rail, plane):
    network = f"fd02:{plane}:{rail + 1}00:"
    return nic(number, f"{network}207::1", gateway=f"{network}207::2", routes=f"{network}:/40 fd02::/24", prefix=64,
               rail=rail, plane=plane, mtu=9000)


def nic(number, address, **more):
    return {f"PCI{number}_ADDRESS": f"01:0{number + 1}.0", f"SPX_NIC_IP_{number}": address,
            **{f"ONEFABRIC_{name.upper()}_{number}": str(value) for name, value in more.items()}}


class Guest:
    def __init__(self, root, pid):
        self.root = root
        self.enter = ["nsenter", f"--net=/proc/{pid}/ns/net"]
        self.nccl = root / "etc/nccl.conf"
        for directory in "usr", "dev", "proc", "tools", "etc":
            (root / directory).mkdir()
        for link in "bin", "lib", "lib64":
            (root / link).symlink_to(f"usr/{link}")
        (root / "dev/null").touch()
        shutil.copy(CHECKOUT / "share/guest/net-12-onefabric-rails", root)
        for number in 0, 1:
            self.ip("link", "add", f"leaf{number}", "up", "type", "veth", "peer", f"rail{number}")
            (self.device(number) / f"net/rail{number}").mkdir(parents=True)
            (self.device(number) / f"infiniband/mlx5_{number}").mkdir(parents=True)

    def device(self, number):
        return self.root / f"sys/bus/pci/devices/0000:01:0{number + 1}.0"

    def add_doca(self, priority):
        """Returns the files of the first NIC's settings."""
        ecn = self.device(0) / "net/rail0/ecn"
        files = [ecn / f"roce_rp/enable/{priority}", ecn / f"roce_np/enable/{priority}", ecn / "roce_np/cnp_dscp",
                 self.device(0) / "infiniband/mlx5_0/tc/1/traffic_class",
                 self.root / "sys/kernel/config/rdma_cm/mlx5_0/ports/1/default_roce_tos"]
        for file in files:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text("0\n")
        return files

    def set_tool(self, name, script="true"):
        tool = self.root / "tools" / name
        check = f'echo "$*" | grep -Eqx -e "{USAGES[name]}" || exit 2'
        tool.write_text(f'#!/bin/sh\necho "$*" >>/calls\n{check}\n{script}\n')
        tool.chmod(0o755)

    def ip(self, *words):
        return json.loads(subprocess.check_output([*self.enter, "ip", "-json", *words], timeout=60) or "[]")

    def addresses(self, interface):
        return [f"{entry['local']}/{entry['prefixlen']}" + "?" * entry.get("tentative", False)
                for entry in self.ip("address", "show", interface)[0]["addr_info"] if entry["scope"] == "global"]

    def mtu(self, interface):
        return self.ip("link", "show", interface)[0]["mtu"]

    def way(self, source, target):
        route, = self.ip("route", "get", target, *(["from", source] if source else []))
        return route["dev"], route["gateway"]

    def run(self, *contexts):
        """Returns the script's status and what it said."""
        (self.root / "calls").write_text("")
        environment = {name: value for context in contexts for name, value in context.items()}
        result = subprocess.run([*self.enter, "unshare", "--mount", "sh", "-c", ENTER, self.root], capture_output=True,
                                text=True, env={"PATH": "/tools:/usr/bin", **environment}, timeout=120)
        return result.returncode, result.stdout + result.stderr

    def lines(self, path):
        return [line for line in (self.root / path).read_text().splitlines() if not line.startswith("#")]


@pytest.fixture
def guest(tmp_path):
    with subprocess.Popen(["unshare", "--net", "sh", "-c", "echo; exec cat"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as network:
        network.stdout.readline()
        yield Guest(tmp_path, network.pid)


def test_a_context_of_an_earlier_release_changes_neither_mtu_nor_qos(guest):
    guest.set_tool("mlnx_qos")
    for _ in range(2):
        assert guest.run(ipv4(0), ipv4(1)) == (0, "")
    assert (guest.addresses("rail1"), guest.mtu("rail1"), guest.lines("calls")) == (["172.18.0.4/31"], 1500, [])
    assert guest.way("172.18.0.4", "172.16.0.8") == ("rail1", "172.18.0.5")
    assert guest.way(None, "172.16.0.8") == ("rail0", "172.16.0.5")
    assert guest.lines("etc/nccl.conf") == ["NCCL_IB_HCA==mlx5_0:1,mlx5_1:1"]


def test_ipv6_planes_are_usable_at_once_and_one_without_an_address_is_left_out(guest):
    assert guest.run(ipv6(0, 3, 0), ipv6(1, 3, 1)) == (0, "")
    assert (guest.addresses("rail1"), guest.mtu("rail1")) == (["fd02:1:400:207::1/64"], 9000)
    assert subprocess.check_output([*guest.enter, "cat", "/proc/sys/net/ipv6/conf/rail1/accept_ra"]) == b"0\n"
    assert guest.way("fd02:1:400:207::1", "fd02:0:400:1::1") == ("rail1", "fd02:1:400:207::2")
    assert guest.way(None, "fd02:1:500:1::1")[0] == "rail0"
    assert guest.lines("etc/nccl.conf") == ["NCCL_IB_HCA==mlx5_0:1:3:0,mlx5_1:1:3:1", "NCCL_IB_ADDR_FAMILY=AF_INET6"]

    assert guest.run(nic(0, "", rail=3, plane=0, mtu=4200), ipv6(1, 3, 1)) == (0, "")
    assert (guest.addresses("rail0"), guest.mtu("rail0")) == (["fd02:0:400:207::1/64"], 9000)
    assert guest.way(None, "fd02:1:500:1::1")[0] == "rail1"
    assert [rule["priority"] for rule in guest.ip("-6", "rule", "show") if rule["src"] != "all"] == [4201]
    assert guest.lines("run/onefabric/rails.txt") == [
        "PCI device 0: it has no address in the context, and is left alone",
        "rail1 (rail 3, plane 1, PCI device 1): fd02:1:400:207::1/64, MTU 9000",
        "NCCL: /etc/nccl.conf lists mlx5_1:1:3:1"]


@pytest.mark.parametrize("tool, traffic_class, priority, calls", [
    ("mlnx_qos", 96, 3, ["-i rail0 --trust dscp --pfc 0,0,0,1,0,0,0,0"]),
    ("mlnx_qos", 40, 1, ["-i rail0 --trust dscp --pfc 0,1,0,0,0,0,0,0"]),
    ("dcb", 106, 3, ["app replace dev rail0 dscp-prio 26:3 48:6", "pfc set dev rail0 prio-pfc all:off 3:on"])])
def test_roce_is_made_lossless_with_the_tools_that_the_guest_has(guest, tool, traffic_class, priority, calls):
    files = guest.add_doca(priority)
    guest.set_tool(tool)
    guest.set_tool("ldconfig", r"printf '\tlibnccl-net-spcx.so (libc6,x86-64) => /opt/libnccl-net-spcx.so\n'")
    assert guest.run(ipv4(0, traffic_class=traffic_class)) == (0, "")
    assert guest.lines("calls") == [*calls, "-p"]
    assert [int(file.read_text()) for file in files] == [1, 1, 48, traffic_class, traffic_class]
    assert guest.lines("etc/nccl.conf") == [
        "NCCL_IB_HCA==mlx5_0:1", f"NCCL_IB_TC={traffic_class}", "NCCL_IB_ADAPTIVE_ROUTING=1",
        "NCCL_IB_QPS_PER_CONNECTION=4", "NCCL_NET_PLUGIN=spcx"]


def test_what_could_not_be_set_is_in_the_log_and_in_the_report(guest):
    guest.set_tool("ldconfig", r"printf '\tlibnccl-net.so (libc6,x86-64) => /opt/libnccl-net.so\n'")
    shutil.rmtree(guest.device(1) / "infiniband")
    status, said = guest.run(ipv4(0, traffic_class=96), ipv4(1))
    assert status == 0
    for lack in "install mlnx_qos", "ECN is not", "traffic class is not", "RDMA-CM is not", "1): it has no RDMA device":
        assert lack in said and lack in "".join(guest.lines("run/onefabric/rails.txt"))
    assert (guest.root / "run/onefabric/rails.txt").stat().st_mode & 0o004
    assert "NCCL_IB_HCA==mlx5_0:1\n" in guest.nccl.read_text() and "PLUGIN" not in guest.nccl.read_text()

    guest.set_tool("mlnx_qos", "echo Priority trust state is not supported on your system; exit 1")
    status, said = guest.run(ipv4(0, traffic_class=96, mtu=70000))
    assert status == 1 and "the MTU is not 70000" in said and "status 1: Priority trust state is not" in said
    assert "rail0 (PCI device 0): 172.16.0.4/31, MTU 1500" in guest.lines("run/onefabric/rails.txt")


def test_the_file_for_nccl_follows_the_nics_until_its_user_changes_it(guest):
    guest.run(ipv4(0), ipv4(1))
    guest.run(ipv4(1), {"SPX_NIC_IP_0": "172.16.0.4"})
    assert guest.lines("etc/nccl.conf") == ["NCCL_IB_HCA==mlx5_1:1"]
    assert guest.run() == (0, "") and not guest.nccl.exists()

    guest.run(ipv4(0))
    for own in guest.nccl.read_text() + "NCCL_DEBUG=INFO\n", "":
        guest.nccl.write_text(own)
        status, said = guest.run(ipv4(1))
        assert status == 0 and "NCCL_CONF_FILE=/run/onefabric/nccl.conf" in said
        assert guest.lines("run/onefabric/nccl.conf") == ["NCCL_IB_HCA==mlx5_1:1"]
        guest.run()
        assert guest.nccl.read_text() == own


@pytest.mark.parametrize("name, value", [("routes", "*"), ("mtu", "9000 down"), ("traffic_class", "096"),
                                         ("plane", "1\nNCCL_DEBUG=INFO"), ("gateway", "$(touch /made)")])
def test_a_wrong_value_stops_only_its_own_nic(guest, name, value):
    status, said = guest.run(ipv4(0, **{name: value}), ipv4(1))
    assert status == 1 and f"ONEFABRIC_{name.upper()}_0 in the context is no " in said
    assert (guest.addresses("rail0"), guest.lines("etc/nccl.conf")) == ([], ["NCCL_IB_HCA==mlx5_1:1"])
    assert not (guest.root / "made").exists()
