"""The guest's IMEX script, in a root of its own.  systemctl and modprobe are stand-ins."""
import os
import shutil
import stat
import subprocess

import pytest

from lab.sandbox import CHECKOUT

DEVICES = "Character devices:\n  1 mem\n195 nvidia\n510 nvidia-caps\n"
CHANNELS = "234 nvidia-caps-imex-channels\n"
ENTER = """set -e
    mount --bind -o ro /usr "$0/usr"
    mount --bind /dev/null "$0/dev/null"
    exec chroot "$0" /net-13-onefabric-imex network"""


class Guest:
    def __init__(self, root):
        self.root = root
        self.nodes = root / "etc/nvidia-imex/nodes_config.cfg"
        self.channel = root / "dev/nvidia-caps-imex-channels/channel0"
        for directory in "usr", "dev", "proc", "tools", "etc/nvidia-imex":
            (root / directory).mkdir(parents=True)
        for link in "bin", "lib", "lib64":
            (root / link).symlink_to(f"usr/{link}")
        (root / "dev/null").touch()
        (root / "proc/devices").write_text(DEVICES + CHANNELS)
        shutil.copy(CHECKOUT / "share/guest/net-13-onefabric-imex", root)
        self.set_tool("systemctl", "true")
        self.set_tool("modprobe", "false")

    def set_tool(self, name, script):
        tool = self.root / "tools" / name
        tool.write_text(f'#!/bin/sh\necho "$*" >>/calls\n{script}\n')
        tool.chmod(0o755)

    def run(self, **context):
        """Returns the script's status, what it said, and the arguments of its calls."""
        calls = self.root / "calls"
        calls.write_text("")
        environment = {f"ONEFABRIC_IMEX_{name.upper()}": value for name, value in context.items()}
        result = subprocess.run(["unshare", "--mount", "sh", "-c", ENTER, self.root], capture_output=True, text=True,
                                env={"PATH": "/tools:/usr/bin:/usr/sbin", **environment}, timeout=120)
        return result.returncode, result.stdout + result.stderr, calls.read_text().splitlines()


@pytest.fixture
def guest(tmp_path):
    return Guest(tmp_path)


def test_imex_is_restarted_only_when_its_list_changes(guest):
    assert guest.run(channel="0", nodes="10.0.0.2 10.0.0.1") == (0, "", ["--no-block restart nvidia-imex"])
    assert guest.nodes.read_text() == "10.0.0.2\n10.0.0.1\n"
    made = guest.channel.stat()
    assert (made.st_mode, made.st_rdev) == (stat.S_IFCHR | 0o666, os.makedev(234, 0))

    guest.channel.chmod(0o660)
    assert guest.run(channel="0", nodes="10.0.0.2 10.0.0.1") == (0, "", ["--no-block start nvidia-imex"])
    assert stat.S_IMODE(guest.channel.stat().st_mode) == 0o660
    assert guest.run(channel="0", nodes="10.0.0.2 fd00::7") == (0, "", ["--no-block restart nvidia-imex"])
    assert guest.nodes.read_text() == "10.0.0.2\nfd00::7\n"


def test_imex_is_restarted_again_after_a_restart_that_failed(guest):
    guest.set_tool("systemctl", "false")
    status, said, _ = guest.run(nodes="10.0.0.1")
    assert status == 1 and "cannot restart nvidia-imex" in said
    guest.set_tool("systemctl", "true")
    assert guest.run(nodes="10.0.0.1") == (0, "", ["--no-block restart nvidia-imex"])


def test_imex_outside_a_job_loses_only_a_list_of_ours(guest):
    guest.run(nodes="10.0.0.1")
    assert guest.run(channel="0", nodes="") == (0, "", ["--no-block stop nvidia-imex"])
    assert not guest.nodes.exists()

    guest.run(nodes="10.0.0.1")
    guest.nodes.write_text("worker1\n")
    assert guest.run(channel="0") == (0, "", [])
    assert guest.run() == (0, "", [])
    assert guest.nodes.read_text() == "worker1\n"


@pytest.mark.parametrize("text", ["$(touch /ran)", "1;touch /ran", "/*", "../../ran", "-n", "%s\\n"])
def test_imex_takes_its_context_as_text(guest, text):
    guest.nodes.write_text("worker1\n")
    status, said, calls = guest.run(channel=text, nodes=f"10.0.0.1 {text}", problem=text)
    assert (status, calls) == (1, [])
    assert f"'{text}' is not a channel's number" in said and f"'{text.split()[0]}', which is no address" in said
    assert f"IMEX gets no peers: {text}\n" in said
    assert guest.nodes.read_text() == "worker1\n"
    assert not (guest.root / "ran").exists() and not guest.channel.parent.exists()


def test_imex_says_what_the_image_lacks(guest):
    (guest.root / "proc/devices").write_text(DEVICES)
    guest.nodes.parent.rmdir()
    status, said, calls = guest.run(channel="0", nodes="10.0.0.1")
    assert (status, calls) == (1, ["nvidia"])
    assert "install NVIDIA's driver" in said and "install nvidia-imex" in said


def test_imex_channel_follows_the_driver(guest):
    guest.run(channel="0")
    (guest.root / "proc/devices").write_text(DEVICES)
    guest.set_tool("modprobe", "echo '507 nvidia-caps-imex-channels' >>/proc/devices")
    assert guest.run(channel="0") == (0, "", ["nvidia"])
    assert guest.channel.stat().st_rdev == os.makedev(507, 0)
