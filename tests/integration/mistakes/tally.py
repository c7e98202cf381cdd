"""What came of each case, and the table of them all."""
import json
from dataclasses import dataclass

from .kinds import PLACES
from .truth import STATE

COLUMNS = ["cases", "crossed", "by state", "leak", "fault", "unknown", "ok", "by proof", "MISSED"]


class Verdict:
    """What 'verify --json' said."""

    def __init__(self, result):
        assert result.returncode in (0, 1, 3), f"verify exited {result.returncode}: {result.stderr}"
        self.status, self.report = result.returncode, json.loads(result.stdout)
        self.has_proof = "proof" in self.report
        self.leaks = self.report.get("proof", {}).get("leaks", [])
        self.doubts = self.report.get("proof", {}).get("doubts", [])
        self.faults = [row for row in self.report["findings"] if row["verdict"] not in ("ok", "foreign")]

    @property
    def word(self):
        if self.status == 1 and (self.leaks or any(row["verdict"] == "leak" for row in self.faults)):
            return "leak"
        return {0: "ok", 1: "fault", 3: "unknown"}[self.status]

    @property
    def joins_two_tenants(self):
        return any(len(set(filter(None, leak["tenants"]))) == 2 for leak in self.leaks)

    def lines(self):
        return [f"verify: {self.word}", *(f"proof: {leak['path']}" for leak in self.leaks[:2]),
                *(f"doubt: {doubt['path']}" for doubt in self.doubts[:2]),
                *(f"{row['verdict']}: {row['device']}: {row['detail']}" for row in self.faults[:2])]


@dataclass
class Case:
    number: int
    kinds: list
    done: list
    crossings: list
    verdict: Verdict

    @property
    def is_missed(self):
        return bool(self.crossings) and self.verdict.word == "ok"

    def counts(self):
        """A case counts 'by state' if nothing but a stand-in's state says that it crossed."""
        evidence = {reach.evidence for reach in self.crossings}
        return {"cases": 1, "crossed": bool(evidence - {STATE}), "by state": evidence == {STATE}, self.verdict.word: 1,
                "by proof": bool(evidence and self.verdict.leaks), "MISSED": self.is_missed}

    def describe(self, repeat):
        lines = [*self.done, *map(str, self.crossings[:2]), *self.verdict.lines(), f"repeat: {repeat(self.number)}"]
        return (f"case {self.number}, {' and '.join(kind.name for kind in self.kinds)}:\n"
                + "".join(f"    {line}\n" for line in lines))


def row(name, cases):
    counts = [case.counts() for case in cases]
    return f"{name:45}" + "".join(f"{sum(one.get(column, 0) for one in counts):9}" for column in COLUMNS) + "\n"


def table(cases):
    """A pair counts under both of its kinds, and once in the totals."""
    kinds = sorted({kind for case in cases for kind in case.kinds}, key=lambda one: (PLACES.index(one.place), one.name))
    return "".join([
        f"{'kind':45}" + "".join(f"{column:>9}" for column in COLUMNS) + "\n",
        *(row(f"{kind.place}: {kind.name}", [case for case in cases if kind in case.kinds]) for kind in kinds),
        row("singly", [case for case in cases if len(case.kinds) == 1]),
        row("in pairs", [case for case in cases if len(case.kinds) == 2]),
        row(f"all {len(kinds)} kinds", cases)])


def disagreements(cases, repeat):
    """Where the proof alone differs from the truth.  That is worth a look, but is no failure."""
    proved = [case for case in cases if case.verdict.has_proof]
    lists = {"crossed, and the proof has no leak": [
                 case for case in proved if case.crossings and not case.verdict.leaks],
             "did not cross, and the proof has a path between two tenants": [
                 case for case in proved if not case.crossings and case.verdict.joins_two_tenants]}
    return "".join(f"\n{len(found)} case(s) {title}.\n" + "".join(case.describe(repeat) for case in found)
                   for title, found in lists.items()) if proved else "\nverify gave no proof.\n"
