"""The share of each tool's work that no second core can take, and what it predicts."""

import re
import tempfile
from pathlib import Path

from .inputs import Dataset
from .shell import Shell

CORES = (16, 64)
# CPU time leaves out the waits for the program before it in a pipeline.
MEASURED = """measured() { TIMEFORMAT='cpu: %3U %3S'; time "$@" -j 1 --stats; }"""
COMMANDS = {
    "pick": "measured mr-map -f 3,4,5 employees.tsv",
    "pick, from a pipe": "mr-map employees.tsv | measured mr-map -f 3,4,5",
    "compute": "measured mr-map -f 1 -e '$5 / 12' employees.tsv",
    "pick, into a pipe": "measured mr-map -f 3,4,5 employees.tsv | mr-map --where '$1 < 0'",
    "sort": "measured mr-sort random.tsv",
    "sort by two keys": "measured mr-sort -s -k6,6 -k5,5nr employees.tsv",
    "sort in -S 64M": "measured mr-sort -S 64M random.tsv",
    "reduce, 1,000 groups": "measured mr-reduce -g 6 --count --max 5 --mean 5 employees.tsv",
    "reduce, from CSV": "measured mr-reduce -H -g 6 --count --max 5 --mean 5 quoted.csv",
    "reduce, 2.5 M groups": "measured mr-reduce -g 7 --count --sum 5 employees.tsv",
    "partition, 16 files": 'measured mr-partition -n 16 -o "$OUT" employees.tsv',
    "join": "measured mr-join -f 6 --with departments.tsv employees.tsv",
    "join, large": "measured mr-join -f 7 --with accounts.tsv employees.tsv",
}


def measure(shell: Shell, command: str) -> tuple[float, float]:
    """The CPU seconds on one thread, and how many of those were parallel work."""
    shell.time(f"{MEASURED}; {command}")
    report = shell.errors.read_text()
    [(user, system)] = re.findall(r"cpu: (.*) (.*)", report)
    [parallel] = re.findall(r"seconds of parallel work: (.*)", report)
    return float(user) + float(system), float(parallel)


def row(name: str, whole: float, parallel: float) -> str:
    serial = max(whole - parallel, 0)
    gains = (f"{whole / (serial + parallel / cores):.1f}×" for cores in CORES)
    return f"| {name} | {whole:.2f} s | {serial / whole:.0%} | {' | '.join(gains)} |"


def table(dataset: Dataset, programs: Path, runs: int) -> str:
    predictions = " | ".join(f"Predicted gain, {cores} cores" for cores in CORES)
    lines = [
        f"| Job | One thread | Serial share | {predictions} |",
        "|---|" + "--:|" * (2 + len(CORES)),
    ]
    for name, command in COMMANDS.items():
        for file in re.findall(r"\w+\.[ct]sv", command):
            dataset.provide(file)
        with tempfile.TemporaryDirectory(dir=dataset.root) as scratch:
            shell = Shell(dataset.folder, Path(scratch), programs)
            lines.append(row(name, *min(measure(shell, command) for _ in range(runs))))
    return "\n".join(lines)
