"""Outcomes as text: for the terminal, and as a Markdown table."""

import os
import platform
import re
from pathlib import Path

from .peers import CORES
from .results import GROWTH_BOUND, Measurement, Outcome


def hardware() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    processor = model[1] if model else platform.machine()
    return f"{CORES} cores ({processor}), {memory:.0f} GB, {platform.system()}"


def peer_versions(outcomes: list[Outcome]) -> list[str]:
    peers = (peer for outcome in outcomes for peer in outcome.peers if peer.version)
    return sorted({f"{peer.program} {peer.version}" for peer in peers}, key=str.lower)


def duration(measured: Measurement) -> str:
    return f"{'>' if measured.cut_short else ''}{measured.seconds:.3g} s"


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def speed_verdict(outcome: Outcome) -> str:
    if outcome.failed:
        return "UNEQUAL" if outcome.disagreements else "FAILED"
    if outcome.ratio is None:
        return "not compared"
    target = outcome.case.target
    return f"{target:g}× {verdict(outcome.ratio >= target)}"


def memory_verdict(outcome: Outcome) -> str:
    if not (outcome.ours and outcome.ours.finished):
        return ""
    peak, bound = outcome.ours.peak_mb, outcome.memory_bound
    if bound is None:
        return f"{peak:.0f} MB"
    return f"{peak:.0f} MB of {bound:.0f}, {verdict(peak <= bound)}"


def measurement_line(outcome: Outcome, measured: Measurement) -> str:
    line = f"  {measured.program:<11}"
    if measured.problem:
        return f"{line} {measured.problem}"
    ratio = None if measured is outcome.ours else outcome.ratio_to(measured)
    line += f"{duration(measured):>10}" + (f"{ratio:7.2f}×" if ratio else " " * 8)
    if measured.finished:
        line += (
            f"{measured.peak_mb:7.0f} MB peak{measured.output_bytes / 1e6:8.1f} MB out"
        )
    return line + ("  (saved)" if measured.saved else "")


def details(outcome: Outcome) -> str:
    peers = sorted(outcome.peers, key=lambda peer: (not peer.finished, peer.seconds))
    shown = [outcome.ours, *peers] if outcome.ours else peers
    lines = [outcome.case.name, *(measurement_line(outcome, each) for each in shown)]
    if outcome.case.nearest:
        lines.append(f"  the peers' nearest work: {outcome.case.nearest}")
    lines += [f"  UNEQUAL: {text}" for text in outcome.disagreements]
    if outcome.ratio and not outcome.failed:
        lines.append(
            f"  {outcome.ratio:.2f}× the fastest peer; target {speed_verdict(outcome)}; "
            f"memory {memory_verdict(outcome)}"
        )
    if outcome.growth:
        lines.append(
            f"  {outcome.growth:.1f}× our saved time on a tenth of the input; "
            f"bound {GROWTH_BOUND}× {verdict(outcome.growth <= GROWTH_BOUND)}"
        )
    return "\n".join(lines)


def peer_cell(peer: Measurement) -> str:
    return f"{peer.program} {duration(peer)}{'†' if peer.saved else ''}"


def table_row(outcome: Outcome) -> str:
    ours, fastest = outcome.ours, outcome.fastest
    others = [
        peer for peer in outcome.peers if peer is not fastest and not peer.problem
    ]
    cells = [
        outcome.case.name + ("‡" if outcome.case.nearest else ""),
        duration(ours) if ours and ours.finished else "",
        peer_cell(fastest) if fastest else "",
        f"{outcome.ratio:.2f}×" if outcome.ratio and not outcome.failed else "",
        speed_verdict(outcome),
        memory_verdict(outcome),
        ", ".join(map(peer_cell, sorted(others, key=lambda peer: peer.seconds))),
    ]
    return f"| {' | '.join(cells)} |"


def markdown(outcomes: list[Outcome], conditions: str) -> str:
    peers = [peer for outcome in outcomes for peer in outcome.peers]
    notes = [
        f"{conditions}.",
        f"Peers: {', '.join(peer_versions(outcomes)) or 'none'}.",
    ]
    if any(peer.cut_short for peer in peers):
        notes.append("A time after > is when the peer was stopped.")
    if any(peer.saved for peer in peers):
        notes.append("† Saved from an earlier run.")
    if any(outcome.case.nearest for outcome in outcomes):
        notes.append("‡ No peer can do the same, so they do the nearest work.")
    if absent := sorted({peer.program for peer in peers if peer.problem}):
        notes.append(f"Missing or failed in some cases: {', '.join(absent)}.")
    return "\n".join(
        [
            "| Case | mr-tools | Fastest peer | Ratio | Target | Peak memory | Others |",
            "|---|--:|---|--:|---|---|---|",
            *map(table_row, outcomes),
            "",
            " ".join(notes),
        ]
    )
