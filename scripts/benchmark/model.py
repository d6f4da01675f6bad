"""What a case is."""

from collections.abc import Sequence
from dataclasses import dataclass

OURS = "mr-tools"
STREAMING_MB = 32


@dataclass(frozen=True)
class Check:
    """What equal results means. Fields count from 1.

    The lines must always be the same; by default their order is free.
    """

    exact: bool = False  # the same bytes, with part files taken in name order
    sorted_by: tuple[int, ...] = ()  # these fields come in the same order
    floats: tuple[int, ...] = ()  # these fields may differ by rounding
    ignored: tuple[int, ...] = ()  # these fields are not compared
    parted_by: int = 0  # as many parts, and each value of this field in one of them
    ranges: bool = False  # and the parts' ranges of that field do not overlap


EXACT = Check(exact=True)
ANY_ORDER = Check()


@dataclass(frozen=True)
class Rival:
    """One peer's way to do a case: a shell command, or a query on the table `t`."""

    peer: str
    text: str
    part: str = ""  # for a query, the expression that names a row's output file
    zstd: bool = False  # Polars compresses its output


@dataclass(frozen=True)
class Case:
    """In shell commands `$IN` is the input. The result is what a command writes to
    `$OUT` (a file or a folder, with any suffix) if it names that, else what it prints.
    """

    name: str
    input: str
    ours: str
    rivals: Sequence[Rival]  # the likely fastest first, so that slow ones are cut short
    check: Check = ANY_ORDER
    target: float = 2  # the fastest peer's time over ours
    memory: float | str | None = None  # our bound: megabytes, or the peer that sets it
    other: str = ""  # a second input: `$OTHER`, or the table `other`
    piped: bool = False  # the input arrives through a pipe
    one_file: bool = False  # the result depends on the input's being one named file
    setup: str = ""  # an untimed command that makes further inputs in `$MADE`
    nearest: str = ""  # what the peers do instead, where none can do the same

    @property
    def inputs(self) -> list[str]:
        return [self.input, self.other] if self.other else [self.input]


def within(limit_mb: int) -> float:
    """The memory bound of a tool that is given `-S`."""
    return 1.25 * limit_mb + STREAMING_MB
