"""Input files: made once from a seeded shape, then kept in the data folder."""

import itertools
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from isal import igzip

KB, MB, GB = 10**3, 10**6, 10**9
SEED = 2004
SMALLEST = 2 * KB

Shape = Callable[[np.random.Generator, int], Iterator[bytes]]


class Input(NamedTuple):
    """About `size` bytes of a shape's lines, in one file or spread over a folder of `files`."""

    shape: Shape
    size: int
    suffix: str = ".tsv"
    files: int = 1

    def name(self, scale: float) -> str:
        stem = f"{self.shape.__name__}-{show_size(self.scaled(scale)).replace(' ', '')}"
        return f"{stem}-in-{self.files}" if self.files > 1 else stem + self.suffix

    def scaled(self, scale: float) -> int:
        return max(SMALLEST, round(self.size * scale))

    def make(self, folder: Path, scale: float) -> Path:
        """Return the input's path, generating it first if it is not there."""
        path = folder / self.name(scale)
        if path.exists():
            return path
        size = self.scaled(scale)
        blocks = limited(self.shape(np.random.default_rng(SEED), size), size)
        draft = folder / f".{path.name}"
        remove(draft)
        if self.files > 1:
            _write_folder(draft, b"".join(blocks), self.files, self.suffix)
        else:
            with (igzip.open if path.suffix == ".gz" else open)(draft, "wb") as file:
                file.writelines(blocks)
        return draft.rename(path)


class OwnFile(NamedTuple):
    """A user's file, standing in for an `Input`."""

    path: Path

    def name(self, scale: float) -> str:
        return self.path.name

    def make(self, folder: Path, scale: float) -> Path:
        return self.path


def show_size(size: int) -> str:
    unit, name = next(u for u in ((GB, "GB"), (MB, "MB"), (KB, "KB"), (0, "B")) if size >= u[0])
    return f"{round(size / max(unit, 1), 1):g} {name}"


def files_in(path: Path) -> list[Path]:
    return sorted(path.iterdir()) if path.is_dir() else [path]


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def limited(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Pass blocks on, up to the end of the line that reaches `size`."""
    for block in blocks:
        if len(block) >= size:
            yield block[: block.index(b"\n", size - 1) + 1]
            return
        size -= len(block)
        yield block


def _write_folder(folder: Path, text: bytes, files: int, suffix: str) -> None:
    folder.mkdir()
    ends = {text.index(b"\n", len(text) * n // files - 1) + 1 for n in range(1, files + 1)}
    for number, (start, end) in enumerate(itertools.pairwise([0, *sorted(ends)])):
        (folder / f"{number:05}{suffix}").write_bytes(text[start:end])
