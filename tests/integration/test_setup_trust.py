"""setup takes nobody's word for more than is theirs: not a host's, oneadmin's or a namesake's."""
from contextlib import suppress

import pytest

from lab.node import LabError
from lab.opennebula import PASSWORD
from scene import A0, A1, STATE

pytestmark = pytest.mark.stock

KEYS = "/var/lib/one/.ssh/authorized_keys"
ACCOUNT = "onefabric-hosts"
YES = "echo wait 1"


def replace_tool(lab, host, name, script):
    """Ahead of the real one in the path of an SSH session."""
    host.node.run("sh", "-c", "d=$(mktemp -d); cp -a /usr/local/bin/. $d; mount --bind $d /usr/local/bin")
    lab.undo.callback(host.node.run, "umount", "--lazy", "/usr/local/bin")
    host.node.write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{script}\n", 0o755)


def succeed(lab, *words):
    status, items = lab.setup(*words)
    assert status == 0, {name: item["detail"] for name, item in items.items() if item["result"] != "changed"}


def held(host, name):
    path = host.node.path(f"{STATE}/{name}")
    return path.read_text() if path.exists() else ""


def link(lab, path, target):
    lab.frontend.run("ln", "-s", target, path, user="oneadmin")
    lab.undo.callback(lab.frontend.path(path).unlink, missing_ok=True)


@pytest.fixture
def roots(lab):
    """A directory that only root may write, with one file."""
    lab.frontend.write("/etc/roots/file", "root's\n")
    lab.undo.callback(lab.frontend.run, "rm", "-rf", "/etc/roots")
    return lab.frontend.path("/etc/roots")


def is_untouched(roots):
    return {path.name: path.read_text() for path in roots.iterdir()} == {"file": "root's\n"}


@pytest.mark.parametrize("where", ["frontend", "host"])
def test_what_a_host_says_of_the_front_end_stays_with_that_host(lab, where):
    replace_tool(lab, lab.gpu01, "sh", 'SSH_CONNECTION="192.0.2.250 1" exec /bin/sh "$@"')
    lab.replace(lab.frontend, "/var/lib/one/.one/one_endpoint", None)
    succeed(lab, "--run-on", where)
    assert "192.0.2.250" in held(lab.gpu01, "setup.conf") and lab.frontend.address in held(lab.gpu02, "setup.conf")
    assert "192.0.2.250" not in held(lab.gpu02, "setup.conf") + held(lab.gpu02, "frontend_known_hosts")


@pytest.mark.parametrize("thief, victim", [("gpu01", "gpu02"), ("gpu02", "gpu01")])
@pytest.mark.repeats("test_a_host_cannot_take_the_place_of_another_by_showing_its_key", keep=["gpu01-gpu02"])
def test_a_host_cannot_take_the_place_of_another_by_showing_its_key(lab, thief, victim):
    lab.setup()
    line = next(line for line in lab.frontend.path(KEYS).read_text().splitlines() if victim in line)
    lab.cloud.hosts[thief].node.path(f"{STATE}/frontend_key").write_text(held(lab.cloud.hosts[victim], "frontend_key"))
    status, items = lab.setup()
    assert status == 1 and items[f"{thief} key"]["result"] == "failed" and f"{victim} key" not in items
    assert lab.frontend.path(KEYS).read_text() == line + "\n"


def test_root_writes_nothing_through_a_link_of_oneadmins(lab, roots):
    lab.frontend.run("install", "-d", "-o", "oneadmin", f"{lab.etc}/onefabric")
    places = {KEYS: "/etc/roots/file", f"{lab.remotes}/etc/vmm/kvm/kvmrc": "/etc/roots/file",
              f"{lab.remotes}/onefabric": "/etc/roots", f"{lab.etc}/onefabric/leaf_key": "/etc/roots/new"}
    for path, target in places.items():
        with lab.scope():
            lab.setup("--undo")
            lab.replace(lab.frontend, path, None)
            link(lab, path, target)
            assert lab.setup()[0] == 1 and is_untouched(roots), path


def test_root_writes_nothing_that_oneadmins_settings_name(lab, roots):
    for path in ("/etc/roots/new", "/etc/roots/directory/new", f"{lab.etc}/onefabric/../../roots/new"):
        lab.frontend.write(f"{lab.etc}/onefabric.conf", f"leaf_key = {path}\n", 0o644, "oneadmin")
        status, items = lab.setup()
        assert status == 1 and "oneadmin must be able" in items["frontend leaf-key"]["detail"] and is_untouched(roots)


@pytest.mark.parametrize("path", ["/var/lib/one/.one/one_auth", f"{STATE}/setup.conf"])
def test_root_reads_nothing_through_a_link_of_oneadmins(lab, roots, path):
    lab.frontend.write("/etc/roots/secret", f"oneadmin:{PASSWORD}\n", 0o600)
    lab.frontend.run("mkdir", "-p", STATE, user="oneadmin")
    lab.replace(lab.frontend, path, None)
    link(lab, path, "/etc/roots/secret")
    result = lab.onefabric("setup", "--dry-run", user="root", check=False)
    assert result.returncode and "Permission denied" in result.stderr and PASSWORD not in result.stderr


def test_roots_own_files_directories_and_links_are_still_written(lab, roots):
    ours = lab.frontend.path(f"{lab.remotes}/onefabric")
    lab.frontend.run("chown", "root:root", f"{lab.remotes}/etc/vmm/kvm/kvmrc")
    lab.frontend.run("mkdir", f"{lab.remotes}/onefabric")
    lab.frontend.run("cp", f"{lab.etc}/oned.conf", "/etc/roots")
    lab.replace(lab.frontend, f"{lab.etc}/oned.conf", None)
    lab.oned_conf.symlink_to("../roots/oned.conf")
    lab.undo.callback(lab.oned_conf.unlink)
    succeed(lab)
    assert "onefabric/gate" in lab.kvmrc.read_text() and (ours / "gate").exists()
    assert "SPX_VNI" in (roots / "oned.conf").read_text() and lab.oned_conf.is_symlink()
    succeed(lab, "--undo")
    assert not ours.exists()


@pytest.mark.live
@pytest.mark.parametrize("group_name, has_user", [("others", True), (ACCOUNT, True), (ACCOUNT, False)])
def test_a_namesake_of_the_hosts_account_is_neither_used_nor_removed(lab, group_name, has_user):
    def remove(kind, number):
        with suppress(LabError):
            lab.one.call(f"{kind}.delete", number)

    group = lab.one.call("group.allocate", group_name)
    lab.undo.callback(remove, "group", group)
    if has_user:
        user = lab.one.call("user.allocate", ACCOUNT, PASSWORD, "core", [group])
        lab.undo.callback(remove, "user", user)
        lab.one.as_user(ACCOUNT).call("user.login", ACCOUNT, "", -1, -1)
    status, items = lab.setup("--run-on", "host")
    assert status == 1 and "setup did not make it" in items["oned account"]["detail"]
    assert not held(lab.gpu01, "one_auth")
    succeed(lab, "--run-on", "frontend")
    succeed(lab, "--undo")
    assert lab.one.find("group", group_name) == group and (not has_user or lab.one.find("user", ACCOUNT) == user)


@pytest.mark.live
def test_a_token_or_a_password_that_a_host_makes_reaches_no_other_and_is_ended(lab):
    succeed(lab, "--run-on", "host")
    user, group = lab.one.find("user", ACCOUNT), lab.one.find("group", ACCOUNT)
    ours = held(lab.gpu02, "one_auth")
    # The release before kept no record of its token.
    lab.frontend.run("rm", "-f", f"{lab.remotes}/../onefabric/hosts_account")
    succeed(lab)
    assert held(lab.gpu02, "one_auth") == ours

    host = type(lab.one)(ours.strip())
    theirs = host.call("user.login", ACCOUNT, "", -1, group)
    host.call("user.login", ACCOUNT, ours.strip().split(":")[1], 0, group)
    succeed(lab)
    assert theirs not in held(lab.gpu02, "one_auth") + lab.one.call("user.info", user)

    lab.one.call("user.passwd", user, PASSWORD)
    succeed(lab)
    with pytest.raises(LabError, match="authenticated"):
        lab.one.as_user(ACCOUNT).call("host.info", 0)
    type(lab.one)(held(lab.gpu02, "one_auth").strip()).call("host.info", 0)


@pytest.mark.live
def test_a_hook_is_ours_by_what_it_does(lab):
    def allocate(name, command, more=""):
        return lab.one.call("hook.allocate", f"""NAME={name}\nTYPE=state\nRESOURCE=VM\nON=CUSTOM\nSTATE=DONE
            LCM_STATE=LCM_INIT\nCOMMAND="{command}"\nARGUMENTS="$TEMPLATE"\nARGUMENTS_STDIN=yes\n{more}""")

    def hooks():
        return {int(hook.findtext("ID")) for hook in lab.one.xml("hookpool.info", -2, -1, -1)}

    remote = allocate("onefabric-DONE-LCM_INIT", "onefabric/state-hook", "REMOTE=yes")
    foreign = allocate("onefabric-MY-OWN", "/bin/true")
    succeed(lab)
    assert hooks() & {remote, foreign} == {foreign}
    assert "oned state-hooks" not in lab.setup("--check")[1]
    lab.setup("--undo")
    assert hooks() == {foreign}
    lab.one.call("hook.delete", foreign)


def test_the_key_that_approves_every_boot_is_named_and_ends_with_any_new_setup(lab):
    lab.setup()
    lab.one.call("host.status", 1, 2)
    lab.undo.callback(lab.one.call, "host.status", 1, 0)
    assert lab.setup("--undo", "--dry-run")[1]["frontend authorized-keys"]["lines"].count(YES) == 1
    assert "approves every boot" in lab.setup("--undo")[1]["gpu02 key"]["detail"]
    assert YES in lab.frontend.path(KEYS).read_text()
    assert "every boot on gpu02" in lab.setup("--check")[1]["frontend approval"]["detail"]
    # Without root, it stops before it comes to the keys.
    assert lab.setup(user="oneadmin")[0] == 1
    keys = lab.frontend.path(KEYS).read_text()
    assert YES not in keys and "--for-host 1" in keys


def test_wiring_is_approved_once_and_a_later_edit_is_named(lab):
    lab.one.call("host.update", 0, A0.wiring, 1)
    assert lab.setup("--dry-run")[1]["oned wiring"]["result"] == "planned"
    assert lab.setup()[1]["oned wiring"]["result"] == "changed"
    lab.one.call("host.update", 0, A1.wiring, 1)
    assert "oned wiring" not in lab.setup()[1]
    rows = lab.onefabric("wiring", "export", check=False).stdout
    assert A0.address in rows and A1.address not in rows
    assert "wiring approve --host 0" in lab.setup("--check")[1]["gpu01 wiring"]["detail"]
