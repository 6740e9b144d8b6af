"""A Result in NumPy, in Arrow's readers and in Parquet. No value is ever rounded."""

import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from functions import result_of
from pyarrow import parquet
from trials import python

import fastmr as fm

DAY = datetime.date(2024, 3, 4)


def test_arrows_readers_get_every_batch():
    pairs = [(f"{n:0100}上", 1) for n in range(30_000)]
    result = fm.WordCount().run(fm.records(word for word, _ in pairs), workers=2)
    assert pa.table(result).to_batches()[1:]
    assert list(zip(*pa.table(result).to_pydict().values(), strict=True)) == pairs
    assert pl.DataFrame(result).rows() == pairs
    assert list(pd.DataFrame.from_arrow(result).itertuples(index=False)) == pairs
    assert duckdb.sql("select key, value from result").fetchall() == pairs
    assert duckdb.sql("select key from result limit 1").fetchall() == [pairs[0][:1]]
    assert list(zip(*result.to_numpy(), strict=True)) == pairs


@pytest.mark.parametrize(
    ("values", "arrow", "dtype"),
    [
        ([1, -(2**63), 2**63 - 1], pa.int64(), "int64"),
        ([1, 0.5], pa.float64(), "float64"),
        ([2**53 + 1, None], pa.int64(), object),
        ([True, False] * 5, pa.bool_(), bool),
        ([True, None], pa.bool_(), object),
        (["", "上\0", None], pa.large_string(), object),
        ([b"\xff", None], pa.large_binary(), object),
        ([[1], [], None, [0.5]], pa.list_(pa.float64()), object),
        ([DAY, None], pa.date32(), object),
        ([Decimal("1.25"), Decimal("100")], pa.decimal128(5, 2), object),
        ([{"a": 1}], pa.struct({"a": pa.int64()}), object),
        ([np.int32(1), np.int32(2)], pa.int32(), "int32"),
    ],
    ids=str,
)
def test_a_columns_type(values, arrow, dtype, tmp_path):
    result = result_of(enumerate(values))
    result.write(tmp_path / "out.parquet")
    for table in (pa.table(result), parquet.read_table(tmp_path / "out.parquet")):
        table.validate(full=True)
        assert table.to_pydict() == {"key": list(range(len(values))), "value": values}
        assert table["value"].type == arrow
    keys, array = result.to_numpy()
    assert (keys.dtype, array.dtype, array.tolist()) == ("int64", dtype, values)


@pytest.mark.parametrize(
    "values",
    [
        [2**53 + 1, 0.5],
        [2**64],
        [2**64, 0.5],
        [1, "1"],
        [1, True],
        ["a", b"a"],
        [(1, 2), (1,)],
        [[2**53 + 1], [0.5]],
        [["a"], [b"a"]],
        [DAY, datetime.datetime(2024, 3, 4, 12)],
        [DAY, 7],
        [datetime.datetime(2024, 3, 4), datetime.datetime(2024, 3, 4, tzinfo=datetime.UTC)],
        [np.float32(0.5), 0.1, 2**53 + 1],
        [Decimal("0.1"), 0.5],
        [1j],
    ],
    ids=str,
)
def test_values_that_fit_no_one_type_are_refused(values, tmp_path):
    result = result_of(enumerate(values))
    with pytest.raises(fm.FastmrError, match=r"\.jsonl"):
        result.write(tmp_path / "out.parquet")
    assert list(tmp_path.iterdir()) == []
    with pytest.raises((fm.FastmrError, OSError), match=r"\.jsonl"):
        pa.table(result)
    assert repr(result.to_numpy()[1].tolist()) == repr(values)


def test_tuples_spread_over_columns():
    result = result_of([(("a", 1), (1, 0.5)), (("b", 2), (2, None))])
    assert pl.DataFrame(result).to_dict(as_series=False) == {
        "key_1": ["a", "b"],
        "key_2": [1, 2],
        "value_1": [1, 2],
        "value_2": [0.5, None],
    }
    keys, values = result.to_numpy()
    assert keys.tolist() == [["a", 1], ["b", 2]]
    np.testing.assert_array_equal(values, [[1, 0.5], [2, np.nan]], strict=True)


def test_an_empty_result_and_one_of_keys_alone(tmp_path):
    empty, lines = result_of([]), fm.Job(fm.Lines()).run(fm.records("ba"[n] for n in (0, 1)))
    empty.write(tmp_path / "out.parquet")
    for table in (pa.table(empty), parquet.read_table(tmp_path / "out.parquet")):
        assert table.to_pydict() == {"key": [], "value": []}
    assert [array.shape for array in empty.to_numpy()] == [(0,), (0,)]
    assert pa.table(lines).to_pydict() == {"key": ["a", "b"]}
    assert [array.tolist() for array in lines.to_numpy()] == [["a", "b"], [None, None]]


def test_a_stream_outlives_its_result():
    with result_of([("a", 1)]) as result:
        reader = pa.RecordBatchReader.from_stream(result)
    assert reader.read_all().to_pydict() == {"key": ["a"], "value": [1]}


@pytest.mark.parametrize("name", ["out.parquet", "out.jsonl"])
def test_lines_that_are_not_text_are_refused(save, tmp_path, name):
    result = fm.Job(fm.Lines(raw=True), fm.Count()).run(save(b"a\xc3\n\xff\n"))
    with pytest.raises(fm.FastmrError, match="only UTF-8"):
        result.write(tmp_path / name)


@pytest.mark.parametrize("chosen", [None, "26"])
def test_loading_numpy_leaves_the_environment_as_it_was(chosen, tmp_path, monkeypatch):
    name = "OPENBLAS_THREAD_TIMEOUT"
    monkeypatch.setenv(name, chosen) if chosen else monkeypatch.delenv(name, raising=False)
    script = f"""
import os, fastmr as fm
seen = []
def note(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        seen.append(os.environ.get({name!r}))
sys.addaudithook(note)
fm.WordCount().run(fm.records(["a"])).write(sys.argv[1])
print(seen[0], os.environ.get({name!r}))
"""
    assert python(script, tmp_path / "out.parquet").split() == [chosen or "22", str(chosen)]
    assert parquet.read_table(tmp_path / "out.parquet").to_pylist() == [{"key": "a", "value": 1}]


def test_a_failed_export_leaves_no_import_running(tmp_path):
    script = """
import threading, time, fastmr as fm
sys.addaudithook(lambda event, what: event == "import" and what[0] == "pyarrow" and time.sleep(0.3))
try:
    fm.Job(lambda pair: [pair]).run(fm.records([("a", 1), ("b", "x")])).write(sys.argv[1])
except fm.FastmrError:
    print(threading.active_count())
"""
    assert python(script, tmp_path / "out.parquet").split() == ["1"]
