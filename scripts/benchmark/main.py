"""The command line."""

import json
import math
import os
import subprocess
import tempfile
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from fnmatch import fnmatch
from pathlib import Path

from . import chart, coverage, report, serial
from .cases import GROUPS
from .inputs import Dataset
from .install import HOW_TO, PROJECT
from .model import Case
from .peers import our_command, rival_command
from .results import Outcome
from .runner import Rerun, Runner
from .shell import Shell
from .ways import WAYS, via

DATA = Path(os.environ.get("MR_BENCH_DATA", PROJECT / "target/bench-data")).resolve()

DESCRIPTION = """\
Time mr-tools beside other programs, and check that the results are equal.

  scripts/bench                       every case
  scripts/bench sort 'reduce-*' pick  a group, a pattern and a case
  scripts/bench --ours-only sort      against the peers' saved times
  scripts/bench --via pipe options    every option, with the input in a pipe

Times are for whole processes, with a warm cache and output to a file. The start-up of
Python is taken off Polars and ClickHouse. Memory is the peak of the largest process.
The status is 1 if results differ or one of our commands fails.
"""

EPILOG = f"""\
Groups: {", ".join(GROUPS)}

MR_BENCH_DATA is the folder for inputs and saved times (target/bench-data, 4.5 GB).
MR_BENCH_PEERS is the folder for peers (target/bench-peers).

{HOW_TO}"""


def parser() -> ArgumentParser:
    result = ArgumentParser(
        prog="scripts/bench",
        description=DESCRIPTION,
        epilog=EPILOG,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = result.add_argument
    add("names", nargs="*", metavar="NAME", help="a case, a group or a pattern")
    add("--via", choices=WAYS, help="send the cases that allow it another way")
    add("--scale", type=float, default=1, help="input size: 0.1 is a tenth")
    add("--seed", type=int, default=1, help="another seed gives other inputs")
    add("--runs", type=int, default=3, metavar="N", help="best of up to N (default 3)")
    add(
        "--patience",
        type=float,
        default=1.5,
        metavar="X",
        help="stop a peer at X times the fastest one's time (default 1.5; inf for never)",
    )
    add("--bin", type=Path, metavar="DIR", help="our programs (default: build them)")
    add("--json", type=Path, metavar="FILE", help="default: results.json by the inputs")
    add("--markdown", type=Path, metavar="FILE", help="also write the table here")
    add("--svg", type=Path, metavar="FILE", help="write a bar chart")
    add("--peers-only", action="store_true", help="do not run our programs")
    mode = result.add_mutually_exclusive_group().add_argument
    mode("--ours-only", action="store_true", help="reuse the peers' saved results")
    mode("--fastest-peer", action="store_true", help="rerun only last time's fastest")
    mode("--serial", action="store_true", help="measure the serial shares instead")
    mode("--list", action="store_true", help="list the cases")
    mode("--commands", action="store_true", help="list every program's command")
    mode("--untimed", action="store_true", help="fail if an option has no case")
    mode("--make-inputs", action="store_true", help="only make the inputs")
    mode("--install-peers", action="store_true", help="see below")
    return result


def select(names: list[str]) -> list[Case]:
    chosen: dict[str, Case] = {}
    for name in names or GROUPS:
        every = (case for group in GROUPS.values() for case in group)
        found = GROUPS.get(name) or [case for case in every if fnmatch(case.name, name)]
        if not found:
            parser().error(f"no case or group is named {name}: see --list")
        chosen |= {case.name: case for case in found}
    return list(chosen.values())


def our_programs(options: Namespace) -> Path:
    if options.bin:
        if not any(options.bin.glob("mr-*")):
            parser().error(f"{options.bin} holds none of our programs")
        return Path(options.bin).resolve()
    if not options.peers_only:
        build = subprocess.run(
            ["cargo", "build", "--release"], cwd=PROJECT, check=False
        )
        if build.returncode:
            raise SystemExit(build.returncode)
    return PROJECT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"


def rerun_rule(options: Namespace) -> Rerun:
    if options.ours_only:
        return lambda _peer, _last: False
    if options.fastest_peer:
        return lambda peer, last: not last.fastest or last.fastest.program == peer
    return lambda _peer, _last: True


def run_cases(cases: list[Case], dataset: Dataset, options: Namespace) -> list[Outcome]:
    programs = our_programs(options)
    dataset.folder.mkdir(parents=True, exist_ok=True)
    outcomes = []
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=dataset.root) as scratch:
        runner = Runner(
            dataset,
            Shell(dataset.folder, Path(scratch), programs),
            runs=options.runs,
            patience=options.patience,
            rerun=rerun_rule(options),
            time_ours=not options.peers_only,
        )
        for case in cases:
            outcomes.append(runner.run(case))
            print(report.details(outcomes[-1]), flush=True)
    return outcomes


def publish(outcomes: list[Outcome], dataset: Dataset, options: Namespace) -> None:
    conditions = f"{report.hardware()}; scale {dataset.scale:g}, seed {dataset.seed}"
    table = report.markdown(outcomes, conditions)
    record = {"conditions": conditions, "cases": [each.as_json() for each in outcomes]}
    json_path = options.json or dataset.folder / "results.json"
    json_path.write_text(json.dumps(record, indent=1) + "\n")
    if options.markdown:
        options.markdown.write_text(table + "\n")
    if options.svg:
        options.svg.write_text(chart.svg(outcomes, conditions))
    print(f"\n{table}")


def main() -> int:
    options = parser().parse_intermixed_args()
    if not (0 < options.scale < math.inf and options.runs > 0 and options.seed >= 0):
        parser().error("--scale and --runs must be positive, and --seed not negative")
    cases = select(options.names)
    if options.via:
        cases = via(options.via, cases)
    dataset = Dataset(DATA, options.scale, options.seed)
    if options.list or options.commands:
        for case in cases:
            print(f"{case.name:<36}{case.target:>4g}×  {our_command(case)}")
            for rival in case.rivals if options.commands else []:
                print(f"  {rival.peer}: {rival_command(case, rival)}")
        return 0
    if options.make_inputs:
        for case in cases:
            for name in case.inputs:
                dataset.provide(name)
        return 0
    if options.serial:
        print(serial.table(dataset, our_programs(options), options.runs))
        return 0
    if options.untimed or "options" in options.names:
        coverage.require(select([]), our_programs(options))
    if options.untimed:
        return 0
    outcomes = run_cases(cases, dataset, options)
    publish(outcomes, dataset, options)
    return int(any(outcome.failed for outcome in outcomes))
