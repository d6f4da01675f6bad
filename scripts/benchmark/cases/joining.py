"""mr-join."""

from ..model import Case
from ..peers import duckdb, polars, sql, tsv_utils


def join(name: str, other: str, field: int, column: str) -> Case:
    return Case(
        name,
        "employees.tsv",
        f"mr-join --with $OTHER -f {field} --with-fields 1 $IN",
        [
            polars(f"t.join(other, left_on='{column}', right_on='code')"),
            tsv_utils(f"tsv-join -f $OTHER -k 1 -d {field} -a 2 $IN"),
            *sql(f"SELECT t.*, city FROM t JOIN other ON {column} = code"),
        ],
        other=other,
    )


def look_up(name: str, main: str, field: int, column: str) -> Case:
    """The same join with its sides exchanged: the large table is the one in --with."""
    return Case(
        name,
        main,
        f"mr-join --with $OTHER --with-fields {field} $IN",
        [
            polars(f"t.join(other, left_on='code', right_on='{column}')"),
            duckdb(
                f"SELECT t.*, other.* EXCLUDE ({column}) FROM t JOIN other ON {column} = code"
            ),
        ],
        other="employees.tsv",
    )


CASES = [
    join("join-small", "departments.tsv", 6, "dept"),
    join("join-large", "accounts.tsv", 7, "account"),
    look_up("join-few", "members.tsv", 7, "account"),
    look_up("join-one-to-many", "departments.tsv", 6, "dept"),
]
