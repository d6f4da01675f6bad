"""mr-sort."""

from ..model import EXACT, STREAMING_MB, Case, Check, Rival, within
from ..peers import GNU_SORT, gnu_sort, polars, sql

BY_KEY = [*sql("SELECT * FROM t ORDER BY key"), polars("t.sort('key')")]
BY_LINE = [*reversed(sql("SELECT * FROM t ORDER BY line")), polars("t.sort('line')")]

TEXT_THEN_NUMBER = Case(
    "sort-text-number",
    "employees.tsv",
    "mr-sort -s -k6,6 -k5,5nr $IN",
    [
        polars("t.sort('dept', 'salary', descending=[False, True])"),
        *sql("SELECT * FROM t ORDER BY dept, salary DESC"),
        gnu_sort("-s -k6,6 -k5,5nr"),
    ],
    Check(sorted_by=(6, 5)),
    target=5,
    memory="coreutils",
)

CASES = [
    Case(
        "sort-random",
        "random.tsv",
        "mr-sort $IN",
        [*BY_KEY, gnu_sort("")],
        EXACT,
        target=4,
        memory="coreutils",
    ),
    Case(
        "sort-urls",
        "urls.txt",
        "mr-sort $IN",
        [*BY_LINE, gnu_sort("")],
        EXACT,
        target=4,
        memory="coreutils",
    ),
    Case(
        "sort-repeated",
        "words.txt",
        "mr-sort $IN",
        [*BY_LINE, gnu_sort("")],
        EXACT,
        target=4,
        memory="coreutils",
    ),
    TEXT_THEN_NUMBER,
    Case(
        "sort-external",
        "random.tsv",
        "mr-sort -S 64M $IN",
        [Rival("coreutils", GNU_SORT.replace("50%", "64M") + " --batch-size 256 $IN")],
        EXACT,
        target=4,
        memory=within(64),
    ),
    Case(
        "sort-head",
        "employees.tsv",
        "mr-sort -k5,5nr -k1,1n --head 100 $IN",
        [
            polars("t.sort('salary', 'id', descending=[True, False]).head(100)"),
            *sql("SELECT * FROM t ORDER BY salary DESC, id LIMIT 100"),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
]
