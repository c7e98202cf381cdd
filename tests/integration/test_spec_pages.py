"""Each command of OpenNebula's two Fabric Manager pages prints what the page shows."""
import re

import pytest

from lab import layout, service_vm
from lab.node import wait_for
from scene import LOW

PROMPT = r"^\w+@opennebula-gpu01:~\$ "


@pytest.fixture
def page(samples):
    return (samples.parent / "spec/opennebula-fabric-manager.txt").read_text().replace("172.16.0.106", "gpu01")


def shown_after(page, command, end):
    """The lines between the command and the prose that follows its output."""
    return re.search(rf"(?ms){PROMPT}{re.escape(command)}\n(.*?)\n*^{end}", page)[1]


def assert_like(text, shown):
    """A line of three dots stands for any lines."""
    pattern = "(?:.*\n)*".join(re.escape(part) for part in re.split(r"(?m)^\.\.\.\n", shown + "\n"))
    assert re.fullmatch(pattern + r"\n*", text), f"{text}\n--- is not like ---\n{shown}"


def test_starting_the_service(lab, page):
    host = lab.gpu01.node
    lab.stop_service_vm(lab.gpu01)
    host.path("/run/opennebula-fabricmanager.service.journal").unlink()
    host.run(*re.search(rf"(?m){PROMPT}sudo (systemctl start .*)", page)[1].split())
    status = host.run("systemctl", "status", "opennebula-fabricmanager").stdout.splitlines()
    shown = shown_after(page, "systemctl status opennebula-fabricmanager", "After ")
    assert status[:2] == shown.splitlines()[:2]
    messages = re.findall(r"(?m)^Nov .* (?!systemd)\S+\[\d+\]: (.*)", shown)
    assert len(messages) == 9 and status[2].startswith(messages[0].split("7.0.0")[0]) and status[3:11] == messages[1:]

    def files(listing):
        return [(words[0], *words[2:4], re.sub(r"-[^-]*\.qcow2", "", words[-1]))
                for words in map(str.split, listing.splitlines()[1:]) if not words[-1].endswith(".sha256")]

    assert files(host.run("ls", "-l", "fabricmanager/", user="oneadmin").stdout) == files(
        shown_after(page, "ls -l fabricmanager/", "The generated"))
    assert host.run("virsh", "-c", "qemu:///system", "list", user="oneadmin").stdout.split()[-2:] == shown_after(
        page, "virsh list", "Optionally").split()[-2:]
    assert_like(host.run(service_vm.SCRIPT, "--status", user="oneadmin").stdout,
                re.sub(r"(?m)^Nov .*\n", "", shown_after(page, f"{service_vm.SCRIPT} --status",
                                                         "Fabric Manager Usage")))


def test_the_partitioning_example(lab, page):
    assert_like(lab.onefabric("list", "--host", 0).stdout,
                "...\n" + re.search(r"(?s)INACTIVE\):\n\n(.*?\.\.\.)", page)[1])
    for command, end in [("activate 1", "oneadmin@"), ("activate 2", "Verify"), ("list", r"4\.2"),
                         ("audit", "Monitoring")]:
        shown = shown_after(page, f"onefabric {command} --host 0", end)
        assert_like(lab.onefabric(*command.split(), "--host", 0).stdout, shown)
        on_host = lab.gpu02.node.run(*shown.splitlines()[1].split()[1:]).stdout
        assert_like(on_host, shown.split("(remote) ---\n")[1])
    assert lab.gpu02.node.path("/var/lib/one/onefabric/partitions.json").stat().st_uid != 0
    assert "shares GPUs with partition 1, 2" in lab.onefabric("activate", 0, "--host", 0, check=False).stderr

    vectors = shown_after(page, "onehost show 0", "Upon").split("Platinum 8480C\"\n")[1]
    lab.frontend.run("onehost", "forceupdate", 0, user="oneadmin")
    wait_for(lambda: "".join(vectors.split()) in "".join(
        lab.frontend.run("onehost", "show", 0, user="oneadmin").stdout.split()), "the page's vectors")
    for number in (1, 2):
        assert lab.onefabric("deactivate", number, "--cluster", "default").stdout.count("Successfully sent") == 2
    lab.assert_fabric()


def test_the_appliances_own_commands(lab, samples):
    page = (samples.parent / "spec/service-vm-appliance.txt").read_text()
    assert re.search("Usage: .*?FORMAT>]", page)[0] in lab.onefabric("exec", "nv-partitioner --help",
                                                                     check=False).stdout
    lab.configure("activation = manual\n")
    lab.onefabric("exec", "nv-partitioner -i 127.0.0.1 -o 1 -p 1", "--host", "gpu01")
    assert '1,4,"1 2 3 4",18,ACTIVE' in lab.onefabric("exec", "nv-partitioner -o 0 -f csv", "--host", 0).stdout
    wait_for(lambda: lab.cloud.monitored("gpu01", "NVSWITCH_PARTITION/PARTITION_GPU_ADDR") == [
        " ".join(layout.address(layout.GPU_BUSES[module]) for module in LOW)], "the host to report it")
    lab.act(lab.boot("alice", LOW), "terminate", "DONE")
    lab.onefabric("exec", "nv-partitioner --operation 2 --partition 1", "--host", 0)
    lab.assert_fabric()
