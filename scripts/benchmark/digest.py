"""Small fingerprints of large results, to tell whether two are equal."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from .model import Check

TOLERANCE = 1e-9
# Polars' hashes may change between its releases, and saved digests with them.
VERSION = f"1/{pl.__version__}"


@dataclass
class Digest:
    content: str  # a hash of the bytes
    facts: dict[str, int | str] = field(default_factory=dict)
    # For each float field: its sum under weights that the rest of the row decides,
    # and the size against which a difference in that sum is judged.
    sums: list[list[float]] = field(default_factory=list)

    def differences(self, other: Digest) -> list[str]:
        names = self.facts.keys() | other.facts.keys()
        found = sorted(n for n in names if self.facts.get(n) != other.facts.get(n))
        if not all(
            math.isclose(mine, theirs, rel_tol=0, abs_tol=TOLERANCE * size)
            for (mine, size), (theirs, _) in zip(self.sums, other.sums, strict=False)
        ):
            found.append("numbers")
        return found


def hash_bytes(files: list[Path], mark_ends: bool) -> str:
    hasher = hashlib.sha1(usedforsecurity=False)
    for path in files:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                hasher.update(block)
        if mark_ends:
            hasher.update(b"\0")
    return hasher.hexdigest()


def scan_fields(files: list[Path]) -> pl.LazyFrame:
    """The rows as text fields "1", "2"…, with the file of each in "path"."""
    with files[0].open("rb") as file:
        width = file.readline().count(b"\t") + 1
    return pl.scan_csv(
        files,
        separator="\t",
        has_header=False,
        quote_char=None,
        schema={str(number + 1): pl.String for number in range(width)},
        include_file_paths="path",
        glob=False,
    )


def part_facts(files: list[Path], check: Check) -> dict[str, int | str]:
    rows = scan_fields(files)
    key = pl.col(str(check.parted_by))
    # A NAME=VALUE folder is one part, however many files it holds.
    owners = {str(f): str(f.parent if "=" in f.parent.name else f) for f in files}
    part = pl.col("path").replace_strict(owners)
    if check.ranges:
        by_file = rows.group_by("path").agg(low=key.min(), high=key.max())
        spans = by_file.group_by(part).agg(pl.min("low"), pl.max("high")).sort("low")
        overlaps = (pl.col("low") <= pl.col("high").shift()).sum()
        facts = spans.select(parts=pl.len(), overlaps=overlaps)
    else:
        homes = rows.select(key.hash(), part=part.hash()).unique()
        facts = homes.select(
            parts=pl.col("part").n_unique(), split_keys=pl.len() - key.n_unique()
        )
    return dict(facts.collect().row(0, named=True))


def digest(files: list[Path], check: Check, known: Iterable[Digest]) -> Digest:
    """Bytes that are already `known` are not parsed again."""
    files = [path for path in files if path.stat().st_size]
    content = hash_bytes(files, mark_ends=bool(check.parted_by))
    if check.exact or not files:
        return Digest(content, {"bytes": content})
    if same := next((old for old in known if old.content == content), None):
        return same

    rows = scan_fields(files)
    floats = [str(number) for number in check.floats]
    left_out = ["path", "row", *floats, *map(str, check.ignored)]
    row_hash = pl.struct(pl.exclude(left_out)).hash()
    facts = {"rows": pl.len(), "lines": row_hash.sum()}
    if check.sorted_by:
        rows = rows.with_row_index("row")
        facts["order"] = pl.struct("row", *map(str, check.sorted_by)).hash().sum()
    result = Digest(content, dict(rows.select(**facts).collect().row(0, named=True)))

    weight = row_hash.cast(pl.Float64) / 2.0**63 - 1
    for name in floats:
        value = pl.col(name).str.strip_chars().cast(pl.Float64)
        sums = rows.select(sum=(weight * value).sum(), size=value.pow(2).sum().sqrt())
        result.sums.append(list(sums.collect().row(0)))
    if check.parted_by:
        result.facts |= part_facts(files, check)
    return result
