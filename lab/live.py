"""A front-end that runs a real, self-contained OpenNebula instead of the stand-in.

It runs from a private overlay of ONE_LOCATION, with an empty database, on the lab's network.  So
nothing of that installation changes, and nothing that it knows can be reached.
"""
import json
import re
import time
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from lab.frontend import Frontend
from lab.layout import HOSTS, NO_LOCKED_MEMORY, ROOT
from lab.node import USERS, LabError, Node, Process, sh, wait_for, write
from lab.opennebula import PASSWORD
from lab.standins.oned.states import LcmState, State

LOCATION = ROOT / "opennebula"
ONEFLOW = "http://127.0.0.1:2474"
# Paths, shorter waits, and a rest for what the lab does not use.  Rights and restrictions stay as they are.
EDITS = {
    "etc/oned.conf": {r"SCHED_MAX_WND_TIME\s*=.*": "SCHED_MAX_WND_TIME = 1",
                      r"#DATASTORE_LOCATION\s*=.*": "DATASTORE_LOCATION = /var/lib/one/datastores",
                      # The lab's hosts use the driver for QEMU.  That for KVM runs a host's actions side by side.
                      r'(\s*ARGUMENTS\s*= "-t 15 -r 0 kvm)"': r'\1 -p"',
                      r"MONITORING_INTERVAL_DATASTORE\s*=.*": "MONITORING_INTERVAL_DATASTORE = 30",
                      r"SCHED_RETRY_TIME\s*=.*": "SCHED_RETRY_TIME = 5"},
    "etc/onehem-server.conf": {r":hook_base_path:.*": f":hook_base_path: '{LOCATION}/var/remotes/hooks'"},
    "etc/defaultrc": {r"PRIORITY=.*": "PRIORITY=0"},
    "etc/monitord.conf": {r"#?MONITORING_INTERVAL_HOST\s*=.*": "MONITORING_INTERVAL_HOST = 45",
                          r'IM_MAD = \[\s*NAME\s*= "qemu"[^]]*]': "",
                          r'IM_MAD = \[\s*NAME\s*= "lxc"[^]]*]': "",
                          r"#?MANAGER_TIMER\s*=.*": "MANAGER_TIMER = 5",
                          r'(\s*)ADDRESS\s*= "::"': r'\1ADDRESS = "0.0.0.0"',
                          r"(\s*)SYNC_STATE_VM\s*= 180": r"\1SYNC_STATE_VM = 15",
                          r"(\s*)STATE_VM\s*= 5": r"\1STATE_VM = 8",
                          r"(\s*)SYSTEM_HOST\s*= 600": r"\1SYSTEM_HOST = 60",
                          r"(\s*)EXEC_VM\s*= 5": r"\1EXEC_VM = 600",
                          r"(\s*)BEACON_HOST\s*= 30": r"\1BEACON_HOST = 5"},
    "etc/vmm_exec/vmm_exec_kvm.conf": {r"Q35_ROOT_PORTS =.*": "Q35_ROOT_PORTS = 24",
                                       r'(\s*)GUEST_AGENT = "yes"': r'\1GUEST_AGENT = "no"',
                                       r"\Z": f'RAW = "{NO_LOCKED_MEMORY}"\n'},
    "var/remotes/etc/im/kvm-probes.d/probe_db.conf": {r":times_missing:.*": ":times_missing: 2"},
    "var/remotes/etc/vmm/kvm/kvmrc": {r"export SYNC_TIME=.*": "export SYNC_TIME=no",
                                      r"export SHUTDOWN_TIMEOUT=.*": "export SHUTDOWN_TIMEOUT=5",
                                      r"export FORCE_DESTROY=.*": "export FORCE_DESTROY=no"}}
# The context disk is context.sh itself, which the lab's guests can read without a driver.
WRITE_CONTEXT = """#!/bin/bash
disk=${*: -3:1}
ssh "${disk%%:*}" "f=${disk#*:}; mkdir -p \\${f%/*} && cat >\\$f.new && mv \\$f.new \\$f" <"$1"
"""
PROBES = LOCATION / "var/remotes/im/kvm-probes.d"
# They take a third of the lab's processor time, and report nothing that onefabric or the scheduler goes by.
COSTLY_PROBES = ["host/system/machines_models.rb", "host/system/memory_encryption.rb", "host/system/wild_vm.rb",
                 "host/monitor/prediction.sh", "vm/monitor/poll.rb", "vm/monitor/monitor_ds_vm.rb",
                 "vm/snapshot/recovery.rb"]
# oned powers off a running VM that a full list of domains lacks, however old the list is.  So a list does not
# count as full if a domain started while it was made, which on a busy machine takes seconds.
LIST_DOMAINS = """#!/bin/bash
began=$((EPOCHSECONDS - 1))
list=$(ruby "${0%/*}/state.rb" "$@") || exit
[ -z "$(find /run/libvirt/qemu -name 'one-*.pid' -newermt "@$began")" ] || list=${list/SYNC_STATE=yes/SYNC_STATE=no}
echo "$list"
"""
# OpenNebula's scripts find their libraries through this file, which its packages would bring.  Much of the lab's time
# goes into starting Ruby, so it also spares RubyGems a search, and keeps what Ruby has compiled.
LOAD_PATHS = f"""$LOAD_PATH.push('{LOCATION}/lib/ruby', *Dir['/usr/lib/ruby/gems/*/gems/rexml-*/lib'])
def (RubyVM::InstructionSequence).load_iseq(path)
  return unless path.start_with?('/usr/lib/')
  kept = "/tmp/compiled#{{path.tr('/', '-')}}"
  return load_from_binary(File.binread(kept)) if File.exist?(kept)
  compile_file(path).tap do |code|
    File.binwrite("#{{kept}}.#{{$$}}", code.to_binary)
    File.rename("#{{kept}}.#{{$$}}", kept)
  end
end
"""
LONGEST_LOGIN = 45
AT_REST = {LcmState.RUNNING, LcmState.UNKNOWN, LcmState.LCM_INIT,
           *(state for state in LcmState if state.name.endswith("FAILURE"))}


def command_line(process: Path) -> str:
    try:
        return (process / "cmdline").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def is_at_work(process: Path) -> bool:
    command = command_line(process)
    if "ExitSSHCode" not in command:
        return bool(re.search(r"onefabric/(state-hook|place)|/var/tmp/one/v[mn]m/", command))
    # A driver's SSH login lasts for all steps of an action, and those for a deleted VM go on when it is DONE.  But an
    # action that oned cancels leaves its login open for ever.
    age = sh("ps", "-o", "etimes=", "-p", process.name, check=False).stdout
    return int(age or LONGEST_LOGIN) < LONGEST_LOGIN


class LiveFrontend(Frontend):
    remotes = f"{LOCATION}/var/remotes"
    etc = f"{LOCATION}/etc"
    logs = f"{LOCATION}/var"
    environment = [f"ONE_LOCATION={LOCATION}"]
    reports_early = True
    report_delay = 15

    def __init__(self, installation: Path, every_probe: bool) -> None:
        super().__init__()
        self.resting_probes = [] if every_probe else COSTLY_PROBES
        upper, work = ROOT / "opennebula-changes", ROOT / "opennebula-work"
        for directory in (LOCATION, upper, work):
            directory.mkdir()
        sh("mount", "-t", "overlay", "-o",
           f"lowerdir={installation},upperdir={upper},workdir={work}", "lab", LOCATION)
        sh("find", LOCATION / "var", "-mindepth", 1, "-maxdepth", 1, "!", "-name", "remotes",
           "-exec", "rm", "-rf", "{}", "+")
        for name in ("var/lock", "var/run", "var/vms", "var/datastores"):
            (LOCATION / name).mkdir()

    def install_opennebula(self) -> None:
        for name, edits in EDITS.items():
            text = (LOCATION / name).read_text()
            for pattern, replacement in edits.items():
                text = re.sub(f"(?m)^{pattern}", replacement, text, count=1)
            (LOCATION / name).write_text(text)
        (LOCATION / "var/remotes/tm/dummy/context").write_text(WRITE_CONTEXT)
        # The public marketplace is outside the lab.
        (LOCATION / "var/remotes/market/one/monitor").write_text("#!/bin/sh\n")
        # The agent runs only the probes that are executable.
        for name in [*self.resting_probes, "vm/status/state.rb"]:
            (PROBES / name).chmod(0o644)
        write(PROBES / "vm/status/state.sh", LIST_DOMAINS, 0o755)
        # The lab's hosts have no firewall tools, so the bridge driver only makes the bridge and runs its hooks.
        for action in ("post", "clean"):
            sh("cp", LOCATION / "var/remotes/vnm/dummy" / action, LOCATION / "var/remotes/vnm/bridge")
        for node in (self.node, *map(Node, HOSTS)):
            node.run("mount", "-t", "tmpfs", "lab", "/usr/local/lib")
            node.write("/usr/local/lib/site_ruby/load_opennebula_paths.rb", LOAD_PATHS)

    def start_oned(self) -> None:
        sh("chown", "-R", USERS["oneadmin"][0], LOCATION / "var")
        environment = ["env", *self.environment, "ONE_AUTH=/var/lib/one/.one/one_auth"]
        # oned ends if monitord takes 10 s to start, as it may on a busy machine.  Its systemd unit tries again too.
        for _ in range(3):
            (LOCATION / "var/lock/one").unlink(missing_ok=True)
            self.node.start("oned", *environment, LOCATION / "bin/oned", "-f", user="oneadmin")
            wait_for(lambda: self.answers() or not Process.identity(self.node.daemons["oned"].pid), "oned", 180)
            if self.answers():
                break
        else:
            raise LabError(f"oned does not start:\n{(LOCATION / 'var/oned.log').read_text()[-3000:]}")
        (LOCATION / "var/onehem.log").unlink(missing_ok=True)
        self.node.start("hem", *environment, "ruby", LOCATION / "lib/onehem/onehem-server.rb",
                        user="oneadmin")
        log = LOCATION / "var/onehem.log"
        wait_for(lambda: log.exists() and "successfully loaded" in log.read_text(), "the hook server")
        self.one.call("datastore.update", 0, 'TM_MAD="dummy"', 1)

    def start_oneflow(self) -> None:
        # It asks RubyGems for treetop's version, and Debian's package can be loaded without RubyGems.
        self.node.write("/usr/local/lib/site_ruby/treetop_gem.rb", "gem 'treetop'\n")
        self.node.start("oneflow", "env", *self.environment, "ruby", "-rtreetop_gem",
                        LOCATION / "lib/oneflow/oneflow-server.rb", user="oneadmin")
        wait_for(lambda: self.node.run("curl", "-s", ONEFLOW, check=False).returncode == 0, "OneFlow")

    def ask_oneflow(self, user: str, path: str, body: object = None) -> Any:
        """With a body it is a POST.  Returns the document of the reply."""
        post = [] if body is None else ["--header", "Content-Type: application/json", "--data", json.dumps(body)]
        reply = self.node.run("curl", "-sS", "--fail-with-body", "--user", f"{user}:{PASSWORD}", *post, ONEFLOW + path)
        return json.loads(reply.stdout)["DOCUMENT"]

    def restart(self) -> None:
        self.node.stop("hem")
        oned = self.node.daemons.pop("oned")
        oned.terminate()
        oned.wait(60)
        self.start_oned()

    def vm_log(self, vm_id: int) -> str:
        path = LOCATION / f"var/vms/{vm_id}/vm.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def is_busy(self) -> bool:
        def moves(vm: Element) -> bool:
            return (int(vm.findtext("LCM_STATE", "")) not in AT_REST
                    or int(vm.findtext("STATE", "")) == State.PENDING)

        return (any(map(is_at_work, Path("/proc").glob("[0-9]*")))
                or any(map(moves, self.one.xml("vmpool.info", -2, -1, -1, -1))))

    def is_idle(self) -> bool:
        """Nothing tells of a hook that is about to start, so this waits for a quiet second."""
        for _ in range(5):
            if self.is_busy():
                return False
            time.sleep(0.2)
        return True
