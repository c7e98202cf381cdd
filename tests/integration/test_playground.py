"""The lab that people play in does what README.md and the tutorial say."""
import json

from client import Client
from lab import playground
from lab.cloud import generic_template
from lab.daemon import PORT
from lab.node import wait_for


def as_typed(lab, line, check=True):
    return lab.frontend.run("sh", "-c", line, user="oneadmin", check=check)


def test_setup_finds_nothing_to_do_in_a_players_lab(lab):
    lab.undo.callback(playground.lift_restrictions, lab.cloud)
    playground.finish_setup(lab.cloud)
    items = json.loads(lab.onefabric("setup", "--check", "--json").stdout)["items"]
    assert {item["result"] for item in items} <= {"ok", "note"}
    assert [host["mode"] for host in json.loads(lab.onefabric("status", "--json").stdout)["hosts"]] == ["enforce"] * 2


def test_systemctl_enables_and_starts_the_daemon(lab):
    def state():
        return as_typed(lab, "systemctl is-enabled onefabricd; systemctl is-active onefabricd", False).stdout.split()

    def answers():
        return as_typed(lab, f"curl -sf localhost:{PORT}/api/v1/health/live", False).returncode == 0

    lab.undo.callback(Client(lab.cloud.frontend, 0).forget)
    lab.undo.callback(as_typed, lab, "sudo systemctl disable --now onefabricd")
    assert "sudo" in as_typed(lab, "systemctl enable --now onefabricd", False).stderr
    assert state() == ["disabled", "inactive"]
    as_typed(lab, "sudo systemctl enable --now onefabricd")
    wait_for(answers, "the daemon")
    assert state() == ["enabled", "active"] and "listening" in as_typed(lab, "systemctl status onefabricd").stdout
    as_typed(lab, "sudo systemctl disable --now onefabricd")
    assert state() == ["disabled", "inactive"] and not answers()


def test_onevm_show_says_why_a_vm_is_pending(lab):
    vm = lab.cloud.request("alice", generic_template(3, vnet="alice-ns"))
    lab.vms.append(vm)
    lab.settle()
    shown = as_typed(lab, f"onevm show {vm}").stdout
    assert shown.startswith("PENDING") and "no NVSwitch partition has 3 GPUs" in shown
