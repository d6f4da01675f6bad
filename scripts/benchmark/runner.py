"""Running one case: who is timed, how often, and for how long."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import CalledProcessError

import polars as pl

from . import digest
from .inputs import Dataset
from .model import OURS, Case
from .peers import PEERS, our_command, rival_command, with_inputs
from .results import History, Measurement, Outcome
from .shell import CommandError, Shell

CONTENDER = 1.25  # a peer further than this behind the fastest is timed once
ENOUGH_SECONDS = 3  # a program that has run this long in all is not timed again
GRACE_SECONDS = 1  # no peer is stopped sooner

# Given the peers saved for a case, says whether the named one is timed again.
Rerun = Callable[[str, Outcome], bool]


def recipe(case: Case, command: str) -> str:
    return f"{command} # {case.check} {digest.VERSION}"


def warm_cache(path: Path) -> None:
    for each in path.iterdir() if path.is_dir() else [path]:
        with each.open("rb") as file:
            while file.read(1 << 20):
                pass


@dataclass
class Runner:
    dataset: Dataset
    shell: Shell
    runs: int
    patience: float
    rerun: Rerun
    time_ours: bool
    versions: dict[str, str | None] = field(default_factory=dict)

    def run(self, case: Case) -> Outcome:
        try:
            for name in case.inputs:
                warm_cache(self.dataset.provide(name))
            self.shell.set_up(with_inputs(case.setup, case))
        except (FileNotFoundError, CalledProcessError, CommandError) as error:
            absent = Measurement("input", "", problem=f"cannot be made: {error}")
            return Outcome(case, peers=[absent])

        history = History(self.dataset.folder)
        outcome = self._run_peers(case, history.load(case))
        if self.time_ours:
            outcome.ours = self._measure(outcome, OURS, our_command(case))
            tenth = replace(self.dataset, scale=self.dataset.scale / 10)
            smaller = History(tenth.folder).load(case).get(OURS)
            if smaller and outcome.ours.finished:
                outcome.growth = outcome.ours.seconds / smaller.seconds
        history.save(outcome)
        return outcome

    def _version(self, peer: str) -> str | None:
        if peer not in self.versions:
            self.versions[peer] = self.shell.version(PEERS[peer].version)
        return self.versions[peer]

    def _run_peers(self, case: Case, history: dict[str, Measurement]) -> Outcome:
        commands = {rival.peer: rival_command(case, rival) for rival in case.rivals}
        saved = {
            peer: history[peer]
            for peer, command in commands.items()
            if peer in history and history[peer].recipe == recipe(case, command)
        }
        last = Outcome(case, peers=list(saved.values()))
        outcome = Outcome(case)
        for peer in sorted(
            commands,
            key=lambda name: saved[name].seconds if name in saved else math.inf,
        ):
            if not self.rerun(peer, last):
                outcome.peers += [saved[peer]] if peer in saved else []
            elif version := self._version(peer):
                measured = self._measure(outcome, peer, commands[peer])
                outcome.peers.append(replace(measured, version=version))
            else:
                outcome.peers.append(Measurement(peer, "", problem="not installed"))
        return outcome

    def _start_up(self, program: str) -> float:
        if program == OURS or not PEERS[program].start_up:
            return 0
        return self.shell.time(PEERS[program].start_up).seconds

    def _measure(self, so_far: Outcome, program: str, command: str) -> Measurement:
        result = Measurement(program, recipe(so_far.case, command))
        try:
            self._time(result, so_far, command)
            if result.finished:
                files = self.shell.written()
                result.output_bytes = sum(path.stat().st_size for path in files)
                known = [peer.digest for peer in so_far.peers if peer.digest]
                plain = [self.shell.decoded(path) for path in files]
                result.digest = digest.digest(plain, so_far.case.check, known)
        except (CommandError, pl.exceptions.PolarsError) as error:
            result.problem = str(error)
        return result

    def _time(self, result: Measurement, so_far: Outcome, command: str) -> None:
        start_up = self._start_up(result.program)
        to_beat = math.inf
        if so_far.fastest and result.program != OURS:
            to_beat = so_far.fastest.seconds
        limit = None
        # The peer that sets our memory bound has to finish.
        if to_beat * self.patience < math.inf and result.program != so_far.case.memory:
            limit = start_up + max(GRACE_SECONDS, to_beat * self.patience)

        times: list[float] = []
        while len(times) < self.runs and sum(times) < ENOUGH_SECONDS:
            # The machine's speed drifts, so the start-up is timed beside each run.
            if times:
                start_up = min(start_up, self._start_up(result.program))
            timing = self.shell.time(command, None if times else limit)
            times.append(timing.seconds)
            result.seconds = max(min(times) - start_up, 0.001)
            result.peak_mb = max(result.peak_mb, timing.peak_mb)
            result.cut_short = timing.cut_short
            if timing.cut_short or result.seconds > to_beat * CONTENDER:
                break
