"""A Result: reading, ranking, joining, closing and showing it."""

import os
import pickle
import time
from collections import Counter
from contextlib import closing

import pytest
from functions import result_of

import fastmr as fm


@pytest.fixture(scope="module")
def many():
    """Enough keys for several sections and threads, and their counts."""
    words = [f"word-{n * n % 60_013:020}" for n in range(70_000)]
    result = fm.WordCount().run(fm.records(words), workers=3, split_size="100KB")
    return result, sorted(Counter(words).items())


def test_a_result_reads_the_same_each_time(many):
    result, counts = many
    first, second = iter(result), iter(result)
    assert list(zip(first, second, strict=True)) == list(zip(counts, counts, strict=True))
    assert len(result) == result.counters["REDUCE_OUTPUT_RECORDS"] == len(counts)
    assert list(result.to_dict().items()) == counts


def test_ranking_and_numbering_across_sections(many):
    result, counts = many
    ranking = sorted(counts, key=lambda pair: -pair[1])
    assert list(result.ranked()) == ranking
    for count in (0, 1, 300, 10**6):
        assert result.top(count) == ranking[:count]
    assert list(result.numbered()) == list(enumerate(dict(counts), 1))
    assert list(result.ranked(500).numbered()) == list(enumerate(dict(ranking[:500]), 1))


def test_counts_rank_as_numbers():
    lines = fm.records(["a"] * 9 + ["b"] * 100 + ["c"] * 10)
    result = fm.Job(lambda line: [(line, 1)], fm.Sum()).run(lines, workers=3, split_size=640)
    assert list(result.ranked()) == [("b", 100), ("c", 10), ("a", 9)]


def test_values_with_no_order_cannot_be_ranked():
    with pytest.raises(fm.FastmrError, match="cannot be ranked"):
        result_of([("a", {})]).top(1)
    with pytest.raises(ValueError, match="0 or more"):
        result_of([]).top(-1)


def test_joining_text_keys_with_ranked_and_typed_ones(many):
    result, counts = many
    assert list(fm.join(result, result.ranked())) == [(word, (n, n)) for word, n in counts]
    (word, count), few = counts[-1], result_of([(counts[-1][0], "x"), (7, "y")])
    assert list(fm.join(few, result, "left")) == [(7, ("y", None)), (word, ("x", count))]
    assert len(fm.join(few, result, "outer")) == len(counts) + 1


def test_a_join_pairs_every_match_of_a_large_group():
    values = [str(n) * 1000 for n in range(600)]
    joined = fm.join(result_of([("k", 1), ("k", 2)]), result_of(("k", v) for v in values))
    assert list(joined) == [("k", (left, right)) for left in (1, 2) for right in values]


def test_to_dict_refuses_repeated_keys():
    with pytest.raises(fm.FastmrError, match="'a' comes more than once"):
        result_of([("a", 1), ("b", 1), ("a", 2)], shuffle=False).to_dict()


@pytest.mark.parametrize("workers", [1, 2])
def test_an_empty_file(save, workers):
    for job in (fm.WordCount(), fm.Job(lambda line: [(line, 1)], lambda key, values: [(key, 1)])):
        result = job.run(save(""), workers=workers)
        for view in (result, result.ranked(), result.numbered(), fm.join(result, result, "outer")):
            assert (len(view), list(view), view.top(3), view.to_dict()) == (0, [], [], {})


def test_closing_frees_the_files_and_leaves_derived_results_open():
    before = os.listdir("/dev/fd")
    with fm.Job(lambda n: [(n, -n)]).run(fm.records([2, 1]), workers=2, split_size=1) as result:
        ranking = result.ranked()
    assert os.listdir("/dev/fd") == before
    assert list(ranking) == [(1, -1), (2, -2)]
    assert (repr(result), result.counters["MAP_INPUT_RECORDS"]) == ("<closed Result>", 2)
    with pytest.raises(fm.FastmrError, match="closed"):
        list(result)


def test_a_result_cannot_be_pickled():
    with pytest.raises(TypeError, match="to_dict"):
        pickle.dumps(result_of([]))


def test_repr():
    assert repr(result_of([])) == "Result, 0 pairs"
    assert repr(result_of([("上下", 10.25), ("a\x1b", 7)])).splitlines() == [
        "Result, 2 pairs",
        r"  'a\x1b'   7",
        r"  '上下'   10.25",
    ]
    lines = repr(result_of((n, "x" * 1000) for n in range(11))).splitlines()
    assert (lines[0], len(lines), max(map(len, lines))) == ("Result, first 10 pairs", 12, 80)


def test_html_holds_text_as_text():
    html = result_of([(("<script>", 1), "a&b")])._repr_html_()
    assert "<script>" not in html
    assert all(f">{text}</td>" in html for text in ("&lt;script&gt;", "1", "a&amp;b"))


def test_long_records_are_not_read_far_ahead(save):
    result = fm.Job(fm.Lines(raw=True)).run(save(("x" * 2_000_000 + "\n") * 30), memory="128MB")
    data, made = result._data, []

    def blocks(section):
        cursor = section.records()
        while cursor.take(1):
            made.append(None)
            yield

    with closing(data.stream(blocks, data.sections())) as stream:
        next(stream)
        time.sleep(0.2)
        assert 2_000_000 * len(made) <= data.settings.memory // 4
