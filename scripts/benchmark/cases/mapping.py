"""mr-map."""

import shlex

from ..model import EXACT, STREAMING_MB, Case, Rival
from ..peers import AWK, awk, polars, sql, tsv_utils

REQUEST = r'^([^ ]+) [^"]*"([A-Z]+) ([^ ]+) [^"]*" ([0-9]+) ([0-9]+)$'
MOMENT = r"\[(.*?)\]"
CLOCK = "%d/%b/%Y:%T %z"
MAPPER = shlex.quote(f"{AWK} '{{ print $6, $5 }}'")

PICK = Case(
    "pick",
    "employees.tsv",
    "mr-map -f 3,4,5 $IN",
    [
        tsv_utils("tsv-select -f 3,4,5 $IN"),
        Rival("coreutils", "cut -f 3,4,5 $IN"),
        polars("t.select('age', 'gender', 'salary')"),
        *sql("SELECT age, gender, salary FROM t"),
        awk("{ print $3, $4, $5 }"),
    ],
    EXACT,
    target=4,
    memory=STREAMING_MB,
)

FILTER = Case(
    "filter",
    "employees.tsv",
    """mr-map --where '$5 > 50000 && $4 == "Female"' $IN""",
    [
        tsv_utils("tsv-filter --gt 5:50000 --str-eq 4:Female $IN"),
        polars("t.filter(c.salary > 50000, c.gender == 'Female')"),
        *sql("SELECT * FROM t WHERE salary > 50000 AND gender = 'Female'"),
        awk('$5 > 50000 && $4 == "Female"'),
    ],
    EXACT,
    target=3,
    memory=STREAMING_MB,
)

CASES = [
    PICK,
    FILTER,
    Case(
        "compute",
        "employees.tsv",
        "mr-map -f 1 -e 'upper($2)' -e '$5 * 12 + $3' $IN",
        [
            polars(
                "t.select('id', c('name').str.to_uppercase(), c.salary * 12 + c.age)"
            ),
            *sql("SELECT id, upper(name), salary * 12 + age FROM t"),
            awk("{ print $1, toupper($2), $5 * 12 + $3 }"),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
    Case(
        "dates",
        "access.log",
        f"mr-map --regex '{MOMENT}' -e 'time($1, \"{CLOCK}\")' $IN",
        [
            polars(
                f"t.select(c.line.str.extract({MOMENT!r})"
                f".str.to_datetime({CLOCK!r}).dt.epoch('s'))"
            ),
            Rival(
                "DuckDB",
                f"SELECT epoch(strptime(regexp_extract(line, '{MOMENT}', 1), '{CLOCK}'))::BIGINT FROM t",
            ),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
    Case(
        "tokens",
        "prose.txt",
        "mr-map --token '[a-z]+' -e 'upper($1)' $IN",
        [
            Rival(
                "ClickHouse",
                "SELECT upper(arrayJoin(extractAll(line, '[a-z]+'))) FROM t",
            ),
            polars(
                "t.select(c.line.str.extract_all('[a-z]+')).explode('line')"
                ".select(c.line.str.to_uppercase())"
            ),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
    Case(
        "regex-filter",
        "employees.tsv",
        "mr-map --where '$2 ~ /^[a-f].*(ab|z)$/' $IN",
        [
            polars("t.filter(c('name').str.contains('^[a-f].*(ab|z)$'))"),
            tsv_utils("tsv-filter --regex '2:^[a-f].*(ab|z)$' $IN"),
            Rival(
                "DuckDB",
                "SELECT * FROM t WHERE regexp_matches(name, '^[a-f].*(ab|z)$')",
            ),
            Rival("ClickHouse", "SELECT * FROM t WHERE match(name, '^[a-f].*(ab|z)$')"),
            awk("$2 ~ /^[a-f].*(ab|z)$/"),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
    Case(
        "regex-fields",
        "access.log",
        f"mr-map --regex '{REQUEST}' $IN",
        [
            polars(f"t.select(c.line.str.extract_groups({REQUEST!r})).unnest('line')"),
            Rival(
                "DuckDB",
                f"SELECT unnest(regexp_extract(line, '{REQUEST}', ['a', 'b', 'c', 'd', 'e'])) FROM t",
            ),
            Rival(
                "ClickHouse",
                f"SELECT arrayStringConcat(extractGroups(line, '{REQUEST}'), '\t') FROM t",
            ),
        ],
        EXACT,
        memory=STREAMING_MB,
    ),
    Case(
        "map-exec-split",
        "employees.tsv",
        f"mr-map --exec {MAPPER} --split 8M $IN",
        [Rival("parallel", f"parallel --pipepart -a $IN --block -1 -k {MAPPER}")],
        EXACT,
    ),
]
