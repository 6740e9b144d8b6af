"""Time each kernel alone, on one thread: `pytest bench`. Each case takes about 8 MB."""

import numpy as np
import pytest

from fastmr import _core
from fastmr.mappers.spelling import SPACE_SEQUENCES
from fastmr.tables import Wanted, settle

from . import shapes
from .inputs import MB, SEED, limited

SIZE = 8 * MB
ROOM = 256 * MB


def chunk_of(shape):
    return _core.Chunk.of(b"".join(limited(shape(np.random.default_rng(SEED), SIZE), SIZE)))


def sorter(runs=None):
    """Writes its runs to memory, and appends them to `runs`."""

    def spill(records, size):
        store = _core.MemoryStore()
        writer = _core.RunWriter(store, size)
        writer.write(records)
        if runs is not None:
            runs.append((store, writer.start, writer.end))

    return _core.Sorter(ROOM, False, spill)


def combiner(sink, needs=0):
    return _core.Combiner(sink, needs, ROOM, None)


def merged(runs):
    return _core.Merge([_core.RunReader(*run, False) for run in runs], b"", None, False)


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    _core.use_instruction_set(request.param)
    yield
    _core.use_instruction_set(_core.instruction_sets()[-1])


@pytest.fixture(scope="module")
def word_runs():
    """Eight runs of counted words."""
    runs, text = [], chunk_of(shapes.prose)
    for start in range(0, SIZE, SIZE // 8):
        scanner = _core.WordScanner(combiner(sorter(runs)), SPACE_SEQUENCES)
        scanner.scan(text.cut(start, start + SIZE // 8))
        scanner.flush()
    return runs


@pytest.mark.parametrize("shape", [shapes.prose, shapes.chinese])
def test_count_lines_and_check_utf8(benchmark, instruction_set, shape):
    text = chunk_of(shape)
    assert benchmark(text.survey) == (bytes(text).count(b"\n"), True)


def test_tokenize_and_combine(benchmark, instruction_set):
    text = chunk_of(shapes.prose)
    scanner = _core.WordScanner(combiner(sorter()), SPACE_SEQUENCES)
    scanner.scan(text)
    assert scanner.out.sent == len(bytes(text).split())
    benchmark(scanner.scan, text)


@pytest.mark.parametrize("shape", [shapes.scores, shapes.prices, shapes.totals])
def test_parse_rows_and_sum(benchmark, shape):
    text = chunk_of(shape)
    wanted = Wanted((0,), 1, None, None, None, (), numeric=True, defaults=True)
    scanner = _core.RowScanner(combiner(sorter(), _core.NEEDS_SUM), True)
    scanner.use(settle(bytes(text)[: 64 << 10], False, "rows.tsv", wanted), SPACE_SEQUENCES)
    scanner.scan(text, None)
    assert scanner.out.sent == text.count_lines()
    benchmark(scanner.scan, text, None)


@pytest.mark.parametrize("shape", [shapes.records, shapes.ascending, shapes.prefixed])
def test_sort_into_a_run(benchmark, shape):
    text = chunk_of(shape)

    def sort():
        runs = []
        scanner = _core.LineScanner(sorter(runs), True, False)
        scanner.scan(text)
        scanner.flush()
        return runs

    keys = [key for key, _ in merged(benchmark(sort)).take(SIZE)]
    assert keys == sorted(bytes(text).splitlines())


def test_merge(benchmark, word_runs):
    records = sum(merged([run]).count() for run in word_runs)
    assert benchmark(lambda: merged(word_runs).count()) == records


@pytest.mark.parametrize("style", ["tsv", "csv", "jsonl"])
def test_reduce_and_format(benchmark, word_runs, style):
    block = _core.Bytes()

    def format_all():
        pairs = _core.Reduced(merged(word_runs), 0, bytes([_core.ANSWERS["count"]]), False, 0)
        return _core.Formatter(pairs, _core.STYLES[style], True, True, None).fill(block, ROOM)

    assert benchmark(format_all) == bytes(block).count(b"\n") > 0
