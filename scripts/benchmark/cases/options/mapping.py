"""mr-map: its steps, and each function and kind of operator."""

from dataclasses import replace
from shlex import quote

from ...model import EXACT, Case, Check, Rival
from ...peers import duckdb, polars, tsv_utils

STAFF, ORDERS, NOTES = "staff.tsv", "orders.tsv", "notes.txt"
NAME = "c('name')"
CLOCK = "%Y-%m-%d %H:%M:%S"
DEPTS = [f"dept{n}" for n in range(0, 1000, 10)]

# Ours, then Polars', and DuckDB's where that may be faster. The results are the same text.
FORMULAS: dict[str, tuple[str, ...]] = {
    "lower": (ORDERS, "lower($2)", "c.title.str.to_lowercase()"),
    "upper-utf8": (ORDERS, "upper($8)", "c.city.str.to_uppercase()", "upper(city)"),
    "trim": (ORDERS, "trim($2)", "c.title.str.strip_chars()"),
    "len": (STAFF, "len($2)", f"{NAME}.str.len_chars()"),
    "len-utf8": (ORDERS, "len($8)", "c.city.str.len_chars()"),
    "substr": (STAFF, "substr($2, 2, 3)", f"{NAME}.str.slice(1, 3)"),
    "substr-utf8": (ORDERS, "substr($8, 2, 3)", "c.city.str.slice(1, 3)"),
    "part": (ORDERS, 'part($6, ".", -1)', "c.version.str.split('.').list.last()"),
    "replace": (STAFF, 'replace($6, "pt", "-")', "c.dept.str.replace_all('pt', '-', literal=True)"),
    "replace-regex": (STAFF, 'replace($2, /[aeiou]+/, "_")', f"{NAME}.str.replace_all('[aeiou]+', '_')"),
    "replace-groups": (ORDERS, r'replace($4, /(\d+)-(\d+)/, "$2/$1")', r"c.placed.str.replace_all(r'(\d+)-(\d+)', '$2/$1')"),
    "concat": (STAFF, 'concat($2, "@", $6)', f"{NAME} + '@' + c.dept"),
    "md5": (STAFF, "md5($7)", "", "md5(account)"),
    "text": (STAFF, 'text($5) < "3"', "(c.salary.cast(str) < '3').cast(int)"),
    "num": (STAFF, "num(substr($7, 2))", "c.account.str.slice(1).cast(int)"),
    "add": (STAFF, "-$5 + $3 - $1", "-c.salary + c.age - c.id"),
    "remainder": (STAFF, "$5 % $3", "c.salary % c.age"),
    "abs": (STAFF, "abs($3 - 40)", "(c.age - 40).abs()"),
    "floor": (STAFF, "floor($5 / 7)", "c.salary // 7"),
    "ceil": (ORDERS, "ceil($3)", "c.price.ceil().cast(int)"),
    "min-max": (STAFF, "min(max($5, 20000), $1)", "pl.min_horizontal(c.salary.clip(20000), 'id')"),
    "pow-whole": (STAFF, "pow($3, 3)", "c.age.pow(3)"),
    "if": (STAFF, 'if($3 < 40, $2, "old")', f"pl.when(c.age < 40).then({NAME}).otherwise(pl.lit('old'))"),
    "if-number": (STAFF, "if($3 < 40, $5 * 2, 0)", "pl.when(c.age < 40).then(c.salary * 2).otherwise(0)"),
    "time": (ORDERS, f'time($4, "{CLOCK}")', f"c.placed.str.to_datetime('{CLOCK}').dt.epoch('s')", "epoch(placed::TIMESTAMP)::BIGINT"),
    "date": (ORDERS, 'date($5, "%F %H:00")', "pl.from_epoch('epoch').dt.strftime('%F %H:00')", "strftime(make_timestamp(epoch * 1000000), '%Y-%m-%d %H:00')"),
}  # fmt: skip

# As above, where the results may differ by rounding.
FLOAT_FORMULAS: dict[str, tuple[str, ...]] = {
    "decimals": (ORDERS, "$3 * 1.19 + 4.5", "c.price * 1.19 + 4.5"),
    "divide": (STAFF, "$5 / $3", "c.salary / c.age"),
    "round": (STAFF, "round($5 / 7, 2)", "(c.salary / 7).round(2)"),
    "fixed": (STAFF, "fixed($5 / 7, 2)", "(c.salary / 7).round(2)"),
    "log": (STAFF, "log($5)", "c.salary.log()"),
    "log2": (STAFF, "log2($5)", "c.salary.log(2)"),
    "log10": (STAFF, "log10($5)", "c.salary.log10()"),
    "exp": (STAFF, "exp($3 / 10)", "(c.age / 10).exp()"),
    "sqrt": (STAFF, "sqrt($5)", "c.salary.sqrt()"),
    "pow": (STAFF, "pow($5, 0.3)", "c.salary.pow(0.3)"),
    "percent": (STAFF, "round($3 / $5 * 100, 9)", "(c.age / c.salary * 100).round(9)"),
    "long-decimals": ("floats.tsv", "$2 * $2 + $2", "c.amount * c.amount + c.amount"),
    "doubles": (STAFF, "log($5) * sqrt($3) + $5 / 7", "c.salary.log() * c.age.sqrt() + c.salary / 7"),
}  # fmt: skip

# Ours, Polars', and tsv-filter's where it has one.
TESTS = {
    "fields": ("$5 < $1", "c.salary < c.id", "--ff-lt 5:1"),
    "text-order": ('$2 >= "t"', f"{NAME} >= 't'", "--str-ge 2:t"),
    "or-not": ('$3 < 20 || !($4 != "Male")', "(c.age < 20) | (c.gender == 'Male')", "--or --lt 3:20 --str-eq 4:Male"),
    "in-numbers": ("$3 in (18, 21, 30, 40, 65)", "c.age.is_in([18, 21, 30, 40, 65])", ""),
    "in-texts": (f"$6 in {tuple(DEPTS)}", f"c.dept.is_in({DEPTS})", ""),
    "contains": ("$2 ~ /ab/", f"{NAME}.str.contains('ab', literal=True)", "--str-in-fld 2:ab"),
    "no-match": ("$2 !~ /[aeiou]{2}|q/", f"~{NAME}.str.contains('[aeiou]{{2}}|q')", ""),
    "any-case": ("$2 ~ /AB/i", f"{NAME}.str.contains('(?i)AB')", "--istr-in-fld 2:AB"),
}  # fmt: skip


def formula(
    name: str, check: Check, file: str, ours: str, frame: str, query: str = ""
) -> Case:
    rivals = [polars(f"t.select(pl.first(), x={frame})")] if frame else []
    rivals += [duckdb(f"SELECT id, {query} FROM t")] if query else []
    return Case(name, file, f"mr-map -f 1 -e {quote(ours)} $IN", rivals, check)


def test(name: str, ours: str, frame: str, options: str) -> Case:
    rivals = [polars(f"t.filter({frame})")]
    rivals += [tsv_utils(f"tsv-filter {options} $IN")] if options else []
    return step(name, STAFF, f"--where {quote(ours)}", *rivals)


def step(name: str, file: str, options: str, *rivals: Rival) -> Case:
    return Case(name, file, f"mr-map {options} $IN", rivals, EXACT)


WORDS = "t.select(c.line.str.split(' '))"
GREP = Rival("grep", "grep -h ab $IN")

CASES = [
    *(formula(name, EXACT, *row) for name, row in FORMULAS.items()),
    *(formula(name, Check(floats=(2,)), *row) for name, row in FLOAT_FORMULAS.items()),
    *(test(name, *row) for name, row in TESTS.items()),
    step("whole-line", STAFF, "--where '$0 ~ /ab/'", GREP),
    step("var", STAFF, "-v least=60 --where '$3 > least'", tsv_utils("tsv-filter --gt 3:60 $IN"), polars("t.filter(c.age > 60)")),
    step("open-range", STAFF, "-f 3-", tsv_utils("tsv-select -e 1,2 $IN"), Rival("coreutils", "cut -f 3- $IN")),
    step("regex", ORDERS, r"--only-matching --regex 'v(\d+)\.(\d)\.'", polars(r"t.select(c.version.str.extract_groups(r'v(\d+)\.(\d)\.')).unnest('version').drop_nulls()")),
    step("words", NOTES, "--words", Rival("coreutils", r"cat $IN | tr ' ' '\n'"), polars(f"{WORDS}.explode('line')")),
    step("token", NOTES, r"--token '[a-m]\w+'", polars(r"t.select(c.line.str.extract_all(r'[a-m]\w+')).explode('line').drop_nulls()")),
    step("token-utf8", "non-ascii.tsv", r"--explode 1 --token '\w+' -f 1", polars(r"t.select(c.key.str.extract_all(r'\w+')).explode('key')")),
    step("ngram", NOTES, "--ngram 2", polars(f"{WORDS}.select(c.line.list.head(9), b=c.line.list.tail(9)).explode('line', 'b')")),
    step("explode", ORDERS, "--explode 6 --token '[^.]+' --keep-empty -f 1,6", polars("t.select('id', c.version.str.split('.')).explode('version')")),
    step("position", NOTES, "--words -f 1 -e 'tokens() - position()'", polars(f"{WORDS}.with_columns(n=pl.int_ranges(c.line.list.len().cast(int) - 1, -1, -1)).explode('line', 'n')")),
    replace(step("exec", STAFF, "--exec 'grep ab' --ok-status 0,1 --split 8M", Rival("parallel", "parallel --pipepart -a $IN --block -1 -k grep ab")), one_file=True),
    *(
        replace(step(name, NOTES, f"-e '{name}()' -f 1", rival), one_file=True)
        for name, rival in {
            "line": tsv_utils("number-lines $IN"),
            "file": polars("t.select(pl.lit('notes.txt'), 'line')"),
            "offset": polars("t.select((c.line.str.len_bytes() + 1).cum_sum().shift(fill_value=0).alias('at'), 'line')"),
        }.items()
    ),
]  # fmt: skip
