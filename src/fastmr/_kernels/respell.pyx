"""Normalise, trim and lower-case keys.

Where pairs are combined this stage comes after the tables, so it sees each spelling once.
"""

cimport cython
from libc.stdint cimport int64_t, uint8_t

from .batch cimport BATCH, Batch, Sink, Stage
from .bits cimport Span, after, as_bytes, find_range, read_sized, read_varint, same
from .masks cimport Symbols
from .memory cimport Bytes

cdef enum:
    STRIPPED = 1
    CAPITAL = 2
    FOR_PYTHON = 4


@cython.final
cdef class Respeller(Stage):
    """Strips the characters in `strip` from both ends of keys and can make them lower case.

    Keys that still have a byte of `special` go through `respell(text)` instead. With `drop_empty`,
    `dropped` counts the pairs left with no key; with `summaries`, each stands for many.
    """

    cdef uint8_t kinds[256]
    cdef Symbols wide_stripped
    cdef object respell
    cdef bint lower, summaries
    cdef readonly bint drop_empty
    cdef Bytes respelled, lowered
    cdef readonly int64_t dropped
    cdef readonly bint changed  # any key

    def __init__(
        self, Sink sink, respell, bytes special, str strip, bint lower, bint drop_empty,
        bint summaries,
    ):
        super().__init__(sink)
        self.respell, self.respelled, self.lowered = respell, Bytes(), Bytes()
        self.lower, self.drop_empty, self.summaries = lower, drop_empty, summaries
        self.wide_stripped = Symbols([mark.encode() for mark in strip if not mark.isascii()])
        for byte in range(256):
            self.kinds[byte] = (
                STRIPPED * (byte < 0x80 and chr(byte) in strip)
                | CAPITAL * (lower and 0x41 <= byte <= 0x5A)
                | FOR_PYTHON * (byte in special)
            )

    cdef int take(self, Batch batch) except -1 nogil:
        cdef uint8_t kinds[BATCH]
        cdef uint8_t seen = 0
        cdef const uint8_t* respelled
        cdef Span key
        cdef size_t i
        for i in range(batch.count):
            kinds[i] = self.kinds_in(batch.keys[i])
            if kinds[i] & FOR_PYTHON and self.wide_stripped.sequences.size:
                kinds[i] = self.kinds_in(self.stripped(batch.keys[i])) | STRIPPED
            seen |= kinds[i]
        if not seen:
            return self.out.sink.take(batch)
        if seen & FOR_PYTHON:
            self.ask_python(batch, kinds)
        respelled = self.respelled.data
        for i in range(batch.count):
            key = batch.keys[i]
            if kinds[i] & FOR_PYTHON:
                key = read_sized(&respelled)
            elif kinds[i]:
                key = self.stripped(key)
            if not self.changed:
                self.changed = kinds[i] & CAPITAL or not same(key, batch.keys[i])
            if key.size == 0 and self.drop_empty:
                self.dropped += weight(batch.values[i]) if self.summaries else 1
            elif kinds[i] & (CAPITAL | FOR_PYTHON) == CAPITAL:
                self.lower_case(&key)
                self.out.add_copy(key, batch.numbers[i], batch.values[i])
            else:
                self.out.add(key, batch.numbers[i], batch.values[i])
        return self.out.send()

    def flush(self):
        """Also gives back the room that a long record took."""
        self.respelled, self.lowered = Bytes(), Bytes()
        Stage.flush(self)

    cdef inline uint8_t kinds_in(self, Span key) noexcept nogil:
        cdef uint8_t inside = 0
        cdef size_t i
        if key.size == 0:
            return 0
        if self.lower or find_range(key, 0x80, 0xFF) < key.size:
            for i in range(key.size):
                inside |= self.kinds[key.data[i]]
        return inside & ~STRIPPED | self.kinds[key.data[0]] | self.kinds[key.data[key.size - 1]]

    cdef inline Span stripped(self, Span key) noexcept nogil:
        cdef size_t size = 1, last
        while key.size and size:
            size = self.stripped_start(key)
            key = after(key, size)
        size = 1
        while key.size and size:
            last = key.size - 1
            while last and key.data[last] & 0xC0 == 0x80:
                last -= 1
            size = self.stripped_start(after(key, last))
            key.size -= size
        return key

    cdef inline size_t stripped_start(self, Span text) noexcept nogil:
        if text.data[0] < 0x80:
            return self.kinds[text.data[0]] & STRIPPED
        return self.wide_stripped.match(text)

    cdef int lower_case(self, Span* key) except -1 nogil:
        cdef uint8_t* out = self.lowered.reserve(key.size)
        cdef size_t i
        for i in range(key.size):
            out[i] = key.data[i] + (0x20 if self.kinds[key.data[i]] & CAPITAL else 0)
        key.data = out
        return 0

    cdef int ask_python(self, Batch batch, const uint8_t* kinds) except -1 with gil:
        cdef size_t i
        self.respelled.size = 0
        for i in range(batch.count):
            if kinds[i] & FOR_PYTHON:
                # Bytes turn invalid only if the file shrank, which is reported afterwards.
                text = self.respell(as_bytes(batch.keys[i]).decode("utf-8", "replace")).encode()
                self.respelled.append_varint(len(text))
                self.respelled.extend(<const char*>text, len(text))
        return 0


cdef inline int64_t weight(Span summary) noexcept nogil:
    return read_varint(&summary.data)
