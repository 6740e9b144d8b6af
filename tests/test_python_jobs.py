"""Users' functions in each slot of a job, and what they can ask of their task."""

import os
import pickle
from collections import Counter, namedtuple
from datetime import date, datetime, time, timedelta
from enum import IntEnum

import numpy as np
import pandas as pd
import pytest
from functions import listed, result_of, same

import fastmr as fm

HERE = {"workers": 1, "split_size": 7}
IN_WORKERS = {"workers": 2, "split_size": 7}
anywhere = pytest.mark.parametrize("where", [HERE, IN_WORKERS], ids=["here", "in workers"])


def grouped(pairs, **options):
    return list(result_of(pairs, listed, **options))


def test_native_mappers_feed_functions(save):
    path = save("b 9\na 100\nb 010\nb 0.5\n")
    assert list(fm.Job(fm.Fields(), listed).run(path, **IN_WORKERS)) == [
        ("a", [100]),
        ("b", [9, 10, 0.5]),
    ]
    job = fm.Job(fm.Words(), listed, combiner=lambda word, counts: sum(counts))
    result = job.run(save("a b a\na\n"))
    assert result.to_dict() == {"a": [3], "b": [1]}
    assert result.counters["COMBINE_INPUT_RECORDS"] == 4


def test_values_come_in_input_order_or_their_own():
    pairs = [("k", 9), ("k", 100), ("k", 10)]
    assert grouped(pairs) == [("k", [9, 100, 10])]
    assert grouped(pairs, sort_values=True) == [("k", [9, 10, 100])]


@pytest.mark.parametrize(
    "values",
    [
        [datetime(1969, 3, 4, 12), date(1969, 3, 5), datetime(2024, 3, 5, 0, 0, 0, 1)],
        [datetime.fromisoformat(f"2024-03-04T{at}") for at in ("12:00+05:00", "09:00Z")],
        [pd.Timestamp(nanoseconds) for nanoseconds in (-1001, -999, -1, 1, 2, 1000)],
        [time(4, 59), time(5)],
        [timedelta(days=-1), timedelta(seconds=1)],
    ],
)
def test_dates_and_times_sort(values):
    assert grouped([("k", value) for value in values[::-1]], sort_values=True) == [("k", values)]


def test_keys_are_one_group_only_if_equal():
    keys = ["007", "7", 2, "2", 2.0, b"2", (2,), None, True, 1]
    assert grouped((key, n) for n, key in enumerate(keys)) == [
        (None, [7]),
        (True, [8, 9]),
        (2, [2, 4]),
        ("007", [0]),
        ("2", [3]),
        ("7", [1]),
        (b"2", [5]),
        ((2,), [6]),
    ]


def test_subclasses_and_numpy_scalars_are_plain_keys():
    keys = [np.int32(1), IntEnum("Level", "LOW").LOW, np.str_("a"), namedtuple("Point", "x")(1)]
    assert repr(grouped((key, 0) for key in keys)) == "[(1, [0, 0]), ('a', [0]), ((1,), [0])]"


def test_values_are_captured_when_emitted_and_never_reused():
    def growing(record):
        items, table = [], {}
        for number in range(2):
            items.append(number)
            table[number] = number
            yield "k", items
            yield "k", table

    values = fm.Job(growing, listed).run(fm.records([0, 0])).to_dict()["k"]
    assert values == [[0], {0: 0}, [0, 1], {0: 0, 1: 1}] * 2
    assert len(set(map(id, values))) == 8


def test_a_function_may_return_any_series_of_pairs_or_none():
    results = [
        None,
        [],
        [["a", 1]],
        (("b", 1), ("c", 1)),
        {"d": 1}.items(),
        zip("e", [1], strict=True),
    ]
    result = fm.Job(results.__getitem__, fm.Sum()).run(fm.records(range(6)))
    assert result.to_dict() == dict.fromkeys("abcde", 1)


@anywhere
def test_the_task_knows_its_place_and_counts(save, where):
    def places(line):
        fm.task.count("letters", len(line))
        yield line, (os.path.basename(fm.task.file), fm.task.line)

    def first(key, values):
        fm.task.count("keys")
        yield key, (*next(values), fm.task.file, fm.task.line)

    paths = [save("one\r\n\ntwo\rthree\nfour", "a"), save("five\none\n", "b")]
    result = fm.Job(places, first).run(paths, **where)
    lines = {"one": "a1", "": "a2", "two": "a3", "three": "a4", "four": "a5", "five": "b1"}
    assert result.to_dict() == {key: (at[0], int(at[1]), None, None) for key, at in lines.items()}
    counts = {"letters": 22, "keys": 6, "MAP_INPUT_RECORDS": 7, "MAP_OUTPUT_RECORDS": 7}
    counts |= {"REDUCE_INPUT_GROUPS": 6, "REDUCE_INPUT_RECORDS": 7, "REDUCE_OUTPUT_RECORDS": 6}
    assert {name: result.counters[name] for name in counts} == counts


def test_outside_a_job_a_mapper_can_be_called_as_it_is():
    fm.task.count("calls")
    assert (fm.task.file, fm.task.line) == (None, None)


def test_user_code_runs_once_and_small_jobs_run_in_this_process():
    calls = Counter()

    def mapper(number):
        calls["mapper"] += 1
        yield number % 2, number

    def reducer(key, values):
        calls["reducer"] += 1
        yield key, sum(values)

    result = fm.Job(mapper, reducer).run(fm.records(range(5)), workers=4)
    assert calls == {"mapper": 5, "reducer": 2}
    assert list(result) == list(result) == [(0, 6), (1, 4)]
    assert calls == {"mapper": 5, "reducer": 2}


@anywhere
def test_a_result_is_an_input(where):
    counts = fm.WordCount().run(fm.records(f"w{n % 700} w{n % 300}" for n in range(900)))
    histogram = fm.Job(lambda pair: [(pair[1], 1)], fm.Sum()).run(counts, **where)
    assert histogram.to_dict() == Counter(count for _, count in counts)
    assert fm.Total().run([counts, counts]).to_dict() == {word: 2 * n for word, n in counts}
    ranking = counts.ranked()
    assert list(fm.Job(same, shuffle=False).run(ranking, **where)) == list(ranking)


def test_a_mapper_may_run_a_job_of_its_own():
    def distinct(line):
        count = len(fm.Job(lambda word: [(word, 1)], fm.Count()).run(fm.records(line.split())))
        yield fm.task.line, count

    assert list(fm.Job(distinct).run(fm.records(["a b a", "c"]))) == [(1, 2), (2, 1)]


def test_one_key_may_have_more_ordered_values_than_fit_the_budget():
    count = 120_000

    def spread(start):
        return [("k", (n * 7919 % count, "x" * 150)) for n in range(start, start + 1000)]

    def in_order(key, values):
        yield key, sum(n == value for n, (value, _) in enumerate(values))

    job = fm.Job(spread, in_order, sort_values=True)
    result = job.run(fm.records(range(0, count, 1000)), memory="16MB", workers=2, split_size=640)
    assert result.to_dict() == {"k": count}
    assert result.counters["SPILLED_BYTES"] > 16 << 20


def test_jobs_are_values():
    job = fm.Job(same, (fm.Min(), fm.Mean("float32")), reader=fm.Csv(";"))
    for value in (job, fm.NumberWords(lower=True), fm.Job(fm.Regex("(a)")), fm.Job(fm.Json("a"))):
        copy = pickle.loads(pickle.dumps(value))
        assert (copy, hash(copy)) == (value, hash(value))
    with pytest.raises(AttributeError):
        job.reducer = None
