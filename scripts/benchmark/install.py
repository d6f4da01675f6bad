"""Where the peers live, and how to get them. Uses the standard library only."""

import os
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PEERS = Path(os.environ.get("MR_BENCH_PEERS", PROJECT / "target/bench-peers")).resolve()
CONDA = PEERS / "conda"
VENV = PEERS / "venv"
HADOOP_SEQ = shlex.quote(str(PROJECT / "scripts/hadoop/seq-bench"))
STREAMING = shlex.quote(str(PROJECT / "scripts/hadoop/streaming-bench"))

CONDA_PACKAGES = ["coreutils=9.11", "tsv-utils", "duckdb-cli"]
PYPI_PACKAGES = ["numpy", "polars>=2.2", "pyarrow", "chdb"]
DEBIAN_PACKAGES = "time datamash mawk parallel pigz lbzip2 lzop zstd xz-utils lz4"

HOW_TO = f"""\
Getting the peers:
  scripts/bench --install-peers
    from PyPI: {" ".join(PYPI_PACKAGES)}
    from conda-forge, with micromamba, mamba or conda: {" ".join(CONDA_PACKAGES)}
  sudo apt install {DEBIAN_PACKAGES}
Hadoop installs itself on first use, given Java 25 and Maven 3.10.
The benchmark itself needs the PyPI packages and GNU time. Any other peer may be absent.
"""


def install_peers() -> None:
    subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
    subprocess.run([VENV / "bin/pip", "install", *PYPI_PACKAGES], check=True)
    conda = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
    if conda is None:
        sys.exit(f"bench: micromamba, mamba or conda is needed for the rest\n{HOW_TO}")
    action = "install" if CONDA.exists() else "create"
    channel = ["--override-channels", "-c", "conda-forge"]
    subprocess.run(
        [conda, action, "-y", "-p", CONDA, *channel, *CONDA_PACKAGES], check=True
    )
    print(f"The other peers come from Debian: sudo apt install {DEBIAN_PACKAGES}")


def enter_environment() -> None:
    """Serve --install-peers, or restart this program in the peers' Python."""
    if "--install-peers" in sys.argv:
        install_peers()
        sys.exit()
    python = VENV / "bin/python"
    if python.exists() and Path(sys.prefix) != VENV:
        os.execv(python, [str(python), *sys.argv])
    if not (find_spec("polars") and find_spec("numpy") and shutil.which("time")):
        sys.exit(f"bench: Polars, NumPy or GNU time is missing\n{HOW_TO}")
