"""The main cases through a pipe, and from a folder of 10,000 small files."""

from dataclasses import replace

from ..model import Case
from .mapping import FILTER, PICK
from .partitioning import SIXTEEN_FILES
from .reducing import FEW_GROUPS
from .sorting import TEXT_THEN_NUMBER

MAIN = {
    "pick": PICK,
    "filter": FILTER,
    "reduce": FEW_GROUPS,
    "partition": SIXTEEN_FILES,
    "sort": replace(TEXT_THEN_NUMBER, memory=None),
}


def from_pipe(name: str, case: Case) -> Case:
    # Embedded ClickHouse does not read a pipe.
    rivals = [rival for rival in case.rivals if rival.peer != "ClickHouse"]
    return replace(
        case,
        name=f"pipe-{name}",
        input="staff.tsv",
        rivals=rivals,
        target=1,
        piped=True,
    )


def from_folder(name: str, case: Case) -> Case:
    # ClickHouse takes files in no set order.
    rivals = [r for r in case.rivals if r.peer != "ClickHouse" or not case.check.exact]
    return replace(
        case, name=f"folder-{name}", input="staff-files", rivals=rivals, target=1
    )


CASES = [way(*main) for way in (from_pipe, from_folder) for main in MAIN.items()]
