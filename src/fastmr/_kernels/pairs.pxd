from .cursor cimport Cursor
from .memory cimport Bytes


cdef object key_object(Cursor cursor, Bytes spare)
