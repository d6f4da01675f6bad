"""The input files: what each holds, and making it on first use."""

import shlex
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl

from . import tables
from .install import HADOOP_SEQ

MILLION = 1_000_000
HADOOP_BLOCK = 128 * 1024


@dataclass(frozen=True)
class Input:
    make: Callable[[np.random.Generator, int], pl.DataFrame]
    rows: int
    scales: bool = True
    separator: str = "\t"
    header: bool = False
    missing: str | None = None  # how a null is spelled
    spelling: str = ""  # how a double is, for printf; else by its shortest digits
    quoted: bool = False
    crlf: bool = False
    files: int = 1  # more than one makes a folder

    @cached_property
    def schema(self) -> dict[str, str]:
        """Each column's type, by the name that Polars and ClickHouse share."""
        sample = self.make(np.random.default_rng(0), 10)
        return {name: str(kind) for name, kind in sample.schema.items()}


EMPLOYEES = Input(tables.employees, 10 * MILLION)
EMPLOYEES_CSV = replace(EMPLOYEES, separator=",", header=True)
STAFF = Input(tables.employees, 2 * MILLION)

# The least, the most, and their spelling.
NUMBERS = {
    "doubles": (1e-3, 1e4, ""),
    "exponents": (1e-3, 1e4, "%.6e"),
    "numpy": (1e-3, 1e4, "%.18e"),
    "p-values": (1e-20, 1, "%.3g"),
    "padded": (1, 1e5, "%10.2f"),
    "nanoseconds": (1.6e18, 1.8e18, "%.0f"),
    "18-decimals": (1, 1e3, "%.18f"),
    "extremes": (1e-70, 1e70, ""),
}

INPUTS = {
    "employees.tsv": EMPLOYEES,
    "employees.csv": EMPLOYEES_CSV,
    "quoted.csv": replace(EMPLOYEES_CSV, make=tables.quotable_employees, quoted=True),
    "addresses.csv": replace(
        STAFF, make=tables.employees_with_addresses, separator=",", quoted=True
    ),
    "inches.csv": replace(STAFF, make=tables.employees_with_inches, separator=","),
    "staff.tsv": STAFF,
    "staff-named.tsv": replace(STAFF, header=True),
    "staff-commas.txt": replace(STAFF, separator=","),
    "staff-blanks.txt": replace(STAFF, separator=" "),
    "staff-gaps.tsv": replace(STAFF, make=tables.employees_with_gaps, missing="NA"),
    "members.tsv": Input(tables.accounts, STAFF.rows // 2),
    "orders.tsv": Input(tables.orders, MILLION),
    "notes.txt": Input(tables.prose, MILLION // 2),
    "team.tsv": Input(tables.employees, 200_000),
    "tiny.tsv": Input(tables.employees, 13, scales=False),
    "departments.tsv": Input(tables.departments, tables.DEPARTMENTS, scales=False),
    "accounts.tsv": Input(tables.accounts, EMPLOYEES.rows),
    "random.tsv": Input(tables.random_keys, 4 * MILLION),
    "urls.txt": Input(tables.urls, 5 * MILLION),
    "words.txt": Input(tables.words, 30 * MILLION),
    "prose.txt": Input(tables.prose, 4_100_000),
    "access.log": Input(tables.access_log, 2 * MILLION),
    "events.log": Input(tables.json_log, 300_000),
    "posts.tsv": Input(tables.posts, 40_000),
    "documents.tsv": Input(tables.documents, 600),
    "cyrillic.txt": Input(tables.cyrillic_prose, 200_000),
    "wide.tsv": Input(tables.wide, 190_000),
    "readings.tsv": Input(tables.readings, 150_000),
    "sparse.tsv": Input(tables.sparse, 300_000),
    "one-column.tsv": Input(tables.one_column, 10 * MILLION),
    "visits.tsv": Input(tables.visits, 20 * MILLION),
    "sessions.tsv": Input(tables.sessions, 10 * MILLION),
    "long-keys.tsv": Input(tables.long_keys, 95_000),
    "equal-keys.tsv": Input(tables.equal_keys, 2_500_000),
    "sorted.tsv": Input(tables.ascending, 2_500_000),
    "reversed.tsv": Input(tables.descending, 2_500_000),
    "crlf.tsv": Input(tables.plain, 2_500_000, crlf=True),
    "non-ascii.tsv": Input(tables.non_ascii, 2_500_000),
    "floats.tsv": Input(tables.floats, 2 * MILLION),
    "skew.tsv": Input(tables.skewed, 2_500_000),
} | {
    f"{kind}.tsv": Input(
        partial(tables.measurements, least, most), 2 * MILLION, spelling=how
    )
    for kind, (least, most, how) in NUMBERS.items()
}

# Each input also comes as a folder of small files, and as 13 rows.
FOLDER, FEW_ROWS = "-files", "-13"
INPUTS |= {
    name + form: varied
    for name, spec in INPUTS.items()
    for form, varied in {
        FOLDER: replace(spec, files=10_000),
        FEW_ROWS: replace(spec, rows=13, scales=False),
    }.items()
}

# Any input's name may take one of these suffixes, or ".snappy".
COMPRESSORS = {
    ".gz": "pigz",
    ".deflate": "pigz -z",
    ".bz2": "lbzip2",
    ".zst": "zstd -T0",
    ".xz": "xz -T0 -1",
    ".lz4": "lz4",
    ".lzo": "lzop",
    ".seq-none": f"{HADOOP_SEQ} write NONE",
    ".seq-block-snappy": f"{HADOOP_SEQ} write BLOCK snappy",
    ".seq-block-deflate": f"{HADOOP_SEQ} write BLOCK deflate",
    ".seq-record-deflate": f"{HADOOP_SEQ} write RECORD deflate",
}


def write_table(table: pl.DataFrame, spec: Input, path: Path) -> None:
    if spec.spelling:
        doubles = pl.col(pl.Float64)
        table = table.with_columns(
            doubles.map_elements(spec.spelling.__mod__, pl.String)
        )
    table.write_csv(
        path,
        separator=spec.separator,
        include_header=spec.header,
        null_value=spec.missing,
        quote_style="non_numeric" if spec.quoted else "never",
        line_terminator="\r\n" if spec.crlf else "\n",
    )


def write_hadoop_snappy(source: Path, path: Path) -> None:
    import pyarrow

    with source.open("rb") as plain, path.open("wb") as packed:
        while block := plain.read(HADOOP_BLOCK):
            body = pyarrow.compress(block, "snappy", asbytes=True)
            packed.write(struct.pack(">II", len(block), len(body)) + body)


@dataclass(frozen=True)
class Dataset:
    """The inputs of one scale and seed."""

    root: Path
    scale: float
    seed: int

    @property
    def folder(self) -> Path:
        return self.root / f"scale-{self.scale:g}-seed-{self.seed}"

    def provide(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            draft = self.folder / f".{name}.draft"
            if name in INPUTS:
                self._generate(INPUTS[name], draft)
            else:
                self._compress(self.provide(path.stem), path.suffix, draft)
            draft.rename(path)
        return path

    def _generate(self, spec: Input, path: Path) -> None:
        rows = max(spec.files, int(spec.rows * (self.scale if spec.scales else 1)))
        table = spec.make(np.random.default_rng(self.seed), rows)
        if spec.files == 1:
            write_table(table, spec, path)
            return
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir()
        for number, piece in enumerate(table.iter_slices(rows // spec.files)):
            write_table(piece, spec, path / f"{number:05}.tsv")

    @staticmethod
    def _compress(source: Path, suffix: str, path: Path) -> None:
        if suffix == ".snappy":
            write_hadoop_snappy(source, path)
            return
        with source.open("rb") as plain, path.open("wb") as packed:
            command = shlex.split(COMPRESSORS[suffix])
            subprocess.run(command, stdin=plain, stdout=packed, check=True)
