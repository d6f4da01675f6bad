"""Running one command: its time, its peak memory and the files it wrote."""

import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .install import CONDA

BASH = ["bash", "-o", "pipefail", "-c"]

# Compressed results are compared as plain text. Only we read Hadoop's block framing.
DECODERS = {
    ".gz": "pigz -dc",
    ".deflate": "pigz -dcz <",
    ".bz2": "lbzip2 -dc",
    ".zst": "zstd -dc",
    ".xz": "xz -dc",
    ".lzo": "lzop -dc",
    ".lz4frame": "lz4 -dc",
    ".lz4": "mr-map",
    ".snappy": "mr-map",
    ".seq": "mr-map",
    # No result needs quotes. Polars names its parts so, whatever their form.
    ".csv": r"{ zstd -dcf | tr , '\t'; } <",
    ".tar": "tar -xOf",
    ".tzst": "tar --zstd -xOf",
}


class CommandError(Exception):
    pass


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float = 0
    cut_short: bool = False


def kill_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class Shell:
    def __init__(self, data: Path, scratch: Path, our_programs: Path) -> None:
        self.data = data
        self.scratch = scratch
        self.output = scratch / "output"
        self.errors = scratch / "errors"
        self.made = scratch / "made"
        path = [our_programs, CONDA / "bin", Path(sys.executable).parent]
        self.environment = os.environ | {
            "PATH": os.pathsep.join([*map(str, path), os.environ["PATH"]]),
            "LC_ALL": "C",
            "OUT": str(self.output / "result"),
            "MADE": str(self.made),
            "TMPDIR": str(scratch),
        }

    def version(self, command: str) -> str | None:
        done = subprocess.run(
            [*BASH, command],
            env=self.environment,
            capture_output=True,
            text=True,
            check=False,
        )
        number = re.search(r"\d+(\.\d+)+|\d{8}", done.stdout + done.stderr)
        return number[0] if number and done.returncode == 0 else None

    def time(self, command: str, limit: float | None = None) -> Timing:
        shutil.rmtree(self.output, ignore_errors=True)
        self.output.mkdir()
        os.sync()
        printed = Path(os.devnull) if "$OUT" in command else self.output / "result"
        memory, errors = self.scratch / "memory", self.errors
        with printed.open("wb") as stdout, errors.open("wb") as stderr:
            start = time.perf_counter()
            # A child of this large process would inherit its peak memory; GNU time's
            # children start small.
            process = subprocess.Popen(
                ["time", "-f", "%M", "-o", memory, *BASH, command],
                cwd=self.data,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            alarm = threading.Timer(
                limit or threading.TIMEOUT_MAX, kill_group, [process]
            )
            try:
                alarm.start()
                status = process.wait()
                seconds = time.perf_counter() - start
            finally:
                alarm.cancel()
                if process.returncode is None:
                    kill_group(process)
        if status and limit and seconds >= limit:
            return Timing(seconds, cut_short=True)
        if status:
            message = " ".join(errors.read_text(errors="replace").split())
            raise CommandError(f"status {status}: {message[-400:]}")
        return Timing(seconds, int(memory.read_text()) / 1024)

    def set_up(self, command: str) -> None:
        shutil.rmtree(self.made, ignore_errors=True)
        self.made.mkdir()
        if command:
            self.time(command)

    def written(self) -> list[Path]:
        paths = sorted(self.output.rglob("*"))
        return [path for path in paths if path.is_file() and path.name[0] not in "._"]

    def decoded(self, path: Path) -> Path:
        if path.suffix not in DECODERS:
            return path
        plain = path.with_suffix(".plain")
        command = f'{DECODERS[path.suffix]} "$0" >"$1"'
        done = subprocess.run(
            [*BASH, command, path, plain], env=self.environment, check=False
        )
        if done.returncode:
            raise CommandError(f"{DECODERS[path.suffix]} cannot read the result")
        return plain
