"""Output behind a URL. No partial file is ever published, and a folder's _SUCCESS comes last."""

from __future__ import annotations

import io
import os
import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, BinaryIO, cast

from fastmr import threads
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.inputs.storage import Storage
from fastmr.outputs.destination import JOB_FILE, SUCCESS_MARKER, exists_already, refusal

STAGING = "_temporary"  # Readers of Hadoop's folders pass over it.
REQUESTS = 16
FIRST_BLOCK = 8 << 20
BLOCK_GROWTH = 500  # S3 takes 10,000 blocks at most, so later ones are this share of the file.


class RemoteTarget:
    is_shown = False

    def __init__(self, url: str, overwrite: bool, options: Mapping[str, Any]) -> None:
        self._storage, self._overwrite = Storage(url, options), overwrite
        self.name = self._storage.name

    def check(self, folder: bool) -> None:
        self._earlier(folder)

    @contextmanager
    def file(self) -> Iterator[BinaryIO]:
        storage = self._storage
        self.check(folder=False)
        if storage.is_object_store:
            with _upload(storage, storage.path) as file:
                yield file
                self.check(folder=False)
            return
        staged = posixpath.join(posixpath.dirname(storage.path), f".fastmr-{_unique()}")
        try:
            with _upload(storage, staged) as file:
                yield file
            self.check(folder=False)
            with _writing(storage):
                _move(storage, staged, storage.path)
        finally:
            with suppress(Exception):
                storage.system.rm_file(staged)

    @contextmanager
    def folder(self) -> Iterator[RemoteFolder]:
        storage = self._storage
        self.check(folder=True)
        root = storage.path.rstrip("/")
        staging = f"{root}/{STAGING}/{_unique()}"
        try:
            yield (folder := RemoteFolder(storage, staging))
            with _writing(storage):
                self._publish(root, folder.staged)
        except BaseException:
            with suppress(Exception):
                _remove(storage, staging)
                if not storage.is_object_store:  # These fail unless they are empty.
                    storage.system.rmdir(f"{root}/{STAGING}")
                    storage.system.rmdir(root)
            raise

    def _publish(self, root: str, staged: dict[str, str]) -> None:
        storage, earlier = self._storage, self._earlier(folder=True)
        if SUCCESS_MARKER in earlier:
            storage.system.rm_file(f"{root}/{SUCCESS_MARKER}")
        _each(storage, lambda name: _move(storage, staged[name], f"{root}/{name}"), list(staged))
        stale = [f"{root}/{name}" for name in earlier - staged.keys() - {SUCCESS_MARKER}]
        _each(storage, storage.system.rm_file, stale)
        _remove(storage, f"{root}/{STAGING}")
        with _upload(storage, f"{root}/{SUCCESS_MARKER}"):
            pass

    def _earlier(self, folder: bool) -> set[str]:
        """The names in an output folder that is to be replaced. Refuses what may not be."""
        storage = self._storage
        if storage.is_web:
            raise refusal(self.name, "is on a web server, which can only be read")
        if not folder and self.name.endswith("/"):
            raise refusal(self.name, "names a folder; give a file's name, or parts (--parts)")
        with _writing(storage):
            if (info := storage.info(storage.path)) is None:
                self._check_bucket()
                return set()
            if info["type"] != "directory" and folder:
                raise refusal(self.name, "is not a folder, so it cannot hold parts")
            if info["type"] == "directory" and not folder:
                raise refusal(self.name, "is a folder; give a file's name, or parts (--parts)")
            paths = storage.system.ls(storage.path, detail=False) if folder else []
        root = storage.path.rstrip("/")
        names = {posixpath.basename(p.rstrip("/")) for p in paths if p.rstrip("/") != root}
        names.discard(STAGING)
        if foreign := [name for name in names if not re.fullmatch(JOB_FILE, name)]:
            problem = f"holds {excerpt(min(foreign))}, which is not a job's output"
            raise refusal(self.name, f"{problem}; give another name")
        if (names or not folder) and not self._overwrite:
            raise exists_already(self.name)
        return names

    def _check_bucket(self) -> None:
        storage = self._storage
        with suppress(PermissionError):  # One may be allowed to write there and no more.
            if storage.is_object_store and not storage.info(storage.path.partition("/")[0]):
                raise refusal(self.name, "is in a bucket that does not exist")


class RemoteFolder:
    """Files wait below `path` until all are complete. `staged` says where each one is."""

    def __init__(self, storage: Storage, path: str) -> None:
        self._storage, self._path = storage, path
        self.staged: dict[str, str] = {}

    def create(self, name: str) -> AbstractContextManager[BinaryIO]:
        self.staged[name] = f"{self._path}/{name}"
        return _upload(self._storage, self.staged[name])

    @contextmanager
    def drafts(self) -> Iterator[RemoteFolder]:
        yield RemoteFolder(self._storage, self._path)

    def accept(self, draft: str, name: str) -> None:
        self.staged[name] = f"{self._path}/{draft}"


class _Upload(io.RawIOBase):
    def __init__(self, storage: Storage, file: Any) -> None:
        self._storage, self._file, self._size = storage, file, 0
        self._grows = not getattr(storage.system, "fixed_upload_size", True)

    def write(self, data: Any) -> int:
        with _writing(self._storage), memoryview(data) as view:
            self._file.write(view)
            self._size += view.nbytes
            if self._grows:
                self._file.blocksize = max(FIRST_BLOCK, self._size // BLOCK_GROWTH)
            return view.nbytes

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True  # So far as `tell` goes.

    def tell(self) -> int:
        return self._size


@contextmanager
def _upload(storage: Storage, path: str) -> Iterator[BinaryIO]:
    with _writing(storage):
        if not storage.is_object_store:
            storage.system.makedirs(posixpath.dirname(path), exist_ok=True)
        file = storage.system.open(path, "wb")
    try:
        yield cast("BinaryIO", _Upload(storage, file))
        with _writing(storage):
            file.close()
    except BaseException:
        with suppress(Exception):
            if storage.is_object_store:  # Closing would publish what there is.
                file.closed = True
                file.discard()
            file.close()
        raise


def _move(storage: Storage, staged: str, path: str) -> None:
    if storage.is_object_store:
        storage.system.cp_file(staged, path)
        storage.system.rm_file(staged)
        return
    if storage.info(path):  # HDFS renames onto no file.
        storage.system.rm_file(path)
    storage.system.mv(staged, path)


def _remove(storage: Storage, folder: str) -> None:
    """fsspec's own `rm` would take the name for a glob."""
    storage.system.invalidate_cache()
    found = storage.system.find(folder, withdirs=not storage.is_object_store, detail=True)
    folders = {path for path, info in found.items() if info["type"] == "directory"}
    _each(storage, storage.system.rm_file, list(found.keys() - folders))
    for path in sorted(folders, reverse=True):
        storage.system.rmdir(path)


def _each(storage: Storage, request: Callable[[str], None], names: list[str]) -> None:
    threads.each(request, names, REQUESTS if storage.is_object_store else 1)


def _writing(storage: Storage) -> AbstractContextManager[None]:
    name = harmless(storage.name)
    return storage.explained(lambda reason: FastmrError(f"cannot write {name}: {reason}"))


def _unique() -> str:
    return os.urandom(8).hex()
