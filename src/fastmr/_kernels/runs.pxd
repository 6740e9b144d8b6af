cimport cython
from libc.stdint cimport uint8_t, uint64_t

from .bits cimport Span, prefetch, read_sized, unlikely
from .cursor cimport Cursor
from .memory cimport Bytes


cdef class Store:
    cdef readonly bint checked

    cdef const uint8_t* fetch(self, uint64_t offset, size_t size, Bytes buffer) except NULL nogil
    cdef int fetch_object(self, uint64_t offset, size_t size, Bytes buffer) except -1 with gil


@cython.final
cdef class RunReader(Cursor):
    cdef Store store
    cdef Bytes buffer
    cdef uint64_t offset, end  # the next block, and the run's end
    cdef uint64_t header[2]  # of the next block
    cdef const uint8_t* at
    cdef const uint8_t* block_end
    cdef size_t blocks, block_size

    cdef int load_block(self) except -1 nogil

    cdef inline int step(self) except -1 nogil:
        if unlikely(self.at == self.block_end) and not self.load_block():
            return False
        prefetch(self.at + 1024)
        self.key = read_sized(&self.at)
        self.value = read_sized(&self.at)
        return True
