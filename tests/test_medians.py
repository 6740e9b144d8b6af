"""Median against a sort in plain Python, for lists that are short, held, or too long to hold."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from trials import TINY, tsv

import fastmr as fm
from fastmr.engine import sections

# Each gives the text of a list's nth number. None has equal numbers that differ in type.
SHAPES = {
    "few different": lambda pick, n: str(pick(5)),
    "all equal": lambda pick, n: "7",
    "two far apart": lambda pick, n: str(10**15 * (n % 2)),
    "two clusters": lambda pick, n: str(10**12 * (n % 2) + pick(10**6)),
    "rising": lambda pick, n: str(n),
    "falling": lambda pick, n: str(-n),
    "both signs": lambda pick, n: f"{pick(-(10**6), 10**6) / 100:.2f}",
    "every size": lambda pick, n: f"{pick(1, 1000)}e{pick(-30, 12)}",
    "outliers first": lambda pick, n: str(10**17 + n if n < 8 else pick(10**4)),
    "sharing doubles": lambda pick, n: str(1_700_000_000_000_000_000 + pick(1000)),
    "sharing one double": lambda pick, n: f"0.1000000000000000{pick(10, 13)}",
    "near doubles": lambda pick, n: f"0.{pick(7 * 10**17, 7 * 10**17 + 9000)}"[: 17 + pick(4)],
    "beyond 64 bits": lambda pick, n: str(10**40 + pick(10**9) if n % 50 == 0 else pick(10**9)),
}


def median(values):
    """Of equal numbers an integer is preferred. The mean of two is rounded once."""
    rising = sorted(values, key=lambda value: (value, type(value) is not int))
    lower, upper = rising[(len(rising) - 1) // 2], rising[len(rising) // 2]
    if len(rising) % 2:
        return rising[rising.index(lower)]
    if math.inf in (-lower, lower, upper, -upper):
        return sum(value for value in (lower, upper) if value in (math.inf, -math.inf))
    return float((Fraction(lower) + Fraction(upper)) / 2)


def median_of_texts(texts):
    found = median([int(text) if text.lstrip("-").isdigit() else Decimal(text) for text in texts])
    return found if type(found) is int else float(found)


def same(pair):
    return [pair]


@pytest.mark.parametrize("room", [100, sections.LISTED_ROOM])
@pytest.mark.parametrize("shape", SHAPES)
def test_lists_of_every_length(shape, room, save, spills, monkeypatch):
    monkeypatch.setattr(sections, "LISTED_ROOM", room)
    pick = random.Random(shape).randrange
    lengths = [*range(1, 20), 1023, 1024, 1025, 40_000, 40_001]
    lists = {f"k{size}": [SHAPES[shape](pick, n) for n in range(size)] for size in lengths}
    path = save(tsv((key, text) for key, texts in lists.items() for text in texts))
    job = fm.Job(fm.Fields(0, 1, sep="\t", header=False), fm.Median())
    expected = sorted((key, median_of_texts(texts)) for key, texts in lists.items())
    assert repr(list(job.run(path))) == repr(expected)
    assert repr(list(job.run(path, tmp=spills, **TINY))) == repr(expected)


@pytest.mark.parametrize("others", [(), (fm.First(), fm.Max()), (fm.CountDistinct(), fm.Count())])
def test_long_lists_end_with_their_key(others, spills):
    """The keys are spelled in several ways, or start alike, and other records lie among theirs."""
    pick = random.Random(0)
    keys = {1: [1, 1.0, True], (1,): [(1,)], "k": ["k"], "k\0": ["k\0"]}
    lists = {key: [pick.gauss(i, 1) for _ in range(40_001)] for i, key in enumerate(keys)}
    pairs = [(pick.choice(keys[key]), value) for key, values in lists.items() for value in values]
    result = fm.Job(same, (fm.Median(), *others)).run(fm.records(pairs), tmp=spills, **TINY)
    answers = {"first": lambda values: values[0], "max": max, "distinct": len, "count": len}
    assert result.to_dict() == {
        key: (median(values), *(answers[other.answer](values) for other in others))
        for key, values in lists.items()
    }
    assert type(next(iter(result))[0]) is int


def test_a_nan_in_the_part_of_a_list_that_is_not_held(spills):
    pairs = [("k", n / 7) for n in range(100_000)] + [("k", math.nan), ("l", 1)]
    result = fm.Job(same, fm.Median()).run(fm.records(pairs), tmp=spills, **TINY)
    assert repr(list(result)) == "[('k', nan), ('l', 1)]"


@given(
    st.lists(
        st.integers(-3, 3)
        | st.integers(-(2**70), 2**70)
        | st.sampled_from([2**53 + 1, 2.0**53, 2**63 - 1, -(2**63), 2.0, 5e-324, 0.1])
        | st.floats(allow_nan=False)
        | st.fractions(-3, 3).filter(lambda value: value.denominator % 3 == 0),
        min_size=1,
        max_size=40,
    )
)
def test_numbers_of_any_type(values):
    [(_, found)] = fm.Job(same, fm.Median()).run(fm.records([("k", value) for value in values]))
    expected = median(values)
    assert (type(found), repr(found + 0)) == (type(expected), repr(expected + 0))


def test_integers_beyond_doubles():
    pairs = [("k", 10**400 + n) for n in (5, 1, 4, 2, 3)] + [("k", -(10**400)), ("k", math.inf)]
    assert list(fm.Job(same, fm.Median()).run(fm.records(pairs))) == [("k", 10**400 + 3)]


def test_words_that_are_dropped_are_not_counted(save):
    result = fm.Job(fm.Words(strip_punctuation=True), fm.Median()).run(save("a -- a, ! ! b\n"))
    assert list(result) == [("a", 1), ("b", 1)]
    assert result.counters["MAP_OUTPUT_RECORDS"] == 3
