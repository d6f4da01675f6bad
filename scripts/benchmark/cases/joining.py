"""mr-join."""

from ..model import Case
from ..peers import polars, sql, tsv_utils


def join(name: str, other: str, field: int, column: str, main: str = "employees.tsv") -> Case:
    return Case(
        name,
        main,
        f"mr-join --with $OTHER -f {field} --with-fields 1 $IN",
        [
            polars(f"t.join(other, left_on='{column}', right_on='code')"),
            tsv_utils(f"tsv-join -f $OTHER -k 1 -d {field} -a 2 $IN"),
            *sql(f"SELECT t.*, city FROM t JOIN other ON {column} = code"),
        ],
        other=other,
    )


CASES = [
    join("join-small", "departments.tsv", 6, "dept"),
    join("join-large", "accounts.tsv", 7, "account"),
    join("join-few", "accounts.tsv", 7, "account", "team.tsv"),
]
