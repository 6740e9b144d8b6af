"""Input behind a URL: list it, and read it in ranges that are fetched ahead."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from fnmatch import fnmatchcase
from typing import Any, BinaryIO, cast
from urllib.parse import urlsplit

from fastmr import _core, system, threads
from fastmr.errors import InputError
from fastmr.inputs.decoding import compression_of
from fastmr.inputs.files import File
from fastmr.inputs.listing import JOB_MARKERS, is_url
from fastmr.inputs.splits import Rules, Source, Split
from fastmr.inputs.storage import Storage, shown
from fastmr.inputs.streams import Stream

REQUESTS = 8  # at once, for one file
SMALLEST_REQUEST = 64 << 10
USUAL_REQUEST = 1 << 20  # Where no budget is known.
LARGEST_REQUEST = 8 << 20
# What stores call the thing that changes with an object's contents, the most telling first.
VERSIONS = (
    *("ETag", "etag", "generation", "Content-MD5", "Digest"),
    *("mtime", "modificationTime", "Last-Modified", "last_modified", "created"),
)

Info = dict[str, Any]


def list_remote(url: str, options: Mapping[str, Any], output: str | None) -> list[Source]:
    """The rules are those of local paths. Folders and globs never yield `output`."""
    storage = Storage(url, options)
    with _reading(storage, storage.name):
        path, is_pattern = storage.path, _has_wildcard(storage)
        # A web server may answer to any name, and its folders are pages.
        is_index = storage.is_web and (is_pattern or path.endswith("/"))
        info = None if is_index else storage.info(path)
        if info and info["type"] != "directory":
            return [_source(storage, path, info, storage.name)]
        storage.system.invalidate_cache()
        if is_pattern and not info:
            found = _matches(storage)
        elif not (found := _below(storage, path) if info or is_index else {}) and not info:
            raise InputError("no such file or folder", storage.name)
        if output and is_url(output) and output.startswith(f"{storage.protocol}:"):
            own = Storage(output, options).path.rstrip("/") + "/"
            found = {name: info for name, info in found.items() if not f"{name}/".startswith(own)}

        def source(name: str) -> Source:
            # Other listings lack sizes, or give times in another form than later checks get.
            info = found[name] if storage.is_object_store else storage.system.info(name)
            return _source(storage, name, info, shown(storage.system.unstrip_protocol(name)))

        names = sorted(found, key=lambda name: name.split("/"))
        return threads.each(source, names, REQUESTS if storage.is_web else 1)


def _has_wildcard(storage: Storage) -> bool:
    path = urlsplit(storage.path).path if storage.is_web else storage.path
    return any(wildcard in path for wildcard in "*?[")


def _below(storage: Storage, folder: str) -> dict[str, Info]:
    found = storage.system.find(folder, detail=True)
    return {
        path: info
        for path, info in found.items()
        if not path.endswith("/")  # Consoles of object stores make such keys to show folders.
        and not any(
            step.startswith(".") or step in JOB_MARKERS
            for step in path.removeprefix(folder).split("/")
        )
    }


def _matches(storage: Storage) -> dict[str, Info]:
    steps = storage.path.split("/")
    dotted = [step for step in steps if step.startswith(".")]
    matches = storage.system.glob(storage.path, detail=True)
    if not matches:
        raise InputError("no file matches this pattern", storage.name)
    found: dict[str, Info] = {}
    for path, info in matches.items():
        matched = set(path.split("/")) - set(steps)
        hidden = any(
            step.startswith(".") and not any(fnmatchcase(step, wanted) for wanted in dotted)
            for step in matched
        )
        if hidden or not matched.isdisjoint(JOB_MARKERS):
            continue
        if info["type"] == "directory":
            found |= _below(storage, path)
        elif not path.endswith("/"):
            found[path] = info
    return found


def _source(storage: Storage, path: str, info: Info, name: str) -> Source:
    if storage.is_web and not _serves_ranges(storage, path, info):
        return Download(storage, path, name)
    return RemoteFile(storage, path, name, info)


def _serves_ranges(storage: Storage, path: str, info: Info) -> bool:
    """Servers need not announce ranges, so ask for one."""
    if (info.get("size") or 0) < 2 or not info.get("partial", True):
        return False
    with storage.system.open(path, cache_type="none", size=info["size"]) as file:
        file.seek(1)
        try:
            return len(file.read(1)) == 1
        except ValueError:
            return False


def _reading(storage: Storage, name: str) -> AbstractContextManager[None]:
    return storage.explained(lambda reason: InputError(f"cannot read it: {reason}", name))


def _version(info: Info) -> object:
    return info["size"], next((info[name] for name in VERSIONS if info.get(name)), None)


class RemoteFile(File):
    """One machine reads it from start to end. A cluster's workers each read some `window`s."""

    read_at_once = REQUESTS

    def __init__(self, storage: Storage, path: str, name: str, info: Info) -> None:
        self._storage, self._path, self._version = storage, path, _version(info)
        self.name, self.size, self.compression = name, int(info["size"]), compression_of(name)
        self.identity = name, self._version

    def fetch(self, start: int, stop: int) -> bytes:
        if start >= stop:  # Stores disagree about an empty range.
            return b""
        with _reading(self._storage, self.name):
            try:
                data: bytes = self._storage.system.cat_file(self._path, start=start, end=stop)
            finally:
                # If it is the listed version after the read, it was that during the read.
                now = self._storage.info(self._path)
                if now is None or _version(now) != self._version:
                    raise InputError(
                        "the object was replaced or removed while it was being read; "
                        "run the job again, or on a copy",
                        self.name,
                    )
            if len(data) != stop - start:
                raise EOFError(f"the server sent {len(data):,} bytes of {stop - start:,}")
        return data

    def window(self, start: int, stop: int) -> _core.Chunk:
        return _core.Chunk.of(self.fetch(start, stop))

    def open(self) -> AbstractContextManager[BinaryIO]:
        return _InRanges(self, USUAL_REQUEST).open()

    def splits(self, number: int, rules: Rules) -> Iterator[Split]:
        # Each processor may be reading a file, and all of them have an eighth of the memory.
        affordable = rules.longest // (REQUESTS * system.usable_processors())
        request = max(SMALLEST_REQUEST, min(affordable, LARGEST_REQUEST))
        return _InRanges(self, request).splits(number, rules)


class _InRanges(Stream):
    def __init__(self, file: RemoteFile, request: int) -> None:
        self._file, self._request = file, request
        self.name, self.compression = file.name, file.compression
        self._rest = memoryview(b"")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        file, request = self._file, self._request
        starts = range(0, file.size, request)
        self._blocks = threads.ahead(
            lambda start: [file.fetch(start, min(start + request, file.size))],
            starts,
            min(len(starts), REQUESTS),
            2,
        )
        with closing(self._blocks):
            yield cast("BinaryIO", self)

    def read(self, size: int) -> bytes:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        data, self._rest = self._rest[:size], self._rest[size:]
        return bytes(data)


class Download(Stream):
    """A web server's answer to one request, where it knows no ranges."""

    def __init__(self, storage: Storage, path: str, name: str) -> None:
        self._storage, self._path = storage, path
        self.name, self.compression = name, compression_of(name)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with _reading(self._storage, self.name):
            file = self._storage.system.open(self._path, block_size=0)
        with file:
            yield cast("BinaryIO", _Explained(file, self._storage, self.name))


class _Explained:
    def __init__(self, file: BinaryIO, storage: Storage, name: str) -> None:
        self._file, self._storage, self._name = file, storage, name

    def read(self, size: int) -> bytes:
        with _reading(self._storage, self._name):
            return self._file.read(size)
