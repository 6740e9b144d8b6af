"""Run one workload: alternate its entrants, compare their outputs and take medians."""

import contextlib
import glob
import logging
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .compare import difference
from .inputs import files_in, remove
from .measure import SEARCH_PATH, Crash, Figures, drop_from_cache, measure, time_bare_read
from .shapes import Unavailable
from .targets import Target
from .workloads import CORES, Entrant, Workload

Row = dict[str, Any]  # A workload's figures, as they are kept in JSON.

SLOW = 30  # A peer that takes more seconds than this runs only once.
BRIEF = 0.1  # A run of fewer seconds than this is noisy, so there are more rounds.
BRIEF_ROUNDS = 3
CLUSTER_WORKERS = 2


class Settings(NamedTuple):
    data: Path
    scale: float
    runs: int
    only_fastmr: bool


def run(workload: Workload, settings: Settings) -> Row:
    """Return the row: its `faults` say what went wrong, and its `notes` what was left out."""
    solo = workload.solo or settings.only_fastmr
    row = {"title": workload.title, "solo": solo, "scale": settings.scale, "entrants": {}}
    row |= {"ours": workload.entrants[0].name, "verdicts": [], "faults": [], "notes": []}
    entrants = workload.entrants[: 1 if solo and not workload.solo else None]
    entrants = [entrant for entrant in entrants if _is_installed(entrant, row)]
    try:
        paths = {e.data: e.data.make(settings.data, settings.scale) for e in entrants}
    except Unavailable as reason:
        row["notes"].append(f"skipped: {reason}")
        return row
    reads = {data: time_bare_read(path) for data, path in paths.items()}
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=settings.data)))
        scheduler = stack.enter_context(_cluster(scratch)) if entrants[0].task.cluster else ""
        track = _Track(paths, scratch, scheduler, row["faults"])
        _run_rounds(track, workload, entrants, settings.runs)
    medians = track.medians()
    for entrant in (entrant for entrant in entrants if entrant.name in medians):
        row["entrants"][entrant.name] = {
            **medians[entrant.name]._asdict(),
            "walls": [figures.wall for figures in track.runs[entrant.name]],
            "size": sum(file.stat().st_size for file in files_in(paths[entrant.data])),
            "read": reads[entrant.data],
            "peer": entrant.engine.answers and entrant.engine.name != "fastmr",
        }
    if (ours := medians.pop(row["ours"], None)) and not row["faults"]:
        verdicts = (target.judge(ours, medians) for target in workload.targets)
        row["verdicts"] = [verdict for verdict in verdicts if verdict]
    return row


def _run_rounds(track: "_Track", workload: Workload, entrants: list[Entrant], runs: int) -> None:
    """Everyone runs once; then only we and the peers that decide a figure go on."""
    for entrant in entrants:
        track.run(entrant)
    others = track.medians()
    ours = others.pop(entrants[0].name, None)
    if ours is None or track.faults:
        return
    if not workload.solo:
        rivals = {target.rival(others) for target in workload.targets or [Target()]}
        entrants = entrants[:1] + [
            peer for peer in entrants if peer.name in rivals and others[peer.name].wall < SLOW
        ]
    rounds = runs * BRIEF_ROUNDS if ours.wall < BRIEF and runs > 1 else runs
    for _ in range(rounds - 1):
        for entrant in entrants:
            track.run(entrant)


class _Track:
    """Runs entrants in a scratch folder, and holds each one's first output to the earliest."""

    def __init__(self, paths: dict, scratch: Path, scheduler: str, faults: list[str]) -> None:
        self.paths, self.scratch, self.scheduler, self.faults = paths, scratch, scheduler, faults
        self.runs: dict[str, list[Figures]] = {}
        self.references: dict[Path, tuple[str, Path]] = {}

    def run(self, entrant: Entrant) -> None:
        path, into = self.paths[entrant.data], entrant.task.into
        tmp = self.scratch / "tmp"
        out = self.scratch / f"out{into if into.startswith('.') else '.tsv'}"
        remove(out)
        remove(tmp)
        tmp.mkdir()
        task = entrant.task._replace(
            path=str(path),
            files=f"{glob.escape(str(path))}/*" if path.is_dir() else str(path),
            out=str(out),
            tmp=str(tmp),
            cores=CORES,
            scheduler=self.scheduler,
        )
        if task.cold:
            drop_from_cache(path)
        try:
            figures = measure(entrant.engine.command(task), tmp)
        except Crash as crash:
            self.faults.append(f"{entrant.name} failed with {crash}")
            return
        if entrant.engine.answers and entrant.name not in self.runs:
            self._check(entrant.name, path, out)
        self.runs.setdefault(entrant.name, []).append(figures)

    def medians(self) -> dict[str, Figures]:
        """Median times, and the highest peak."""
        medians = {}
        for name, runs in self.runs.items():
            walls, cpus, peaks = zip(*runs, strict=True)
            medians[name] = Figures(statistics.median(walls), statistics.median(cpus), max(peaks))
        return medians

    def _check(self, name: str, path: Path, out: Path) -> None:
        if not out.exists():
            self.faults.append(f"{name} wrote nothing")
        elif path not in self.references:
            kept = out.rename(out.with_stem(f"reference-{len(self.references)}"))
            self.references[path] = name, kept
        else:
            first, reference = self.references[path]
            if found := difference(reference, out):
                self.faults.append(f"{first} and {name} differ at {found}")


def _is_installed(entrant: Entrant, row: Row) -> bool:
    missing = [name for name in entrant.engine.needs if not shutil.which(name, path=SEARCH_PATH)]
    if missing:
        row["notes"].append(f"{entrant.name} left out: install {', '.join(missing)}")
    return not missing


@contextlib.contextmanager
def _cluster(scratch: Path) -> Iterator[str]:
    """Keep a Dask cluster on loopback, outside the timing, and give its address."""
    import dask
    from distributed import LocalCluster

    with (
        dask.config.set(temporary_directory=str(scratch)),
        LocalCluster(
            n_workers=CLUSTER_WORKERS,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            silence_logs=logging.ERROR,
        ) as cluster,
    ):
        yield cluster.scheduler_address
