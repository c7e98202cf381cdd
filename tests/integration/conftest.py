"""These tests run inside the lab's namespaces, against the installed programs: ./dev test"""
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from lab import playground
from lab.cloud import Cloud
from lab.live import LiveFrontend
from lab.node import SANITIZER_LOGS
from lab.sandbox import CHECKOUT

pytest.register_assert_rewrite("client", "hall", "mistakes", "model", "scene", "stock")

from client import Client  # noqa: E402
from hall import Hall  # noqa: E402
from scene import Scene  # noqa: E402
from stock import StockScene  # noqa: E402


@pytest.fixture(scope="session")
def shared_scene(pytestconfig):
    if not SANITIZER_LOGS.exists():
        pytest.exit("these tests need the lab; run './dev test'")
    installation = pytestconfig.getoption("opennebula")
    stock = pytestconfig.getoption("stock")
    if playground.CONNECTED.exists():
        cloud = Cloud.attach()
    else:
        frontend = installation and LiveFrontend(installation, pytestconfig.getoption("every_probe"))
        cloud = Cloud.start(frontend, stock, pytestconfig.getoption("qemu"),
                            blank_switches=pytestconfig.getoption("blank"))
    scene = (StockScene if stock else Scene)(cloud)
    scene.checks_speed = not pytestconfig.getoption("quick")
    return scene


@pytest.fixture(autouse=True)
def emulation(request):
    """The first host has QEMU for the tests that are marked so."""
    if "shared_scene" in request.fixturenames:
        scene = request.getfixturevalue("shared_scene")
        scene.gpu01.set_emulation(scene.gpu02.emulates or bool(request.node.get_closest_marker("qemu")))


@pytest.fixture
def lab(shared_scene, pytestconfig):
    """Two tenants, no VM, and every port parked."""
    shared_scene.forget_reported_modes()
    yield shared_scene
    logs = "".join(map(shared_scene.log, shared_scene.vms))
    shared_scene.reset()
    check_sanitizers()
    # oned logs an action that has failed and goes on, so a test might pass without it.
    if pytestconfig.getoption("opennebula"):
        assert not re.findall(r"without QEMU there is no \S+", logs)


@pytest.fixture
def bare(shared_scene):
    """For a test that leaves OpenNebula and the fabrics alone."""
    yield shared_scene
    shared_scene.undo.close()
    shared_scene.forget_audit()
    check_sanitizers()


def check_sanitizers():
    reports = {path: path.read_text() for path in SANITIZER_LOGS.iterdir()}
    for path in reports:
        path.unlink()
    assert not reports, "".join(reports.values())


@pytest.fixture
def hall(lab):
    """Also an InfiniBand fabric, not yet described, and the users erin and frank."""
    hall = Hall(lab)
    lab.undo.callback(lab.cloud.approve_wiring)
    lab.undo.callback(hall.clear)
    return hall


@pytest.fixture
def serve(shared_scene):
    """Starts a daemon for the rest of the test."""
    def start(settings="sync_interval = 3600", number=0):
        client = Client(shared_scene.cloud.frontend, number)
        shared_scene.undo.callback(client.forget)
        client.start(settings)
        shared_scene.undo.callback(client.end)
        return client
    return start


@pytest.fixture(params=["host", "frontend"])
def run_on(request, lab):
    lab.run_on = request.param
    lab.configure("")


@pytest.fixture
def samples():
    directory = Path(os.environ.get("SAMPLES", CHECKOUT.parent / "shared/samples"))
    if not directory.is_dir():
        pytest.skip("the captured samples are absent")
    return directory


def processes():
    """Those of the lab, which has a PID namespace of its own.  They show what hangs."""
    lines = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            state, parent = (process / "stat").read_text().rpartition(")")[2].split()[:2]
            command = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            lines.append(f"{process.name} of {parent}, {state} in {(process / 'wchan').read_text()}: {command[:150]}")
    return "\n".join(lines)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    report = (yield).get_result()
    if report.failed and "lab" in item.funcargs:
        scene = item.funcargs["lab"]
        for vm_id in scene.vms:
            report.sections.append((f"log of VM {vm_id}", scene.log(vm_id)[-2500:]))
        if "nvued hung up" in str(call.excinfo and call.excinfo.value):
            for name, leaf in scene.cloud.leaves.items():
                report.sections.append((f"nvued of {name}", (leaf.node.home / "nvued.log").read_text()[-2500:]))
        if "in vain" in str(call.excinfo and call.excinfo.value):
            report.sections.append(("processes", processes()))
    # A run on a real OpenNebula is too long to wait for its summary.
    if report.failed and item.config.getoption("opennebula"):
        item.config.get_terminal_writer().line(f"\n{item.nodeid}\n{report.longreprtext}")
