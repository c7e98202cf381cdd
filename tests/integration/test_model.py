"""The promise holds at every start, whatever goes wrong; and afterwards one sync mends all.

The seed fixes the choices, but not the timing, so a failure prints what was done.
"""
import json
import random
import time
from collections import Counter

import pytest

from model.lives import Lives
from model.mischief import Mischief
from model.witness import PORTS, Witness

EPISODE = 200


def stop_trapped(lab, witness, trapped):
    """Nothing may be deactivated under a running VM.  So sync must name these VMs, and have mended all else."""
    left = json.loads(lab.onefabric("sync", "--dry-run", "--json", check=False).stdout)["findings"]
    assert {(each["host"], each["plane"]) for each in left} == {(guest.host, "nvswitch") for guest in trapped}, left
    assert {each["vm"] for each in left if "stop its VM" in each["detail"]} == {guest.id for guest in trapped}, left
    for guest in trapped:
        witness.release(guest.id)
        witness.counts["trapped VMs"] += 1
        lab.act(guest.id, "poweroff-hard", "POWEROFF")


def converge(lab, witness, lives, mischief):
    mischief.end()
    lives.running()
    result = lab.onefabric("sync", "--yes", check=False)
    if trapped := witness.trapped(lives.running(), mischief.planted):
        stop_trapped(lab, witness, trapped)
    running = lives.running()
    plan = lab.onefabric("sync", "--dry-run", check=False)
    assert plan.returncode == 0, f"after\n{result.stdout}{result.stderr}there is left\n{plan.stdout}{plan.stderr}"
    witness.assert_converged(running)


@pytest.mark.parametrize("cloud", ["hosts", "ufm", pytest.param("opensm", marks=pytest.mark.slow)])
@pytest.mark.repeats("test_random_life_cycles_under_faults_keep_the_promise", keep=["ufm"])
def test_random_life_cycles_under_faults_keep_the_promise(lab, hall, cloud, pytestconfig):
    """With 'hosts' each host runs its own syncs, and there is no InfiniBand."""
    if cloud == "hosts":
        lab.run_on = "host"
        lab.configure("")
    else:
        hall.use(cloud)
        hall.wire(*PORTS)
    for user in "erin", "frank":
        hall.create(user)
    chance, operations = random.Random(pytestconfig.getoption("seed")), pytestconfig.getoption("operations")
    witness = Witness(hall, cloud != "hosts")
    lives, mischief, done = Lives(witness, chance), Mischief(witness, chance), Counter()

    def has_seen_enough():
        return min(witness.counts["starts"], witness.counts["running VMs"]) >= operations / 30

    # On a slow machine fewer VMs start in as many operations, so it goes on for longer there.
    while done.total() < operations or (not has_seen_enough() and done.total() < operations + EPISODE):
        end = done.total() + min(EPISODE, max(operations - done.total(), 10))
        mischief.begin()
        while done.total() < end and not witness.violations:
            time.sleep(chance.expovariate(10))
            for name, detail in (lives if chance.random() < 0.35 else mischief).step():
                done[name] += 1
                print(time.strftime("%T"), done.total(), name, detail)
        assert not witness.violations, "\n".join(witness.violations)
        converge(lab, witness, lives, mischief)
        assert not witness.violations, "\n".join(witness.violations)
    print(f"{done.total()} operations: {dict(done.most_common())}\nThe witness saw {dict(witness.counts)}")
    assert has_seen_enough()
