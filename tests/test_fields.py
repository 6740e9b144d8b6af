"""Rows, fields and quotes, held to the values that the table was written from."""

import mmap
from collections import Counter
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import LINE_ENDS, Engine, engines, lengths, lines_of, mixes, texts

import fastmr as fm

LETTERS = ["a", "b", "ann", "7", "007", "é", "e\u0301", "大", "!", "#"]
MARKS = [" ", ",", ";", "|", "\t", '"', '""', "\n", "\r\n", "\r", "\xa0"]


def cells(atoms):
    short = st.lists(st.sampled_from(atoms), max_size=4).map("".join)
    return st.one_of(short, short, short, st.builds(lambda n, end: "k" * n + end, lengths, short))


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"'


def clean(key):
    return normalize("NFC", key.strip())


def totals_of(pairs):
    totals = Counter()
    for key, value in pairs:
        totals[clean(key)] += value
    return sorted(totals.items())


@st.composite
def tables(draw, sep):
    """The pairs, the text, and the key's and value's columns. Rows differ in width and quoting."""
    key, value = draw(st.permutations(range(3)))[:2]
    atoms = LETTERS + MARKS if sep != "\t" else [*LETTERS, " ", ",", '"', "\xa0"]

    @st.composite
    def rows(draw):
        number = draw(st.integers(-1000, 1000))
        fields = draw(st.lists(cells(atoms), min_size=max(key, value) + 1, max_size=4))
        fields[value] = str(number)
        written = []
        for field in fields:
            needs_quotes = field.lstrip(" ").startswith('"') or set(field) & {*sep, "\r", "\n"}
            padding = draw(st.sampled_from(["", "", "", " "]))
            text = quoted(field) if needs_quotes or draw(st.integers(0, 3)) == 3 else field
            written.append(padding + text + padding)
        blank = draw(st.sampled_from(["", "", "", "\n", sep * 2 + "\n"]))
        return (fields[key], number), blank + sep.join(written) + draw(LINE_ENDS)

    drawn = draw(mixes(rows()))
    text = "".join(text for _, text in drawn)
    return [pair for pair, _ in drawn], text.rstrip(draw(st.sampled_from(["", "\r\n"]))), key, value


@pytest.mark.parametrize("sep", [",", ";", "\t"])
@given(data=st.data(), engine=engines)
def test_a_table_reads_back_as_it_was_written(sep, data, engine):
    pairs, text, key, value = data.draw(tables(sep))
    fields = fm.Fields(key, value, sep=sep, header=False)
    assert list(engine.run(fm.Job(fields, fm.Sum()), text)) == totals_of(pairs)
    in_order = engine.run(fm.Job(fields, shuffle=False), text)
    assert list(in_order) == [(clean(key), value) for key, value in pairs]


@given(texts([*LETTERS, " ", " ", "\t", "\u3000", "\xa0", '"', ","]), st.integers(0, 2), engines)
def test_runs_of_white_space_part_fields_as_split_does(text, column, engine):
    rows = list(filter(None, map(str.split, lines_of(text))))
    result = engine.run(fm.Job(fm.Fields(column, sep=" "), fm.Count()), text, on_bad="skip")
    assert list(result) == totals_of((row[column], 1) for row in rows if len(row) > column)
    assert result.counters["BAD_RECORDS"] == sum(len(row) <= column for row in rows)


@pytest.mark.parametrize("sep", ["::", "→", "a"])
@given(data=st.data(), column=st.integers(0, 2), engine=engines)
def test_any_separator_parts_fields_as_split_does(sep, data, column, engine):
    text = data.draw(texts([*LETTERS, " ", ":", "←", sep, sep]))
    rows = [row for line in lines_of(text) if "".join(row := line.split(sep)).strip()]
    result = engine.run(fm.Job(fm.Fields(column, sep=sep), fm.Count()), text, on_bad="skip")
    assert list(result) == totals_of((row[column], 1) for row in rows if len(row) > column)


@given(texts(["a", "b", "1", ",", ",", '"', '"', '","', ',"', " "]), st.integers(0, 1), engines)
def test_stray_quotes_give_one_answer(text, column, engine):
    job = fm.Job(fm.Fields(column, sep=","), fm.Count())
    result, plain = (way.run(job, text, on_bad="skip") for way in (engine, Engine()))
    assert list(result) == list(plain)
    assert result.counters["BAD_RECORDS"] == plain.counters["BAD_RECORDS"]


@pytest.mark.parametrize("last", ["k,1", 'k,"1"', "k,0000000000001", "k,1\r"])
def test_a_table_that_ends_with_its_last_page(last):
    rows = 16 * mmap.PAGESIZE - 4
    text = "ann,123\n" * rows + last.rjust(32, "\n")
    assert Engine().run(fm.Total(), text).to_dict() == {"ann": 123 * rows, "k": 1}
