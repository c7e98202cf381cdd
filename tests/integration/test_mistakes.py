"""Whatever mistake an operator makes, verify does not say "Isolated" while anything crosses between two tenants."""
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import faults
from mistakes import in_kernels, in_opennebula, on_boards, on_infiniband, on_leaves, on_racks  # noqa: F401
from mistakes.kinds import BACKENDS, KINDS, choose
from mistakes.site import VMS, Refused, Site
from mistakes.tally import Case, Verdict, disagreements, table
from mistakes.truth import Truth

# The clean cloud is checked after this many cases, and at the end.
CLEAN_EVERY = 10
# For a case that leaves InfiniBand alone, the back end changes after this many.
BACKEND_EVERY = 50
# What CI makes: a tagged frame, a routed packet and a path record.
SAMPLE = ["strangers_native_vlan", "route_out_of_a_strangers_port", "stranger_in_an_entry"]


class Trial:
    def __init__(self, lab, hall, seed, vms=VMS, with_rack=True):
        self.lab, self.seed = lab, seed
        # A state hook would set about mending the mistakes before they are judged.
        faults.turn_on("frontend", "skip-state")
        self.site = Site(lab, hall)
        lab.afterwards.callback(self.site.pull_cables)
        self.site.build(BACKENDS[0], vms, with_rack)
        self.truth = Truth(self.site, lab.undo)
        lab.undo.callback(lambda: self.site.undo.close())
        self.await_own_packets()
        self.site.remember_routes()

    def await_own_packets(self):
        """Unless packets get through inside each tenant, it proves nothing that none cross."""
        self.truth.read_opennebula()
        deadline = time.monotonic() + 30
        while missing := self.truth.own_packets() - self.truth.packets(lambda: True):
            assert time.monotonic() < deadline, "\n".join(["these do not arrive:", *map(str, sorted(missing))])
            self.site.mend_neighbours()

    def judge(self, read):
        """The tenants listen while verify runs."""
        with ThreadPoolExecutor(1) as pool:
            verify = pool.submit(self.lab.onefabric, "verify", "--json", check=False)
            found = read(verify.done)
        return found, Verdict(verify.result())

    def check_clean(self):
        """Returns what is wrong with the cloud as onefabric made it."""
        found, verdict = self.judge(lambda is_over: self.truth.read(is_over, with_paths=True, within_tenants=True))
        problems = [*(f"there is {reach}" for reach in sorted(found) if reach.crosses),
                    *(f"there is no {reach}" for reach in sorted(self.truth.own_paths_and_routes() - found))]
        return problems + (verdict.lines() if verdict.word != "ok" or verdict.leaks else [])

    def run(self, number, kinds):
        site, chance = self.site, random.Random(f"{self.seed} case {number}")
        places = [kind.place for kind in kinds]
        site.use(next((place for place in places if place in BACKENDS), BACKENDS[number // BACKEND_EVERY % 2]))
        for kind in kinds:
            try:
                kind.make(site, chance)
            except Refused as refusal:
                site.done.append(f"refused: {refusal}")
        if on_leaves_too := site.touched & site.leaves.keys():
            site.converge()
        found, verdict = self.judge(lambda is_over: self.truth.read(is_over, with_paths="fabric" in site.touched))
        case = Case(number, kinds, site.done, sorted(reach for reach in found if reach.crosses), verdict)
        site.restore()
        if on_leaves_too:
            self.await_own_packets()
        site.done = []
        return case


def test_a_sample_of_mistakes_crosses_and_is_found(lab, hall):
    trial = Trial(lab, hall, seed=1, vms=VMS[:2], with_rack=False)
    for number, name in enumerate(SAMPLE):
        case = trial.run(number, [kind for kind in KINDS if kind.name == name])
        assert case.crossings and case.verdict.leaks and not case.is_missed, case.describe(
            lambda _: "./dev test -k sample_of_mistakes")
    assert not trial.check_clean()


@pytest.mark.in_process("promise/rack_faults.c")
def test_each_mistake_in_a_rack_is_found(lab, hall):
    trial = Trial(lab, hall, seed=1, vms=VMS[:2])
    assert not trial.check_clean()
    for number, kind in enumerate(kind for kind in KINDS if kind.place == "nmx-c" or "tray" in kind.name):
        case = trial.run(number, [kind])
        account = case.describe(lambda _: "./dev test -k mistake_in_a_rack")
        assert case.verdict.word != "ok", account
        assert case.crossings or kind.name in ("gpu_taken_out", "owner_of_a_trays_vm_changed"), account
    assert not trial.check_clean()


@pytest.mark.slow
def test_random_mistakes(lab, hall, pytestconfig, capsys):
    seed, first = pytestconfig.getoption("seed"), pytestconfig.getoption("first_mistake")
    numbers = range(first, first + (pytestconfig.getoption("mistakes") or len(KINDS)))

    def repeat(number):
        return f"./dev test -k random_mistakes --seed {seed} --first-mistake {number} --mistakes 1"

    def say(text):
        with capsys.disabled():
            print(text, flush=True)

    trial, cases, failures, started = Trial(lab, hall, seed), [], [], time.monotonic()
    assert not trial.check_clean()
    try:
        for number in numbers:
            cases.append(case := trial.run(number, choose(seed, number, KINDS)))
            if case.is_missed or pytestconfig.getoption("verbose") >= 0:
                say(f"\n{'MISSED ' * case.is_missed}{case.describe(repeat)}")
            if case.is_missed:
                failures.append(f"case {number} crossed, and verify said ok: {repeat(number)}")
            if (len(cases) % CLEAN_EVERY == 0 or number == numbers[-1]) and (problems := trial.check_clean()):
                failures.append(f"the cloud is not clean after case {number}: {problems}")
                say(failures[-1])
    except Exception:
        say("\n    ".join([f"\nCase {number} broke off after:", *trial.site.done, f"repeat: {repeat(number)}"]))
        raise
    finally:
        say(f"\n{table(cases)}{disagreements(cases, repeat)}\n{len(cases)} cases in {time.monotonic() - started:.0f} s")
    assert not failures, "\n".join(failures)
