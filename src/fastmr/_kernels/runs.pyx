"""The run: records in key order, in memory or in a file. Its writer and its reader.

    run      block ... block | header of zeros
    block    header | record ... record            about 32 KB, or one long record more
    header   8 bytes of size | 8 of checksum       in memory the checksum is not used
    record   varint size | key | varint size | value

The index stays in memory. It holds the offsets of some blocks, each with the shortest start of
its first key that lies above every earlier key. A run dies with its job, so it has no version.
"""

cimport cython
from cpython.exc cimport PyErr_SetFromErrno
from libc.errno cimport EINTR, errno
from libc.string cimport memcpy
from posix.unistd cimport pread, pwrite

from .bits cimport (
    LONGEST_VARINT, after, as_bytes, between, load, load_start, put_sized, put_varint, read_varint,
    same, shared_size, span, store, vectorised,
)
from .hash cimport mix
from .memory cimport checkpoint

from functools import partial

from fastmr.errors import FastmrError

cdef enum:
    BLOCK = 32 << 10
    HEADER = 16
    WRITE_SIZE = 256 << 10
    LONGEST_INDEX_KEY = 256
    INDEX_STEPS = 1024  # The gaps between entries grow to this share of what came before.
    STEPS_PER_SECTION = 8

cdef uint64_t SCRAMBLE = 0xA0761D6478BD642FULL

BLOCK_SIZE, HEADER_SIZE = BLOCK, HEADER


cdef inline uint64_t checksum(Span block) noexcept nogil:
    cdef size_t words = block.size // 8
    cdef uint64_t total = 0
    add_words(block.data, words, &total)
    return total + mix(load_start(after(block, 8 * words)) ^ SCRAMBLE, block.size ^ ~SCRAMBLE)


cdef vectorised add_words(const uint8_t* data, size_t count, uint64_t* out) noexcept nogil:
    """Each word counts as itself, and as a product that depends on its place."""
    cdef uint64_t total = 0, secret = 0, word
    cdef size_t i
    for i in range(count):
        secret += SCRAMBLE
        word = load(data + 8 * i) ^ secret
        total += word + (word & 0xFFFFFFFFULL) * (word >> 32)
    out[0] = total


cdef int damaged() except -1 with gil:
    raise FastmrError("a spill file is damaged: check the disk under tmp (--tmp), or give another")


cdef int raise_errno() except -1 with gil:
    PyErr_SetFromErrno(OSError)


cdef class Store:
    """Where runs are kept. A subclass in Python defines `read(offset, size) -> bytes`."""

    def __cinit__(self):
        self.checked = True

    cdef const uint8_t* fetch(self, uint64_t offset, size_t size, Bytes buffer) except NULL nogil:
        """These bytes, valid while `buffer` is left alone."""
        self.fetch_object(offset, size, buffer)
        return buffer.data

    cdef int fetch_object(self, uint64_t offset, size_t size, Bytes buffer) except -1 with gil:
        cdef bytes data = bytes(self.read(offset, size))
        buffer.size = 0
        return buffer.extend(<const char*>data, size) if <size_t>len(data) == size else damaged()


cdef class MemoryStore(Store):
    cdef Bytes contents

    def __init__(self, bytes contents=b"", bint checked=False):
        self.contents, self.checked = Bytes(contents), checked

    def __reduce__(self):
        return MemoryStore, (bytes(self.contents), self.checked)

    def read(self, size_t offset, size_t size):
        return bytes(memoryview(self.contents)[offset:offset + size])

    cdef const uint8_t* fetch(self, uint64_t offset, size_t size, Bytes buffer) except NULL nogil:
        if offset + size > self.contents.size:
            damaged()
        return self.contents.data + offset


cdef class FileStore(Store):
    """A file that one writer at a time appends to. It does not own the descriptor."""

    cdef readonly int descriptor
    cdef readonly uint64_t size

    def __init__(self, int descriptor):
        self.descriptor = descriptor

    cdef const uint8_t* fetch(self, uint64_t offset, size_t size, Bytes buffer) except NULL nogil:
        cdef Py_ssize_t count
        buffer.reset(max(size, <size_t>2 * BLOCK))
        while buffer.size < size:
            count = pread(
                self.descriptor, buffer.data + buffer.size, size - buffer.size, offset + buffer.size
            )
            if count > 0:
                buffer.size += count
            elif count == 0 or errno != EINTR:
                damaged()
        return buffer.data

    cdef int append(self, Span data) except -1 nogil:
        cdef Py_ssize_t count
        while data.size:
            count = pwrite(self.descriptor, data.data, data.size, self.size)
            if count >= 0:
                data = span(data.data + count, data.size - count)
                self.size += count
            elif errno != EINTR:
                raise_errno()
        return 0


@cython.final
cdef class RunWriter:
    """Writes one run at the end of a store. `expected` is about how large it will be.

    If it is to be read in very many `sections`, its index gets more entries.
    """

    cdef FileStore file
    cdef Bytes out, index, previous
    cdef bint to_file
    cdef uint64_t flushed, indexed, blocks, steps
    cdef readonly uint64_t start, end, records, widest

    def __init__(self, Store target, size_t expected, size_t sections=1):
        self.steps = max(<size_t>INDEX_STEPS, STEPS_PER_SECTION * sections)
        self.to_file = isinstance(target, FileStore)
        if self.to_file:
            self.file, self.out = target, Bytes()
            self.start = self.flushed = self.file.size
            self.out.reserve(WRITE_SIZE + 2 * BLOCK)
        else:
            self.out = (<MemoryStore?>target).contents
            self.start = self.out.size
            with nogil:
                self.out.reserve(expected + expected // 64 + 4 * HEADER)
        self.index, self.previous = Bytes(), Bytes()

    def write(self, Cursor records not None):
        """Write all the records. Returns the index's keys and offsets."""
        cdef const uint8_t* at
        cdef bint more
        with nogil:
            more = records.advance()
            while more:
                more = self.write_block(records)
            self.start_block()
            self.flush()
        self.end = self.flushed + self.out.size
        keys, offsets = [], []
        at = self.index.data
        while at < self.index.data + self.index.size:
            keys.append(as_bytes(read_sized(&at)))
            offsets.append(read_varint(&at))
        return keys, offsets

    cdef int write_block(self, Cursor records) except -1 nogil:
        """Write from the current record on, and say whether any is left."""
        cdef size_t header = self.out.size, last = 0
        cdef const uint8_t* at
        cdef bint more = True
        cdef Span block
        cdef bint overdue = self.note_in_index(records.key)
        self.start_block()
        while more and self.out.size - header < BLOCK:
            last = self.out.size
            self.out.prefetch_room()
            self.out.end_at(put_sized(put_sized(
                self.out.reserve(records.key.size + records.value.size + 2 * LONGEST_VARINT + 64),
                records.key,
            ), records.value))
            self.records += 1
            more = records.advance()
            if overdue and more and not same(records.key, self.previous.view()):
                break
        at = self.out.data + last
        block = read_sized(&at)
        self.previous.assign(span(block.data, min(block.size, <size_t>LONGEST_INDEX_KEY)))
        block = between(self.out.data + header + HEADER, self.out.data + self.out.size)
        store(self.out.data + header, block.size)
        store(self.out.data + header + 8, checksum(block) if self.to_file else 0)
        self.widest = max(self.widest, block.size)
        self.blocks += 1
        if self.out.size >= WRITE_SIZE:
            self.flush()
        if self.blocks % 64 == 0:
            checkpoint()
        return more

    cdef int start_block(self) except -1 nogil:
        cdef uint64_t[2] zeros = [0, 0]
        return self.out.extend(zeros, HEADER)

    cdef int note_in_index(self, Span key) except -1 nogil:
        """True if an entry is overdue since keys repeat. The next key should then start a block."""
        cdef uint64_t offset = self.flushed + self.out.size, gap = offset - self.indexed
        cdef size_t size = shared_size(key, self.previous.view()) + 1
        if offset == self.start or gap < (offset - self.start) // self.steps:
            return False
        if size > min(key.size, <size_t>LONGEST_INDEX_KEY):
            return gap > 3 * BLOCK and same(key, self.previous.view())
        self.indexed = offset
        self.index.append_sized(span(key.data, size))
        return self.index.append_varint(offset)

    cdef int flush(self) except -1 nogil:
        if self.to_file:
            self.file.append(self.out.view())
            self.flushed += self.out.size
            self.out.reset(WRITE_SIZE + 2 * BLOCK)
        return 0


@cython.final
cdef class RunReader(Cursor):
    """Reads from the block at `offset` to `end`, which lies just behind a header."""

    def __init__(self, Store source not None, uint64_t offset, uint64_t end, bint typed):
        cdef const uint8_t* header
        self.store, self.offset, self.end, self.typed = source, offset, end, typed
        self.buffer = Bytes()
        with nogil:
            header = source.fetch(offset, HEADER, self.buffer)
        memcpy(self.header, header, HEADER)

    def bookmark(self):
        """A function that gives new readers, each of which starts with the current record."""
        cdef uint8_t size[LONGEST_VARINT]
        cdef const uint8_t* record = self.key.data - (put_varint(size, self.key.size) - size)
        start, left = self.offset - HEADER - self.block_size, self.block_end - record
        return partial(_resume, self.store, start, self.end, self.typed, left)

    cdef int load_block(self) except -1 nogil:
        """One read fetches a block's records and the next block's header."""
        cdef uint64_t size = self.header[0], left = self.end - self.offset - HEADER
        if left == 0:
            return False
        if size == 0 or left < HEADER or size > left - HEADER:
            damaged()
        self.at = self.block_end = NULL
        self.at = self.store.fetch(self.offset + HEADER, size + HEADER, self.buffer)
        self.block_end, self.block_size = self.at + size, size
        if self.store.checked and checksum(span(self.at, size)) != self.header[1]:
            self.at = self.block_end
            damaged()
        memcpy(self.header, self.block_end, HEADER)
        self.offset += HEADER + size
        self.blocks += 1
        if self.blocks % 64 == 0:
            checkpoint()
        return True

    cdef int advance(self) except -1 nogil:
        return self.step()


def _resume(Store source, uint64_t offset, uint64_t end, bint typed, size_t left):
    cdef RunReader reader = RunReader(source, offset, end, typed)
    with nogil:
        reader.load_block()
    reader.at = reader.block_end - left
    return reader
