"""The partition file, read as the lab's real OpenSM reads it."""
import random
import re

import pytest

from hall import ALONE, G0, M0, M1, N0, member
from lab.infiniband import CLOSED
from lab.layout import Hca
from lab.node import wait_for

PORTS = [Hca("metal01", number) for number in range(4)]
NAMES = ["a", "b", "store", "two words", "Default", "", "n" * 31, "n" * 40]
KEYS = ["", "", "", "=0", "=0x8000", "=1", "=2", "= 0x8002 ", "=010", "=8", "=0x10003", "=-2", "=0x7fff", "=0x100"]
FLAGS = ["ipoib", "i", "indx0", "index0", "defmember=full", "d=f", "def = b", "defmember=limited", "defmember=",
         "defmember=Full", "defmember", "mtu=5", "", "sl=1"]
GROUPS = ["ALL", "A", "ALL_", "ALL_CAS", "ALL_S", "ALL_ROUTERS", "SELF", "S", "NONE", "N", ""]
MEMBERSHIPS = ["", "", "=full", "=full", " = f", "=both", "=b", "=limited", "=l", "=", "=Full", "=fully"]
MULTICAST = ["mgid=ff12:401b::1", "mgid=ff12::2,sl=1", "mgid = ff12::3, sl=0, {guid}", "mgid=fe80::1,sl=1"]
FLAWS = [(";", ""), (";", ";;"), (";", "\n;"), (";", "\n        ;"), ("\n", "\r\n"), (":", "\n:"), (",", " "),
         (";", "; # a; b: c\r"), ("\n", "\n#" + " " * 4100 + "\n"), ("\n", "\n#" + "-" * 4100 + "\n"), ("0x", ""),
         (":", ":" + " " * 4070), (",", "," + " " * 4060), ("=", "=#")]


def generate(chance):
    def guid():
        return chance.choice(["{:#018x}", "{:#X}", "{}", "0{:o}", "+{}"]).format(chance.choice(PORTS).guid)

    def mention():
        if chance.random() < 0.08:
            return chance.choice(MULTICAST).format(guid=guid()) + chance.choice(["\n", "\n", " # c\n", ""])
        return (chance.choice(GROUPS) if chance.random() < 0.25 else guid()) + chance.choice(MEMBERSHIPS)

    def entry():
        identity = chance.choice(["5", "0x6", "0"]) if chance.random() < 0.1 else (
            chance.choice(NAMES) + chance.choice(KEYS))
        header = ", ".join([identity, *chance.sample(FLAGS, chance.randrange(3))])
        members = chance.choice([", ", ",\n    ", "\n\t", ",,"]).join(mention() for _ in range(chance.randrange(5)))
        return f"{header} : {members};" + chance.choice(["\n", "\n", "\n\n", " ", " # note\n"])

    text = CLOSED * chance.randrange(2) + "".join(entry() for _ in range(chance.randint(1, 5)))
    old, new = chance.choice(FLAWS)
    places = [found.start() for found in re.finditer(old, text)]
    if places and chance.random() < 0.4:
        place = chance.choice(places)
        text = text[:place] + new + text[place + len(old):]
    return text


def as_the_product_reads(lab):
    """Each port's keys but for a limited default, or None for a file that it takes to be rejected."""
    found = lab.report("verify", "--host", "metal01")[1]
    rows = [found[f"{hca.guid:#018x}"] for hca in PORTS]
    if any("correct it at once" in (row["detail"] or "") or row["found"] == "unknown" for row in rows):
        return None
    return [{int(key, 16) | 0x8000 * (kind == "full") for key, kind in re.findall(r"pkey (\w+) (\w+)", row["found"])}
            for row in rows]


def as_opensm_reads(fabric, errors_before):
    tables = [set(table) - {0, 0x7fff} for table in fabric.tables(*PORTS)]
    return None if count_errors(fabric) > errors_before and tables == [{0xffff}] * len(PORTS) else tables


def count_errors(fabric):
    return fabric.master.path("/tmp/opensm.log").read_text().count("configuration in error")


@pytest.fixture
def site(hall):
    hall.use("opensm")
    return hall


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 150), marks=pytest.mark.slow)], ids=str)
def test_generated_files_mean_to_us_what_they_mean_to_opensm(lab, site, seeds):
    site.wire(*PORTS, mode="observe")
    accepted = set()
    for seed in seeds:
        text = generate(random.Random(seed))
        errors = count_errors(site.fabric)
        site.fabric.load_and_wait(text, afresh=True)
        ours = as_the_product_reads(lab)
        # There OpenSM reads on in what an earlier line left in its buffer, which can go well.
        if ours is None and "misreads a ';'" in lab.onefabric("verify", "--host", "metal01", check=False).stdout:
            continue
        wait_for(lambda: as_opensm_reads(site.fabric, errors) == ours, f"OpenSM to make {ours} of seed {seed}:\n{text}")
        accepted.add(ours is not None)
    assert accepted == {True, False}


@pytest.mark.parametrize("name, key", [("no-key", 1), ("decimal", 0x50)])
@pytest.mark.in_process("jobs/test_tenant_cases.c")
def test_a_tenant_boots_beside_the_operators_storage_without_a_path_to_it(lab, site, samples, name, key):
    text = (samples / f"faults/partitions-{name}.conf").read_text()
    site.fabric.load_and_wait(text, afresh=True)
    site.wire(G0)
    pkey = site.create("erin")
    site.boot("erin", G0)
    assert site.tables(G0, N0) == [member(pkey), [0x7fff, 0x8000 | key]]
    assert not site.fabric.has_path(G0, N0) and site.file().startswith(text)
    lab.onefabric("verify")


@pytest.mark.in_process("planes/test_fabric_transactions.c")
def test_a_key_shared_with_a_keyless_entry_is_a_leak_and_ports_still_leave_it(lab, site):
    site.wire(M0, M1)
    assert site.create("erin", "--planes", "ib") == 1
    site.tenant("assign", "erin", "--host", "metal01", "--device", M0.address)
    theirs = f"{CLOSED}storage : {N0.guid:#x}=full;\n"
    ours = site.file().removeprefix(CLOSED)
    site.fabric.load_and_wait(theirs + ours, afresh=True)
    site.expect({M0: member(1), N0: [0x7fff, 0x8001]})
    assert site.fabric.has_path(M0, N0)
    status, found = lab.report("verify")
    assert (status, found["hall pkey 0x0001"]["verdict"], found[f"{M0.guid:#018x}"]["verdict"]) == (1, "leak", "leak")
    assert "'storage' has no key" in site.tenant("assign", "erin", "--host", "metal01", check=False).stderr
    site.tenant("release", "erin", "--host", "metal01")
    assert site.tables(M0, M1, N0) == [ALONE, ALONE, [0x7fff, 0x8001]] and site.file().startswith(theirs)


def test_the_key_that_a_running_opensm_remembers_is_not_handed_out(lab, site):
    site.wire(M0)
    site.fabric.load_and_wait(CLOSED + f"old=1 : {N0.guid:#x};\n")
    site.fabric.load_and_wait(CLOSED + f"storage : {N0.guid:#x}=full;\n")
    site.expect({N0: [0x7fff, 0x8002]})
    assert site.create("storage", "--user", "erin", "--planes", "ib") == 3
    site.tenant("assign", "storage", "--host", "metal01")
    assert site.tables(M0, N0) == [member(3), [0x7fff, 0x8002]]


@pytest.mark.in_process("planes/test_fabric_transactions.c")
def test_a_keyless_entry_below_our_section_keeps_its_key_after_a_restart(lab, site):
    site.wire(M0, M1)
    site.create("erin", "--planes", "ib")
    site.tenant("assign", "erin", "--host", "metal01", "--device", M0.address)
    site.fabric.load_and_wait(site.file() + f"storage : {N0.guid:#x}=full;\n")
    site.tenant("assign", "erin", "--host", "metal01", "--device", M1.address)
    site.fabric.load_and_wait(site.file(), afresh=True)
    site.expect({M0: member(1), M1: member(1), N0: [0x7fff, 0x8002]})


def test_nothing_behind_a_nul_byte_goes_unseen_or_is_lost(lab, site):
    site.wire(M0)
    site.create("erin", "--planes", "ib")
    text = f"{CLOSED}# \0\nstorage=1 : {N0.guid:#x}=full;\n"
    site.fabric.load_and_wait(text)
    assert "NUL byte" in site.tenant("assign", "erin", "--host", "metal01", check=False).stderr
    assert site.file() == text and lab.report("verify")[0] == 3
