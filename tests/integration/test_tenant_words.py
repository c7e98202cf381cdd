"""The commands for tenants do what they are told, or say that they did not."""
import json

import pytest

from hall import M0
from lab.node import wait_for
from scene import A0


@pytest.mark.in_process("jobs/test_site.c")
def test_a_limit_of_no_gpus_is_a_limit(lab, hall):
    hall.create("erin", "--planes", "ew", "--max-gpus", "0")
    assert hall.tenants()["erin"]["max_gpus"] == 0
    assert "may have 0" in hall.tenant("assign", "erin", "--host", "gpu02", check=False).stderr
    hall.tenant("update", "erin", "--description", "other")
    assert hall.tenants()["erin"]["max_gpus"] == 0
    hall.tenant("update", "erin", "--max-gpus", "-1")
    assert hall.tenants()["erin"]["max_gpus"] is hall.tenants()["alice"]["max_gpus"] is None
    hall.tenant("assign", "erin", "--host", "gpu02")
    assert "keeps the 8 GPUs" in hall.tenant("update", "erin", "--max-gpus", "0").stderr


@pytest.mark.in_process("jobs/test_site.c")
def test_a_repeated_create_meets_its_options_or_fails(lab, hall):
    hall.use("ufm")
    hall.wire(M0)
    given = {"--planes": "ew,ib", "--mtu": "4096", "--membership": "full", "--description": "one", "--max-gpus": "4"}
    words = [word for pair in given.items() for word in pair]
    hall.create("erin", *words)
    before = hall.tenants()
    for same in (words, []):
        assert json.loads(hall.tenant("create", "erin", *same, "--json").stdout)["created"] is False
    for option, value in zip(given, ("ew", "2048", "limited", "two", "0")):
        result = hall.tenant("create", "erin", option, value, check=False)
        assert result.returncode == 1 and f"another {option}" in result.stderr
    result = hall.tenant("create", "alice", "--vnet", "alice-ns", "--planes", "ew", "--max-gpus", "1", check=False)
    assert result.returncode == 1 and "another --max-gpus" in result.stderr
    assert hall.tenants() == before


@pytest.mark.in_process("jobs/test_site.c")
def test_a_release_names_the_vm_that_keeps_the_port(lab, hall):
    hall.create("erin", "--planes", "ew")
    hall.tenant("assign", "erin", "--host", "gpu01", "--device", A0.address)
    vm = lab.boot("erin", rails=[A0], vnet="erin")
    result = hall.tenant("release", "erin", "--host", "gpu01", check=False)
    assert lab.cloud.ports()[A0].endswith(" up")
    assert f"VM {vm} keeps" in result.stderr and "a VM still holds" in result.stdout


@pytest.mark.in_process("jobs/test_tenant_cases.c")
def test_a_release_on_a_host_that_only_observes_says_so(lab, hall):
    hall.wire(north=["metal01"])
    hall.create("erin", "--planes", "ns")
    hall.tenant("assign", "erin", "--host", "metal01")
    lab.onefabric("mode", "observe", "--host", "metal01")
    result = hall.tenant("release", "erin", "--host", "metal01", check=False)
    assert lab.leaf01.ports()["swp44"] == "default up"
    assert "does not enforce" in result.stderr
    assert result.returncode or "not every host enforces" in result.stdout


@pytest.mark.live
@pytest.mark.in_process("jobs/test_tenant_cases.c")
def test_adopt_takes_no_vnet_as_proof(lab, hall):
    def row(*words):
        rows = json.loads(lab.onefabric("adopt", "--dry-run", "--json", *words).stdout)["vrfs"]
        return next((row["action"], row["vnet"]) for row in rows if row["vrfs"] == "storage")

    lab.leaf01.edit({"vrf": {"storage": {"evpn": {"vni": {"5000": {}}}}}})
    typed = lab.cloud.add_vnet("typed", "frank", 'SPX_VNI="5000"')
    assert row("--vrf", "storage", "--user", "erin") == ("adopt", None)
    operators = lab.cloud.add_vnet("storage", "oneadmin", 'SPX_VNI="5000"')
    assert row() == ("leave", typed)
    lab.one.call("vn.update", typed, 'SPX_VNI=""', 1)
    reserved = lab.one.as_user("frank").call("vn.reserve", operators, 'NAME="taken"\nSIZE="1"')
    wait_for(lambda: lab.one.info("vn", reserved).findtext("STATE") == "1", "the reservation")
    assert row() == ("leave", operators)
    lab.one.call("vn.update", reserved, "<TEMPLATE><NOTE>&#x1F600;</NOTE></TEMPLATE>", 1)
    lab.undo.callback(lab.one.call, "vn.update", reserved, 'NOTE="plain"', 1)
    assert row("--vrf", "storage", "--user", "erin") == ("adopt", operators)
