"""A bar per case: how many times faster than the fastest peer."""

from html import escape

from .results import Outcome

WIDTH, LEFT, BARS, TOP, ROW = 760, 170, 420, 56, 22
# One very large ratio would flatten the other bars.
LONGEST_RATIO = 12
MET, MISSED, INK = "#2a7ab0", "#d9822b", "#222"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def svg(outcomes: list[Outcome], conditions: str) -> str:
    bars = [
        (outcome.case, outcome.ratio, outcome.fastest.program)
        for outcome in outcomes
        if outcome.ratio and outcome.fastest and not outcome.failed
    ]
    longest = min(LONGEST_RATIO, max([1, *(ratio for _, ratio, _ in bars)]))
    unit, bottom = BARS / longest, TOP + ROW * len(bars)
    title = "Speed of mr-tools, as a multiple of the fastest peer's"
    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(12, 22, title, 'font-size="15" font-weight="bold"'),
        text(12, 40, f"{conditions}. Orange bars miss their target.", 'font-size="11"'),
        f'<path d="M{LEFT + unit:.0f} {TOP - 4}V{bottom}" stroke="#999"/>',
        text(LEFT + unit, bottom + 14, "1×", 'text-anchor="middle"'),
    ]
    for row, (case, ratio, peer) in enumerate(bars):
        y, length = TOP + row * ROW, unit * min(ratio, longest)
        colour = MET if ratio >= case.target else MISSED
        shapes += [
            text(LEFT - 8, y + 12, case.name, 'text-anchor="end"'),
            f'<rect x="{LEFT}" y="{y}" width="{length:.0f}" height="16" fill="{colour}"/>',
            text(LEFT + max(length, unit) + 6, y + 12, f"{ratio:.1f}× {peer}"),
        ]
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}" '
        f'font-family="sans-serif" font-size="12" fill="{INK}">'
    )
    return "\n".join([opening, f"<title>{title}</title>", *shapes, "</svg>\n"])
