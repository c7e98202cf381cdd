"""The options that choose which of the lab's tests run."""
from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--opennebula", type=Path, metavar="ONE_LOCATION",
                     help="run the tests marked live, on this OpenNebula")
    parser.addoption("--stock", action="store_true", help="run the tests marked stock, and no others")
    parser.addoption("--every-call", action="store_true", help="cut a tenant's changes at every call, not at a sample")
    parser.addoption("--shard", default="1/1", metavar="N/M", help="run every Mth test from the Nth")


def pytest_collection_modifyitems(config, items):
    number, count = map(int, config.getoption("shard").split("/"))
    items[:] = [item for item in items if bool(item.get_closest_marker("stock")) == config.getoption("stock")]
    if config.getoption("opennebula"):
        items[:] = [item for item in items if item.get_closest_marker("live")]
    items[:] = items[number - 1::count]
