"""What a workload should reach. A target judges our figures against the other entrants'."""

from typing import NamedTuple

from .measure import Figures

Others = dict[str, Figures]

OVERHEAD = 64  # MiB that the budget's promise allows beyond `memory`.
INTERPRETER = 24  # MiB allowed for each Python worker.


class Verdict(NamedTuple):
    text: str
    met: bool


class Target:
    """Is set against the fastest of some peers: all of them, unless they are named."""

    def __init__(self, bound: float = 0, *peers: str) -> None:
        self.bound, self.peers = bound, peers

    def rival(self, others: Others) -> str | None:
        names = [name for name in others if name in self.peers or not self.peers]
        return min(names, key=lambda name: others[name].wall, default=None)

    def judge(self, ours: Figures, others: Others) -> Verdict | None:
        name = self.rival(others)
        return self.against(ours, name, others[name]) if name else None

    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        raise NotImplementedError


class Faster(Target):
    """The peer takes at least `bound` times as long."""

    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        ratio = theirs.wall / ours.wall
        named = f" {name} ({ratio:.2f}x)" if self.peers else ""
        return Verdict(f"{self.bound:g}x{named}", ratio >= self.bound)


class Lighter(Target):
    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        return Verdict("less memory", ours.peak < theirs.peak)


class Adds(Target):
    """We take at most `bound` seconds longer."""

    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        added = ours.wall - theirs.wall
        return Verdict(
            f"adds under {self.bound * 1e3:g} ms ({added * 1e3:.0f})", added < self.bound
        )


class Grows(Target):
    """We take at most `bound` times as long."""

    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        ratio = ours.wall / theirs.wall
        return Verdict(f"at most {self.bound:g}x {name} ({ratio:.2f}x)", ratio <= self.bound)


class Serial(Target):
    """Amdahl's serial fraction, from our two workers and the peer's one, is under `bound`."""

    def against(self, ours: Figures, name: str, theirs: Figures) -> Verdict:
        fraction = 2 * ours.wall / theirs.wall - 1
        return Verdict(f"serial under {self.bound:.0%} ({fraction:.1%})", fraction < self.bound)


class Idle(Target):
    """Of our two workers' processor time, less than `bound` passes while one core is idle."""

    def judge(self, ours: Figures, others: Others) -> Verdict:
        seconds = 2 * ours.wall - ours.cpu
        text = f"alone under {self.bound:.0%} ({seconds / ours.cpu:.1%}, {seconds * 1e3:.0f} ms)"
        return Verdict(text, seconds < self.bound * ours.cpu)


class Peak(Target):
    """We hold at most `bound` MiB."""

    def judge(self, ours: Figures, others: Others) -> Verdict:
        return Verdict(f"within {self.bound:g} MiB", ours.peak <= self.bound)
