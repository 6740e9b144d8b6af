"""The run and the keys in it, against plain Python; and what a damaged run does."""

import os
from itertools import groupby, pairwise

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from trials import TINY, files_open_in, linux_only, table

import fastmr as fm
from fastmr import _core
from fastmr.engine.runs import Run

EDGES = [
    sign * (2**bits + step) for sign in (1, -1) for bits in (53, 63, 64) for step in (-1, 0, 1)
]
NUMBERS = st.one_of(
    st.booleans(),
    st.integers(-2, 2),
    st.integers(-(2**1000), 2**1000),
    st.sampled_from([*EDGES, *map(float, EDGES), 0.0, -0.0, 1.0, 5e-324]),
    st.floats(allow_nan=False),
)
TEXTS = st.text("\0\1\2a\x7fé\uffff\U0001f600", max_size=10)
KEYS = st.recursive(
    st.none() | NUMBERS | TEXTS | TEXTS.map(str.encode) | st.binary(max_size=3),
    lambda keys: st.lists(keys, max_size=3).map(tuple),
    max_leaves=6,
)


def order(key):
    kinds = (type(None), (bool, int, float), str, bytes, tuple)
    kind = next(number for number, types in enumerate(kinds) if isinstance(key, types))
    return kind, tuple(map(order, key)) if isinstance(key, tuple) else 0 if key is None else key


def run(pairs, *reducer, **options):
    return fm.Job(lambda pair: [pair], *reducer, **options).run(fm.records(pairs), workers=1)


@given(st.lists(KEYS, max_size=40))
@example([1, True, 1.0, (0, -0.0), (False, 0), "", b"", (), ((),), ((), ()), (None,), None])
def test_keys_come_back_as_they_were_and_in_order(keys):
    pairs = [(key, number) for number, key in enumerate(keys)]
    expected = sorted(pairs, key=lambda pair: order(pair[0]))
    assert repr(list(run(pairs))) == repr(expected)
    groups = [(key, [n for _, n in some]) for key, some in groupby(expected, lambda pair: pair[0])]
    assert repr(list(run(pairs, lambda key, values: [(key, list(values))]))) == repr(groups)
    assert list(run(pairs, fm.Count())) == [(key, len(values)) for key, values in groups]


@given(st.lists(KEYS, max_size=40))
def test_values_sort_and_rank_as_keys_do(values):
    in_order = run([(0, value) for value in values], sort_values=True)
    assert [value for _, value in in_order] == sorted(values, key=order)
    pairs = list(enumerate(values))
    assert list(run(pairs).ranked()) == sorted(pairs, key=lambda p: order(p[1]), reverse=True)


PIECES = st.builds(
    lambda start, size, end: start * size + end,
    st.sampled_from([b"\0", b"a", b"\xff"]),
    st.sampled_from([0, 0, 7, 8, 127, 128, 255, 256, 9000, _core.BLOCK_SIZE, 70_000]),
    st.binary(max_size=2),
)
RECORDS = st.lists(st.tuples(PIECES, PIECES), max_size=30).map(sorted)


def stored(records, store):
    writer = _core.RunWriter(store, 0)
    index = writer.write(_core.Listed(records, False))
    return Run(store, writer.start, writer.end, writer.records, writer.widest, *index)


def merged(runs, low=b"", high=None):
    readers = [run.between(low, high).reader(False) for run in runs]
    return _core.Merge(readers, low, high, False).take(10**6)


@pytest.fixture(scope="module")
def spill(tmp_path_factory):
    with open(tmp_path_factory.mktemp("runs") / "spill", "w+b") as file:
        yield file.fileno()


@given(st.lists(RECORDS, max_size=5), st.lists(PIECES, max_size=4), st.booleans())
def test_ranges_of_merged_runs(spill, lists, cuts, on_disk):
    store = _core.FileStore(spill) if on_disk else _core.MemoryStore()
    runs = [stored(records, store) for records in lists]
    everything = sorted(record for records in lists for record in records)
    cuts = sorted([b"", *cuts, *(key for run in runs for key in run.keys[:1])])
    for low, high in pairwise([*cuts, None]):
        found = merged(runs, low, high)
        assert [key for key, _ in found] == sorted(key for key, _ in found)
        assert sorted(found) == [
            (key, value) for key, value in everything if low <= key and (high is None or key < high)
        ]


@given(RECORDS.filter(bool), st.data())
def test_any_damage_to_a_run_is_noticed(spill, records, data):
    run = stored(records, _core.FileStore(spill))
    last = run.end - _core.HEADER_SIZE - 1
    at = data.draw(st.integers(0, min(last, 24)) | st.integers(0, last))
    old = os.pread(spill, min(8, last + 1 - at), at)
    new = data.draw(st.none() | st.binary(min_size=1, max_size=len(old)))
    if new is None:
        os.ftruncate(spill, at)
    elif old.startswith(new):
        return
    else:
        os.pwrite(spill, new, at)
    with pytest.raises(fm.FastmrError, match="damaged"):
        merged([run])


USES = {
    "iterate": lambda result, out: list(result),
    "len": lambda result, out: len(result),
    "top": lambda result, out: result.top(),
    "numpy": lambda result, out: result.to_numpy(),
    "write": lambda result, out: result.write(out),
    "parts": lambda result, out: result.write(out, parts=2),
    "native job": lambda result, out: fm.WordCount().run(result),
    "python job": lambda result, out: fm.Job(lambda pair: [pair]).run(result, workers=2),
}


@linux_only
@pytest.mark.parametrize("use", USES)
def test_a_damaged_spill_file_fails_whatever_reads_it(use, save, spills, tmp_path):
    result = fm.Total().run(save(table(30_000, 10**9)), tmp=spills, **TINY)
    for path in files_open_in(spills):
        with open(path, "r+b") as file:
            file.seek(-100, os.SEEK_END)
            file.write(b"damage")
    with pytest.raises(fm.FastmrError, match=r"a spill file is damaged.*--tmp"):
        USES[use](result, tmp_path / "out")
    assert sorted(os.listdir(tmp_path)) == ["input.txt", "spills"]
