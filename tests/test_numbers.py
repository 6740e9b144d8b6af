"""Numbers from text to text: read, reduced and printed as exact arithmetic would."""

import random
import re
from collections import defaultdict
from fractions import Fraction
from statistics import median

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Engine, engines, mixes, spelled

import fastmr as fm

digits = st.one_of(
    st.text("0123456789", min_size=1, max_size=4),
    st.text("0123456789", min_size=5, max_size=10),
    st.text("019", min_size=16, max_size=22),
    st.sampled_from([2**31, 2**53 + 1, 2**63 - 1, 2**63, 2**64, 10**18 - 1, 2**127]).map(str),
)
signs = st.sampled_from(["", "", "", "-", "-", "+"])
exponents = st.builds("{}{}{}".format, st.sampled_from("eE"), signs, st.integers(0, 40))
integers = st.builds(str.__add__, signs, digits)
decimals = st.builds("{}.{}".format, integers, digits)
numbers = st.one_of(
    integers,
    decimals,
    st.builds(str.__add__, integers | decimals, exponents),
    st.floats(-1e300, 1e300).map(repr),
    st.sampled_from([".5", "5.", "-.5", "0.1", "0.2", "1.0", "1", "1.00", "-0", "0.0"]),
)
everyday = st.one_of(st.integers(-999, 99_999).map(str), st.floats(-99, 999).map("{:.2f}".format))


def tables(values):
    return mixes(st.tuples(st.sampled_from(["a", "b", "a-key-of-over-sixteen-bytes"]), values))


any_table = st.one_of(*map(tables, [everyday, integers, numbers, everyday | st.just("NA")]))


def text_of(rows):
    return "".join(f"{key}\t{value}\n" for key, value in rows)


def is_integer(text):
    return text.lstrip("+-").isdigit()


def number(text):
    return int(text) if is_integer(text) else float(Fraction(text))


def reduced(rows, reducer, if_none=None):
    groups = defaultdict(list)
    for key, value in rows:
        groups[key] += [value] * (value != "NA")
    return [(key, reducer(values) if values else if_none) for key, values in sorted(groups.items())]


def total(values):
    exact = sum(map(Fraction, values))
    return int(exact) if all(map(is_integer, values)) else float(exact)


def mean(values):
    return sum(map(Fraction, values)) / len(values)


def nearest_float32(exact):
    guess = np.float32(float(exact))
    near = [guess, *(np.nextafter(guess, np.float32(end)) for end in (-np.inf, np.inf))]
    return min(near, key=lambda x: (abs(Fraction(float(x)) - exact), x.view(np.uint32) & 1))


@given(any_table, engines)
def test_sums_and_means_are_exact_and_rounded_once(rows, engine):
    assert spelled(engine.run(fm.Total(), text_of(rows))) == spelled(reduced(rows, total))
    means = reduced(rows, lambda values: float(mean(values)))
    assert spelled(engine.run(fm.Average(), text_of(rows))) == spelled(means)


@given(tables(everyday) | tables(integers.filter(lambda text: len(text) < 30)), engines)
def test_float32_means_are_rounded_once_and_print_short(tmp_path, rows, engine):
    result = engine.run(fm.Average(dtype="float32"), text_of(rows))
    result.write(tmp_path / "out", overwrite=True)
    means = reduced(rows, lambda values: float(str(nearest_float32(mean(values)))))
    assert (tmp_path / "out").read_text() == text_of(means)


@given(any_table, engines)
def test_several_reducers_share_a_pass(rows, engine):
    job = fm.Job(fm.Fields(0, 1), (fm.Min(), fm.Max(), fm.First(), fm.Count()))

    def summary(texts):
        values = list(map(number, texts))
        return min(values), max(values), values[0], len(values)

    assert list(engine.run(job, text_of(rows))) == reduced(rows, summary, (None, None, None, 0))


close = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "-"]),
    st.sampled_from(["0.1000000000000000", "1.000000000000000111", "9007199254740992.", "3."]),
    st.text("019", min_size=1, max_size=3),
)


@given(any_table | tables(close | integers), engines)
def test_medians(rows, engine):
    def middle(texts):
        exact = median(map(Fraction, texts))
        return exact if exact.denominator == 1 and abs(exact) < 2**53 else float(exact)

    result = engine.run(fm.Job(fm.Fields(0, 1), fm.Median()), text_of(rows))
    found = [(key, value if value is None else float(value)) for key, value in result]
    assert found == reduced(rows, middle)


@given(tables(close) | tables(close | numbers), engines)
def test_decimals_that_round_to_one_float_are_distinct(rows, engine):
    def summary(texts):
        return len(set(map(Fraction, texts))), float(max(map(Fraction, texts))), number(texts[0])

    job = fm.Job(fm.Fields(0, 1), (fm.CountDistinct(), fm.Max(), fm.First()))
    found = [(key, (n, float(most), one)) for key, (n, most, one) in engine.run(job, text_of(rows))]
    assert found == reduced(rows, summary)


@given(tables(everyday | integers | st.sampled_from(["NA", "x", "1.0", "01", "2-1"])), engines)
def test_distinct_values(rows, engine):
    def distinct(texts):
        return len({text if text in ("x", "2-1") else Fraction(text) for text in texts})

    job = fm.Job(fm.Fields(0, 1, sep="\t", header=False), fm.CountDistinct())
    assert list(engine.run(job, text_of(rows))) == reduced(rows, distinct, 0)


@given(st.lists(numbers | everyday), engines)
def test_numbers_print_as_repr_does(tmp_path, values, engine):
    rows = [(f"{at:03}", value) for at, value in enumerate(values)]
    engine.run(fm.Total(), text_of(rows)).write(tmp_path / "out", overwrite=True)
    assert (tmp_path / "out").read_text() == text_of((key, number(text)) for key, text in rows)


@given(tables(integers | decimals | everyday), engines)
def test_a_decimal_comma_reads_as_a_point_does(rows, engine):
    result = engine.run(fm.Total(sep="\t", decimal=","), text_of(rows).replace(".", ","))
    assert spelled(result) == spelled(reduced(rows, total))


def test_numbers_in_json_strings():
    job = fm.Job(fm.Json("k", "v"), fm.Sum())
    text = "".join(f'{{"k": "a", "v": {value}}}\n' for value in ['"0.1"', "0.2", '"n/a"', '""'])
    assert Engine().run(job, text).to_dict() == {"a": 0.3}
    with pytest.raises(fm.InputError, match=r"line 5: .*comma"):
        Engine().run(job, text + '{"k": "a", "v": "1,234"}')


@pytest.mark.parametrize("mapper", [fm.Fields(0, 1, header=False), fm.Regex(r"(.)\t(.+)", 1, 2)])
def test_full_width_integers_are_numbers_for_every_reducer(mapper):
    text = "a\t\uff11\uff12\na\t12\nb\t\uff11\uff21\n"
    job = fm.Job(mapper, (fm.CountDistinct(), fm.First()))
    assert Engine().run(job, text).to_dict() == {"a": (1, 12), "b": (1, "\uff11\uff21")}


@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.filterwarnings("ignore::fastmr.FastmrWarning")
def test_thousands_must_be_set_off_properly(decimal):
    chance = random.Random(5)
    pieces = ["1", "0", "27", "905", ",000", ",000", ",345", ",345", ",4", ".", ".50", "-", "e1"]
    texts = ["".join(chance.choices(pieces, k=chance.randint(1, 9))) for _ in range(20_000)]
    plain = r"-?(\d+\.?\d*|\.\d+)(e\d+)?"
    grouped = r"-?([1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?"
    texts = [text for text in texts if not re.search(r"e\d\d\d", text)]
    expected = {
        str(row): number(text.replace(",", ""))
        for row, text in enumerate(texts)
        if re.fullmatch(f"{plain}|{grouped}", text)
    }
    marks = str.maketrans(".,", ".," if decimal == "." else ",.")
    job = fm.Total(0, 1, sep="\t", header=False, decimal=decimal)
    found = Engine().run(job, text_of(enumerate(texts)).translate(marks), on_bad="skip")
    assert found.to_dict() == expected


def test_distinct_decimals_in_json():
    long = "0.1000000000000000000"
    pairs = [("a", value) for value in (f"{long}1", f"{long}2", long, "0.1", "1e-1", '"x"')]
    text = "".join(f'{{"k": "{k}", "v": {v}}}\n' for k, v in [*pairs, ("b", f"[{long}1]")])
    job = fm.Job(fm.Json("k", "v"), (fm.CountDistinct(), fm.First()))
    assert repr(Engine().run(job, text).to_dict()) == "{'a': (4, 0.1), 'b': (1, [0.1])}"
    with pytest.raises(fm.InputError, match=r"line 8: .*exponent"):
        Engine().run(job, text + '{"k": "a", "v": 1e999999999}')


@pytest.mark.parametrize("odd", ["-5", "+5", "1.5", "1e3", "123456789", " 7", "NA", "", "\uff17"])
@pytest.mark.filterwarnings("ignore::fastmr.FastmrWarning")
def test_one_odd_value_among_small_integers(odd, save):
    values = [str(10 ** (row % 9) - 1 + row % 2) for row in range(30_000)]
    for row in range(5_000, 30_000, 6_007):
        values[row] = odd
    text = "".join(f"k{row:05}\t{value}\n" for row, value in enumerate(values))
    totals = [total for _, total in fm.Total().run(save(text))]
    assert totals == [None if value in ("NA", "") else float(value) for value in values]


def test_integers_print_at_each_power_of_ten(save, tmp_path):
    values = [
        sign * (10**power + step) for power in range(19) for step in (-1, 0) for sign in (1, -1)
    ]
    text = "".join(f"k{row:02}\t{value}\n" for row, value in enumerate(values))
    fm.Total().run(save(text)).write(tmp_path / "totals.tsv")
    assert (tmp_path / "totals.tsv").read_text() == text
