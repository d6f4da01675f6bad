"""mr-partition."""

import shlex

from ..model import EXACT, STREAMING_MB, Case, Check, Rival
from ..peers import AWK, CORES, gnu_sort, polars, sql, tsv_utils
from .sorting import BY_KEY

ALL = "SELECT * FROM t"
COUNTER = shlex.quote(f"{AWK} '{{ n[$6]++ }} END {{ for (k in n) print k, n[k] }}'")

# The peers take their 15 bounds from the first rows, which is enough on random keys.
SQL_BOUNDS = (
    "(SELECT quantile_disc(key, ["
    + ", ".join(str(n / 16) for n in range(1, 16))
    + "]) "
    "FROM (SELECT key FROM t LIMIT 16000))"
)
POLARS_BOUNDS = "t.head(16000).collect()['key'].sort().gather_every(1000, 1000)"


def hashed(field: int, column: str, parts: int) -> list[Rival]:
    return [
        tsv_utils(f'mkdir "$OUT" && tsv-split -n {parts} -k {field} --dir "$OUT" $IN'),
        polars("t", part=f"c('{column}').hash() % {parts}"),
        Rival("DuckDB", ALL, part=f"hash({column}) % {parts}"),
        Rival("ClickHouse", ALL, part=f"cityHash64({column}) % {parts}"),
    ]


SIXTEEN_FILES = Case(
    "partition-16",
    "employees.tsv",
    'mr-partition -n 16 -f 7 -o "$OUT" $IN',
    hashed(7, "account", 16),
    Check(parted_by=7),
    target=3,
    memory=STREAMING_MB,
)

CASES = [
    SIXTEEN_FILES,
    Case(
        "partition-1000",
        "employees.tsv",
        'mr-partition -n 1000 -f 7 -o "$OUT" $IN',
        hashed(7, "account", 1000),
        Check(parted_by=7),
        memory=STREAMING_MB,
    ),
    Case(
        "partition-by-value",
        "employees.tsv",
        'mr-partition --by-value -f 6 -o "$OUT" $IN',
        [
            polars("t", part="c.dept"),
            *sql(ALL, part="dept"),
            Rival(
                "mawk",
                f"""mkdir "$OUT" && {AWK} -v to="$OUT/" '{{ print > (to $6) }}' $IN""",
            ),
        ],
        Check(parted_by=6),
        memory=STREAMING_MB,
    ),
    Case(
        "partition-total-order",
        "random.tsv",
        'mr-partition --total-order -k1,1 -n 16 -o "$OUT" $IN',
        [
            polars("t", part=f"pl.sum_horizontal(c.key > b for b in {POLARS_BOUNDS})"),
            Rival(
                "DuckDB", ALL, part=f"len(list_filter({SQL_BOUNDS}, lambda b: b < key))"
            ),
        ],
        Check(parted_by=1, ranges=True),
    ),
    Case(
        "partition-then-sort",
        "random.tsv",
        'mr-partition --total-order -k1,1 -n 16 -o "$OUT" --exec mr-sort $IN',
        [*BY_KEY, gnu_sort("")],
        EXACT,
    ),
    Case(
        "partition-exec",
        "staff.tsv",
        f"mr-partition -n {CORES} -f 6 --exec {COUNTER} $IN",
        [
            Rival(
                "parallel",
                f"parallel --pipe --colsep '\\t' --shard 6 -j {CORES} {COUNTER} <$IN",
            )
        ],
        target=10,
    ),
]
