"""Lay out rows of figures for a terminal or as Markdown, and describe the machine."""

import importlib.metadata
import platform
import re
import subprocess
from pathlib import Path

import psutil

from .inputs import show_size
from .race import Row
from .workloads import CORES

PACKAGES = ("fastmr", "duckdb", "polars", "chdb-core", "dask", "pyspark", "madoop", "isal")

# Headings, with the format of their cells on a terminal.
OURS = {"Input": ">9", "Bare read": ">9", "fastmr": ">8", "CPU": ">8", "Peak": ">9"}
THEIRS = {"Fastest peer": "<12", "Time": ">8", "Its peak": ">9", "Ratio": ">6"}
RACE = {"Workload": "<26", **OURS, **THEIRS, "Target": "<30", "Others": ""}
SOLO = {"Workload": "<34", **OURS, "Target": ""}

METHOD = """\
Times are medians of whole processes with a warm cache; engines alternate, and their outputs are
compared. A peer that decides no figure runs once. Ratio is the fastest peer's time over fastmr's.
Peak is resident memory summed over the process tree; on the cluster it covers only the client."""


def columns(row: Row) -> dict[str, str]:
    return SOLO if row["solo"] else RACE


def fastest_peer(row: Row) -> str | None:
    peers = [name for name, figures in row["entrants"].items() if figures["peer"]]
    return min(peers, key=lambda name: row["entrants"][name]["wall"], default=None)


def show_time(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.1f} ms"


def terminal_heading(row: Row) -> str:
    return _aligned(list(columns(row)), row)


def terminal_lines(row: Row) -> list[str]:
    remarks = [line for remark in row["faults"] + row["notes"] for line in remark.splitlines()]
    return [_aligned(cells, row) for cells in _cells(row)] + [f"    {line}" for line in remarks]


def markdown(results: dict) -> str:
    lines = [results["machine"], "", results["versions"], "", METHOD]
    for group, rows in results["groups"].items():
        lines += ["", f"## {group.capitalize()}"]
        heading = None
        for row in rows.values():
            if columns(row) != heading:
                heading = columns(row)
                rules = ["--:" if form.startswith(">") else "---" for form in heading.values()]
                lines += ["", _markdown_row(list(heading)), _markdown_row(rules)]
            lines += map(_markdown_row, _cells(row))
        notes = [f"- {row['title']}: {note}" for row in rows.values() for note in row["notes"]]
        lines += ["", *notes] if notes else []
    return "\n".join(lines) + "\n"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = cpuinfo.exists() and re.search(r"model name\s*: (.*)", cpuinfo.read_text())
    memory = psutil.virtual_memory().total / 2**30
    return (
        f"{CORES} cores of {model[1] if model else platform.machine()}, {memory:.0f} GiB of "
        f"memory, {platform.system()}, Python {platform.python_version()}."
    )


def versions() -> str:
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    sort = subprocess.run(["sort", "--version"], capture_output=True, text=True).stdout
    found = [f"{name} {installed[name]}" for name in PACKAGES if name in installed]
    return ", ".join([*found, *sort.splitlines()[:1]]) + "."


def _cells(row: Row) -> list[list[str]]:
    """One line for a race; one for each entrant where all are fastmr."""
    entrants = dict(row["entrants"])
    ours = entrants.pop(row["ours"], None)
    verdicts = [f"{text} {'met' if met else 'MISSED'}" for text, met in row["verdicts"]]
    target = "FAILED" if row["faults"] else "; ".join(verdicts)
    if row["solo"]:
        title = f"{row['title']}, {row['ours']}" if entrants else row["title"]
        others = [[f"{row['title']}, {name}", *_own(entrants[name]), ""] for name in entrants]
        return [[title, *_own(ours), target], *others]
    theirs = [""] * len(THEIRS)
    if name := fastest_peer(row):
        peer = entrants.pop(name)
        ratio = f"{peer['wall'] / ours['wall']:.2f}x" if ours and not row["faults"] else ""
        theirs = [name, show_time(peer["wall"]), _show_peak(peer), ratio]
    others = ", ".join(f"{name} {show_time(entrants[name]['wall'])}" for name in entrants)
    return [[row["title"], *_own(ours), *theirs, target, others]]


def _own(figures: dict | None) -> list[str]:
    if not figures:
        return [""] * len(OURS)
    times = [show_time(figures[name]) for name in ("read", "wall", "cpu")]
    return [show_size(figures["size"]), *times, _show_peak(figures)]


def _show_peak(figures: dict) -> str:
    return f"{figures['peak']:.0f} MiB"


def _aligned(cells: list[str], row: Row) -> str:
    return "  ".join(map(format, cells, columns(row).values())).rstrip()


def _markdown_row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
