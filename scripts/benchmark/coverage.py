"""Finding the options and functions that no case times."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .model import Case

TOOLS = ["map", "sort", "reduce", "partition", "join", "run"]
COMMANDS = [
    *(f"mr-{tool}" for tool in TOOLS),
    *(f"mr-seq {action}" for action in ["pack", "unpack", "list", "info"]),
]
# The same code serves these in every tool, so a case of any tool counts.
SHARED_HEADINGS = ("Input:", "Output:", "Resources:")

# They name, limit or say something, or are another spelling of an option with a case.
NO_WORK = re.findall(
    r"\S+",
    """--help --version --quiet --temp-dir --max-line --no-header --add-header --prefix
    --names --ok-status --sort --check --conf --jobconf --cmdenv --fs --file --files
    --archives --cacheFile --cacheArchive --lazyOutput --engine --dry-run --ship-from""",
)


def offered(text: str) -> Iterator[tuple[list[str], bool]]:
    """The spellings of each option in a help text, and whether it is shared."""
    is_shared = False
    for line in text.splitlines():
        if line[:1].isalpha():
            is_shared = line in SHARED_HEADINGS
        elif found := re.match(r" {2,6}(-\w\b|--[\w-]+)(?:, (--[\w-]+))?", line):
            yield [name for name in found.groups() if name], is_shared


def functions(text: str) -> list[str]:
    rows = re.search(
        r"^ +Text (.*)\n +Numbers (.*)\n((?:.*\(.*\n)+)", text, re.MULTILINE
    )
    return (
        [*f"{rows[1]} {rows[2]}".split(), *re.findall(r"(\w+)\(", rows[3])]
        if rows
        else []
    )


def given(cases: list[Case], command: str) -> set[str]:
    """The options that follow `command`, each with one dash."""
    text = "\n".join(f"{case.setup}\n{case.ours}" for case in cases)
    calls = re.findall(rf"{command}(.*?)(?=\| mr-|$)", text, re.MULTILINE)
    return set(re.findall(r" -?(-[A-Za-z][A-Za-z-]*)", " ".join(calls)))


def untimed(cases: list[Case], programs: Path) -> Iterator[str]:
    for command in COMMANDS:
        tool, *action = command.split()
        text = subprocess.check_output([programs / tool, *action, "--help"], text=True)
        for names, is_shared in offered(text):
            used = given(cases, "mr-" if is_shared else command)
            spellings = {"-" + name.lstrip("-") for name in names}
            if names[-1] not in NO_WORK and not spellings & used:
                yield f"{command} {names[-1]}"
        for name in functions(text):
            if not any(re.search(rf"\b{name}\(", case.ours) for case in cases):
                yield f"{name}()"


def require(cases: list[Case], programs: Path) -> None:
    if missing := list(untimed(cases, programs)):
        raise SystemExit(f"bench: no case times {', '.join(missing)}")
