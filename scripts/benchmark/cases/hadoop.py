"""mr-run, against Hadoop Streaming in local mode with every core."""

from dataclasses import replace
from shlex import quote

from ..install import STREAMING
from ..model import EXACT, Case, Check, Rival, within
from ..peers import CORES

PYTHON_MAPPER = """
import sys
for line in sys.stdin.buffer:
    fields = line.split(b"\\t")
    sys.stdout.buffer.write(b"%s\\t%s\\n" % (fields[5], fields[4]))
"""
PYTHON_REDUCER = """
import itertools, sys
rows = (line.split(b"\\t") for line in sys.stdin.buffer)
for key, group in itertools.groupby(rows, lambda row: row[0]):
    sys.stdout.buffer.write(b"%s\\t%d\\n" % (key, max(int(row[1]) for row in group)))
"""


def job(mapper: str, reducer: str, combiner: str = "", reducers: int = CORES) -> str:
    steps = {"-mapper": mapper, "-combiner": combiner, "-reducer": reducer}
    named = " ".join(f"{name} {quote(text)}" for name, text in steps.items() if text)
    return f'-input $IN -output "$OUT" -numReduceTasks {reducers} {named}'


def on_both(name: str, data: str, options: str, check: Check = EXACT) -> Case:
    hadoop = Rival("Hadoop", f"{STREAMING} {options}")
    return Case(name, data, f"mr-run -q {options}", [hadoop], check, target=10)


SORT = on_both("run-cat", "random.tsv", job("cat", "cat"))
HIGHEST = "mr-reduce --max 2"
TINY = on_both("run-13-rows", "tiny.tsv", job("mr-map -f 4,5", HIGHEST, reducers=3))
OUR_STEPS = job("mr-map -f 6,5", HIGHEST, HIGHEST)
PYTHON_HIGHEST = f"python3 -c '{PYTHON_REDUCER}'"
PYTHON_STEPS = job(f"python3 -c '{PYTHON_MAPPER}'", PYTHON_HIGHEST, PYTHON_HIGHEST)

CASES = [
    SORT,
    on_both("run-filters", "employees.tsv", job("mr-map -f 6,5", HIGHEST)),
    replace(TINY, target=100),
    replace(
        TINY,
        name="pipeline-13-rows",
        ours=f"mr-map -f 4,5 $IN | mr-partition -n 3 -o \"$OUT\" --exec 'mr-sort | {HIGHEST}'",
        target=100,
    ),
    # The input is ten times the limit.
    replace(
        SORT,
        name="run-spilling",
        ours=f"{SORT.ours} -S 40M",
        target=4,
        memory=within(40),
    ),
    # Hadoop runs both: our filters as the steps, and Python scripts.
    Case(
        "streaming-steps",
        "employees.tsv",
        f"{STREAMING} {OUR_STEPS}",
        [Rival("Hadoop", f"{STREAMING} {PYTHON_STEPS}")],
        EXACT,
        target=1,
    ),
]
