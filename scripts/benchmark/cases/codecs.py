"""Each codec, in and out, against its best program in a pipe, at default levels."""

from ..model import EXACT, STREAMING_MB, Case, Rival


def reading(codec: str, suffix: str, program: str, peer_suffix: str = "") -> Case:
    return Case(
        f"{codec}-in",
        f"staff.tsv{suffix}",
        "mr-map $IN",
        [Rival(program.split()[0], f"{program} -dc <$OTHER | cat")],
        EXACT,
        target=1,
        memory=STREAMING_MB,
        other=f"staff.tsv{peer_suffix or suffix}",
    )


def writing(
    codec: str,
    suffix: str,
    program: str,
    peer_suffix: str = "",
    file: str = "staff.tsv",
) -> Case:
    command = f'cat $IN | {program} >"$OUT{peer_suffix or suffix}"'
    return Case(
        f"{codec}-out",
        file,
        f'mr-map --compress {codec} -o "$OUT{suffix}" $IN',
        [Rival(program.split()[0], command)],
        EXACT,
        target=1,
    )


CASES = [
    reading("gzip", ".gz", "pigz"),
    writing("gzip", ".gz", "pigz"),
    reading("deflate", ".deflate", "pigz -z"),
    writing("deflate", ".deflate", "pigz -z"),
    reading("bzip2", ".bz2", "lbzip2"),
    writing("bzip2", ".bz2", "lbzip2"),
    reading("zstd", ".zst", "zstd"),
    writing("zstd", ".zst", "zstd -T0"),
    reading("xz", ".xz", "xz -T0"),
    writing("xz", ".xz", "xz -T0 --block-size 4MiB", file="team.tsv"),
    reading("lz4", ".lz4", "lz4"),
    writing("lz4", ".lz4", "lz4", peer_suffix=".lz4frame"),
    reading("lzo", ".lzo", "lzop"),
    writing("lzo", ".lzo", "lzop"),
    # No common program speaks Hadoop's Snappy, so lzop, of the same class, stands in.
    reading("snappy", ".snappy", "lzop", peer_suffix=".lzo"),
    writing("snappy", ".snappy", "lzop", peer_suffix=".lzo"),
]
