"""The daemon on 1,024 hosts, with its default settings but for the reading of links."""
import os
import re
import time
from pathlib import Path

from lab import faults
from lab.bench.fleet import HOSTS_PER_UNIT, RAILS, Fleet
from lab.bench.measure import APPLY_SECONDS, Figures
from lab.bench.scale import LARGE, on_hosts, run_tenants
from lab.daemon import Daemon
from lab.node import LabError, wait_for

INTERVAL = 60
PERIODS = 20
QUIET_PERIODS = 10
# The first survey, the one that confirms it, and the look after that.
FIRST_ROUNDS = 3


class Watched:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet, self.daemon = fleet, Daemon(fleet.cloud.frontend)
        self.daemon.start("link_watch = off")
        self.began = time.monotonic()
        self.token = self.daemon.sign_in()
        self.proc = Path("/proc", fleet.frontend.run("pgrep", "-nx", "onefabricd").stdout.strip())

    def cpu_seconds(self) -> float:
        return sum(map(int, (self.proc / "stat").read_text().split()[13:17])) / os.sysconf("SC_CLK_TCK")

    def peak_megabytes(self) -> float:
        return int(re.findall(r"VmHWM:\s*(\d+)", (self.proc / "status").read_text())[0]) / 1024

    def logins(self) -> int:
        of_hosts = (self.fleet.node.home / "sshd.log").read_text().count("Accepted publickey")
        return of_hosts + sum(leaf.logins() for leaf in self.fleet.leaves)

    def rounds(self) -> int:
        """From its history of checks, since a question to the API would cost it time."""
        logs = self.fleet.frontend.path("/var/log/one").glob("onefabric.checks*")
        return sum(len(re.findall(r'"kind": ?"check"', log.read_text())) for log in logs)

    def await_rounds(self, count: int) -> None:
        goal = self.rounds() + count
        wait_for(lambda: self.rounds() >= goal, "the daemon's rounds", 900)

    def ask(self, route: str) -> dict[str, object]:
        answer: dict[str, object] = self.daemon.send("GET", f"/api/v1/{route}", headers=self.token).json
        return answer

    def require(self, status: str) -> None:
        if (found := self.ask("findings")["status"]) != status:
            raise LabError(f"the daemon's findings are {found}, and not {status}")


def quiet_periods(watched: Watched, cold_verify: float) -> Figures:
    fleet = watched.fleet
    cpu, logins, rounds = watched.cpu_seconds(), watched.logins(), watched.rounds()
    time.sleep(QUIET_PERIODS * INTERVAL)
    each = (watched.cpu_seconds() - cpu) / QUIET_PERIODS
    if watched.rounds() - rounds < QUIET_PERIODS - 1:
        raise LabError("the daemon has not ended a round in each period")
    yield "period", each / cold_verify, 0.3
    yield "period_cpu_seconds", each, None
    yield "period_logins", (watched.logins() - logins) / QUIET_PERIODS / (len(fleet.hosts) + len(fleet.leaves)), 0.05
    watched.require("ok")


def detect(watched: Watched) -> Figures:
    """The two leaves serve the same hosts, the last in the cloud."""
    leaking, hung = watched.fleet.leaves[-len(RAILS):][:2]
    faults.turn_on(hung.name, "hung")
    watched.await_rounds(3)
    # Counted from the worst moment for a leak, which is just after the daemon's last request.
    planted = time.monotonic() - (time.time() - (leaking.node.home / "nvued.log").stat().st_mtime)
    watched.require("unknown")
    ports = leaking.state()["applied"]["interface"]
    last = f"swp{HOSTS_PER_UNIT // 2}s1"
    leaking.edit({"interface": {last: {"vrf": ports["swp1s0"]["vrf"]}}})
    faults.turn_on(leaking.name, "apply-delay", APPLY_SECONDS)
    while watched.ask("findings")["status"] != "fault":
        if time.monotonic() - planted > 5 * INTERVAL:
            raise LabError("the leak does not show")
        time.sleep(1)
    yield "detect", (time.monotonic() - planted) / INTERVAL, 1.2
    wait_for(lambda: bool(leaking.state()["applied"]["interface"][last] == ports[last]), "the repair", 5 * INTERVAL)
    yield "detect_and_repair", (time.monotonic() - planted) / INTERVAL, None
    faults.turn_off(hung.name, "hung")


def watch(fleet: Fleet) -> Figures:
    cold_verify = on_hosts(fleet, "verify", run_tenants(fleet, LARGE)).cpu_seconds
    watched = Watched(fleet)
    watched.await_rounds(FIRST_ROUNDS)
    yield from quiet_periods(watched, cold_verify)
    yield from detect(watched)
    watched.await_rounds(2)
    time.sleep(max(0, watched.began + PERIODS * INTERVAL - time.monotonic()))
    watched.require("ok")
    yield "daemon_memory_mb", watched.peak_megabytes(), 300
    watched.ask("health")
    yield "daemon_memory_with_health_mb", watched.peak_megabytes(), None
    watched.daemon.stop()
