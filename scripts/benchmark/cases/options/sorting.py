"""mr-sort: each flag, and merging and checking."""

from dataclasses import replace

from ...model import EXACT, Case, Rival
from ...peers import GNU_SORT, duckdb, gnu_sort, polars

STAFF, ORDERS = "staff.tsv", "orders.tsv"
BYTES = "c.size.str.head(-1).cast(int) * c.size.str.tail(1).replace_strict(dict(K=1, M=2**10, G=2**20))"
RELEASE = "c.version.str.slice(1).str.split_exact('.', 2).struct.unnest().cast(int)"

# Ours, and the key that gives Polars the same order.
ORDERINGS = {
    "numeric": (STAFF, "-n -k5,5", "'salary'"),
    "decimal": (ORDERS, "-k3:n", "'price'"),
    "reverse": (STAFF, "-r -k2,2", "'name', descending=True"),
    "characters": (STAFF, "-k7.3,7.6", "c.account.str.slice(2, 4)"),
    "few-keys": (STAFF, "-k4,4 -k3,3n", "'gender', 'age'"),
    "any-case": (ORDERS, "-f -k2,2", "c.title.str.to_uppercase()"),
    "blanks": (ORDERS, "-b -k2,2", "c.title.str.strip_chars_start()"),
    "general": (ORDERS, "-g -k3,3", "'price'"),
    "human": (ORDERS, "-h -k7,7", BYTES),
    "version": (ORDERS, "-V -k6,6", RELEASE),
    "separator": (ORDERS, "-t : -k2,2", "c.placed.str.slice(14, 2)"),
}


def ordering(name: str, file: str, options: str, key: str) -> Case:
    rival = polars(f"t.sort({key}, maintain_order=True)")
    return Case(name, file, f"mr-sort -s {options} $IN", [rival], EXACT)


def on_runs(name: str, action: str, keys: str, runs: int) -> Case:
    """On the sorted input, dealt to so many files."""
    arguments = f'{action} {keys} "$MADE"/*'
    setup = f'mr-sort {keys} $IN | split -a 4 -n r/{runs} - "$MADE/"'
    rival = Rival("coreutils", f"{GNU_SORT} --batch-size 1000 {arguments}")
    return Case(name, STAFF, f"mr-sort {arguments}", [rival], EXACT, setup=setup)


def check(name: str, options: str) -> Case:
    case = Case(name, "sorted.tsv", f"mr-sort {options} $IN", [gnu_sort(options)])
    return replace(case, one_file=True)


CASES = [
    *(ordering(name, *row) for name, row in ORDERINGS.items()),
    Case("ties", STAFF, "mr-sort -k4,4 $IN", [polars("t.sort('gender', c.id.cast(str))"), duckdb("FROM t ORDER BY gender, id::TEXT")], EXACT),
    Case("unique", STAFF, "mr-sort -u -k7,7 $IN", [polars("t.unique('account', keep='first').sort('account')")], EXACT),
    Case("unique-few", STAFF, "mr-sort -u -k6,6 $IN", [polars("t.unique('dept', keep='first').sort('dept')")], EXACT),
    Case("head-many", STAFF, "mr-sort -k5,5nr -k1,1n --head 100000 $IN", [polars("t.sort('salary', 'id', descending=[True, False]).head(100000)")], EXACT),
    Case("head-rising", STAFF, "mr-sort -k1,1nr --head 10 $IN", [polars("t.sort('id', descending=True).head(10)")], EXACT),
    on_runs("merge-2", "-m", "", 2),
    on_runs("merge-16", "-m", "-k5,5n", 16),
    on_runs("merge-1000", "-m", "-k2,2", 1000),
    on_runs("merge-alike", "-m", "-k4,4 -k6,6 -k2,2", 64),
    on_runs("merge-unique", "-m -u", "-k7,7", 4),
    on_runs("check-lines", "-c", "", 1),
    on_runs("check-numbers", "-C", "-k5,5n", 1),
    check("check-key", "-c -s -k1,1"),
]  # fmt: skip
