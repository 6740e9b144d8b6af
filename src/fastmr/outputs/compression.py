"""Compress text in parallel, as members of one size, so that its bytes never vary."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from fastmr import threads

MEMBER_SIZE = 1 << 20
GZIP_LEVEL = 3  # At isal's levels 1 and 2, the same text does not always give the same bytes.
XZ_PRESET = 1  # Its dictionary is as large as a member.
MEMBERS_HELD = {".gz": 3, ".zst": 5, ".bz2": 11, ".xz": 12}  # What a thread needs, with its codec.


def compressed(blocks: Iterable[Any], suffix: str, workers: int, memory: int) -> Iterator[bytes]:
    workers = min(workers, memory // (MEMBER_SIZE * MEMBERS_HELD[suffix]))
    return threads.ahead(lambda text: [compress(text, suffix)], _members(blocks), workers, 2)


def _members(blocks: Iterable[Any]) -> Iterator[bytearray]:
    """There is at least one, since an empty file is no valid archive."""
    member = bytearray()
    for block in blocks:
        with memoryview(block) as view:
            start = 0
            while len(member) + len(view) - start > MEMBER_SIZE:
                stop = start + MEMBER_SIZE - len(member)
                member += view[start:stop]
                yield member
                member, start = bytearray(), stop
            member += view[start:]
    yield member


def compress(text: bytearray, suffix: str) -> bytes:
    if suffix == ".gz":
        from isal import igzip

        return bytes(igzip.compress(text, GZIP_LEVEL, mtime=0))
    if suffix == ".bz2":
        import bz2

        return bz2.compress(text)
    if suffix == ".xz":
        import lzma

        return lzma.compress(text, preset=XZ_PRESET)
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd.compress(text, options={zstd.CompressionParameter.checksum_flag: 1})
