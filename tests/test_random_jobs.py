"""Random jobs with random keys, held to a MapReduce in memory and to exact arithmetic."""

import math
import statistics
from decimal import Decimal
from fractions import Fraction

import pytest
from functions import listed, same
from hypothesis import given, settings
from hypothesis import strategies as st

import fastmr as fm

EDGES = [0, 1, 1.0, True, False, -0.0, 2**53, 2**53 + 1, 2.0**53, 2**63, -(2**63) - 1, 2.0**64]
numbers = st.sampled_from(EDGES) | st.integers() | st.floats(allow_nan=False)
texts = st.text("\0\1\2a2é上\U0001f600", max_size=3) | st.text(max_size=40)
atoms = st.none() | numbers | texts | st.binary(max_size=3)
keys = st.recursive(atoms, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)
anything = (
    keys | st.lists(keys, max_size=2) | st.dictionaries(texts, atoms, max_size=2) | st.dates()
)
split_sizes = st.sampled_from([1, 200, None])


@st.composite
def pair_lists(draw, values):
    some_keys = st.sampled_from(draw(st.lists(keys, min_size=1, max_size=8)))
    return draw(st.lists(st.tuples(some_keys, values), max_size=30))


def order(key):
    kinds = [type(None), int | float, str, bytes, tuple]
    kind = [isinstance(key, kind) for kind in kinds].index(True)
    return kind, tuple(map(order, key)) if isinstance(key, tuple) else key


def map_reduce(records, mapper, reducer, sort_values=False):
    groups = {}
    for record in records:
        for key, value in mapper(record):
            groups.setdefault(key, []).append(value)
    pairs = []
    for key in sorted(groups, key=order):
        pairs += reducer(key, sorted(groups[key], key=order) if sort_values else groups[key])
    return sorted(pairs, key=lambda pair: order(pair[0]))


def each(key, values):
    return [(key, value) for value in values]


mappers = st.sampled_from([same, lambda pair: [pair, ((pair[0], 1), pair[1])], lambda pair: []])
reducers = st.sampled_from(
    [
        each,
        listed,
        lambda key, values: [(key, next(iter(values)))],
        lambda key, values: [(len(list(values)), key), (None, key)],
        lambda key, values: [(key, 0)],
    ]
)


def run(job, pairs, split_size=None, workers=1):
    return job.run(fm.records(pairs), split_size=split_size, workers=workers)


@given(pair_lists(anything), mappers, reducers, split_sizes)
def test_functions(pairs, mapper, reducer, split_size):
    result = run(fm.Job(mapper, reducer), pairs, split_size)
    assert repr(list(result)) == repr(map_reduce(pairs, mapper, reducer))


@settings(max_examples=8)
@given(pair_lists(anything).filter(lambda pairs: len(pairs) > 4), reducers)
def test_functions_in_workers(pairs, reducer):
    result = run(fm.Job(same, reducer), pairs, split_size=1, workers=2)
    assert repr(list(result)) == repr(map_reduce(pairs, same, reducer))


@given(pair_lists(keys), reducers, split_sizes)
def test_sorted_values(pairs, reducer, split_size):
    result = run(fm.Job(same, reducer, sort_values=True), pairs, split_size)
    assert list(result) == map_reduce(pairs, same, reducer, sort_values=True)


@given(pair_lists(anything), split_sizes)
def test_no_reducer_keeps_every_pair_as_it_was(pairs, split_size):
    in_order = sorted(pairs, key=lambda pair: order(pair[0]))
    assert repr(list(run(fm.Job(same), pairs, split_size))) == repr(in_order)
    assert repr(list(run(fm.Job(same, shuffle=False), pairs, split_size))) == repr(pairs)


@given(pair_lists(texts), split_sizes)
def test_a_combiner_keeps_values_in_order(pairs, split_size):
    def glued(key, values):
        yield key, "".join(values)

    job = fm.Job(same, glued, combiner=lambda key, values: "".join(values))
    assert repr(list(run(job, pairs, split_size))) == repr(map_reduce(pairs, same, glued))


@given(pair_lists(keys), split_sizes, st.integers(0, 9))
def test_ranking_and_numbering(pairs, split_size, count):
    result = run(fm.Job(same), pairs, split_size)
    ranking = sorted(result, key=lambda pair: order(pair[1]), reverse=True)
    assert repr(list(result.ranked())) == repr(ranking)
    assert repr(result.top(count)) == repr(ranking[:count])
    assert list(result.ranked().numbered()) == list(enumerate((key for key, _ in ranking), 1))


@given(
    pair_lists(st.tuples(st.booleans(), atoms)),
    st.sampled_from(["inner", "left", "outer"]),
    st.booleans(),
)
def test_join(pairs, how, shuffle):
    left, right = ([(k, v) for k, (side, v) in pairs if side is wanted] for wanted in (True, False))

    def matches(key, values):
        lefts = [value for side, value in values if side] or [None] * (how == "outer")
        rights = [value for side, value in values if not side] or [None] * (how != "inner")
        return [(key, (a, b)) for a in lefts for b in rights]

    joined = fm.join(run(fm.Job(same), left), run(fm.Job(same, shuffle=shuffle), right), how)
    assert list(joined) == map_reduce(pairs, same, matches)


def exact_sum(values):
    total = sum(map(Fraction, values))
    return float(total) if float in map(type, values) else int(total)


def exact_mean(values):
    return float(statistics.mean(map(Fraction, values)))


def median(values):
    ordered, middle = sorted(values), len(values) // 2
    return ordered[middle] if len(values) % 2 else exact_mean(ordered[middle - 1 : middle + 1])


REFERENCES = {
    fm.Count(): len,
    fm.Sum(): exact_sum,
    fm.Mean(): exact_mean,
    fm.Min(): min,
    fm.Max(): max,
    fm.First(): lambda values: values[0],
    fm.Median(): median,
    fm.CountDistinct(): lambda values: len(set(values)),
}
amounts = st.sampled_from([*EDGES, 0.1, 1e16, -1e16]) | st.integers() | st.floats(-1e300, 1e300)


@settings(max_examples=200)
@given(
    pair_lists(amounts),
    st.lists(st.sampled_from(list(REFERENCES)), min_size=1, max_size=3),
    split_sizes,
)
def test_native_reducers(pairs, natives, split_size):
    def reducer(key, values):
        yield key, tuple(REFERENCES[native](values) for native in natives)

    result = run(fm.Job(same, tuple(natives)), pairs, split_size)
    assert list(result) == map_reduce(pairs, same, reducer)


@given(pair_lists(texts) | pair_lists(st.dates()) | pair_lists(st.tuples(st.integers(), texts)))
def test_native_reducers_over_other_values(pairs):
    natives = fm.Min(), fm.Max(), fm.First(), fm.CountDistinct(), fm.Count()

    def reducer(key, values):
        yield key, tuple(REFERENCES[native](values) for native in natives)

    assert list(run(fm.Job(same, natives), pairs, 1)) == map_reduce(pairs, same, reducer)


def reduced(values, reducer):
    return run(fm.Job(lambda value: [("key", value)], reducer), values).to_dict()["key"]


@given(st.lists(st.floats(-1e300, 1e300), min_size=1), st.randoms())
def test_floats_add_up_as_in_fsum(values, random):
    random.shuffle(values)
    assert reduced(values, fm.Sum()) == math.fsum(values)


@given(
    st.lists(
        st.decimals(-9, 9, places=25)
        | st.fractions(-9, 9, max_denominator=999)
        | st.floats(-9, 9, width=16)
    )
)
def test_numbers_of_any_type_sort_exactly(values):
    values += [Fraction(value) + Fraction(1, 10**30) for value in values]
    result = run(fm.Job(lambda value: [(0, value)], sort_values=True), values)
    assert [value for _, value in result] == sorted(values, key=Fraction)


@pytest.mark.parametrize(
    ("values", "reducer", "answer"),
    [
        ([2**31, 2**31], fm.Sum(), 4294967296),
        ([2**63 - 1] * 4 + [10**40], fm.Sum(), 4 * (2**63 - 1) + 10**40),
        ([1, 2.0], fm.Sum(), 3.0),
        ([True, True, False], fm.Sum(), 2),
        ([True, False], fm.Max(), True),
        ([Decimal("0.10"), Decimal("0.20"), 1], fm.Sum(), Decimal("1.30")),
        ([Fraction(1, 3)] * 3, fm.Sum(), Fraction(1)),
        ([Decimal("0.1"), Decimal("0.3"), Decimal("0.2")], fm.Median(), Decimal("0.2")),
        ([Decimal("0.1"), Decimal("0.10"), Decimal("0.1" + "0" * 30 + "1")], fm.CountDistinct(), 2),
        ([math.inf, 1.0], fm.Sum(), math.inf),
        ([math.inf, -math.inf], fm.Sum(), math.nan),
        ([1.0, math.nan], fm.Mean(), math.nan),
        ([1.0, math.nan, 2.0], fm.Median(), math.nan),
        ([1, Decimal("sNaN"), Decimal("NaN"), 2], fm.Median(), math.nan),
        ([1e308, 1e308, -1e308], fm.Sum(), 1e308),
        ([76, 77, 77], fm.Mean("float32"), 76.666664),
        ([3.0, 3], fm.Min(), 3),
        ([3, 3.0], fm.First(), 3),
    ],
    ids=repr,
)
def test_the_type_of_an_answer(values, reducer, answer):
    assert repr(reduced(values, reducer)) == repr(answer)


def test_none_is_a_missing_number():
    with pytest.warns(fm.FastmrWarning, match="2 missing values"):
        result = run(fm.Job(same, fm.Mean()), [("a", 1), ("a", None), ("a", 2), ("b", None)])
    assert result.to_dict() == {"a": 1.5, "b": None}
