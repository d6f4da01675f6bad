"""The options for input, output and resources, on a plain case of each filter."""

from dataclasses import replace

from ...model import Case
from ...peers import polars
from .joining import INNER
from .partitioning import HASHED
from .reducing import summary
from .sorting import ORDERINGS, ordering

PICK = Case(
    "",
    "staff.tsv",
    "mr-map -f 7,2,5 $IN",
    [polars("t.select('account', 'name', 'salary')")],
)
PLAIN = {
    "map": PICK,
    "sort": ordering("", *ORDERINGS["numeric"]),
    "reduce": summary("sum", "many"),
    "partition": HASHED,
    "join": INNER,
}
SPILLERS = ["sort", "reduce", "join"]


def varied(tool: str, name: str, options: str, file: str = "staff.tsv") -> Case:
    case = PLAIN[tool]
    frames = [rival for rival in case.rivals if rival.peer == "Polars"]
    command = f"{case.ours} {options}"
    return replace(case, name=f"{tool}-{name}", input=file, ours=command, rivals=frames)


def written(tool: str, name: str, options: str, suffix: str) -> Case:
    to_file = "" if "$OUT" in PLAIN[tool].ours else f' -o "$OUT{suffix}"'
    case = varied(tool, name, options + to_file)
    if suffix == ".zst":
        return replace(case, rivals=[replace(case.rivals[0], zstd=True)])
    return replace(case, nearest="writing TSV" if suffix else "")


def spilled(tool: str, name: str, options: str) -> Case:
    return replace(varied(tool, name, options), nearest="all in memory", target=1)


def with_gaps(name: str, options: str) -> Case:
    command = f"mr-reduce -g 6 --sum 5 {options} $IN"
    rival = polars("t.drop_nulls('salary').group_by('dept').agg(c.salary.sum())")
    return Case(name, "staff-gaps.tsv", command, [rival])


# Both sides of a join have the same shape, and there is only the one `members.tsv`.
READERS = [tool for tool in PLAIN if tool != "join"]

CASES = [
    *(varied(tool, "csv", "--csv", "staff-commas.txt") for tool in READERS),
    varied("map", "blanks", "-w", "staff-blanks.txt"),
    varied("map", "delimiter", "-d ,", "staff-commas.txt"),
    varied("sort", "delimiter", "--delimiter ,", "staff-commas.txt"),
    *(varied(tool, "header", "--drop-header", "staff-named.tsv") for tool in READERS),
    varied("map", "names", "-H | mr-map --skip 1", "staff-named.tsv"),
    *(written(tool, "to-csv", "--to csv", ".csv") for tool in PLAIN),
    *(written(tool, "to-seq", "--to seq", ".seq") for tool in PLAIN),
    *(written(tool, "zstd", "--compress zstd", ".zst") for tool in PLAIN),
    written("reduce", "seq-types", "--seq-types text,long", ".seq"),
    written("map", "output", "--stats", ""),
    *(spilled(tool, "spill", "-S 8M") for tool in SPILLERS),
    *(spilled(tool, "spill-packed", "-S 8M --compress-temp") for tool in SPILLERS),
    replace(varied("sort", "one-thread", "-j 1"), nearest="every core", target=1),
    with_gaps("missing", "--missing NA"),
    with_gaps("skip-bad", "--skip-bad"),
    with_gaps("rejects", '--rejects "$MADE/rejects"'),
]
