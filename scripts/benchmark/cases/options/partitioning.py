"""mr-partition: each strategy, and each place that the records can go."""

from dataclasses import replace

from ...model import Case, Check, Rival
from ...peers import polars
from ..partitioning import hashed

STAFF, SKEW = "staff.tsv", "skew.tsv"
BY_ACCOUNT, BY_KEY = hashed(7, "account", 16)[:2], hashed(1, "key", 16)[:2]
PLAIN_HASH = "a plain hash"


def parts(
    name: str, options: str, rivals: list[Rival], field: int, file: str = STAFF
) -> Case:
    command = f'mr-partition {options} -o "$OUT" $IN'
    return Case(name, file, command, rivals, Check(parted_by=field))


def by(part: str) -> list[Rival]:
    return [polars("t", part=part)]


SALARY_BOUNDS = "t.head(16000).collect()['salary'].sort().gather_every(1000, 1000)"
BY_SALARY = by(f"pl.sum_horizontal(c.salary > b for b in {SALARY_BOUNDS})")
SAVE_PLAN = 'mr-partition -n 16 --total-order -k5,5n --save-plan "$MADE/plan" $IN'
HASHED = parts("hash", "-n 16 -f 7", BY_ACCOUNT, 7)
TAGGED = polars("t.select((c.account.hash() % 16).alias('part'), pl.all())")

CASES = [
    *(parts(f"hash-{kind}", f"-n 16 -f 7 --hash {kind}", BY_ACCOUNT, 7) for kind in ["keyfield", "string"]),
    parts("hash-int", "-n 16 -f 5 --hash int", hashed(5, "salary", 16)[:2], 5),
    parts("two-fields", "-n 16 -f 7,4", BY_ACCOUNT, 0),
    parts("range", "-f 3 --range 20,30,40,50", by("pl.sum_horizontal(c.age > b for b in (20, 30, 40, 50))"), 3),
    parts("range-text", "-f 2 --range f,m,t", by("pl.sum_horizontal(c('name') > b for b in 'fmt')"), 2),
    parts("rule", "-v old=50 --rule '$3 < 20' --rule '$3 > old'", by("(c.age >= 20).cast(int) + (c.age > 50)"), 3),
    parts("index", "-n 16 --index '$5 + $3'", by("(c.salary + c.age) % 16"), 0),
    parts("by-values", "--by-value -f 4,3", by("c.gender + c.age.cast(str)"), 0),
    parts("total-order", "-n 16 --total-order -k5,5n", BY_SALARY, 5),
    replace(parts("plan", '--plan "$MADE/plan"', BY_SALARY, 5), setup=SAVE_PLAN),
    replace(parts("balance", "-n 16 --balance", BY_KEY, 1, SKEW), nearest=PLAIN_HASH),
    replace(parts("spread", "-n 16 --spread", BY_KEY, 0, SKEW), nearest=PLAIN_HASH),
    replace(parts("report", "-n 16 -f 7 --report", BY_ACCOUNT, 7), nearest="no report"),
    parts("overwrite", "-n 16 -f 7 --overwrite", BY_ACCOUNT, 7),
    replace(parts("exec", "-n 16 -f 7 --exec cat", BY_ACCOUNT, 7), nearest="no commands", target=1),
    replace(parts("exec-100", "-n 100 -f 7 --exec cat", hashed(7, "account", 100)[:2], 7), nearest="no commands", target=1),
    Case("tag", STAFF, "mr-partition -n 16 -f 7 --tag $IN", [TAGGED], Check(ignored=(1,))),
]  # fmt: skip
