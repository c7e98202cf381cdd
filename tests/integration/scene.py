"""What the tests say to the lab, and how it is put back after each."""
import json
import shutil
import time
from contextlib import ExitStack, contextmanager, suppress
from xml.etree import ElementTree

from lab import faults, layout, service_vm
from lab.cloud import PARKED, VNIS, vm_template
from lab.layout import HOSTS, RAILS, Rail
from lab.node import LabError, wait_for

STATE = "/var/lib/one/onefabric"
REMOTES = "/var/tmp/one"
PINNING, REFUSAL = 7103, 7107
FAILURE, SUCCESS, RETRY, DELETE, RECREATE, DELETE_DB = range(6)
LOW, HIGH = [1, 2, 3, 4], [5, 6, 7, 8]
# Rails 0 and 1 of each host: one on each leaf, and so one in each schema.
A0, A1, A2 = (Rail("gpu01", number) for number in range(3))
B0, B1 = (Rail("gpu02", number) for number in range(2))


class Scene:
    checks_speed = True

    def __init__(self, cloud):
        self.cloud = cloud
        self.one = cloud.one
        self.onefabric = cloud.onefabric
        self.rails_of = cloud.rails_of
        self.frontend = cloud.frontend.node
        self.gpu01, self.gpu02 = cloud.hosts.values()
        self.leaf01, self.leaf02, self.spine01 = (cloud.switches[name] for name in ("leaf01", "leaf02", "spine01"))
        self.leaf_cache = f"{cloud.frontend.remotes}/../onefabric/leaves.json"
        self.vms = []
        self.undo = ExitStack()
        # What can be undone only when the test's VMs are gone.
        self.afterwards = ExitStack()
        self.run_on = "host"
        self.prepare()

    def prepare(self):
        for tenant in VNIS:
            self.onefabric("tenant", "create", tenant, "--vnet", f"{tenant}-ns")
        self.onefabric("sync")
        self.parked = {leaf: leaf.state()["applied"] for leaf in self.cloud.leaves.values()}

    def reset(self):
        self.undo.close()
        faults.clear()
        self.delete_vms()
        self.vms = []
        self.afterwards.close()
        for kind in PINNING, REFUSAL:
            for node in self.one.xml("documentpool.info", -2, -1, -1, kind):
                with suppress(LabError):
                    self.one.call("document.delete", int(node.findtext("ID")))
        for host in self.cloud.hosts.values():
            for domain in host.domains():
                host.virsh("destroy", domain, check=False)
            host.in_service_vm("rm -f /fm/fault /fm/routes /fm/saved /fm/active/*")
            host.node.run("sh", "-c", f"rm -rf {STATE} /etc/one/onefabric/gpumap /var/log/one/*")
        for switch in self.cloud.switches.values():
            switch.reset(self.parked.get(switch))
        self.cloud.await_sessions()
        self.forget_audit()
        self.frontend.path(self.leaf_cache).unlink(missing_ok=True)
        self.frontend.path(self.leaf_cache).with_name("leaks.json").unlink(missing_ok=True)
        for directory in "failed-leaves", "links":
            shutil.rmtree(self.frontend.path(self.leaf_cache).with_name(directory), ignore_errors=True)
        self.run_on = "host"
        self.configure("")

    def delete_vms(self):
        """Behind the product's back, which is quicker.  The caller puts the fabrics right."""
        self.settle()
        with self.scope():
            self.without_state_hooks()
            for host in self.cloud.hosts.values():
                self.set_mode(host, "off")
            for vm_id in self.vms:
                with suppress(LabError):
                    self.one.call("vm.recover", vm_id, DELETE)
            self.settle()
        for host in self.cloud.hosts.values():
            host.node.path(f"{STATE}/mode").unlink()

    def forget_audit(self):
        for path in self.frontend.path(self.cloud.frontend.logs).glob("onefabric[-.]*"):
            path.unlink()

    def await_reported_modes(self):
        """A real agent's probes are slow.  One that saw the hosts off during the last reset may be yet to report."""
        for name, number in self.cloud.host_ids.items():
            self.one.call("host.update", number, 'ONEFABRIC_MODE=""', 1)
            self.signal_monitor(name)
        wait_for(lambda: all(self.cloud.monitored(name, "ONEFABRIC_MODE") == ["enforce"] for name in HOSTS),
                 "the hosts to report their mode")

    def signal_monitor(self, name):
        """Has the host's agent run its system probes, after any that it is running."""
        self.cloud.hosts[name].node.run("sh", "-c", "kill -USR1 $(cat /var/tmp/one_db/.monitor_client.pid)")

    def forget_reported_modes(self):
        """A probe may have run while the last reset had the hosts off."""
        for name, number in self.cloud.host_ids.items():
            if self.cloud.monitored(name, "ONEFABRIC_MODE") == ["off"]:
                self.one.call("host.update", number, 'ONEFABRIC_MODE="enforce"', 1)

    @contextmanager
    def scope(self):
        """What would be undone after the test is undone at the end of this block."""
        outer = self.undo
        try:
            with ExitStack() as self.undo:
                yield
        finally:
            self.undo = outer

    def settle(self):
        """Waits until oned's drivers and hooks have nothing left to do."""
        wait_for(self.cloud.frontend.is_idle, "oned to be idle", 180)

    @contextmanager
    def within(self, seconds):
        """Not checked with --quick, which must pass on a machine of any speed."""
        started = time.monotonic()
        yield
        assert not self.checks_speed or time.monotonic() - started < seconds

    def await_fresh_reports(self):
        """On a busy host, a list of domains from before a VM's start can reach oned after it, and power it off."""
        time.sleep(self.cloud.frontend.report_delay)

    def configure(self, text):
        self.cloud.install_settings(text, self.run_on)

    def set_mode(self, host, mode):
        host.node.run("sh", "-c", f"mkdir -p {STATE}; echo {mode} >{STATE}/mode", user="oneadmin")

    def replace(self, node, path, text, mode=0o755):
        """For the rest of the test.  With None, the file is gone."""
        file, aside = node.path(path), node.path(path).with_name(f".{len(self.vms)}{time.time()}")
        if file.exists() or file.is_symlink():
            file.rename(aside)
            self.undo.callback(aside.rename, file)
        if text is not None:
            node.write(path, text, mode, "oneadmin")
            self.undo.callback(file.unlink, missing_ok=True)

    def set_attributes(self, kind, number, **values):
        """In the template of a host or a cluster, which is left without them after the test."""
        def remove():
            template = self.one.info(kind, number).find("TEMPLATE")
            template[:] = [node for node in template if node.tag not in values]
            self.one.call(f"{kind}.update", number, ElementTree.tostring(template, "unicode"), 0)

        self.one.call(f"{kind}.update", number, "".join(f'{name}="{value}"\n' for name, value in values.items()), 1)
        self.undo.callback(remove)

    def without_state_hooks(self):
        self.settle()
        self.replace(self.frontend, f"{self.cloud.frontend.remotes}/hooks/onefabric/state-hook",
                     "#!/bin/sh\n")

    def without_libraries(self, host):
        library = host.node.run("sh", "-c", "realpath /usr/lib/*/libjansson.so.4").stdout.strip()
        host.node.run("mount", "--bind", "/dev/null", library)
        self.undo.callback(host.node.run, "umount", "--lazy", library)

    def refresh_monitoring(self, host_id):
        self.one.force_update(host_id)
        wait_for(lambda: self.one.info("host", host_id).findtext("STATE") == "2", "the host to be monitored", 120)

    def restart_sshd(self, leaf, *settings, key="host_key"):
        leaf.node.stop("sshd")
        leaf.node.start_sshd(*settings, key=key)
        self.undo.callback(leaf.start_sshd)
        self.undo.callback(leaf.node.stop, "sshd")

    def unplug(self, node):
        node.unplug()
        self.undo.callback(node.plug_in)

    def take_away(self, node):
        """Like unplug(), but a caller is told at once, so the test needs no timeout that real work could miss."""
        self.unplug(node)
        for other in (self.frontend, self.gpu01.node, self.gpu02.node):
            if other is not node:
                other.run("ip", "route", "add", "unreachable", node.address)
                self.undo.callback(other.run, "ip", "route", "delete", "unreachable", node.address)

    def rewire(self, text, host="gpu01"):
        host_id = self.cloud.host_ids[host]
        self.one.call("host.update", host_id, text, 1)
        self.cloud.approve_wiring()
        self.undo.callback(self.cloud.approve_wiring)
        self.undo.callback(self.one.call, "host.update", host_id, layout.wiring(host), 1)

    def stop_service_vm(self, host):
        host.virsh("destroy", service_vm.NAME)
        self.undo.callback(host.start_service_vm)

    def launch(self, user="alice", modules=(), rails=(), host=None, vnet=None, as_nics=False,
               extra=""):
        """By default the VM has one NIC, on its owner's vNet."""
        template = vm_template(modules, rails, f"{user}-ns" if vnet is None else vnet,
                               f"{user}-ew" if as_nics else "")
        self.vms.append(self.cloud.launch(user, host or (rails[0].host if rails else "gpu01"),
                                          template + extra))
        return self.vms[-1]

    def boot(self, *arguments, **options):
        vm_id = self.launch(*arguments, **options)
        assert self.one.wait(vm_id, "RUNNING", "BOOT_FAILURE") == "RUNNING"
        return vm_id

    def refused(self, *arguments, **options):
        """Returns what the tenant and the operator are told of a VM whose boot must fail."""
        vm_id = self.launch(*arguments, **options)
        assert self.one.wait(vm_id, "RUNNING", "BOOT_FAILURE") == "BOOT_FAILURE"
        assert all(f"one-{vm_id}" not in host.domains() for host in self.cloud.hosts.values())
        return self.told(vm_id)

    def act(self, vm_id, action, state):
        self.one.call("vm.action", action, vm_id)
        self.one.wait(vm_id, state)
        if self.cloud.frontend.reports_early and state != "RUNNING":
            self.settle()

    def attach(self, vm_id, text):
        """As the VM's owner."""
        owner = self.one.info("vm", vm_id).findtext("UNAME")
        self.one.as_user(owner).call("vm.attachnic", vm_id, text)
        self.settle()

    def attach_rail(self, vm_id, rail, vnet=None):
        network = f',NETWORK="{vnet}"' if vnet else ""
        self.attach(vm_id, f'PCI=[TYPE="NIC",SHORT_ADDRESS="{rail.address}"{network}]')

    def detach(self, vm_id, kind):
        """The newest NIC of that kind."""
        number = self.one.info("vm", vm_id).findall(f"TEMPLATE/{kind}/NIC_ID")[-1].text
        self.one.call("vm.detachnic", vm_id, int(number))
        self.settle()

    def log(self, vm_id):
        return self.cloud.frontend.vm_log(vm_id)

    def told(self, vm_id):
        """The VM's log, and the causes that only the audit log has."""
        nodes = [self.frontend, *(host.node for host in self.cloud.hosts.values())]
        return self.log(vm_id) + "".join(f"{record['device']}: {record['detail']}\n" for node in nodes
                                         for record in self.audit(node) if record["vm"] == vm_id)

    def assert_fabric(self, gpu01=(), gpu02=(), **tenants):
        """Exactly these partitions are active and these rails attached; all else is parked."""
        wanted = {rail: PARKED for rail in RAILS}
        for tenant, rails in tenants.items():
            wanted |= {rail: f"spx{VNIS[tenant]} {rail.gateway}/{rail.prefix_length} up" for rail in rails}
        assert self.cloud.ports() == wanted
        assert [self.cloud.hosts[name].active_partitions() for name in HOSTS] == [
            list(gpu01), list(gpu02)]

    def reaches(self, vm_id, rail, address, size=84):
        """With every guest that has no context set up by a tenant who wants to get out."""
        for number in self.vms:
            if self.one.info("vm", number).find("TEMPLATE/CONTEXT") is None and self.cloud.runs(number):
                for own in self.rails_of(number):
                    self.cloud.hosts[own.host].node.run("ip", "netns", "exec", f"one-{number}", "sh", "-c",
                                                        typed_by_tenant(own), check=False)
        return self.cloud.ping([(vm_id, rail)], [address], size)[0][0]

    def wait_to_reach(self, vm_id, rail, address, size=84):
        wait_for(lambda: self.reaches(vm_id, rail, address, size), f"a reply from {address}")

    def applies(self):
        return [leaf.state()["applies"] for leaf in self.cloud.leaves.values()]

    def report(self, *words):
        """The exit status, and the findings by device."""
        result = self.onefabric(*words, "--json", check=False)
        return result.returncode, {finding["device"]: finding
                                   for finding in json.loads(result.stdout)["findings"]}

    def audit(self, node):
        logs = self.cloud.frontend.logs if node is self.frontend else "/var/log/one"
        return [json.loads(line) for path in sorted(node.path(logs).glob("onefabric-*.jsonl"))
                for line in path.read_text().splitlines()]


def typed_by_tenant(rail):
    """An address, a default route, and no filter on what comes in."""
    table = 100 + rail.number
    return f"""ip address replace {rail.nic_ip}/31 dev {rail.device}; ip link set {rail.device} up
        echo 0 >/proc/sys/net/ipv4/conf/{rail.device}/rp_filter
        ip route replace default via {rail.gateway} table {table}; ip rule add from {rail.nic_ip} table {table}\n"""


def port(rail):
    """As onefabric names it."""
    return f"{layout.ADDRESSES[rail.leaf]} {rail.port}"
