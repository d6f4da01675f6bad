"""The other programs, and how a case becomes a command for each.

To add a peer, add a line to `PEERS`, and name it in a case with `Rival`.
"""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from .inputs import INPUTS
from .install import HADOOP_SEQ, PROJECT
from .model import EXACT, Case, Check, Rival

CORES = len(os.sched_getaffinity(0))
GNU_SORT = f"sort -t $'\\t' -S 50% --parallel {CORES}"
AWK = r"mawk -F '\t' -v OFS='\t'"
SMALL_SEQ = PROJECT / "tests/data/formats/theirs/small-block-deflate.seq"
DUCKDB_TYPES = {"Int64": "BIGINT", "Float64": "DOUBLE", "String": "VARCHAR"}


def source(case: Case) -> str:
    """The main input as peers take it: they have no notion of a folder."""
    if case.piped:
        return "/dev/stdin"
    spec = INPUTS.get(case.input)
    return f"{case.input}/*" if spec and spec.files > 1 else case.input


def declare_tables(case: Case, read: Callable[[str, str], str]) -> dict[str, str]:
    tables = {"t": read(case.input, source(case))}
    if case.other:
        tables["other"] = read(case.other, case.other)
    return tables


def with_clause(tables: dict[str, str]) -> str:
    named = (f"{name} AS (SELECT * FROM {read})" for name, read in tables.items())
    return f"WITH {', '.join(named)}"


def python(script: str) -> str:
    return f'python -c {shlex.quote(script)} "$OUT"'


def shell_command(case: Case, rival: Rival) -> str:
    path = source(case)
    if case.input in INPUTS and INPUTS[case.input].crlf:
        path = f"<(tr -d '\\r' <{path})"
    return rival.text.replace("$IN", path).replace("$OTHER", case.other)


def duckdb_table(name: str, path: str) -> str:
    spec = INPUTS[name]
    columns = {column: DUCKDB_TYPES[kind] for column, kind in spec.schema.items()}
    quote = '"' if spec.quoted else ""
    newline = r"\r\n" if spec.crlf else r"\n"
    return (
        f"read_csv('{path}', columns={columns}, delim='{spec.separator}', "
        f"header={spec.header}, quote='{quote}', escape='{quote}', "
        f"new_line='{newline}', auto_detect=false)"
    )


def duckdb_command(case: Case, rival: Rival) -> str:
    query, options = rival.text, "FORMAT csv, DELIMITER '\t', HEADER false, QUOTE ''"
    if rival.part:
        query = f"SELECT *, {rival.part} AS part FROM ({query})"
        options += ", PARTITION_BY part"
    ordered = case.check.exact or bool(case.check.sorted_by)
    before_path = (
        f"SET threads={CORES}; SET preserve_insertion_order={ordered}; "
        "SET partitioned_write_max_open_files=2000; "
        f"COPY ({with_clause(declare_tables(case, duckdb_table))} {query}) TO '"
    )
    after_path = f"' ({options})"
    return f'duckdb -c {shlex.quote(before_path)}"$OUT"{shlex.quote(after_path)}'


def clickhouse_table(name: str, path: str) -> str:
    spec = INPUTS[name]
    columns = ", ".join(f"{column} {kind}" for column, kind in spec.schema.items())
    form = "CSVWithNames" if spec.header else "TSV" if spec.crlf else "TSVRaw"
    if list(spec.schema) == ["line"]:
        form = "LineAsString"
    return f"file('{path}', '{form}', '{columns}')"


def clickhouse_command(case: Case, rival: Rival) -> str:
    settings = f"input_format_tsv_crlf_end_of_line={int(INPUTS[case.input].crlf)}"
    # One stream keeps the input's order. Parsing and printing stay parallel.
    keeps_order = case.check.exact and "ORDER BY" not in rival.text
    settings += f", max_threads={1 if keeps_order else CORES}"
    sink = "file('OUT', 'TSVRaw')"
    if rival.part:
        sink = f"file('OUT/{{_partition_id}}', 'TSVRaw') PARTITION BY {rival.part}"
    tables = with_clause(declare_tables(case, clickhouse_table))
    query = f"INSERT INTO FUNCTION {sink} {tables} {rival.text} SETTINGS {settings}"
    return python(
        f"import sys, chdb; chdb.query({query!r}.replace('OUT', sys.argv[1], 1))"
    )


def polars_table(name: str, path: str) -> str:
    spec = INPUTS[name]
    schema = ", ".join(f"{column}=pl.{kind}" for column, kind in spec.schema.items())
    quote = '"' if spec.quoted else None
    origin = "sys.stdin.buffer.read()" if path == "/dev/stdin" else repr(path)
    return (
        f"pl.scan_csv({origin}, schema=dict({schema}), separator={spec.separator!r}, "
        f"has_header={spec.header}, quote_char={quote!r}, null_values={spec.missing!r})"
    )


def polars_command(case: Case, rival: Rival) -> str:
    sink = "sys.argv[1] + '.zst'" if rival.zstd else "sys.argv[1]"
    if rival.part:
        sink = f"pl.PartitionBy({sink}, key=dict(part={rival.part}), include_key=False)"
    if rival.zstd:
        sink += ", compression='zstd'"
    ordered = case.check.exact or bool(case.check.sorted_by)
    tables = declare_tables(case, polars_table)
    lines = [
        "import sys, polars as pl; c = pl.col",
        *(f"{name} = {read}" for name, read in tables.items()),
        (
            f"({rival.text}).sink_csv({sink}, separator='\\t', include_header=False, "
            f"quote_style='never', maintain_order={ordered})"
        ),
    ]
    return python("; ".join(lines))


@dataclass(frozen=True)
class Peer:
    version: str  # a command that prints the version, and fails if the peer is absent
    command: Callable[[Case, Rival], str] = shell_command
    start_up: str = ""  # a command whose time is taken off this peer's


PEERS = {
    "DuckDB": Peer("duckdb --version", duckdb_command),
    "ClickHouse": Peer(
        python("import chdb; print(chdb.query('SELECT version()'))"),
        clickhouse_command,
        python("import chdb; chdb.query('SELECT 1')"),
    ),
    "Polars": Peer(
        python("import polars; print(polars.__version__)"),
        polars_command,
        python("import polars"),
    ),
    "Hadoop": Peer(f"{HADOOP_SEQ} version"),
    "Hadoop-in": Peer(
        f"{HADOOP_SEQ} version",
        start_up=f"{HADOOP_SEQ} read {shlex.quote(str(SMALL_SEQ))}",
    ),
    "Hadoop-out": Peer(
        f"{HADOOP_SEQ} version",
        start_up=f"{HADOOP_SEQ} write BLOCK <<<$'key\\tvalue'",
    ),
    "coreutils": Peer("sort --version"),
    "tsv-utils": Peer("tsv-select --version"),
    "mawk": Peer("mawk -W version"),
    "datamash": Peer("datamash --version"),
    "parallel": Peer("parallel --version"),
    "xargs": Peer("xargs --version"),
    "tar": Peer("tar --version"),
    "grep": Peer("grep --version"),
    "pigz": Peer("pigz --version"),
    "lbzip2": Peer("lbzip2 --version"),
    "zstd": Peer("zstd --version"),
    "xz": Peer("xz --version"),
    "lz4": Peer("lz4 --version"),
    "lzop": Peer("lzop --version"),
}


def feed(case: Case, command: str) -> str:
    return f"cat {case.input} | ({command})" if case.piped else command


def rival_command(case: Case, rival: Rival) -> str:
    return feed(case, PEERS[rival.peer].command(case, rival))


def with_inputs(command: str, case: Case) -> str:
    return command.replace("$IN", case.input).replace("$OTHER", case.other)


def our_command(case: Case) -> str:
    command = case.ours.replace("$IN", "-") if case.piped else case.ours
    return feed(case, with_inputs(command, case))


def sql(query: str, part: str = "") -> list[Rival]:
    return [Rival("DuckDB", query, part), Rival("ClickHouse", query, part)]


def polars(query: str, part: str = "") -> Rival:
    """`c` stands for `pl.col`."""
    return Rival("Polars", query, part)


def tsv_utils(command: str) -> Rival:
    return Rival("tsv-utils", command)


def gnu_sort(arguments: str) -> Rival:
    return Rival("coreutils", f"{GNU_SORT} {arguments} $IN")


def duckdb(query: str) -> Rival:
    return Rival("DuckDB", query)


def awk(program: str) -> Rival:
    return Rival("mawk", f"{AWK} {shlex.quote(program)} $IN")


def against_polars(
    name: str, file: str, ours: str, query: str, check: Check = EXACT
) -> Case:
    """A case whose target is only to be no slower."""
    command = ours if "$IN" in ours else f"{ours} $IN"
    return Case(name, file, command, [polars(query)], check, target=1)
