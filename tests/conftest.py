"""The options that choose which of the lab's tests run."""
import zlib
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
# Parameters that repeat a whole test in another setting.
VARIANTS = {"run_on": ("host", "frontend"), "either": ("ufm", "opensm"), "api": ("rest", "cli")}
# The markers that keep a test out of CI.  setup.cfg says what each means.
EXCUSES = ("in_process", "repeats", "slow", "timed")


def pytest_addoption(parser):
    parser.addoption("--opennebula", type=Path, metavar="ONE_LOCATION",
                     help="run the tests marked live, on this OpenNebula")
    parser.addoption("--stock", action="store_true", help="run the tests marked stock, and no others")
    parser.addoption("--ipv6", action="store_true", help="run the tests marked for a pod with IPv6, and no others")
    parser.addoption("--planes", type=int, default=1, metavar="N", help="likewise for a pod with N planes")
    parser.addoption("--blank", action="store_true", help="likewise for a pod whose switches are not configured yet")
    parser.addoption("--quick", action="store_true",
                     help=f"run CI's set: none marked {', '.join(EXCUSES)}; and each in one run_on mode, back end and "
                          "leaf API")
    parser.addoption("--qemu", action="store_true", help="have QEMU run every domain, not only in tests marked qemu")
    parser.addoption("--every-call", action="store_true", help="cut a tenant's changes at every call, not at a sample")
    parser.addoption("--every-probe", action="store_true", help="have a real OpenNebula run its costly probes too")
    parser.addoption("--operations", type=int, default=30, metavar="N", help="how long the model test goes on")
    parser.addoption("--seed", type=int, default=1, help="for the model test and the test of mistakes")
    parser.addoption("--mistakes", type=int, metavar="N", help="how many cases the test of mistakes makes")
    parser.addoption("--first-mistake", type=int, default=0, metavar="N", help="the case that it begins with")
    parser.addoption("--shard", default="1/1", metavar="N/M", help="run every Mth test from the Nth")


def is_chosen_variant(item):
    """The choice differs from test to test, so that each setting is covered."""
    given = getattr(item, "callspec", None) and item.callspec.params or {}
    others = [value for name, value in given.items() if name not in VARIANTS and isinstance(value, (str, int))]
    choice = zlib.crc32(f"{item.originalname}{others}".encode()) >> 8 & 1
    return all(given[name] != values[choice] for name, values in VARIANTS.items() if name in given)


def is_in_ci(item):
    """A marker's 'keep' names the cases of a parametrized test that stay, by a part of their ids."""
    case = item.name.removeprefix(item.originalname)
    return is_chosen_variant(item) and all(any(part in case for part in marker.kwargs.get("keep", []))
                                           for marker in item.iter_markers() if marker.name in EXCUSES)


def pod_of(item):
    marker = item.get_closest_marker("pod")
    return {"ipv6": False, "planes": 1, "blank": False, **(marker.kwargs if marker else {})}


def check_excuses(items):
    """What a marker points to must exist, and run in CI."""
    in_ci = {item.originalname for item in items if is_in_ci(item)}
    for item in items:
        missing = [path for marker in item.iter_markers("in_process") for path in marker.args
                   if not (CHECKOUT / "tests/unit" / path).exists()]
        missing += [name for marker in item.iter_markers("repeats") for name in marker.args if name not in in_ci]
        if missing:
            raise pytest.UsageError(f"{item.nodeid} is left to {missing[0]}, which CI does not run")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    number, count = map(int, config.getoption("shard").split("/"))
    if not config.getoption("file_or_dir"):
        check_excuses(items)
    items[:] = [item for item in items if bool(item.get_closest_marker("stock")) == config.getoption("stock")]
    items[:] = [item for item in items if all(config.getoption(key) == value for key, value in pod_of(item).items())]
    if config.getoption("opennebula"):
        items[:] = [item for item in items if item.get_closest_marker("live")]
    if config.getoption("quick"):
        items[:] = filter(is_in_ci, items)
    # Those that need QEMU run together, so that only one Service VM has to boot.
    emulated = [item for item in items if item.get_closest_marker("qemu")]
    items[:] = [item for item in items if item not in emulated][number - 1::count] + (emulated if number == 1 else [])
