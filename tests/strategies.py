"""What the property tests share: ways to run a job, and text that crosses the kernels' borders."""

import io
import re
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

from hypothesis import strategies as st

import fastmr as fm
from fastmr import _core

BORDERS = (8, 16, 64, 2048, 4096)  # Words, short keys, blocks and windows.
MOST_SPLITS = 100

LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])


class Engine(NamedTuple):
    """One way to run a job. Every way must give the same answer."""

    workers: int = 1
    split_size: int | None = None
    instruction_set: str = _core.instruction_sets()[-1]
    streamed: bool = False

    def run(self, job, content, name="input.txt", **options):
        data = content.encode() if isinstance(content, str) else content
        split_size = self.split_size and max(self.split_size, len(data) // MOST_SPLITS)
        _core.use_instruction_set(self.instruction_set)
        try:
            with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
                warnings.simplefilter("ignore", fm.FastmrWarning)
                if self.streamed:
                    source = io.BytesIO(data)
                    source.name = name
                else:
                    source = Path(folder, name)
                    source.write_bytes(data)
                return job.run(source, workers=self.workers, split_size=split_size, **options)
        finally:
            _core.use_instruction_set(_core.instruction_sets()[-1])


engines = st.builds(
    Engine,
    workers=st.sampled_from([1, 2, 3]),
    split_size=st.sampled_from([None, None, 1, 2, 3, 7, 64, 1000, 4096, 5000]),
    instruction_set=st.sampled_from(_core.instruction_sets()),
    streamed=st.booleans(),
)

lengths = st.builds(int.__add__, st.sampled_from(BORDERS), st.integers(-8, 3))


@st.composite
def mixes(draw, items, min_size=0):
    """Lists of a few drawn items, often shuffled into one that is long enough to fill windows."""
    drawn = draw(st.lists(items, min_size=min_size, max_size=25))
    count = draw(st.sampled_from([0, 0, 100, 1500]))
    if not drawn or not count:
        return drawn
    weights = [1 / (1 + len(repr(item)) // 40) for item in drawn]
    return draw(st.randoms(use_true_random=True)).choices(drawn, weights, k=count)


def texts(atoms):
    """Text of these atoms and of line ends, which fillers move up to each border."""
    fillers = st.builds(str.__mul__, st.sampled_from("x "), lengths)
    atom = st.sampled_from(atoms)
    return mixes(st.one_of(atom, atom, atom, LINE_ENDS, fillers)).map("".join)


def lines_of(text):
    lines = re.split("\r\n|\r|\n", text)
    return lines if lines[-1] else lines[:-1]


def spelled(pairs):
    """Pairs as text, so that a comparison tells 1 from 1.0."""
    return list(map(repr, pairs))
