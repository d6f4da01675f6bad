"""Inputs of unusual shapes, about 100 MB each: key, amount, note."""

from ..model import EXACT, STREAMING_MB, Case, Check
from ..peers import gnu_sort, polars, sql, tsv_utils
from .partitioning import hashed

SHAPES = [
    "wide",
    "long-keys",
    "equal-keys",
    "sorted",
    "reversed",
    "crlf",
    "non-ascii",
    "floats",
    "skew",
]


def cases(shape: str) -> list[Case]:
    file = f"{shape}.tsv"
    last, last_name = (100, "c100") if shape == "wide" else (3, "note")
    key, key_name, flag = (2, "amount", "n") if shape == "floats" else (1, "key", "")
    order = f"-s -k{key},{key}{flag}"
    return [
        Case(
            f"{shape}-pick",
            file,
            f"mr-map -f {last},1 $IN",
            [
                tsv_utils(f"tsv-select -f {last},1 $IN"),
                polars(f"t.select('{last_name}', 'key')"),
            ],
            EXACT,
            target=1,
            memory=STREAMING_MB,
        ),
        Case(
            f"{shape}-sort",
            file,
            f"mr-sort {order} $IN",
            [
                polars(f"t.sort('{key_name}')"),
                *sql(f"SELECT * FROM t ORDER BY {key_name}"),
                gnu_sort(order),
            ],
            Check(sorted_by=(key,)),
            target=1,
        ),
        Case(
            f"{shape}-reduce",
            file,
            "mr-reduce --count --sum 2 $IN",
            [
                polars("t.group_by('key').agg(pl.len(), c.amount.sum())"),
                *sql("SELECT key, count(*), sum(amount) FROM t GROUP BY key"),
                tsv_utils("tsv-summarize -g 1 --count --sum 2 $IN"),
            ],
            Check(floats=(3,) if shape == "floats" else ()),
            target=1,
        ),
        Case(
            f"{shape}-partition",
            file,
            'mr-partition -n 16 -o "$OUT" $IN',
            hashed(1, "key", 16)[:2],
            Check(parted_by=1),
            target=1,
            memory=STREAMING_MB,
        ),
    ]


CASES = [case for shape in SHAPES for case in cases(shape)]
