"""The list of the kinds of mistake, and which of them a case makes."""
import random
from dataclasses import dataclass
from typing import Callable

# An apply would wipe out what was done behind NVUE's back, so the kinds of a case are made in this order.
PLACES = ["nvue", "lost apply", "kernel", "opensm", "ufm", "service vm", "nmx-c", "opennebula"]
BACKENDS = ["opensm", "ufm"]
KINDS = []


@dataclass(frozen=True)
class Kind:
    place: str
    make: Callable

    @property
    def name(self):
        return self.make.__name__


def kind(place):
    """Registers a function that takes the site and a source of chance."""
    def register(make):
        KINDS.append(Kind(place, make))
        return make
    return register


def choose(seed, number, among):
    """Each round has every kind once, in a new order.  Every other case adds a second kind."""
    turn, index = divmod(number, len(among))
    order = sorted(among, key=lambda one: one.name)
    random.Random(f"{seed} round {turn}").shuffle(order)
    first = order[index]
    if number % 2 == 0:
        return [first]
    # A fabric has only one back end at a time.
    others = [one for one in order if one != first and {one.place, first.place} != set(BACKENDS)]
    return sorted([first, random.Random(f"{seed} second {number}").choice(others)],
                  key=lambda one: PLACES.index(one.place))
