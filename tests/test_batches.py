"""The mappers that take a block of lines at once: Batch, Regex and Json."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmr as fm

TEXTS = ["b", "", "上\0", "b", "a long text, which no view holds inline"]
COLUMNS = [
    *(
        (np.array([3, 0, 127, 3, 1], dtype), [kind(n) for n in (3, 0, 127, 3, 1)])
        for kind, dtypes in [(int, "i1 u2 i4 >i8 u8"), (float, "f2 f4 f8"), (bool, "?")]
        for dtype in dtypes.split()
    ),
    (np.arange(10)[::-2], [9, 7, 5, 3, 1]),
    (np.array([2**64 - 1] * 5, "u8"), [2**64 - 1] * 5),
    (np.array([-(2**63), 2**63 - 1, 2**53 + 1, 0, -1]), [-(2**63), 2**63 - 1, 2**53 + 1, 0, -1]),
    (np.array([-0.0, 1e300, 5e-324, np.inf, 0.1]), [-0.0, 1e300, 5e-324, np.inf, 0.1]),
    (np.ma.masked_equal([1, 2, 3, 2, 1], 2), [1, None, 3, None, 1]),
    (np.array(list("abcab")), list("abcab")),
    (np.array(TEXTS, object), TEXTS),
    *(
        (pa.array(TEXTS, kind), TEXTS)
        for kind in (pa.string(), pa.large_string(), pa.string_view())
    ),
    (pa.array(TEXTS).dictionary_encode(), TEXTS),
    (pa.array(["x"] * 7 + [None, *TEXTS])[7:12], [None, *TEXTS[:4]]),
    (pa.chunked_array([TEXTS[:2], [], TEXTS[2:]]), TEXTS),
    (pa.array([0, 1, None, -5, 1, None])[1:], [1, None, -5, 1, None]),
    (pa.array([1, 2, None, 2, 1], pa.int8()), [1, 2, None, 2, 1]),
    (pa.chunked_array([[0.5], [None, 1e300, 0.5, 2.0]]), [0.5, None, 1e300, 0.5, 2.0]),
    (pa.array([None] * 5), [None] * 5),
    (pl.Series([*TEXTS[1:], None]), [*TEXTS[1:], None]),
    (pl.Series([1, 2, None, 2, 1]), [1, 2, None, 2, 1]),
    (pd.Series(TEXTS), TEXTS),
    (pd.Series([*TEXTS[1:], None]), [*TEXTS[1:], None]),
    (pd.Series([1, 2, None, 2, 1], dtype="Int64"), [1, 2, None, 2, 1]),
    (range(5), [0, 1, 2, 3, 4]),
]


def mapped(columns, reducer=None, **options):
    return fm.Job(fm.Batch(lambda records: columns), reducer, **options).run(fm.records([0]))


@pytest.mark.filterwarnings("ignore::fastmr.FastmrWarning")
@pytest.mark.parametrize(("column", "items"), COLUMNS, ids=range(len(COLUMNS)))
def test_an_array_is_taken_as_its_items_are(column, items):
    assert repr(list(mapped(column, shuffle=False))) == repr([(item, 1) for item in items])
    groups = [0, 1, 0, 1, 1]
    reducers = [None, fm.Count(), (fm.Min(), fm.First(), fm.CountDistinct())]
    if str not in map(type, items):
        reducers.append((fm.Sum(), fm.Median()))
    for reducer in reducers:
        expected = fm.Job(lambda pair: [pair], reducer).run(
            fm.records(zip(groups, items, strict=True))
        )
        for keys in (groups, np.array(groups), pa.chunked_array([groups[:3], groups[3:]])):
            result = mapped((keys, column), reducer)
            assert repr(list(result)) == repr(list(expected))
            assert result.counters["MISSING_VALUES"] == expected.counters["MISSING_VALUES"]


def test_dates_in_arrays_stay_dates():
    day = datetime.datetime(2024, 3, 4)
    for column in (pa.array([day]), np.array([day], "M8[us]"), np.array([day], "M8[ns]")):
        assert list(mapped((["k"], column))) == [("k", day)]


def test_a_batch_function_gets_lines_or_a_readers_records(save):
    path = save("name,score\nann,1\nbob,2\nann,3\n", "a.csv")
    words = fm.Batch(lambda lines: ",".join(lines).split(","))
    assert fm.Job(words, fm.Count()).run(path, workers=2, split_size=8).top(1) == [("ann", 2)]
    scores = fm.Batch(
        lambda rows: ([r["name"] for r in rows], np.array([r["score"] for r in rows], int))
    )
    assert fm.Job(scores, fm.Sum(), reader=fm.Csv()).run(path).to_dict() == {"ann": 4, "bob": 2}


@pytest.mark.parametrize(
    ("columns", "advice"),
    [
        (None, "lists or arrays"),
        ("text", "lists or arrays"),
        (np.float64(1), "lists or arrays"),
        (np.array(1), "lists or arrays"),
        (([1], [1], [1]), "keys and values"),
        (([1, 2], np.array([1])), "2 keys and 1 values"),
        ((np.array([1, 2]), pa.array([1])), "2 keys and 1 values"),
        (np.array([np.nan]), "use None"),
        ((np.array([1]), pa.array(["1"])), "take numbers"),
    ],
    ids=range(9),
)
def test_what_a_batch_function_returns_is_checked(columns, advice):
    with pytest.raises(fm.JobError, match=f"(?s)batch that starts at <records>, line 1.*{advice}"):
        mapped(columns, fm.Sum())


def test_regex_counts_the_lines_that_do_not_match(save):
    job = fm.Job(fm.Regex(r"^(?P<name>\w+)=(\S+)$", key="name", value=2), fm.Sum())
    with pytest.warns(fm.FastmrWarning, match="1 missing value, 2 unmatched lines"):
        result = job.run(
            save("title\na=0.1\r\nb=010\n\na=0.2\nb=NA\nb=７"), workers=2, split_size=8
        )
    assert result.to_dict() == {"a": 0.3, "b": 17}
    assert result.counters["UNMATCHED_LINES"] == 2


def test_regex_needs_to_be_told_of_a_decimal_comma():
    def total(*lines, **options):
        job = fm.Job(fm.Regex(r"(\w) (.+)", 1, 2, **options), fm.Sum())
        return job.run(fm.records(lines)).to_dict()["a"]

    assert total("a 1,234.5", "a 1,000,000", "a 1.250") == 1_001_235.75
    assert total("a 1,234", "a 1.5", decimal=".") == 1235.5
    assert total("a 1,234", "a 1.000", "a 2,5", decimal=",") == 1003.734
    for number in ("1,234", "12,5"):
        with pytest.raises(fm.InputError, match=r'line 2: .*give Regex decimal=","'):
            total("a 1", f"a {number}")


def test_regex_defaults():
    lines = fm.records(["x a1", "a2 b3"])
    assert list(fm.Job(fm.Regex(r"a\d")).run(lines)) == [("a1", 1), ("a2", 1)]
    assert list(fm.Job(fm.Regex(r"(a)(\d)"), fm.Count()).run(lines)) == [("a", 2)]
    assert list(fm.Job(fm.Regex(r"(\w+) (\w+)", 1, 2)).run(lines)) == [("a2", "b3"), ("x", "a1")]


@pytest.mark.parametrize(
    ("mapper", "text"),
    [
        (fm.Regex(r"(\w) (\S+)", 1, 2), "a 1\n\na 12x\na 2\n"),
        (fm.Json("k", "v"), '{"k":"a","v":1}\n\n{"k":"a","v":"12x"}\n{"k":"a","v":2}\n'),
        (fm.Json("k", "v"), '{"k":"a","v":1}\n\n{"k":["12x"],"v":1}\n{"k":"a","v":2}\n'),
        (fm.Json("k", "v"), '{"k":"a","v":1}\n\n{"k":"a","v":12x\n{"k":"a","v":2}\n'),
    ],
)
def test_a_bad_value_is_a_bad_record(save, mapper, text):
    job, path = fm.Job(mapper, fm.Sum()), save(text)
    with pytest.raises(fm.InputError, match=r"line 3: .*12x"):
        job.run(path)
    with pytest.warns(fm.FastmrWarning, match="1 bad record"):
        assert job.run(path, on_bad="skip").to_dict() == {"a": 3}


def test_json_paths(save):
    path = save(
        '{"user": {"id": 2, "tags": ["x"]}, "cost": 0.1}\n'
        '{"user": {"id": "2"}, "cost": 100000000000000000000}\n'
        '{"cost": 0.2, "user": {"id": 2}}\n'
        '{"user": null, "cost": null}\n'
        "{}\n"
    )
    with pytest.warns(fm.FastmrWarning, match="2 missing values"):
        totals = fm.Job(fm.Json("user.id", "cost"), fm.Sum()).run(path, workers=2, split_size=8)
    assert list(totals) == [(None, None), (2, 0.3), ("2", 10**20)]
    assert list(fm.Job(fm.Json("user.id"), fm.Count()).run(path)) == [(None, 2), (2, 2), ("2", 1)]
    tags = fm.Job(fm.Json("user.id", "user.tags"), shuffle=False).run(path)
    assert list(tags)[:2] == [(2, ["x"]), ("2", None)]


def test_json_extremes_of_text(save):
    path = save('{"k": 1, "day": "2024-03-05"}\n{"k": 1, "day": "2024-03-04"}\n')
    assert list(fm.Job(fm.Json("k", "day"), fm.Min()).run(path)) == [(1, "2024-03-04")]


@pytest.mark.parametrize(
    "define",
    [
        lambda: fm.Regex("(a)", value=2),
        lambda: fm.Regex("(a)", key="name"),
        lambda: fm.Regex(b"(a)"),
        lambda: fm.Json(""),
        lambda: fm.Json("a", "a.b"),
        lambda: fm.Batch("words"),
    ],
)
def test_wrong_options_are_refused_when_defined(define):
    with pytest.raises((TypeError, ValueError)):
        define()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("mapper", [fm.Json("k", "v"), fm.Regex(r'"k":"(.)","v":"(.*)"', 1, 2)])
def test_a_bad_value_far_into_a_split_has_its_line(save, mapper, end):
    lines = ['{"k":"a","v":"1"}'] * 20_000
    lines[17_000] = '{"k":"a","v":"12x"}'
    job, path = fm.Job(mapper, fm.Sum()), save(end.join(lines))
    with pytest.raises(fm.InputError, match="12x") as caught:
        job.run(path)
    assert caught.value.line == 17_001
    with pytest.warns(fm.FastmrWarning):
        assert list(job.run(path, on_bad="skip")) == [("a", 19_999)]
