"""Commands over many hosts."""
from lab.bench.fleet import HOSTS_PER_UNIT, WHOLE_HOST, Fleet, Machine
from lab.bench.measure import Cost, Figures, cost

LARGE = 1024


def on_hosts(fleet: Fleet, command: str, hosts: list[Machine], times: int = 1) -> Cost:
    return cost(fleet.frontend, ["onefabric", *command.split(), *(f"--host={host.id}" for host in hosts)], times)


def fanout(fleet: Fleet) -> Figures:
    hosts = fleet.grow(HOSTS_PER_UNIT)
    fleet.note("delay.print-partitions", 2)
    many, one = on_hosts(fleet, "list", hosts, 3), on_hosts(fleet, "list", hosts[:1], 3)
    yield "fanout", many.seconds / one.seconds, 2
    yield "fanout_seconds", many.seconds, None
    yield "fanout_cpu_seconds", many.cpu_seconds, None


def run_tenants(fleet: Fleet, count: int) -> list[Machine]:
    """Each of that many hosts runs one VM, and each tenant has four."""
    hosts = fleet.grow(count)
    if fleet.hosts_in_use >= count:
        return hosts
    for number, host in list(enumerate(hosts))[fleet.hosts_in_use:]:
        user = f"user{number // 4}"
        if number % 4 == 0:
            fleet.cloud.add_user(user)
            vnet = fleet.cloud.add_vnet(user, user, f'SPX_VNI="{20000 + number}"')
            fleet.cloud.onefabric("tenant", "create", user, "--vnet", vnet)
        fleet.show_domain(host, fleet.place(user, host, WHOLE_HOST, "RUNNING"), True)
    fleet.hosts_in_use = count
    on_hosts(fleet, "sync --yes", hosts)
    return hosts


def growth(fleet: Fleet) -> Figures:
    tenth, whole = [on_hosts(fleet, "verify", run_tenants(fleet, count)) for count in (LARGE // 10, LARGE)]
    yield "proof_cost", whole.cpu_seconds / on_hosts(fleet, "sync --dry-run", fleet.hosts).cpu_seconds, 1.5
    yield "growth", whole.cpu_seconds / tenth.cpu_seconds, 12
    yield "memory_mb", whole.megabytes, 400
    yield "verify_cpu_seconds", whole.cpu_seconds, None
    yield "verify_seconds", whole.seconds, None
