"""What a function's record is: a CSV row, a JSON value or a whole file."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastmr as fm

split_sizes = st.sampled_from([1, 9, None])


def read(reader, path, **options):
    """Each record, after the line on which it starts."""
    job = fm.Job(lambda record: [(fm.task.line, record)], reader=reader, shuffle=False)
    return list(job.run(path, **{"workers": 1, **options}))


cells = st.text('ab,;" \n\t上', max_size=4).map(str.lstrip)


@given(
    st.lists(st.tuples(cells, cells).filter(any), max_size=8), st.sampled_from(",;|"), split_sizes
)
def test_csv_reads_what_the_csv_module_wrote(save, rows, sep, split_size):
    text, expected = io.StringIO(), []
    writer = csv.writer(text, delimiter=sep)
    writer.writerow(["x", "y"])
    for x, y in rows:
        expected.append((text.getvalue().count("\n") + 1, {"x": x, "y": y}))
        writer.writerow([x, y])
    assert read(fm.Csv(), save(text.getvalue(), "a.csv"), split_size=split_size) == expected


def test_each_csv_file_has_its_own_layout(save):
    paths = [
        save("\ufeffname,score\r\nann,1\r\n\r\n,\r\n", "a.csv"),
        save("sep=;\nscore;name\n2;b,c\n", "b.csv"),
        save(gzip.compress(b'name\tscore\n5" nail\t3\n'), "c.tsv.gz"),
    ]
    assert read(fm.Csv(), paths, workers=2, split_size=4) == [
        (2, {"name": "ann", "score": "1"}),
        (3, {"name": "b,c", "score": "2"}),
        (2, {"name": '5" nail', "score": "3"}),
    ]


def test_readers_read_lines_in_memory_too():
    assert read(fm.Csv(), fm.records(["a,b", "1,2"])) == [(2, {"a": "1", "b": "2"})]
    assert read(fm.JsonLines(), fm.records(['{"a": 1}'])) == [(1, {"a": 1})]


def test_csv_without_a_header_gives_lists(save):
    assert read(fm.Csv(header=False), save("a,b\nc\n", "a.csv")) == [(1, ["a", "b"]), (2, ["c"])]


def test_a_long_csv_field(save):
    long, limit = "x" * 200_000, csv.field_size_limit()
    rows = read(fm.Csv(), save(f"a,b\n1,2\n3,{long}\n4,5\n", "a.csv"))
    assert [(line, row["b"]) for line, row in rows] == [(2, "2"), (3, long), (4, "5")]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("reader", "text", "good"),
    [
        (fm.Csv(), "a,b\n1,2\n3\n5,6\n", [2, 4]),
        (fm.Csv(), "a,b\n1,2\n3,4,5\n5,6\n", [2, 4]),
        (fm.Csv(), 'a,b\n1,2\n"3"x,4\n5,6\n', [2, 4]),
        (fm.JsonLines(), '1\n\n{"a": \n2\n', [1, 4]),
        (fm.JsonLines(), "1\n2\n3 4\n5", [1, 2, 4]),
        (fm.JsonLines(), "1\n\n3 4\n5\n", [1, 4]),
        (fm.JsonLines(), "1\n2\n" + "[" * 100_000, [1, 2]),
    ],
    ids=range(7),
)
def test_a_bad_record_stops_the_job_or_is_skipped(save, reader, text, good):
    path = save(text, "a.csv")
    with pytest.raises(fm.InputError) as caught:
        read(reader, path)
    assert (caught.value.path, caught.value.line) == (str(path), 3)
    with pytest.warns(fm.FastmrWarning, match="1 bad record\n.*line 3"):
        assert [line for line, _ in read(reader, path, on_bad="skip")] == good


def test_csv_refuses_repeated_names(save):
    with pytest.raises(fm.InputError, match="two columns are named 'a'"):
        read(fm.Csv(), save("a,a\n1,2\n", "a.csv"))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.lists(json_values, max_size=6), st.sampled_from(["\n", "\r\n", "\n \n"]), split_sizes)
def test_json_lines(save, values, end, split_size):
    path = save(end.join(json.dumps(value, ensure_ascii=False) for value in values))
    expected = [(1 + n * end.count("\n"), value) for n, value in enumerate(values)]
    assert repr(read(fm.JsonLines(), path, split_size=split_size)) == repr(expected)


def test_whole_files(save, tmp_path):
    save("one\r\ntwo\n" * 50, "in/a")
    save("", "in/b")
    save(gzip.compress("上\n下".encode("utf-16")), "in/c.gz")
    job = fm.Job(lambda text: [(fm.task.file, text)], reader=fm.WholeFiles())
    result = job.run(tmp_path / "in", workers=2, split_size=8)
    texts = {"a": "one\ntwo\n" * 50, "b": "", "c.gz": "上\n下"}
    assert result.to_dict() == {str(tmp_path / "in" / name): text for name, text in texts.items()}
    assert result.counters["MAP_INPUT_RECORDS"] == 3


def test_json_lines_are_deduplicated_on_a_long_field_beyond_the_budget(save, tmp_path):
    lines = [f'{{"n":{n},  "text": "{n % 900:03}{"é" * 10_000}"}}\n' for n in range(1000)]
    job = fm.Job(lambda line: [(json.loads(line)["text"], line)], fm.First())
    result = job.run(save("".join(lines)), memory="16MB")
    result.write(tmp_path / "out.jsonl", lines="values")
    assert result.counters["SPILLED_BYTES"] > 16 << 20
    assert (tmp_path / "out.jsonl").read_bytes() == "".join(lines[:900]).encode()


@pytest.mark.parametrize(
    "lines",
    [
        '{"k":1} {"k":2}',
        '{"k":1}{"k":2}\n{"k":\n{"k":3}}',  # As many values as lines.
        '{"k":1}{"k":2}\n{"k":{"k":3}\n}',
        '{"k":1}{"k":2}\n{"k":3,"text":"}\n{"}',
    ],
)
@pytest.mark.parametrize(
    "job", [fm.Job(fm.Json("z"), fm.Count()), fm.Job(lambda value: [], reader=fm.JsonLines())]
)
def test_json_values_do_not_share_or_span_lines(job, lines, save):
    with pytest.raises(fm.InputError, match="one JSON value") as caught:
        job.run(save(f'{{"k":0}}\n{lines}\n'))
    assert caught.value.line == 2
