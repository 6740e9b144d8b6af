"""The buffer that owns all native memory, and the checkpoint that lets long loops be stopped."""

cimport cython
from cpython.buffer cimport (
    PyBUF_SIMPLE, PyBUF_WRITE, PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer,
)
from cpython.exc cimport PyErr_CheckSignals
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset
from posix.mman cimport (
    MAP_ANONYMOUS, MAP_FAILED, MAP_PRIVATE, PROT_READ, PROT_WRITE, mmap, munmap,
)
from posix.time cimport CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec

from .bits cimport PADDING

from _thread import _local

cdef extern from "<sys/mman.h>" nogil:
    """
    #ifdef MADV_HUGEPAGE
    #define ask_for_huge_pages(data, size) madvise(data, size, MADV_HUGEPAGE)
    #define ask_for_small_pages(data, size) madvise(data, size, MADV_NOHUGEPAGE)
    #else
    #define ask_for_huge_pages(data, size) 0
    #define ask_for_small_pages(data, size) 0
    #endif
    static _Thread_local int small_turns;
    #if defined(MREMAP_MAYMOVE) && !defined(__SANITIZE_THREAD__) /* TSan cannot follow a move. */
    #define remap(data, size, new_size) mremap(data, size, new_size, MREMAP_MAYMOVE)
    #else
    #define remap(data, size, new_size) MAP_FAILED
    #endif
    """
    void* remap(void* data, size_t size, size_t new_size)
    int ask_for_huge_pages(void* data, size_t size)
    int ask_for_small_pages(void* data, size_t size)
    int small_turns  # This thread's next buffers that go without huge pages.

cdef enum:
    FIRST_CAPACITY = 192
    # From here on memory comes from the system, which takes it back at once. malloc would
    # keep it, outside the budget.
    MAPPED = 256 << 10
    SLOW_FAULT = 700000  # nanoseconds, in which the same memory could come as small pages
    SMALL_TURNS = 8


class Cancelled(BaseException):
    """Ends a thread whose job has failed or was interrupted."""


# A thread that can be cancelled sets `this_thread.stop` to a threading.Event.
this_thread = _local()


def check_stop():
    """Raise if a signal's handler does, or if this thread was told to stop."""
    PyErr_CheckSignals()
    stop = getattr(this_thread, "stop", None)
    if stop is not None and stop.is_set():
        raise Cancelled


cdef int checkpoint() except -1 nogil:
    """Takes the GIL, so loops call it every millisecond or so."""
    with gil:
        check_stop()
    return 0


cdef inline size_t whole_pages(size_t size) noexcept nogil:
    return (size + HUGE_PAGE - 1) // HUGE_PAGE * HUGE_PAGE


cdef size_t mapped_size(size_t capacity) noexcept nogil:
    """Linux aligns a mapping for huge pages if its size is a multiple of theirs. What is added
    for that comes with the last page, outside the budget, so it has to be little."""
    cdef size_t size = capacity + PADDING
    return whole_pages(size) if whole_pages(size) - size <= size // 16 else size


cdef long long now() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
    return time.tv_sec * 1000000000LL + time.tv_nsec


cdef void choose_pages(uint8_t* data, size_t size, size_t untouched) noexcept nogil:
    """Huge pages are cheap while the system has some ready. Where it must first compact memory,
    or get it back from a virtual machine's host, they cost several times what small ones do."""
    global small_turns
    cdef long long start
    if small_turns:
        small_turns -= 1
        ask_for_small_pages(data, size)
        return
    ask_for_huge_pages(data, size)
    start = now()
    data[untouched] = 0
    if now() - start > SLOW_FAULT:
        ask_for_small_pages(data, size)
        small_turns = SMALL_TURNS


cdef uint8_t* allocate(size_t capacity) except NULL nogil:
    cdef void* data
    if capacity < MAPPED:
        data = malloc(capacity + PADDING)
    else:
        data = mmap(
            NULL, mapped_size(capacity), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0
        )
        if data == MAP_FAILED:
            data = NULL
        elif mapped_size(capacity) >= HUGE_PAGE:
            choose_pages(<uint8_t*>data, mapped_size(capacity), 0)
    if data == NULL:
        with gil:
            raise MemoryError
    return <uint8_t*>data


cdef void release(uint8_t* data, size_t capacity) noexcept nogil:
    if capacity < MAPPED:
        free(data)
    else:
        munmap(data, mapped_size(capacity))


@cython.final
cdef class Bytes:
    """A growing buffer. A view of it is valid until it is next written to."""

    def __cinit__(self, bytes initial=b"", size_t room=FIRST_CAPACITY):
        self.reallocate(max(<size_t>len(initial), room))
        self.extend(<const char*>initial, len(initial))

    def __dealloc__(self):
        release(self.data, self.capacity)

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.data, self.size, True, flags)
        self.views += 1

    def __releasebuffer__(self, Py_buffer* view):
        self.views -= 1

    def __len__(self):
        return self.size

    def write(self, data):
        """Append any buffer."""
        cdef Py_buffer view
        PyObject_GetBuffer(data, &view, PyBUF_SIMPLE)
        try:
            with nogil:
                self.extend(view.buf, view.len)
        finally:
            PyBuffer_Release(&view)

    def read_from(self, file, size_t size):
        """Append up to `size` bytes by the file's `readinto`, which must keep no view."""
        room = PyMemoryView_FromMemory(<char*>self.reserve(size), size, PyBUF_WRITE)
        self.size += min(<size_t>file.readinto(room), size)

    def clear(self):
        self.size = 0

    cdef int reallocate(self, size_t capacity) except -1 nogil:
        cdef void* data = MAP_FAILED
        cdef size_t untouched
        if self.size >= MAPPED and capacity > self.capacity:
            data = remap(self.data, mapped_size(self.capacity), mapped_size(capacity))
            untouched = whole_pages(self.capacity + PADDING)
            if data != MAP_FAILED and untouched < mapped_size(capacity):
                choose_pages(<uint8_t*>data, mapped_size(capacity), untouched)
        if data == MAP_FAILED:
            data = allocate(capacity)
            if self.size:
                memcpy(data, self.data, self.size)
            release(self.data, self.capacity)
        self.data, self.capacity = <uint8_t*>data, capacity
        return 0

    cdef int grow(self, size_t extra, size_t limit) except -1 nogil:
        """As `reserve`, but hardly beyond `limit`, and in small steps that each choose pages."""
        cdef size_t size = self.size, wanted = 2 * size
        if wanted > HUGE_PAGE:
            wanted = whole_pages(size + size // 8) - PADDING
        return self.reallocate(max(min(wanted, limit), size + size // 32 + extra))

    cdef int reset(self, size_t capacity) except -1 nogil:
        """Drop the contents and have exactly this much room."""
        self.size = 0
        return 0 if capacity == self.capacity else self.reallocate(capacity)

    cdef int fill_zeros(self, size_t size) except -1 nogil:
        cdef bint fresh_pages = size != self.capacity and size >= MAPPED
        cdef size_t page
        self.reset(size)
        if fresh_pages:
            # A page that is read first is faulted twice, and the second time stops all threads.
            for page in range(0, size, 4096):
                self.data[page] = 0
        else:
            memset(self.data, 0, size)
        self.size = size
        return 0

    cdef void swap(self, Bytes other) noexcept nogil:
        self.data, other.data = other.data, self.data
        self.size, other.size = other.size, self.size
        self.capacity, other.capacity = other.capacity, self.capacity

    cdef int extend(self, const void* data, size_t size) except -1 nogil:
        """Append bytes that have no padding behind them, such as a Python object's."""
        memcpy(self.reserve(size), data, size)
        self.size += size
        return 0
