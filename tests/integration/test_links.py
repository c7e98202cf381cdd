"""The health of links, by the kernel's own counters and by real infiniband-diags."""
import json
import shutil

from hall import G0, G1
from lab import faults
from scene import A0, A1, A2


def test_planted_faults_are_named_on_both_fabrics(lab, hall):
    def links(*words):
        result = lab.onefabric("links", "--json", *words, check=False)
        return result.returncode, {link["key"]: link for link in json.loads(result.stdout)["links"]}

    def forget():
        shutil.rmtree(lab.frontend.path(f"{hall.state_directory}/links"), ignore_errors=True)

    forget()
    lab.undo.callback(forget)
    hall.use("opensm")
    hall.wire(G0, G1)
    lab.boot("alice", rails=[A0, A1, A2])
    assert links() == (0, {})

    faults.turn_on(A0.leaf, "errors", f"{A0.port}=500")
    faults.turn_on(A2.leaf, "light", f"{A2.port}=-7")
    for _ in range(5):
        lab.cloud.leaves[A1.leaf].by_hand(f"ip link set {A1.port} down")
        lab.cloud.leaves[A1.leaf].by_hand(f"ip link set {A1.port} up")
    lab.undo.callback(hall.fabric.set_counter, G1, "SymbolErrorCounter", 0)
    hall.fabric.set_counter(G1, "SymbolErrorCounter", 65535)
    for backend in "opensm", "ufm":
        hall.use(backend)
        status, found = links()
        assert status == 1 and [(link["state"], link["rail"], link["type"]) for link in found.values()] == [
            ("flapping", 1, "ethernet"), ("errors", 1, "infiniband"), ("errors", 0, "ethernet"),
            ("optics", 2, "ethernet")]
        adapter = found[f"{G1.guid:#018x}"]
        assert "is stuck" in adapter["detail"] and adapter["switch"] == "ibleaf1" and adapter["unmeasured"] == "optics"
    assert {link["tenant"] for link in links("--tenant", "alice")[1].values()} == {"alice"}
