"""mr-join: each kind, with a table that half of the records find their key in."""

from ...model import Case, Rival
from ...peers import polars, tsv_utils

ON = "left_on='account', right_on='code'"
TSV_JOIN = "tsv-join -f $OTHER -k 1 -d 7"


def join(name: str, options: str, *rivals: Rival, other: str = "members.tsv") -> Case:
    command = f"mr-join --with $OTHER {options} $IN"
    return Case(name, "staff.tsv", command, rivals, other=other)


def kind(name: str, *more: Rival) -> Case:
    rival = polars(f"t.join(other, {ON}, how='{name}', coalesce=True)")
    return join(name, f"-f 7 --{name}", rival, *more)


INNER = join("inner", "-f 7", polars(f"t.join(other, {ON})"))

CASES = [
    INNER,
    kind("left"),
    kind("full"),
    kind("semi", tsv_utils(f"{TSV_JOIN} $IN")),
    kind("anti"),
    join("two-keys", "-f 2,3 --with-fields 2,3", polars("t.join(other, on=['name', 'age'])"), other="team.tsv"),
]  # fmt: skip
