"""onefabric tenant create, and the oned client's conventions."""
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.layout import ENDPOINT
from lab.opennebula import PASSWORD
from scene import A0


@pytest.fixture
def carol(lab):
    """A user without a tenant, whose documents are removed afterwards."""
    known = {node.findtext("ID") for node in lab.one.xml("documentpool.info", -2, -1, -1, 7100)}
    if "carol" not in lab.one.call("userpool.info"):
        lab.cloud.add_user("carol")
        lab.cloud.add_vnet("carol-ns", "carol", 'SPX_VNI="10300"')
    yield
    for node in lab.one.xml("documentpool.info", -2, -1, -1, 7100):
        if node.findtext("ID") not in known:
            lab.one.call("document.delete", int(node.findtext("ID")))


@pytest.mark.in_process("tenant/test_tenants.c")
def test_a_vni_is_nobodys_until_an_operator_gives_it(lab, carol):
    assert "VNI 10300, which was not given" in lab.refused("carol", rails=[A0])
    created = json.loads(lab.onefabric("tenant", "create", "team", "--vnet", "carol-ns",
                                       "--group", "carol", "--json").stdout)
    assert (created["vni"], created["user"], created["created"]) == (10300, None, True)
    lab.one.call("vm.recover", lab.vms[0], 2)
    lab.one.wait(lab.vms[0], "RUNNING")
    assert lab.cloud.ports()[A0] == f"spx10300 {A0.gateway}/31 up"


@pytest.mark.in_process("tenant/test_tenants.c")
def test_a_tenants_look_alike_document_is_ignored(lab, carol):
    lab.one.as_user("carol").call("document.allocate", 'NAME="carol"\nONEFABRIC_FORMAT="1"\nSPX_VNI="10300"\n'
                                  f'ONEFABRIC_USER_ID="{lab.one.find("user", "carol")}"', 7100)
    assert "which was not given" in lab.refused("carol", rails=[A0])


@pytest.mark.parametrize("words, status, phrase", [
    (["alice", "--vnet", "alice-ns"], 0, "exists"),
    (["carol", "--vnet", "alice-ns"], 1, "belongs to tenant alice"),
    (["alice", "--vnet", "carol-ns"], 1, "exists with another"),
    (["carol", "--vnet", "alice-ew"], 1, "has no SPX_VNI"),
    (["dave", "--vnet", "carol-ns"], 2, "no user 'dave'"),
    (['a"\nSPX_VNI="1', "--vnet", "carol-ns", "--user", "carol"], 2, "cannot name a tenant")])
@pytest.mark.in_process("tenant/test_tenants.c")
def test_create_changes_nothing_that_exists(lab, carol, words, status, phrase):
    result = lab.onefabric("tenant", "create", *words, check=False)
    assert result.returncode == status and phrase in result.stdout + result.stderr
    assert len(lab.one.xml("documentpool.info", -2, -1, -1, 7100)) == 2


@pytest.mark.in_process("tenant/test_tenants.c")
def test_of_many_who_ask_for_one_vni_at_once_one_gets_it(lab, carol):
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda number: lab.onefabric(
            "tenant", "create", f"t{number}", "--vnet", "carol-ns", "--user", "carol", check=False), range(8)))
    assert sorted(result.returncode for result in results) == [0] + [1] * 7
    assert len(lab.one.xml("documentpool.info", -2, -1, -1, 7100)) == 3


@pytest.mark.parametrize("credentials, variables, status, phrase", [
    (f"oneadmin:{PASSWORD} \r\n", [f"ONE_XMLRPC={ENDPOINT}", "http_proxy=http://127.0.0.1:9"], 0, ""),
    ("oneadmin:wrong-secret", [], 1, "authenticated"),
    (f"alice:{PASSWORD}", [], 3, "no hosts"),
    (f"oneadmin:{PASSWORD}", ["ONE_XMLRPC=http://127.0.0.1:9/RPC2"], 3, "127.0.0.1:9"),
    ("", ["ONE_AUTH=oneadmin:wrong-secret"], 2, "names no file")])
def test_credentials_and_endpoint_are_found_as_opennebula_finds_them(lab, credentials, variables, status, phrase):
    lab.replace(lab.frontend, "/tmp/auth", credentials, 0o600)
    result = lab.frontend.run("env", "ONE_AUTH=/tmp/auth", *variables, "onefabric", "list",
                              user="oneadmin", check=False)
    assert result.returncode == status and phrase in result.stderr
    assert "wrong-secret" not in result.stderr
