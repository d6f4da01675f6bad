"""Text as it is found: logs, prose and CSV with line breaks, and patterns as people write them."""

import shlex

from ..model import ANY_ORDER
from ..peers import against_polars as job

PATTERNS = {
    "rare-match": ("access.log", r"(.*)/(.*)/(.*) (.*) 404"),
    "greedy-groups": ("access.log", r'^(.*) (.*) (.*) \[(.*)\] "(.*) (.*) (.*)" (.*) (.*)$'),
    "false-starts": ("access.log", r"(\d{2}):(\d{2}):(\d{2}) "),
    "lazy-groups": ("events.log", r'"level":"(.*?)".*?"user":"(.*?)".*?"ms":(\d+)'),
    "quoted-group": ("events.log", r'"message":"((?:[^"\\]|\\.)*)"'),
}  # fmt: skip

CASES = [
    *(
        job(
            name,
            file,
            f"mr-map --only-matching --regex {shlex.quote(pattern)}",
            f"t.select(c.line.str.extract_groups({pattern!r})).unnest('line').drop_nulls()",
        )
        for name, (file, pattern) in PATTERNS.items()
    ),
    job("line-breaks", "addresses.csv", "mr-map -f 1,5", "t.select('id', 'salary')"),
    job("wide-substr", "cyrillic.txt", "mr-map -e 'substr($0, -15)'", "t.select(c.line.str.slice(-15))"),
    job("wide-match", "cyrillic.txt", "mr-map --where '$0 ~ /абв|мир/i'", "t.filter(c.line.str.contains('(?i)абв|мир'))"),
    job("wide-tokens", "cyrillic.txt", r"mr-map --token '\w+'", r"t.select(c.line.str.extract_all(r'\w+').explode())"),
    job("wide-word-bounds", "cyrillic.txt", r"mr-map --where '$0 ~ /\b[АБВ]{4}\w\b/'", r"t.filter(c.line.str.contains(r'\b[АБВ]{4}\w\b'))"),
    job("digits-alone", "access.log", """mr-map -e 'replace($0, /[^0-9]/, "")'""", "t.select(c.line.str.replace_all('[^0-9]', ''))"),
    job("iso-weeks", "orders.tsv", """mr-map -e 'date(time($4, "%F %T"), "%G-W%V")'""", "t.select(c.placed.str.to_datetime('%F %T').dt.strftime('%G-W%V'))"),
    job("long-lines-count", "events.log", "mr-reduce --count", "t.group_by('line').len()", ANY_ORDER),
    job("words-unique", "words.txt", "mr-sort -u", "t.unique().sort('line')"),
    job("urls-head", "urls.txt", "mr-sort --head 500000", "t.sort('line').head(500000)"),
    job("urls-semi-join", "urls.txt", "mr-join --semi --with $IN $IN", "t.join(t, on='line', how='semi')", ANY_ORDER),
]  # fmt: skip
