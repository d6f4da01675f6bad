"""The main cases through a pipe, and from a folder of 10,000 small files."""

from dataclasses import replace

from ..model import Case, Rival
from ..peers import CORES
from ..ways import via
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

EACH_FILE = Case(
    "folder-exec",
    "staff.tsv-files",
    "mr-map --exec 'cut -f 2' $IN",
    [Rival("xargs", f"echo $IN | xargs -n 1 -P {CORES} cut -f 2 | cat")],
    target=1,
)

ON_STAFF = [replace(case, name=name, input="staff.tsv") for name, case in MAIN.items()]
CASES = [*via("pipe", ON_STAFF), *via("folder", ON_STAFF), EACH_FILE]
