"""Every call that differs between Linux and macOS."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

LINUX = sys.platform == "linux"
CGROUP_ROOT = "/sys/fs/cgroup"
DISK_TMP = "/var/tmp"
PIPE_SIZE = 1 << 20  # The most that Linux grants without privileges, by default.
PARENT_POLL_SECONDS = 0.1
THREAD_STACK, THREAD_HEAP = 8 << 20, 64 << 20  # What glibc reserves, though it touches little.

# What a file system answers when it lacks a feature.
UNSUPPORTED = (errno.EOPNOTSUPP, errno.ENOTSUP, errno.ENOSYS, errno.EINVAL)

# From the systems' C headers.
AT_FDCWD = -100
PR_SET_PDEATHSIG = 1
RENAME_EXCHANGE = 2  # macOS calls it RENAME_SWAP.


def usable_processors() -> int:
    """Count the processors that this process may use, a container's quota included."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    count = len(os.sched_getaffinity(0))
    for group, unified in _control_groups("cpu"):
        if unified:
            quota, _, period = _read(f"{group}/cpu.max").partition(" ")
        else:
            quota, period = _read(f"{group}/cpu.cfs_quota_us"), _read(f"{group}/cpu.cfs_period_us")
        if quota.isdigit() and period.isdigit():
            count = min(count, -(-int(quota) // int(period)))
    return count


def free_memory() -> int:
    """Count the bytes that this process could still use. File cache counts as free."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    if LINUX:
        machine = _statistic(_read("/proc/meminfo"), "MemAvailable:") * 1024
    else:
        machine = total * _macos_percent_free() // 100
    limits = [room for room, _ in _room_in_limits()]
    return max(0, min([machine or total, *_room_in_containers(total), *limits]))


def affordable_threads() -> int:
    """Count the threads whose reservations fit into a quarter of what ulimit leaves."""
    return min((room // 4 // cost for room, cost in _room_in_limits()), default=sys.maxsize)


def trim_heap() -> None:
    """Give back freed memory, of which glibc keeps the largest blocks that each thread has had."""
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(ctypes.c_size_t())


def descriptors() -> int:
    """Say how many files this process may have open."""
    limit = os.sysconf("SC_OPEN_MAX")
    return limit if limit > 0 else sys.maxsize


def default_tmp() -> str:
    """Name the folder for spills, which would be pointless in RAM."""
    folder = os.environ.get("TMPDIR") or "/tmp"
    if _is_in_ram(folder) and os.access(DISK_TMP, os.W_OK) and not _is_in_ram(DISK_TMP):
        return DISK_TMP
    return folder


def anonymous_file(folder: str) -> int:
    """Open a file with no name, for reading and writing. It lasts as long as the descriptor."""
    fd = _open_unnamed(folder, 0o600)
    if fd is None:
        path = os.path.join(folder, f".fastmr-{os.urandom(8).hex()}")
        fd = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        os.unlink(path)
    return fd


def nameable_file(folder: str) -> int | None:
    """Open a file with no name until `give_name`, or return None where that cannot be done."""
    return _open_unnamed(folder, 0o666) if os.path.isdir("/proc/self/fd") else None


def give_name(fd: int, path: str) -> None:
    """Link a `nameable_file` into a folder. Raises FileExistsError rather than replace."""
    # The path is absolute, so src_dir_fd only makes Python call linkat, which follows links.
    os.link(f"/proc/self/fd/{fd}", path, src_dir_fd=fd, follow_symlinks=True)


def exchange(one: str, other: str) -> bool:
    """Swap two paths in one step. Return False where the file system cannot."""
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    first, second = os.fsencode(one), os.fsencode(other)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(first, second, RENAME_EXCHANGE)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in UNSUPPORTED:
        raise OSError(code, os.strerror(code), other)
    return not failed


def widen_pipe(fd: int) -> bool:
    """Let a pipe hold PIPE_SIZE, so that its ends wait less for each other. False if refused."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, PIPE_SIZE)
            return True
    return False


def die_with_parent(parent_pid: int) -> None:
    """Make this worker process end when its parent does, even by kill -9.

    Linux watches the parent's *thread* that started the worker, so that thread must last.
    """
    if LINUX:
        import ctypes
        import signal

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        if os.getppid() != parent_pid:  # It died before the request.
            os._exit(1)
    else:
        import threading

        threading.Thread(target=_watch_parent, args=(parent_pid,), daemon=True).start()


def _watch_parent(parent_pid: int) -> None:
    import time

    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)


def _open_unnamed(folder: str, mode: int) -> int | None:
    if sys.platform != "linux":
        return None
    try:
        return os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    except OSError as error:
        if error.errno in (*UNSUPPORTED, errno.EISDIR):
            return None
        raise


def _read(path: str) -> str:
    """Return a kernel file's text, or "" on a system without it."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).strip()
    except OSError:
        return ""


def _statistic(table: str, name: str) -> int:
    words = table.split()
    return int(words[words.index(name) + 1]) if name in words else 0


def _control_groups(controller: str) -> Iterator[tuple[str, bool]]:
    """Yield the folders of this process's group and its ancestors, and if they are version 2."""
    paths = dict(line.split(":", 2)[1:] for line in _read("/proc/self/cgroup").splitlines())
    version_1 = [names for names in paths if controller in names.split(",")]
    root = f"{CGROUP_ROOT}/{controller}" if version_1 else CGROUP_ROOT
    steps = paths.get(version_1[0] if version_1 else "", "").rstrip("/").split("/")
    for depth in range(len(steps), 0, -1):
        yield root + "/".join(steps[:depth]), not version_1


def _room_in_containers(total: int) -> Iterator[int]:
    for group, unified in _control_groups("memory"):
        for name in ("max", "high") if unified else ("limit_in_bytes",):
            limit = _read(f"{group}/memory.{name}")
            if limit.isdigit() and int(limit) < total:
                yield int(limit) - _memory_held(group, unified)


def _memory_held(group: str, unified: bool) -> int:
    usage, prefix = ("current", "") if unified else ("usage_in_bytes", "total_")
    table = _read(f"{group}/memory.stat")
    cached = sum(_statistic(table, prefix + name) for name in ("active_file", "inactive_file"))
    return max(0, int(_read(f"{group}/memory.{usage}") or 0) - cached)


def _room_in_limits() -> Iterator[tuple[int, int]]:
    """Yield the bytes left under each ulimit on memory, and how many of them a thread reserves."""
    import resource

    for kind, statm_column, thread in (
        (resource.RLIMIT_AS, 0, THREAD_STACK + THREAD_HEAP),
        (resource.RLIMIT_DATA, 5, THREAD_STACK),
    ):
        limit = resource.getrlimit(kind)[0]
        if limit != resource.RLIM_INFINITY:
            pages = _read("/proc/self/statm").split()
            used = int(pages[statm_column]) * os.sysconf("SC_PAGE_SIZE") if pages else 0
            yield limit - used, thread


def _macos_percent_free() -> int:
    import ctypes

    percent = ctypes.c_int()
    size = ctypes.c_size_t(ctypes.sizeof(percent))
    output = ctypes.byref(percent), ctypes.byref(size)
    ctypes.CDLL(None).sysctlbyname(b"kern.memorystatus_level", *output, None, ctypes.c_size_t())
    return percent.value


def _is_in_ram(folder: str) -> bool:
    return os.path.isdir(folder) and _is_ram_device(os.stat(folder).st_dev)


@cache
def _is_ram_device(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    return any(
        mount.split()[2] == number and mount.partition(" - ")[2].startswith(("tmpfs ", "ramfs "))
        for mount in _read("/proc/self/mountinfo").splitlines()
    )
