"""mr-reduce."""

from ..model import STREAMING_MB, Case, Check, Rival, within
from ..peers import awk, polars, sql, tsv_utils

FEW_GROUPS_QUERIES = [
    polars(
        "t.group_by('dept').agg(pl.len(), top=c.salary.max(), mean=c.salary.mean())"
    ),
    *sql("SELECT dept, count(*), max(salary), avg(salary) FROM t GROUP BY dept"),
]

FEW_GROUPS = Case(
    "reduce-few",
    "employees.tsv",
    "mr-reduce -g 6 --count --max 5 --mean 5 $IN",
    [
        *FEW_GROUPS_QUERIES,
        tsv_utils("tsv-summarize -g 6 --count --max 5 --mean 5 $IN"),
        awk(
            "{ n[$6]++; sum[$6] += $5; if ($5 > top[$6]) top[$6] = $5 + 0 } END { "
            'for (k in n) print k, n[k], top[k], sprintf("%.17g", sum[k] / n[k]) }'
        ),
        Rival("datamash", "cat $IN | datamash -s -g 6 count 5 max 5 mean 5"),
    ],
    Check(floats=(4,)),
    target=4,
    memory=STREAMING_MB,
)

MANY_GROUPS = [
    polars("t.group_by('account').agg(pl.len(), c.salary.sum())"),
    *sql("SELECT account, count(*), sum(salary) FROM t GROUP BY account"),
    tsv_utils("tsv-summarize -g 7 --count --sum 5 $IN"),
]

CASES = [
    FEW_GROUPS,
    Case(
        "reduce-many",
        "employees.tsv",
        "mr-reduce -g 7 --count --sum 5 $IN",
        MANY_GROUPS,
    ),
    Case(
        "reduce-external",
        "employees.tsv",
        "mr-reduce -S 64M -g 7 --count --sum 5 $IN",
        [
            Rival(
                "datamash",
                "cut -f 5,7 $IN | sort -S 64M -s -k2,2 | datamash -g 2 count 1 sum 1",
            )
        ],
        memory=within(64),
    ),
    Case(
        "reduce-quantiles",
        "employees.tsv",
        "mr-reduce -g 6 --median 5 --quantile 5:0.9 $IN",
        [
            polars(
                "t.group_by('dept').agg(c.salary.median(), high=c.salary.quantile(0.9, 'linear'))"
            ),
            Rival(
                "DuckDB",
                "SELECT dept, q[1], q[2] FROM (SELECT dept, quantile_cont(salary, [0.5, 0.9]) AS q FROM t GROUP BY dept)",
            ),
            Rival(
                "ClickHouse",
                "SELECT dept, q[1], q[2] FROM (SELECT dept, quantilesExactInclusive(0.5, 0.9)(salary) AS q FROM t GROUP BY dept)",
            ),
            tsv_utils("tsv-summarize -g 6 --quantile 5:0.5,0.9 $IN"),
        ],
        Check(floats=(2, 3)),
    ),
    Case(
        "reduce-distinct",
        "employees.tsv",
        "mr-reduce -g 6 --count-distinct 2 $IN",
        [
            polars("t.group_by('dept').agg(c('name').n_unique())"),
            *sql("SELECT dept, count(DISTINCT name) FROM t GROUP BY dept"),
            tsv_utils("tsv-summarize -g 6 --unique-count 2 $IN"),
        ],
    ),
    Case(
        "reduce-top",
        "employees.tsv",
        "mr-reduce -g 6 --top 5:3 $IN",
        [
            Rival(
                "DuckDB",
                "SELECT unnest(max_by(t, salary * 1000000000 - id, 3), recursive := true) FROM t GROUP BY dept",
            ),
            polars(
                "t.filter(c.salary.rank('ordinal', descending=True).over('dept') <= 3)"
            ),
            Rival(
                "ClickHouse", "SELECT * FROM t ORDER BY salary DESC, id LIMIT 3 BY dept"
            ),
        ],
        memory=STREAMING_MB,
    ),
]
