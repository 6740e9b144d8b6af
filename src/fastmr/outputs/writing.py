"""Write a dataset to one file or to a folder of parts, in the format that its name asks for."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property, partial
from typing import Any, BinaryIO, Protocol

from fastmr import _core
from fastmr.engine.dataset import Dataset
from fastmr.engine.progress import Progress
from fastmr.inputs.decoding import compression_of
from fastmr.inputs.listing import is_url
from fastmr.outputs import destination, staging
from fastmr.outputs.text import Style, Text, csv_header
from fastmr.tuples import NamedTuple

DRAFTS = "_temporary"
MOST_PARTS = 100_000  # Their names have five digits.
STYLES = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".parquet": "parquet"}


class Folder(Protocol):
    def create(self, name: str) -> AbstractContextManager[BinaryIO]: ...

    def drafts(self) -> AbstractContextManager[Folder]:
        """A place where other machines create files. Only those that are accepted stay."""

    def accept(self, draft: str, name: str) -> None: ...


class Target(Protocol):
    """A place for output. Whatever is written appears whole, and only on a clean exit."""

    name: str
    is_shown: bool  # It may reach the terminal, where a progress display would garble it.

    def check(self, folder: bool) -> None: ...
    def file(self) -> AbstractContextManager[BinaryIO]: ...
    def folder(self) -> AbstractContextManager[Folder]: ...


class LocalFolder(NamedTuple):
    path: str

    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        return open(os.path.join(self.path, name), "wb")

    @contextmanager
    def drafts(self) -> Iterator[Folder]:
        os.mkdir(path := os.path.join(self.path, DRAFTS))
        yield LocalFolder(path)
        staging.remove(path)

    def accept(self, draft: str, name: str) -> None:
        os.rename(os.path.join(self.path, DRAFTS, draft), os.path.join(self.path, name))


class LocalTarget:
    def __init__(self, name: str, overwrite: bool) -> None:
        self.name, self._overwrite = name, overwrite
        self.is_shown = name.startswith("/dev/")

    def check(self, folder: bool) -> None:
        destination.check_destination(self.name, folder=folder, overwrite=self._overwrite)

    def file(self) -> AbstractContextManager[BinaryIO]:
        if self.is_shown and sys.stdout:
            sys.stdout.flush()  # What was printed earlier comes first.
        return destination.output_file(self.name, self._overwrite)

    @contextmanager
    def folder(self) -> Iterator[Folder]:
        with destination.output_folder(self.name, self._overwrite) as hidden:
            yield LocalFolder(hidden)


def target_for(path: str, overwrite: bool, storage_options: Mapping[str, Any] | None) -> Target:
    if is_url(path):
        from fastmr.outputs.remote import RemoteTarget

        return RemoteTarget(path, overwrite, storage_options or {})
    return LocalTarget("/dev/stdout" if path == "-" else os.path.expanduser(path), overwrite)


def check_parts(parts: int | None) -> None:
    if parts is not None and (type(parts) is not int or not 1 <= parts <= MOST_PARTS):
        raise ValueError(f"parts must be from 1 to {MOST_PARTS:,}, not {parts!r}")


class Format(NamedTuple):
    style: Style
    compression: str | None
    suffix: str  # What the names of parts end with.

    @classmethod
    def of(cls, name: str, has_values: bool, lines: str | None, raw: bool) -> Format:
        """With `lines`, the keys or the values alone are written, as they are."""
        name = name.rstrip("/").lower()
        compression = compression_of(name)
        suffix = os.path.splitext(name.removesuffix(compression or ""))[1]
        style = Style(STYLES.get(suffix, "raw" if raw else "tsv"), with_value=has_values)
        if lines and style.name != "parquet":
            style = Style("raw", with_key=lines == "keys", with_value=lines == "values")
        elif style.name == "parquet" and (
            compression or lines == "values" or (lines and has_values)
        ):
            raise ValueError("a Parquet file has all columns, and compresses itself")
        return cls(style, compression, (suffix if suffix in STYLES else "") + (compression or ""))


class Writer:
    """Writes ranges of a dataset's records, and counts the bytes."""

    def __init__(
        self, data: Dataset, format: Format, progress: Progress | None = None, heading: Any = None
    ) -> None:
        """Where `data` is one part of a whole, `heading` is that of the whole."""
        self._data, self._format, self._progress = data, format, progress or Progress(False)
        self._given_heading = heading
        self.size = 0

    def write(self, file: BinaryIO, low: bytes = b"", high: bytes | None = None) -> None:
        data, (style, compression, _) = self._data, self._format
        if style.name == "parquet":
            from fastmr.outputs.parquet import write_parquet

            write_parquet(data, lambda: self._heading, file, data.section(low, high))
            self.size += file.tell() if file.seekable() else 0
            return
        text = Text(data, data.sections(low, high), style, self._progress, self._heading)
        blocks: Iterable[Any] = text
        if compression:
            from fastmr.outputs.compression import compressed

            blocks = compressed(text, compression, data.workers, data.settings.memory // 2)
        for block in blocks:
            file.write(block)
            self.size += len(block)
        if not low and high is None:
            data.length = text.pairs

    def write_parts(self, folder: Folder, prefix: str, parts: int) -> None:
        """Unless there is just one part, the dataset must be sorted by part."""
        bounds = {
            f"{prefix}{part:05}{self._format.suffix}": (
                (_core.part_key(part), _core.part_key(part + 1)) if parts > 1 else (b"", None)
            )
            for part in range(parts)
        }
        if self._data.write_parts:
            new_writer = partial(Writer, format=self._format, heading=self._heading)
            self.size += self._data.write_parts(bounds, folder, new_writer, self._progress)
            return
        for name, (low, high) in bounds.items():
            with folder.create(name) as file:
                self.write(file, low, high)

    @cached_property
    def _heading(self) -> Any:
        """What all parts have in common: Parquet's columns, or the bytes that text starts with."""
        style = self._format.style
        if self._given_heading is not None:
            return self._given_heading
        if style.name == "parquet":
            from fastmr.outputs.arrow import Table

            return Table(self._data).columns
        return csv_header(self._data, style) if style.name == "csv" else b""
