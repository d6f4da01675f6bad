"""Each tool on 13 rows, within twice the time of cat."""

from ..model import Case, Rival
from ..ways import often

CASES = [
    Case(
        f"startup-{tool}",
        "tiny.tsv",
        often(f"mr-{tool} {arguments} $IN", 200),
        [Rival("coreutils", often("cat $IN", 200))],
        target=0.5,
    )
    for tool, arguments in {
        "map": "-f 4,3,5",
        "sort": "-k2,2",
        "reduce": "-g 4 --max 5",
        "partition": "-n 3 --tag",
        "join": "--with $IN",
    }.items()
]
