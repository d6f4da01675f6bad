"""Each tool on 13 rows, within twice the time of cat."""

from ..model import Case, Rival


def often(command: str) -> str:
    """The outputs differ from cat's by design, so only the status is checked."""
    return f"for _ in {{1..200}}; do {command} $IN >/dev/null || exit; done"


CASES = [
    Case(
        f"startup-{tool}",
        "tiny.tsv",
        often(f"mr-{tool} {arguments}"),
        [Rival("coreutils", often("cat"))],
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
