"""Numbers as other programs write them. The peer reads each as a double."""

from ..inputs import NUMBERS
from ..model import EXACT, Case, Check
from ..peers import against_polars

FLOAT = Check(floats=(2,))

# Ours, and Polars'.
type Jobs = dict[str, tuple[str, str, Check]]

JOBS: Jobs = {
    "sum": ("mr-reduce --sum 2", "t.group_by('key').agg(c.x.sum())", FLOAT),
    "stdev": ("mr-reduce --stdev 2", "t.group_by('key').agg(c.x.std())", FLOAT),
    "max": ("mr-reduce --max 2", "t.group_by('key').agg(c.x.max())", FLOAT),
    "median": ("mr-reduce --median 2", "t.group_by('key').agg(c.x.median())", FLOAT),
    "mean-many": ("mr-reduce -g 4 --mean 2", "t.group_by('account').agg(c.x.mean())", FLOAT),
    "compare": ("mr-map --where '$2 > $3' -f 4", "t.filter(c.x > c.y).select('account')", EXACT),
    "product": ("mr-map -f 1 -e '$2 * $3'", "t.select('key', c.x * c.y)", FLOAT),
    "quotient": ("mr-map -f 1 -e '$2 / $3'", "t.select('key', c.x / c.y)", FLOAT),
    "log": ("mr-map -f 1 -e 'log($2)'", "t.select('key', c.x.log())", FLOAT),
}  # fmt: skip


def on_table(kind: str, jobs: Jobs) -> list[Case]:
    return [
        against_polars(f"{kind}-{name}", f"{kind}.tsv", *job)
        for name, job in jobs.items()
    ]


CASES = [case for kind in NUMBERS for case in on_table(kind, JOBS)]
