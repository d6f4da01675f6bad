"""SequenceFiles of Text, in and out, against Hadoop's own Java classes."""

from ..install import HADOOP_SEQ
from ..model import EXACT, STREAMING_MB, Case, Rival


def both_ways(table: str, mode: str, codec: str = "") -> list[Case]:
    form = f"{mode}-{codec}" if codec else mode
    options = f"--seq-mode {mode}" + (f" --compress {codec}" if codec else "")
    write = f'{HADOOP_SEQ} write {mode.upper()} {codec} <$IN >"$OUT.seq"'
    return [
        Case(
            f"seq-{form}-in",
            f"{table}.seq-{form}",
            "mr-map $IN",
            [Rival("Hadoop-in", f"{HADOOP_SEQ} read $IN")],
            EXACT,
            target=3,
            memory=STREAMING_MB,
        ),
        Case(
            f"seq-{form}-out",
            table,
            f'mr-map {options} -o "$OUT.seq" $IN',
            [Rival("Hadoop-out", write)],
            EXACT,
            target=3,
            memory=STREAMING_MB,
        ),
    ]


# The tables are large enough for the JVM to warm up.
CASES = [
    *both_ways("employees.tsv", "none"),
    *both_ways("employees.tsv", "block", "snappy"),
    *both_ways("staff.tsv", "block", "deflate"),
    *both_ways("team.tsv", "record", "deflate"),
]
