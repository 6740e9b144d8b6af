"""Where the fields of a table's rows lie, as positions in a window of text."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

from .bits cimport Span, span

cdef struct Row:
    const uint8_t* base  # what the positions count from
    const uint32_t* starts  # of each field, less the gap before it
    const uint32_t* ends
    size_t gap, width

cdef struct Column:
    const uint8_t* base
    const uint32_t* starts
    const uint32_t* ends
    uint32_t gap


cdef inline Column column_of(const Row* row, size_t index) noexcept nogil:
    """The gap before the first field is a line break, not a separator."""
    return Column(row.base, row.starts + index, row.ends + index, row.gap if index else row.gap > 0)


cdef inline Span cell(Column column, size_t at) noexcept nogil:
    cdef uint32_t start = column.starts[at] + column.gap
    return span(column.base + start, column.ends[at] - start)


cdef inline Span field(const Row* row, size_t index) noexcept nogil:
    return cell(column_of(row, index), 0)


cdef inline size_t count_alike(
    const uint32_t* last_end, size_t stride, const uint32_t* breaks, size_t step, size_t most
) noexcept nogil:
    """How many rows, the first among them, have `stride` ends and `step` adjoining breaks."""
    cdef size_t rows = 1
    while step == 1 and rows < most and last_end[rows * stride] == breaks[rows]:
        rows += 1
    while step > 1 and rows < most:
        last_end, breaks = last_end + stride, breaks + step
        if last_end[0] != breaks[0] or breaks[step - 1] - breaks[0] != step - 1:
            break
        rows += 1
    return rows


cdef inline void mark_fields(
    uint64_t* ends, const uint64_t* breaks, uint64_t* starts, size_t blocks, bint runs
) noexcept nogil:
    """Turn the separators' mask into one of fields' ends. Runs of them need `starts` too."""
    cdef uint64_t gaps, after_gaps, carry = 1
    cdef size_t block
    for block in range(blocks):
        gaps = ends[block] | breaks[block]
        after_gaps = gaps << 1 | carry
        carry = gaps >> 63
        starts[block] = ~gaps & after_gaps
        ends[block] = gaps & ~after_gaps if runs else gaps
