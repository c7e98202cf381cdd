"""Commands over many hosts."""
from lab.bench.fleet import HOSTS_PER_UNIT, WHOLE_HOST, Fleet, Machine
from lab.bench.measure import Figures, timed


def on_hosts(fleet: Fleet, command: str, hosts: list[Machine], *before: str) -> list[str]:
    words = [*before, "onefabric", *command.split(), *(f"--host={host.id}" for host in hosts)]
    return fleet.frontend.argv(words, "oneadmin")


def fanout(fleet: Fleet) -> Figures:
    hosts = fleet.grow(HOSTS_PER_UNIT)
    fleet.note("delay.print-partitions", 2)
    yield "fanout", timed(on_hosts(fleet, "list", hosts), 3) / timed(on_hosts(fleet, "list", hosts[:1]), 3), 2


def growth(fleet: Fleet) -> Figures:
    """Each host runs one VM, and each tenant has four."""
    done, costs = 0, []
    for count in 102, 1024:
        hosts = fleet.grow(count)
        for number, host in list(enumerate(hosts))[done:]:
            user = f"user{number // 4}"
            if number % 4 == 0:
                fleet.cloud.add_user(user)
                vnet = fleet.cloud.add_vnet(user, user, f'SPX_VNI="{20000 + number}"')
                fleet.cloud.onefabric("tenant", "create", user, "--vnet", vnet)
            fleet.show_domain(host, fleet.place(user, host, WHOLE_HOST, "RUNNING"), True)
        done = count
        timed(on_hosts(fleet, "sync --yes", hosts))
        seconds = timed(on_hosts(fleet, "verify", hosts, "time", "-o", "/tmp/cost", "-f", "%U %S %M"))
        user_time, system_time, kilobytes = map(float, fleet.frontend.path("/tmp/cost").read_text().split())
        costs.append(user_time + system_time)
    yield "growth", costs[1] / costs[0], 12
    yield "memory_mb", kilobytes / 1024, 400
    yield "verify_cpu_seconds", costs[1], None
    yield "verify_seconds", seconds, None
