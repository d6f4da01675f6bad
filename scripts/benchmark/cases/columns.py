"""Tables of nothing but numbers: 80 columns of them, or one."""

from ..model import ANY_ORDER, EXACT, Check
from .numbers import Jobs, on_table

EACH = "pl.exclude('key')"
KEYED = Check(floats=tuple(range(2, 82)))
ROW_SUM = "+".join(f"${field}" for field in range(2, 82))

JOBS: dict[str, Jobs] = {
    "readings": {
        "sum": ("mr-reduce --sum 2-81", f"t.group_by('key').agg({EACH}.sum())", KEYED),
        "median": ("mr-reduce --median 2-81", f"t.group_by('key').agg({EACH}.median())", KEYED),
        "all-stdev": ("mr-reduce --all --count --stdev 2-81", f"t.select(pl.len(), {EACH}.std())", KEYED),
        "all-max": ("mr-reduce --all --count --max 2-81", f"t.select(pl.len(), {EACH}.max())", KEYED),
        "all-median": ("mr-reduce --all --count --median 2-81", f"t.select(pl.len(), {EACH}.median())", KEYED),
        "all-distinct": ("mr-reduce --all --count-distinct 2-81", f"t.select({EACH}.n_unique())", ANY_ORDER),
        "row-sum": (f"mr-map -f 1 -e '{ROW_SUM}'", f"t.select('key', pl.sum_horizontal({EACH}))", Check(floats=(2,))),
    },
    "one-column": {
        "sum": ("mr-reduce --all --sum 1", "t.sum()", ANY_ORDER),
        "count": ("mr-reduce --count", "t.group_by('x').len()", ANY_ORDER),
        "median": ("mr-reduce --all --count --median 1", "t.select(pl.len(), c.x.median())", Check(floats=(2,))),
        "distinct": ("mr-reduce --all --count-distinct 1", "t.select(c.x.n_unique())", ANY_ORDER),
        "sort": ("mr-sort -n", "t.sort('x')", EXACT),
    },
}  # fmt: skip

CASES = [case for kind, jobs in JOBS.items() for case in on_table(kind, jobs)]
