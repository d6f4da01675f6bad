"""The options for input, output and resources, on a plain case of each filter."""

from dataclasses import replace

from ...model import Case, Rival
from ...peers import GNU_SORT, polars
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
SORT_PACKED = GNU_SORT.replace("50%", "8M") + " --compress-program lz4"
# The tools that spill, each with a peer that packs its spills too.
SPILLERS = {
    "sort": Rival("coreutils", f"{SORT_PACKED} -s -k5,5n $IN"),
    "reduce": Rival(
        "datamash", f"cut -f 5,7 $IN | {SORT_PACKED} -k2,2 | datamash -g 2 sum 1"
    ),
    "join": Rival(
        "coreutils",
        "join -t $'\\t' -1 7 -o 1.1,1.2,1.3,1.4,1.5,1.6,1.7,2.2"
        f" <({SORT_PACKED} -k7,7 $IN) <({SORT_PACKED} -k1,1 $OTHER)",
    ),
}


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


def spilled(tool: str) -> Case:
    return replace(varied(tool, "spill", "-S 8M"), nearest="all in memory", target=1)


def packed(tool: str) -> Case:
    case = varied(tool, "spill-packed", "-S 8M --compress-temp")
    return replace(case, rivals=[SPILLERS[tool]])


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
    varied("reduce", "comment", "--comment '#'"),
    *(written(tool, "to-csv", "--to csv", ".csv") for tool in PLAIN),
    *(written(tool, "to-seq", "--to seq", ".seq") for tool in PLAIN),
    *(written(tool, "zstd", "--compress zstd", ".zst") for tool in PLAIN),
    written("reduce", "seq-types", "--seq-types text,long", ".seq"),
    written("map", "output", "--stats", ""),
    *map(spilled, SPILLERS),
    *map(packed, SPILLERS),
    replace(varied("sort", "one-thread", "-j 1"), nearest="every core", target=1),
    with_gaps("missing", "--missing NA"),
    with_gaps("skip-bad", "--skip-bad"),
    with_gaps("rejects", '--rejects "$MADE/rejects"'),
]
