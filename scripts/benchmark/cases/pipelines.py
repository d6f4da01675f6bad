"""Whole jobs, through several tools."""

from ..model import STREAMING_MB, Case, Rival
from ..peers import AWK, GNU_SORT, polars, sql

AGE_BANDS = 'mr-map -f 4,3,5 $IN | mr-partition -f 2 --range 20,30 -o "$OUT"'

SALARY = Case(
    "salary",
    "employees.tsv",
    f"{AGE_BANDS} --exec 'mr-reduce --max 3'",
    [
        polars(
            "t.group_by('gender', young=c.age <= 20, old=c.age > 30)"
            ".agg(c.salary.max()).select('gender', 'salary')"
        ),
        *sql("SELECT gender, max(salary) FROM t GROUP BY gender, age <= 20, age > 30"),
    ],
    target=3,
    memory=STREAMING_MB,
)

CASES = [
    SALARY,
    # Only a peer that also sorts does the same work.
    Case(
        "salary-sorted",
        "employees.tsv",
        f"{AGE_BANDS} --exec 'mr-sort | mr-reduce --max 3'",
        [
            Rival(
                "datamash",
                f"{AWK} '{{ print ($3 > 20) + ($3 > 30), $4, $5 }}' $IN | {GNU_SORT}"
                " | datamash -g 1,2 max 3 | cut -f 2,3",
            )
        ],
    ),
    Case(
        "word-count",
        "prose.txt",
        "mr-map --words $IN | mr-reduce --count",
        [
            Rival(
                "ClickHouse",
                "SELECT arrayJoin(splitByChar(' ', line)) AS word, count(*) FROM t GROUP BY word",
            ),
            Rival(
                "DuckDB",
                "SELECT word, count(*) FROM (SELECT unnest(string_split(line, ' ')) AS word FROM t) GROUP BY word",
            ),
            polars(
                "t.select(c.line.str.split(' ')).explode('line').group_by('line').len()"
            ),
            Rival(
                "mawk",
                r"mawk -v OFS='\t' '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w, n[w] }' $IN",
            ),
        ],
    ),
]
