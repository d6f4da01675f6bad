"""mr-seq, against tar."""

from dataclasses import replace

from ...inputs import FOLDER
from ...model import ANY_ORDER, EXACT, Case, Check, Rival

FILES = "staff.tsv" + FOLDER
TAR = Rival("tar", 'tar -cf "$OUT.tar" $IN')
TAR_ZSTD = Rival("tar", 'tar -I "zstd -T0" -cf "$OUT.tzst" $IN')
PACKED, TARRED = '"$MADE/all.seq"', '"$MADE/all.tar"'
BOTH = f"mr-seq pack -o {PACKED} $IN && tar -cf {TARRED} --sort name $IN"


def pack(name: str, options: str, rival: Rival, file: str = FILES) -> Case:
    command = f'mr-seq pack -o "$OUT.seq" {options} $IN'
    return Case(name, file, command, [rival], EXACT, nearest="tar", one_file=True)


def read(name: str, ours: str, rival: Rival, check: Check = EXACT) -> Case:
    return Case(name, FILES, ours, [rival], check, setup=BOTH, nearest="tar")


CASES = [
    pack("pack", "", TAR),
    pack("pack-large", "", TAR, "staff.tsv"),
    pack("pack-zstd", "--compress zstd", TAR_ZSTD),
    pack("pack-large-zstd", "--compress zstd", TAR_ZSTD, "staff.tsv"),
    pack("pack-records", "--compress zstd --seq-mode record", TAR_ZSTD),
    pack("dedupe", "--dedupe", Rival("tar", f"b2sum $IN >/dev/null & {TAR.text}; wait")),
    replace(
        pack("dedupe-against", f"--dedupe-against {PACKED}", Rival("coreutils", f"b2sum {TARRED} >/dev/null & b2sum $IN >/dev/null; wait")),
        setup=BOTH,
        nearest="digests of both",
    ),
    read("unpack", f'mr-seq unpack -o "$OUT" {PACKED}', Rival("tar", f'mkdir "$OUT" && tar -C "$OUT" -xf {TARRED}')),
    read("list", f"mr-seq list {PACKED} | cut -f 3", Rival("coreutils", "md5sum $IN | cut -c -32")),
    read("info", f"mr-seq info {PACKED} | tail -1 | cut -f 2", Rival("tar", f"tar -tf {TARRED} | grep -c '[^/]$'"), ANY_ORDER),
    read("as-input", f"mr-map --from packed {PACKED}", Rival("tar", f"tar -xOf {TARRED}")),
]  # fmt: skip
