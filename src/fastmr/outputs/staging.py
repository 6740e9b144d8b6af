"""Hidden files and folders in which output is prepared, and the removal of abandoned ones.

A job holds a lock on what it stages, and the system drops that lock however the job ends. So
whatever is unlocked was left by kill -9 or a crash, and the next job may remove it. Locks need
not reach across a network, so a name tells which machine made it, and others leave it alone.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def staged(parent: str, *, folder: bool) -> Iterator[tuple[str, int]]:
    """Yield a new hidden path and its descriptor. Whatever has that path afterwards is removed."""
    _remove_abandoned(parent)
    path, fd = _create_locked(parent, folder)
    try:
        yield path, fd
    finally:
        remove(path)
        os.close(fd)


def staging_path(parent: str) -> str:
    return os.path.join(parent, _prefix() + os.urandom(8).hex())


def lock(fd: int) -> None:
    """Mark a file as in use. Where there are no locks, nothing counts as abandoned either."""
    import fcntl

    with suppress(OSError):
        fcntl.flock(fd, fcntl.LOCK_EX)


def remove(path: str) -> None:
    """Remove a staged file or folder, without hiding the error that may have led here."""
    if os.path.isdir(path):
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.unlink(path)


def _prefix() -> str:
    import zlib

    return f".fastmr-staging-{zlib.crc32(os.fsencode(os.uname().nodename)):08x}-"


def _create_locked(parent: str, folder: bool) -> tuple[str, int]:
    """Try again whenever another job removes the new path before it is locked."""
    while True:
        path = staging_path(parent)
        if folder:
            os.mkdir(path)
            try:
                fd = os.open(path, os.O_RDONLY)
            except FileNotFoundError:
                continue
        else:
            fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
        lock(fd)
        if os.path.exists(path):
            return path, fd
        os.close(fd)


def _remove_abandoned(parent: str) -> None:
    prefix = _prefix()
    with suppress(OSError):
        for name in os.listdir(parent):
            if name.startswith(prefix):
                with suppress(OSError):
                    _remove_if_unlocked(os.path.join(parent, name))


def _remove_if_unlocked(path: str) -> None:
    import fcntl

    fd = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(fd).st_uid == os.geteuid():
            remove(path)
    finally:
        os.close(fd)
