"""Measurements, their verdicts, and the file that keeps them between runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from .digest import Digest
from .model import Case

GROWTH_BOUND = 12  # for ten times the input


@dataclass
class Measurement:
    program: str
    recipe: (
        str  # the command and the check; a saved measurement is stale if they change
    )
    version: str = ""
    seconds: float = 0
    peak_mb: float = 0
    output_bytes: int = 0
    digest: Digest | None = None
    cut_short: bool = False  # stopped after `seconds`, being far behind
    problem: str = ""
    saved: bool = False  # from an earlier run

    @property
    def finished(self) -> bool:
        return not self.cut_short and not self.problem


@dataclass
class Outcome:
    case: Case
    ours: Measurement | None = None
    peers: list[Measurement] = field(default_factory=list)
    growth: float | None = None  # our time over our saved time at a tenth of the scale

    @property
    def measurements(self) -> list[Measurement]:
        return [*self.peers, self.ours] if self.ours else self.peers

    @property
    def fastest(self) -> Measurement | None:
        finished = (peer for peer in self.peers if peer.finished)
        return min(finished, key=lambda peer: peer.seconds, default=None)

    def ratio_to(self, peer: Measurement | None) -> float | None:
        if peer and not peer.problem and self.ours and self.ours.finished:
            return peer.seconds / self.ours.seconds
        return None

    @property
    def ratio(self) -> float | None:
        return self.ratio_to(self.fastest)

    @property
    def memory_bound(self) -> float | None:
        if not isinstance(self.case.memory, str):
            return self.case.memory
        setters = (peer for peer in self.peers if peer.program == self.case.memory)
        return next((peer.peak_mb for peer in setters if peer.finished), None)

    @property
    def disagreements(self) -> list[str]:
        digests = [(m.program, m.digest) for m in self.measurements if m.digest]
        return [
            f"{program} and {digests[0][0]} differ in {', '.join(differences)}"
            for program, digest in digests[1:]
            if (differences := digest.differences(digests[0][1]))
        ]

    @property
    def failed(self) -> bool:
        return bool(self.disagreements or (self.ours and self.ours.problem))

    def as_json(self) -> dict[str, Any]:
        return {
            "case": self.case.name,
            "target": self.case.target,
            "ratio": self.ratio,
            "memory_bound_mb": self.memory_bound,
            "growth": self.growth,
            "disagreements": self.disagreements,
            "measurements": [asdict(each) for each in self.measurements],
        }


class History:
    """The last measurement of each program, in a file per case."""

    def __init__(self, data_folder: Path) -> None:
        self.folder = data_folder / "history"

    def load(self, case: Case) -> dict[str, Measurement]:
        path = self.folder / f"{case.name}.json"
        found = {}
        for entry in json.loads(path.read_text()) if path.exists() else []:
            digest = entry["digest"] and Digest(**entry["digest"])
            entry |= {"digest": digest, "saved": True}
            found[entry["program"]] = Measurement(**entry)
        return found

    def save(self, outcome: Outcome) -> None:
        fresh = {m.program: m for m in outcome.measurements if not m.problem}
        entries = map(asdict, (self.load(outcome.case) | fresh).values())
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / f"{outcome.case.name}.json"
        path.write_text(json.dumps(list(entries), indent=1))
