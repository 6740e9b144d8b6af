"""All or nothing: local output appears whole, under its final name, and only on success."""

from __future__ import annotations

import errno
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from fastmr import system
from fastmr.errors import FastmrError, excerpt, harmless
from fastmr.outputs import staging

BUFFER_SIZE = 1 << 16
MAX_LINKS = 40
SUCCESS_MARKER = "_SUCCESS"
JOB_FILE = r"\.?(?:part-(?:[a-z]-)?\d.*|_SUCCESS(?:\.crc)?)"


def check_destination(path: str, *, folder: bool, overwrite: bool) -> None:
    """Raise FastmrError for an output that could not be written, before any work is spent on it."""
    if not path:
        raise FastmrError("the output path is empty; give a name")
    with _explained(path):
        if not folder and _is_stream(path):
            return
        if not folder and path.endswith(os.sep):
            raise refusal(path, "names a folder; give a file's name, or parts (--parts)")
        target = os.path.realpath(path)
        if existing := _status(path):
            with suppress(FileNotFoundError):  # Another job is replacing it.
                _check_replaceable(path, target, existing, folder)
                if not overwrite:
                    raise exists_already(path)
                _check_access(target, os.W_OK)
        _check_access(_nearest_folder(target), os.W_OK | os.X_OK)


@contextmanager
def output_file(path: str, overwrite: bool) -> Iterator[BinaryIO]:
    """Yield a file that is published on a clean exit. Devices and pipes are written directly."""
    check_destination(path, folder=False, overwrite=overwrite)
    with _explained(path):
        opened = _stream(path) if _is_stream(path) else _new_file(path, overwrite)
        with opened as fd, _buffered(fd) as file:
            yield file


@contextmanager
def output_folder(path: str, overwrite: bool) -> Iterator[str]:
    """Yield a hidden folder to fill. On a clean exit it gets _SUCCESS and the final name."""
    check_destination(path, folder=True, overwrite=overwrite)
    target = os.path.realpath(path)
    with _explained(path), staging.staged(_nearest_folder(target), folder=True) as (hidden, fd):
        _keep_permissions(target, fd)
        yield hidden
        with open(os.path.join(hidden, SUCCESS_MARKER), "wb"):
            pass
        for name in os.listdir(hidden):
            _keep_file_mode(os.path.join(target, name), os.path.join(hidden, name))
        os.makedirs(os.path.dirname(target), exist_ok=True)
        while not _rename_folder(hidden, target):
            check_destination(path, folder=True, overwrite=overwrite)
            if not overwrite:
                raise exists_already(path)
            if _replace_folder(hidden, target):
                break


@contextmanager
def _buffered(fd: int) -> Iterator[BinaryIO]:
    # A descriptor of its own, so that an error that shows only at close comes before publishing.
    with io.BufferedWriter(io.FileIO(os.dup(fd), "w"), BUFFER_SIZE) as file:
        try:
            yield file
        except BaseException:
            with suppress(OSError):
                file.raw.close()  # Drops the buffer: flushing it could block, or fail again.
            raise


@contextmanager
def _stream(path: str) -> Iterator[int]:
    own = _own_descriptor(path)
    fd = os.open(path, os.O_WRONLY | os.O_NOCTTY) if own is None else os.dup(own)
    try:
        yield fd
    finally:
        os.close(fd)


@contextmanager
def _new_file(path: str, overwrite: bool) -> Iterator[int]:
    target = os.path.realpath(path)
    with _unpublished_file(_nearest_folder(target)) as (hidden, fd):
        _keep_permissions(target, fd)
        yield fd
        os.makedirs(os.path.dirname(target), exist_ok=True)
        try:
            if hidden:
                _publish_hidden(hidden, target, overwrite)
            else:
                _publish_unnamed(fd, target, overwrite)
        except FileExistsError:
            raise exists_already(path) from None


@contextmanager
def _unpublished_file(parent: str) -> Iterator[tuple[str | None, int]]:
    """Prefer a file with no name, of which even kill -9 leaves nothing."""
    fd = system.nameable_file(parent)
    if fd is None:
        with staging.staged(parent, folder=False) as named:
            yield named
        return
    try:
        yield None, fd
    finally:
        os.close(fd)


def _publish_unnamed(fd: int, target: str, overwrite: bool) -> None:
    if not (overwrite and os.path.lexists(target)):
        try:
            return system.give_name(fd, target)
        except FileExistsError:
            if not overwrite:
                raise
    hidden = staging.staging_path(os.path.dirname(target))
    staging.lock(fd)
    try:
        system.give_name(fd, hidden)
        os.replace(hidden, target)
    finally:
        staging.remove(hidden)


def _publish_hidden(hidden: str, target: str, overwrite: bool) -> None:
    if not overwrite:
        try:
            return os.link(hidden, target)
        except OSError as error:
            if error.errno not in (*system.UNSUPPORTED, errno.EPERM):
                raise
        # With no hard links, as on FAT, an empty file claims the name against other jobs.
        os.close(os.open(target, os.O_CREAT | os.O_EXCL, 0o666))
    os.replace(hidden, target)


def _rename_folder(hidden: str, target: str) -> bool:
    """Return False if the name is taken. A job's folder is never empty, so one job wins."""
    try:
        os.rename(hidden, target)
    except OSError as error:
        if error.errno in (errno.ENOTEMPTY, errno.EEXIST):
            return False
        raise
    return True


def _replace_folder(hidden: str, target: str) -> bool:
    """Leave the old output at `hidden` or nowhere. Return False if another job came between."""
    if system.exchange(hidden, target):
        return True
    # Not a staging name: after a kill between the renames, this is the only whole output.
    aside = os.path.join(os.path.dirname(target), f".fastmr-replaced-{os.urandom(8).hex()}")
    try:
        os.rename(target, aside)
    except FileNotFoundError:
        return False
    try:
        replaced = _rename_folder(hidden, target)
    except BaseException:
        os.rename(aside, target)
        raise
    staging.remove(aside)
    return replaced


def _keep_permissions(target: str, fd: int) -> None:
    """Copy the old output's owner and mode, as far as the user and the file system allow."""
    if old := _status(target):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with suppress(OSError):
                os.fchown(fd, owner, group)
        if os.fstat(fd).st_mode != old.st_mode:
            os.fchmod(fd, stat.S_IMODE(old.st_mode))


def _keep_file_mode(old_path: str, new_path: str) -> None:
    if (old := _status(old_path)) and old.st_mode != os.stat(new_path).st_mode:
        os.chmod(new_path, stat.S_IMODE(old.st_mode))


def _check_replaceable(path: str, target: str, existing: os.stat_result, folder: bool) -> None:
    if not stat.S_ISDIR(existing.st_mode):
        if folder:
            raise refusal(path, "is not a folder, so it cannot hold parts; give another name")
        return
    if not folder:
        raise refusal(path, "is a folder; give a file's name, or parts (--parts)")
    if os.path.ismount(target) or os.path.samestat(existing, os.stat(os.curdir)):
        raise refusal(path, "is a mount point or the current folder; name a folder inside it")
    with os.scandir(target) as entries:
        foreign = [e.name for e in entries if e.is_dir() or not re.fullmatch(JOB_FILE, e.name)]
    if foreign:
        raise refusal(
            path, f"holds {excerpt(min(foreign))}, which is not a job's output; give another name"
        )


def _check_access(path: str, mode: int) -> None:
    # Where two jobs replace one folder, it may be away for a moment.
    if not os.access(path, mode) and os.stat(path) and not os.access(path, mode):
        raise OSError(errno.EACCES, f"{harmless(path)} is not writable")


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _nearest_folder(target: str) -> str:
    """Find where to stage, since missing parents are created only on success."""
    parent = os.path.dirname(target)
    return parent if os.path.exists(parent) else _nearest_folder(parent)


def _is_stream(path: str) -> bool:
    existing = _status(path)
    if existing is None or stat.S_ISDIR(existing.st_mode):
        return False
    return not stat.S_ISREG(existing.st_mode) or _own_descriptor(path) is not None


def _own_descriptor(path: str) -> int | None:
    """Recognise /dev/stdout and its like, which may lead to a file opened for appending."""
    for _ in range(MAX_LINKS):
        parent, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(parent) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(parent, os.readlink(path))
    return None


@contextmanager
def _explained(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        folder = harmless(os.path.dirname(os.path.realpath(path)))
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        raise FastmrError(
            f"cannot write {harmless(path)} in the folder {folder}: {error.strerror or error}; "
            f"{'free some space there, or ' if full else ''}choose another place"
        ) from error


def refusal(path: str, problem: str) -> FastmrError:
    return FastmrError(f"the output {harmless(path)} {problem}")


def exists_already(path: str) -> FastmrError:
    return refusal(path, "already exists; give overwrite (--overwrite) to replace it")
