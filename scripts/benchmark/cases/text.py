"""Text as it is found: logs, prose and CSV with line breaks, and patterns as people write them."""

import shlex

from ..model import ANY_ORDER, EXACT, Case, Rival
from ..peers import GNU_SORT, gnu_sort
from ..peers import against_polars as job

PATTERNS = {
    "rare-match": ("access.log", r"(.*)/(.*)/(.*) (.*) 404"),
    "greedy-groups": ("access.log", r'^(.*) (.*) (.*) \[(.*)\] "(.*) (.*) (.*)" (.*) (.*)$'),
    "false-starts": ("access.log", r"(\d{2}):(\d{2}):(\d{2}) "),
    "lazy-groups": ("events.log", r'"level":"(.*?)".*?"user":"(.*?)".*?"ms":(\d+)'),
    "quoted-group": ("events.log", r'"message":"((?:[^"\\]|\\.)*)"'),
}  # fmt: skip

TAGS = "mr-map --explode 3 --token '[^,]+'"
TAG = "c.tags.str.split(',')"
PARTS = " ".join(f"""-e 'part($3, ",", {number})'""" for number in range(1, 21))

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
    Case("digits-masked", "access.log", """mr-map -e 'replace($0, /[0-9]/, "#")' $IN""", [Rival("coreutils", "tr 0-9 '#' <$IN")], EXACT, target=1),
    job("value-by-replace", "events.log", """mr-map -e 'replace($0, /.*"user":"([^"]*)".*/, "$1")'""", """t.select(c.line.str.extract('"user":"([^"]*)"'))"""),
    job("many-parts", "posts.tsv", f"mr-map {PARTS}", "t.select(c.tags.str.split_exact(',', 19)).unnest('tags')"),
    job("tags-with-length", "posts.tsv", f"{TAGS} -f 3 -e 'len($2)'", f"t.select({TAG}, c.body.str.len_chars()).explode('tags')"),
    job("tags-of-matches", "posts.tsv", f"{TAGS} --where 'upper($2) ~ /QQ /' -f 1,3", f"t.filter(c.body.str.to_uppercase().str.contains('QQ ')).select('id', {TAG}).explode('tags')"),
    Case("long-lines-sort", "documents.tsv", "mr-sort -k2,2 $IN", [gnu_sort("-k2,2")], EXACT, target=1),
    Case("long-lines-spilled", "documents.tsv", "mr-sort -S 32M -k2,2 $IN", [Rival("coreutils", GNU_SORT.replace("50%", "32M") + " -k2,2 $IN")], EXACT, target=1),
    job("iso-weeks", "orders.tsv", """mr-map -e 'date(time($4, "%F %T"), "%G-W%V")'""", "t.select(c.placed.str.to_datetime('%F %T').dt.strftime('%G-W%V'))"),
    job("long-lines-count", "events.log", "mr-reduce --count", "t.group_by('line').len()", ANY_ORDER),
    job("words-unique", "words.txt", "mr-sort -u", "t.unique().sort('line')"),
    job("urls-head", "urls.txt", "mr-sort --head 500000", "t.sort('line').head(500000)"),
    job("urls-semi-join", "urls.txt", "mr-join --semi --with $IN $IN", "t.join(t, on='line', how='semi')", ANY_ORDER),
]  # fmt: skip
