"""An Arrow C stream that pulls its batches from a Python iterator, one at a time.

nanoarrow builds the arrays, but its own streams need them all beforehand.
"""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.errno cimport EIO
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free

# The structures of Arrow's C data interface. Only their size and `release` matter here.
cdef struct ArrowSchema:
    void* fields[7]
    void* release
    void* private_data

cdef struct ArrowArray:
    int64_t fields[8]
    void* release
    void* private_data

cdef struct ArrowStream:
    int (*get_schema)(ArrowStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowStream*) noexcept nogil
    void (*release)(ArrowStream*) noexcept nogil
    void* private_data


cdef class Producer:
    cdef object schema, batches
    cdef bytes error

    cdef int fail(self, error) noexcept:
        self.error = (str(error) or type(error).__name__).encode(errors="replace")
        return EIO


cdef int get_schema(ArrowStream* stream, ArrowSchema* out) noexcept with gil:
    cdef Producer producer = <Producer>stream.private_data
    cdef ArrowSchema* schema
    try:
        capsule = producer.schema.__arrow_c_schema__()
        schema = <ArrowSchema*>PyCapsule_GetPointer(capsule, "arrow_schema")
    except BaseException as error:
        return producer.fail(error)
    out[0] = schema[0]
    schema.release = NULL
    return 0


cdef int get_next(ArrowStream* stream, ArrowArray* out) noexcept with gil:
    cdef Producer producer = <Producer>stream.private_data
    cdef ArrowArray* array
    out.release = NULL
    try:
        batch = next(producer.batches, None)
        if batch is None:
            return 0
        capsule = batch.__arrow_c_array__()[1]
        array = <ArrowArray*>PyCapsule_GetPointer(capsule, "arrow_array")
    except BaseException as error:
        return producer.fail(error)
    out[0] = array[0]
    array.release = NULL
    return 0


cdef const char* get_last_error(ArrowStream* stream) noexcept with gil:
    cdef Producer producer = <Producer>stream.private_data
    return NULL if producer.error is None else <char*>producer.error


cdef void release(ArrowStream* stream) noexcept with gil:
    stream.release = NULL
    Py_DECREF(<object>stream.private_data)


cdef void destroy(object capsule) noexcept:
    cdef ArrowStream* stream = <ArrowStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    if stream.release != NULL:
        stream.release(stream)
    free(stream)


def arrow_stream(schema, batches):
    """A PyCapsule over `batches`, an iterator of Arrow struct arrays of that schema."""
    cdef Producer producer = Producer()
    cdef ArrowStream* stream = <ArrowStream*>calloc(1, sizeof(ArrowStream))
    if stream == NULL:
        raise MemoryError
    producer.schema, producer.batches = schema, batches
    Py_INCREF(producer)
    stream.get_schema, stream.get_next = get_schema, get_next
    stream.get_last_error, stream.release = get_last_error, release
    stream.private_data = <void*>producer
    return PyCapsule_New(stream, "arrow_array_stream", destroy)
