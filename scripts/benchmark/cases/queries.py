"""Everyday questions whose cost lies in their size or in the order of the rows."""

import itertools
import string

from ..model import ANY_ORDER, Check
from ..peers import against_polars as job

STEPS = range(1, 21)
BANDS = "".join(f"if($5 < {3000 * n}, {n}, " for n in STEPS) + "0" + ")" * len(STEPS)
WHENS = "pl" + "".join(f".when(c.salary < {3000 * n}).then({n})" for n in STEPS)
NAMES = "".join(f'if($6 == "dept{n}", "unit{n}", ' for n in STEPS) + '"other"' + ")" * len(STEPS)  # fmt: skip
UNITS = {f"dept{n}": f"unit{n}" for n in STEPS}
EITHER = " || ".join(f"$5 == {3000 * n}" for n in STEPS)
WORDS = list(map("".join, itertools.product(string.ascii_lowercase, repeat=4)))[::229]
PERCENTS = [n / 100 for n in range(1, 100)]
PERCENTILES = f"c.salary.quantile(p, 'linear').alias(str(p)) for p in {PERCENTS}"
PREFIXES = "".join(f"if($7 ~ /^u{10 + n}/, {n}, " for n in STEPS) + "0" + ")" * len(STEPS)  # fmt: skip
STARTS = "pl" + "".join(f".when(c.account.str.starts_with('u{10 + n}')).then({n})" for n in STEPS)  # fmt: skip
# Polars may pick another of the rows that tie.
SALARIES = Check(ignored=(1, 3, 4, 6, 7))
TIMES = Check(ignored=(4,))

CASES = [
    job("if-bands", "employees.tsv", f"mr-map -e '{BANDS}'", f"t.select({WHENS}.otherwise(0))"),
    job("if-names", "employees.tsv", f"mr-map -e '{NAMES}'", f"t.select(c.dept.replace_strict({UNITS}, default='other'))"),
    job("if-prefixes", "staff.tsv", f"mr-map -e '{PREFIXES}'", f"t.select({STARTS}.otherwise(0))"),
    job("percentiles", "staff.tsv", f"mr-reduce -g 6 --quantile 5:{','.join(map(str, PERCENTS))}", f"t.group_by('dept').agg({PERCENTILES})", Check(floats=tuple(range(2, 101)))),
    job("any-of-numbers", "employees.tsv", f"mr-map --where '{EITHER}'", f"t.filter(c.salary.is_in({[3000 * n for n in STEPS]}))"),
    job("any-of-words", "employees.tsv", f"mr-map --where '$2 ~ /{'|'.join(WORDS)}/i'", f"t.filter(c.name.str.contains_any({WORDS}, ascii_case_insensitive=True))"),
    job("read-times", "orders.tsv", """mr-map -e 'time($4, "%F %T")'""", "t.select(c.placed.str.to_datetime('%F %T', cache=False).dt.epoch('s'))"),
    job("read-fractions", "orders.tsv", """mr-map -e 'time(concat($4, ",250"), "%F %T,%3f")'""", "t.select((c.placed + ',250').str.to_datetime('%F %T,%3f', cache=False).dt.epoch('ms') / 1000)"),
    job("write-days", "orders.tsv", """mr-map -e 'date($5, "%F")'""", "t.select(pl.from_epoch(c.epoch).dt.date())"),
    job("write-times", "orders.tsv", """mr-map -e 'date($5, "%F %T")'""", "t.select(pl.from_epoch(c.epoch).dt.strftime('%F %T'))"),
    job("ten-digits", "orders.tsv", "mr-reduce --all --min 5 --max 5", "t.select(c.epoch.min(), last=c.epoch.max())"),
    job("latest-of-each", "employees.tsv", "mr-reduce -g 2 --top 1:1", "t.group_by('name').agg(pl.all().get(c.id.arg_max())).select(t.collect_schema().names())", ANY_ORDER),
    job("best-of-each", "employees.tsv", "mr-reduce -g 2 --top 5:1", "t.group_by('name').agg(pl.all().get(c.salary.arg_max())).select(t.collect_schema().names())", SALARIES),
    job("latest-few-of-each", "employees.tsv", "mr-reduce -g 2 --top 1:20", "t.filter(c.id.rank(descending=True).over('name') <= 20)", ANY_ORDER),
    job("collect-spilled", "employees.tsv", "mr-reduce -S 64M -g 4 --collect 2 --values-delimiter ';'", "t.group_by('gender').agg(c.name.str.join(';'))", ANY_ORDER),
    job("latest-by-reduce", "employees.tsv", "mr-reduce --all --top 1:100000", "t.top_k(100000, by='id')", ANY_ORDER),
    job("latest-by-sort", "employees.tsv", "mr-sort -k1,1nr --head 10000", "t.sort('id', descending=True).head(10000)"),
    job("frequent-keys", "visits.tsv", "mr-reduce --count --max 2", "t.group_by('user').agg(pl.len(), c.seconds.max())", ANY_ORDER),
    job("first-of-frequent-keys", "visits.tsv", "mr-sort -u -k1,1n", "t.unique('user', keep='first').sort('user')"),
    job("span-of-frequent-keys", "sessions.tsv", "mr-reduce --min 2 --max 2", "t.group_by('user').agg(c.epoch.min(), last=c.epoch.max())", ANY_ORDER),
    job("text-span-of-frequent-keys", "sessions.tsv", "mr-reduce --min-text 3 --max-text 3", "t.group_by('user').agg(c.time.min(), last=c.time.max())", ANY_ORDER),
    job("latest-of-frequent-keys", "sessions.tsv", "mr-reduce --top 2:1", "t.group_by('user').agg(pl.all().get(c.epoch.arg_max()))", TIMES),
    job("profile-of-rare-keys", "employees.tsv", "mr-reduce -g 7 --count --min 5 --max 5 --sum 5 --max 3", "t.group_by('account').agg(pl.len(), low=c.salary.min(), high=c.salary.max(), total=c.salary.sum(), age=c.age.max())", ANY_ORDER),
    job("count-of-frequent-keys", "visits.tsv", "mr-reduce --all --count-distinct 1", "t.select(c.user.n_unique())"),
    job("hours-by-number", "sessions.tsv", "mr-map -e 'floor($2 / 3600)' -f 4 $IN | mr-reduce --sum 2", "t.group_by(c.epoch // 3600).agg(c.seconds.sum())", ANY_ORDER),
    job("hours-by-text", "sessions.tsv", "mr-map -e 'substr($3, 1, 13)' -f 4 $IN | mr-reduce --sum 2", "t.group_by(c.time.str.slice(0, 13)).agg(c.seconds.sum())", ANY_ORDER),
    job("sorted-keys", "employees.tsv", "mr-reduce --count --sum 5", "t.group_by('id').agg(pl.len(), c.salary.sum())", ANY_ORDER),
    job("unlike-scales", "employees.tsv", "mr-map -e '$5 - 0.25'", "t.select(c.salary - 0.25)"),
    job("sparse-sums", "sparse.tsv", "mr-reduce --all --sum 1-", "t.sum()"),
    job("bare-quotes", "inches.csv", "mr-map -f 1,5", "t.select('id', 'salary')"),
]  # fmt: skip
