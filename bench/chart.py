"""Draw the headline rows: fastmr's time beside its fastest peer's."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .inputs import show_size
from .race import Row
from .report import fastest_peer, show_time

OURS, THEIRS, INK, FAINT = "#1668c7", "#c3c9d1", "#1f2328", "#59636e"
BAR = 0.34
MARGIN = 0.15  # Inches.
STYLE = {"font.size": 10, "svg.hashsalt": "fastmr", "text.color": INK}


def can_draw(row: Row) -> bool:
    return bool(row["ours"] in row["entrants"] and fastest_peer(row) and not row["faults"])


def draw(rows: list[Row], machine: str, path: Path) -> None:
    """Each pair of bars has its own scale, on which the slower takes the full width."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8.5, 0.9 + 0.55 * len(rows)), layout="constrained")
        figure.get_layout_engine().set(w_pad=MARGIN, h_pad=MARGIN)
        axes = figure.subplots()
        axes.set(xlim=(-0.42, 1.5), ylim=(len(rows) - 0.45, -0.6))
        axes.set_axis_off()
        axes.set_title("fastmr against the fastest other tool", loc="left", weight="bold")
        for y, row in enumerate(rows):
            _draw_row(axes, y, row)
        figure.supxlabel(f"Whole-process time. {machine}", size=8, color=FAINT, x=0.018, ha="left")
        figure.savefig(path, dpi=150, metadata={"Date": None})


def _draw_row(axes, y: int, row: Row) -> None:
    peer = fastest_peer(row)
    ours, theirs = row["entrants"][row["ours"]], row["entrants"][peer]
    longest = max(ours["wall"], theirs["wall"])
    for name, figures, colour, shift in ("fastmr", ours, OURS, -1), (peer, theirs, THEIRS, 1):
        bars = axes.barh(y + shift * BAR / 2, figures["wall"] / longest, BAR, color=colour)
        axes.bar_label(bars, [f"{name} {show_time(figures['wall'])}"], padding=4, size=9)
    axes.text(-0.02, y - BAR / 2, row["title"], ha="right", va="center")
    size = show_size(ours["size"])
    axes.text(-0.02, y + BAR / 2, size, ha="right", va="center", size=8.5, color=FAINT)
    ratio = f"{theirs['wall'] / ours['wall']:.1f}×"
    axes.text(1.5, y, ratio, ha="right", va="center", size=13, weight="bold", color=OURS)
