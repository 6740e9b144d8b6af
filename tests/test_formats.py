"""What `Result.write` puts into files and folders of parts."""

import csv
import datetime
import hashlib
import io
import json
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from functions import result_of
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

import fastmr as fm


@pytest.fixture
def written(tmp_path):
    """The text of a file, or of each part in a folder."""

    def write(result, name="out", **options):
        path = tmp_path / name
        result.write(path, overwrite=True, **options)
        if path.is_file():
            return path.read_bytes().decode()
        return {part.name: part.read_bytes().decode() for part in sorted(path.iterdir())}

    return write


def test_tsv(written):
    pairs = [(None, True), ((1, ("a", -0.0)), 10**30), ("x\ny\r", [1, "a"]), (b"b", (1e22, None))]
    assert written(result_of(pairs, shuffle=False)).splitlines() == [
        "\tTrue",
        f"1\ta\t-0.0\t{10**30}",
        "x\\ny\\r\t[1, 'a']",
        "b\t1e+22\t",
    ]


def test_numpy_arrays_are_written_whole(written):
    array = np.arange(1001) / 3
    alone, nested = written(result_of([(0, array), (1, [array])])).splitlines()
    assert alone == f"0\t{array.tolist()}"
    assert list(map(float, re.findall(r"\d+\.\d*", nested))) == array.tolist()


@given(st.lists(st.floats() | st.integers()))
def test_numbers_are_written_as_repr_does(written, numbers):
    text = written(result_of(enumerate(numbers)))
    assert text == "".join(f"{key}\t{number!r}\n" for key, number in enumerate(numbers))


@given(st.lists(st.text('a,;" \n\r\t上=').map("x{}".format), max_size=5))
def test_csv_reads_back(written, texts):
    text = written(result_of(((text, 1), text) for text in texts), "out.CSV")
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert header == (["key_1", "key_2", "value"] if texts else ["key", "value"])
    assert rows == [[text, "1", text] for text in sorted(texts)]


def test_csv_keeps_formulas_from_running(written):
    texts = ["=1+1", "+a", "-a", "@a", " =a", "\t=a", "-5", -5]
    rows = csv.reader(written(result_of(enumerate(texts)), "out.csv").splitlines()[1:])
    assert [cell for _, cell in rows] == [*(f"'{text}" for text in texts[:6]), "-5", "-5"]


def test_csv_refuses_rows_that_would_slip_under_other_columns(written):
    joined = fm.join(result_of([("a", (1, 2))]), result_of([("b", 3)]), "outer")
    with pytest.raises(fm.FastmrError, match="form no table"):
        written(joined, "out.csv")


@given(st.lists(st.text() | st.integers() | st.floats(-1e300, 1e300) | st.none() | st.booleans()))
def test_json_lines_read_back(written, values):
    text = written(result_of(((n, "k"), [v, {"v": v}]) for n, v in enumerate(values)), "out.jsonl")
    assert repr([json.loads(line) for line in text.split("\n")[:-1]]) == repr(
        [{"key": [n, "k"], "value": [v, {"v": v}]} for n, v in enumerate(values)]
    )


def test_what_json_has_no_type_for(written):
    text = written(result_of([(1, (datetime.date(2024, 3, 4), Decimal("0.10")))]), "out.jsonl")
    assert text == '{"key":1,"value":["2024-03-04","0.10"]}\n'
    for value in (float("nan"), [float("inf")], b"a", {1}):
        with pytest.raises(fm.FastmrError, match="JSON cannot hold"):
            written(result_of([(1, value)]), "refused.jsonl")


def test_lines(written):
    result = result_of([("b", '{"x": "=\t"}'), ("a,", "")])
    assert written(result, "out.csv", lines="keys") == "a,\nb\n"
    assert written(result, "out.jsonl", lines="values") == '\n{"x": "=\t"}\n'
    for name, lines in [("out", "both"), ("a.parquet", "keys"), ("a.parquet.gz", None)]:
        with pytest.raises(ValueError, match=r"lines must|Parquet"):
            written(result, name, lines=lines)


def hadoop_part(key, parts):
    """HashPartitioner, with the hashCode of IntWritable or Text."""
    code = key if isinstance(key, int) else 1
    for byte in b"" if isinstance(key, int) else key.encode():
        code = 31 * code + byte - 256 * (byte > 127)
    return (code & 0x7FFFFFFF) % parts


@given(
    st.sets(st.text("ab上é\0", max_size=20)) | st.sets(st.integers(-(2**31), 2**31 - 1)),
    st.integers(1, 7),
)
def test_keys_go_to_parts_by_hadoops_hash(written, keys, parts):
    expected = {
        f"part-r-{part:05}": "".join(
            f"{k}\t1\n" for k in sorted(keys) if hadoop_part(k, parts) == part
        )
        for part in range(parts)
    }
    assert written(result_of((key, 1) for key in keys), parts=parts) == {"_SUCCESS": "", **expected}


def test_a_partitioner_chooses_the_part(written):
    result = result_of(
        [(("b", 1), 0), (("a", 1), 0), (("a", 0), 0)], partitioner=lambda key, parts: key[1]
    )
    assert list(written(result, parts=3).values()) == ["", "a\t0\t0\n", "a\t1\t0\nb\t1\t0\n", ""]


def test_ranked_numbered_and_map_only_results_are_cut_in_order(written):
    pairs = [(letter, n) for n, letter in enumerate("cafebdg")]
    mapped = result_of(pairs, shuffle=False)
    for result in (mapped, result_of(pairs).ranked(), result_of(pairs).numbered()):
        parts = written(result, "folder", parts=3).values()
        assert "".join(parts) == written(result)
        assert [part.count("\n") for part in parts] == [0, 3, 2, 2]
    assert list(written(mapped, "folder", parts=1)) == ["_SUCCESS", "part-m-00000"]


def test_parts_have_the_format_of_their_folders_name(written, tmp_path):
    result = result_of([(0, "a"), (1, "b")])
    assert written(result, "out.csv", parts=3) == {
        "_SUCCESS": "",
        "part-r-00000.csv": "key,value\n0,a\n",
        "part-r-00001.csv": "key,value\n1,b\n",
        "part-r-00002.csv": "key,value\n",
    }
    result.write(tmp_path / "out.parquet", parts=3)
    assert parquet.read_table(tmp_path / "out.parquet").to_pydict() == {
        "key": [0, 1],
        "value": ["a", "b"],
    }


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
@pytest.mark.parametrize("count", [0, 12])
def test_compressed_text_reads_back(tmp_path, suffix, count):
    pairs = [(f"{n:02}", str(list(range(n, 18_000)))) for n in range(count)]
    result_of(pairs).write(path := tmp_path / f"out.jsonl{suffix}")
    job = fm.Job(lambda row: [(row["key"], row["value"])], reader=fm.JsonLines())
    assert list(job.run(path, workers=1)) == pairs
    if suffix != ".zst":
        assert len(pd.read_json(path, lines=True)) == count


@pytest.mark.parametrize("suffix", [".gz", ".zst", ".bz2", ".xz"])
def test_damage_to_compressed_output_is_noticed(tmp_path, suffix):
    pairs = [(hashlib.sha256(bytes(n)).hexdigest(), n) for n in range(300)]
    result_of(pairs).write(path := tmp_path / f"out.tsv{suffix}")
    whole = path.read_bytes()
    for at in range(1000, 5000, 200):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
        with pytest.raises(fm.InputError, match="damaged"):
            fm.Job(fm.Lines(raw=True)).run(path)


def test_the_same_bytes_however_the_job_is_run(save, tmp_path):
    path = save("".join(f"{n * n % 40_009:060} {n % 997 / 7}\n" for n in range(40_000)))

    def pairs(line):
        key, value = line.split()
        yield (key, 1), float(value)

    def digests(result):
        folder = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        folder.mkdir()
        for name in ("a.tsv", "a.csv.gz", "a.jsonl.zst", "a.parquet"):
            result.write(folder / name)
        result.write(folder / "hashed", parts=3)
        result.ranked().write(folder / "ranked.parquet", parts=2)
        files = sorted(file for file in folder.rglob("*") if file.is_file())
        return [hashlib.sha256(file.read_bytes()).digest() for file in files]

    for job in (fm.Average(), fm.Job(pairs, lambda key, values: [(key, sum(values))])):
        ways = [{"workers": 1}, {"workers": 2, "memory": "16MB", "split_size": "50KB"}]
        first, second = (digests(job.run(path, **way)) for way in ways)
        assert first == second
