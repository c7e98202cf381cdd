"""The options that choose which of the lab's tests run."""
import zlib
from pathlib import Path

# Parameters that repeat a whole test in another setting.
VARIANTS = {"run_on": ("host", "frontend"), "either": ("ufm", "opensm"), "api": ("rest", "cli")}


def pytest_addoption(parser):
    parser.addoption("--opennebula", type=Path, metavar="ONE_LOCATION",
                     help="run the tests marked live, on this OpenNebula")
    parser.addoption("--stock", action="store_true", help="run the tests marked stock, and no others")
    parser.addoption("--quick", action="store_true",
                     help="leave out the slow tests, and run each in one run_on mode, back end and leaf API")
    parser.addoption("--qemu", action="store_true", help="have QEMU run every domain, not only in the tests marked qemu")
    parser.addoption("--every-call", action="store_true", help="cut a tenant's changes at every call, not at a sample")
    parser.addoption("--operations", type=int, default=60, metavar="N", help="how long the model test goes on")
    parser.addoption("--seed", type=int, default=1, help="for the model test")
    parser.addoption("--shard", default="1/1", metavar="N/M", help="run every Mth test from the Nth")


def is_chosen_variant(item):
    """The choice differs from test to test, so that each setting is covered."""
    given = getattr(item, "callspec", None) and item.callspec.params or {}
    others = [value for name, value in given.items() if name not in VARIANTS and isinstance(value, (str, int))]
    choice = zlib.crc32(f"{item.originalname}{others}".encode()) >> 8 & 1
    return all(given[name] != values[choice] for name, values in VARIANTS.items() if name in given)


def pytest_collection_modifyitems(config, items):
    number, count = map(int, config.getoption("shard").split("/"))
    items[:] = [item for item in items if bool(item.get_closest_marker("stock")) == config.getoption("stock")]
    if config.getoption("opennebula"):
        items[:] = [item for item in items if item.get_closest_marker("live")]
    if config.getoption("quick"):
        items[:] = [item for item in items if is_chosen_variant(item) and not item.get_closest_marker("slow")]
    items[:] = items[number - 1::count]
