"""A site's own command runs on the host between two tenants, beside the hooks and after they have ended."""
import json

from lab.node import wait_for
from scene import A0

# It fails until it is mended, and waits for a word to end.
COMMAND = """#!/bin/sh
echo "$(id -un) $*" >>/tmp/clean.calls
until [ -e /tmp/clean.status ]; do sleep 0.1; done
echo 'the "card" is locked' >&2
exit "$(cat /tmp/clean.status)"
"""


def test_a_nic_is_held_back_until_the_sites_command_has_cleaned_it(lab):
    host = lab.gpu01.node

    def reported():
        return [row["state"] for row in json.loads(lab.onefabric("status", "--json", check=False).stdout).get(
            "uncleaned", [])]

    lab.replace(host, "/tmp/clean", COMMAND)
    lab.undo.callback(host.run, "rm", "-f", "/tmp/clean.calls", "/tmp/clean.status")
    lab.undo.callback(host.run, "sh", "-c", "rm -f /var/lib/one/onefabric/uncleaned/*.json")
    lab.configure("clean_command = /tmp/clean --hard $HOME;x\n")
    lab.act(lab.boot("alice", rails=[A0]), "terminate-hard", "DONE")
    wait_for(host.path("/tmp/clean.calls").exists, "the command to start")
    assert "a device is not yet cleaned" in lab.refused("bob", rails=[A0])
    waiting = lab.vms[-1]

    host.run("sh", "-c", "echo 3 >/tmp/clean.new; mv /tmp/clean.new /tmp/clean.status")
    wait_for(lambda: reported() == ["failed"], "monitoring to show the failure")
    assert 'ended with status 3: the "card" is locked' in lab.onefabric("verify", check=False).stdout

    host.write("/tmp/clean.status", "0")
    lab.onefabric("cleaning", "run")
    wait_for(lambda: not lab.cloud.monitored("gpu01", "ONEFABRIC_UNCLEANED"), "monitoring to show the success")
    lab.onefabric("sync")
    lab.one.wait(waiting, "RUNNING")
    assert host.path("/tmp/clean.calls").read_text() == f"oneadmin --hard $HOME;x {A0.address}\n" * 2
    assert [record["result"] for record in lab.audit(host) if record["action"] == "clean"] == ["failed", "done"]

    # Later tests are to find no record, and removing the command would leave that of the VM.
    lab.act(waiting, "terminate-hard", "DONE")
    wait_for(lambda: [record["result"] for record in lab.audit(host) if record["action"] == "clean"]
             == ["failed", "done", "done"], "the last run to end")
    lab.refresh_monitoring(lab.cloud.host_ids["gpu01"])
    wait_for(lambda: not lab.cloud.monitored("gpu01", "ONEFABRIC_UNCLEANED"), "the record to go")
