"""mr-reduce: each summary with few groups and with many, and the other ways to group."""

from dataclasses import replace

from ...model import ANY_ORDER, Case, Check, Rival
from ...peers import duckdb, polars, tsv_utils

STAFF = "staff.tsv"
NAME = "c('name')"
GROUPINGS = {"few": (6, "dept"), "many": (7, "account")}
VALUES = "c.v.str.split(';').explode()"
FLOAT = Check(floats=(2,))

# Ours, and Polars'.
SUMMARIES: dict[str, tuple[str, str, Check]] = {
    "count": ("--count", "pl.len()", ANY_ORDER),
    "sum": ("--sum 5", "c.salary.sum()", ANY_ORDER),
    "mean": ("--mean 5", "c.salary.mean()", FLOAT),
    "min-max": ("--min 5 --max 3", "c.salary.min(), c.age.max()", ANY_ORDER),
    "var": ("--var 5", "c.salary.var()", FLOAT),
    "stdev": ("--stdev 5", "c.salary.std()", FLOAT),
    "median": ("--median 5", "c.salary.median()", FLOAT),
    "quantile": ("--quantile 5:0.99", "c.salary.quantile(0.99, 'linear')", FLOAT),
    "first-last": ("--first 2 --last 4", f"{NAME}.first(), c.gender.last()", ANY_ORDER),
    "text-range": ("--min-text 2 --max-text 4", f"{NAME}.min(), c.gender.max()", ANY_ORDER),
    "mode": ("--mode 3", "c.age.mode(maintain_order=True).first()", ANY_ORDER),
    "distinct": ("--count-distinct 2", f"{NAME}.n_unique()", ANY_ORDER),
    "collect": ("--collect 2 --values-delimiter ';'", f"{NAME}.str.join(';')", ANY_ORDER),
    "unique": ("--unique 2", f"{NAME}.unique(maintain_order=True).str.join(',')", ANY_ORDER),
}  # fmt: skip


def reduce(
    name: str, file: str, options: str, *rivals: Rival, check: Check = ANY_ORDER
) -> Case:
    return Case(name, file, f"mr-reduce {options} $IN", rivals, check)


def summary(name: str, groups: str) -> Case:
    (options, frame, check), (field, column) = SUMMARIES[name], GROUPINGS[groups]
    rival = polars(f"t.group_by('{column}').agg({frame})")
    return reduce(
        f"{name}-{groups}", STAFF, f"-g {field} {options}", rival, check=check
    )


def overall(name: str) -> Case:
    options, frame, check = SUMMARIES[name]
    rival = polars(f"t.select(pl.len().alias('rows'), {frame})")
    return reduce(f"{name}-all", STAFF, f"--all --count {options}", rival, check=check)


def ranked(name: str, groups: str) -> Case:
    field, column = GROUPINGS[groups]
    rank = f"c.salary.rank('ordinal', descending={name == 'top'}).over('{column}')"
    best = (
        "max_by(t, salary * 1000000000 - id, 2)"
        if name == "top"
        else "min_by(t, salary * 1000000000 + id, 2)"
    )
    return reduce(
        f"{name}-{groups}",
        STAFF,
        f"-g {field} --{name} 5:2",
        polars(f"t.filter({rank} <= 2)"),
        duckdb(f"SELECT unnest({best}, recursive := true) FROM t GROUP BY {column}"),
    )


def combined(name: str, groups: str, states: str, merged: str) -> Case:
    """Polars too writes states as text, and reads them back."""
    case, (_, column) = summary(name, groups), GROUPINGS[groups]
    text = f"t.group_by('{column}').agg({states}).collect().write_csv().encode()"
    rival = polars(f"pl.scan_csv({text}).group_by('{column}').agg({merged})")
    command = f"{case.ours} --partial | {case.ours.replace('$IN', '--merge')}"
    return replace(case, name=f"partial-{name}", ours=command, rivals=[rival])


def adjacent(name: str, options: str, frame: str, check: Check = ANY_ORDER) -> Case:
    rival = polars(f"t.set_sorted('key').group_by('key').agg({frame})")
    return reduce(
        f"adjacent-{name}", "sorted.tsv", f"--adjacent {options}", rival, check=check
    )


CASES = [
    *(summary(name, groups) for name in SUMMARIES for groups in GROUPINGS),
    *(overall(name) for name in SUMMARIES),
    ranked("top", "many"),
    ranked("bottom", "few"),
    combined("sum", "many", "v=c.salary.sum()", "c.v.sum()"),
    combined("var", "many", "n=pl.len(), v=c.salary.sum(), w=c.salary.pow(2).sum()", "((c.w.sum() - c.v.sum() ** 2 / c.n.sum()) / (c.n.sum() - 1)).fill_nan(None)"),
    combined("median", "few", "v=c.salary.cast(str).str.join(';')", f"{VALUES}.cast(int).median()"),
    combined("distinct", "few", f"v={NAME}.unique().str.join(';')", f"{VALUES}.n_unique()"),
    combined("collect", "few", f"v={NAME}.str.join(';')", "c.v.str.join(';')"),
    adjacent("sum", "--count --sum 2", "pl.len(), c.amount.sum()"),
    adjacent("median", "--median 2", "c.amount.median()", FLOAT),
    adjacent("distinct", "--count-distinct 3", "c.note.n_unique()"),
    reduce("adjacent-short", STAFF, "--adjacent -g 4 --count", polars("t.select(c.gender.rle()).unnest('gender').select('value', 'len')")),
    reduce("two-keys", STAFF, "-g 6,3 --sum 5", polars("t.group_by('dept', 'age').agg(c.salary.sum())")),
    reduce("decimals", "orders.tsv", "-g 7 --sum 3 --var 3", polars("t.group_by('size').agg(c.price.sum(), v=c.price.var())"), check=Check(floats=(2, 3))),
    reduce("all", STAFF, "--all --count --sum 5", polars("t.select(pl.len(), c.salary.sum())"), tsv_utils("tsv-summarize --count --sum 5 $IN")),
    reduce("median-some", STAFF, "-g 6,3 --median 5", polars("t.group_by('dept', 'age').agg(c.salary.median())"), check=Check(floats=(3,))),
    reduce("all-distinct", STAFF, "--all --count-distinct 7", polars("t.select(c.account.n_unique())")),
    reduce("all-top", STAFF, "--all --top 1:1000", polars("t.top_k(1000, by='id')")),
]  # fmt: skip
