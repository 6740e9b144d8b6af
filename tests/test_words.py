"""Words, held to `str.split` and its kin."""

import mmap
import os
import re
import sys
from collections import Counter
from unicodedata import category, normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Engine, engines, lengths, lines_of, mixes, texts

import fastmr as fm

SPACES = [char for char in map(chr, range(sys.maxunicode + 1)) if char.isspace()]
ATOMS = [
    *"aAbZ09 \t.,'!-_$+@[`{\x01\x7f",
    *["  ", "the ", "The", "don't", "naïve", "e\u0301", "É", "\u212b", "\u1100\u1161", "가\u11a8"],
    *["İ", "ΟΔΟΣ", "ß", "Я", "и\u0306", "大学", "。", "“", "”", "¿", "😀", "\uf900", "\u200b"],
    *["\xa0", "\x85", "\u3000", "\u2003", "\u2028", "\u1680", "\x1f", "\v", "\f", "à", "…", "a\0"],
]


def words_of(line, delimiters=None, lower=False, strip_punctuation=False, ngram=1, segment=None):
    if delimiters is None:
        words = normalize("NFC", line).split()
    else:
        words = re.split(f"[\n{re.escape(delimiters)}]", line)
    if segment:
        words = [part for word in words for part in segment(word)]
    if lower:
        words = [word.lower() for word in words]
    if strip_punctuation:
        marks = "".join({char for word in words for char in word if category(char)[0] == "P"})
        words = [word.strip(marks) for word in words]
    words = list(filter(None, words))
    return [" ".join(words[at : at + ngram]) for at in range(len(words) - ngram + 1)]


def counts_of(text, **options):
    words = (word for line in lines_of(text) for word in words_of(line, **options))
    return sorted(Counter(words).items())


word_options = st.fixed_dictionaries(
    {},
    optional={
        "delimiters": st.sampled_from([" \t\f", "", ",", "a.", "大 ", "。\xa0😀", "à\x01"]),
        "lower": st.booleans(),
        "strip_punctuation": st.booleans(),
        "ngram": st.integers(1, 3),
    },
)


@given(texts(ATOMS), engines)
def test_counts_are_those_of_split(text, engine):
    result = engine.run(fm.WordCount(), text, encoding="utf-8")
    assert list(result) == counts_of(text)
    assert result.counters["MAP_INPUT_RECORDS"] == len(lines_of(text))
    assert result.counters["MAP_OUTPUT_RECORDS"] == len(text.split())


@given(texts(ATOMS), word_options, engines)
def test_options(text, options, engine):
    result = engine.run(fm.WordCount(**options), text, encoding="utf-8")
    assert list(result) == counts_of(text, **options)


@given(texts(ATOMS), word_options, engines)
def test_words_with_no_reducer_stay_in_input_order(text, options, engine):
    result = engine.run(fm.Job(fm.Words(**options), shuffle=False), text, encoding="utf-8")
    assert list(result) == [(w, 1) for line in lines_of(text) for w in words_of(line, **options)]


@given(
    mixes(st.builds(lambda n, end: "k" * n + end, lengths, st.text("kl\0\x01é", max_size=3))),
    engines,
)
def test_keys_that_differ_only_at_their_ends(words, engine):
    result = engine.run(fm.NumberWords(), "\n".join(words), encoding="utf-8")
    assert list(result) == list(enumerate(sorted(set(filter(None, words))), 1))


@pytest.mark.parametrize("engine", [Engine(1), Engine(3, 1)])
def test_many_different_keys(engine):
    words = [f"{n * 7919 % 40_000:x}" + "-long" * (n % 7) for n in range(100_000)]
    text = "\n".join(words)
    assert list(engine.run(fm.WordCount(), text)) == sorted(Counter(words).items())


def test_every_space_of_unicode_parts_words():
    text = "".join(f"a{space}" for space in SPACES)
    assert Engine().run(fm.WordCount(), text).to_dict() == {"a": len(SPACES)}


@pytest.mark.parametrize("options", [{}, {"lower": True, "strip_punctuation": True}])
def test_every_character_that_unicode_respells(options):
    chars = [char for char in map(chr, range(0x30000)) if category(char) not in ("Cs", "Cn", "Co")]
    chars = [c for c in chars if category(c) != "Lo" or normalize("NFD", c) != c or c < "\u2000"]
    text = "\n".join(f"a{char}" for char in chars)
    assert list(Engine().run(fm.WordCount(**options), text)) == counts_of(text, **options)


@pytest.mark.parametrize("pages", [1, 128])
@pytest.mark.parametrize("end", ["x", "é", " ", "\r", "y" * 17])
def test_a_file_that_ends_with_its_last_page(pages, end):
    size = pages * mmap.PAGESIZE
    text = ("one two\n" * size)[: size - len(end.encode())] + end
    assert list(Engine().run(fm.WordCount(), text)) == counts_of(text)


def halves(word):
    return word[: len(word) // 2], word[len(word) // 2 :]


@given(texts(ATOMS), word_options, st.sampled_from([("characters", list), (halves, halves)]))
def test_segmenters(text, options, segmenters):
    job = fm.WordCount(segment=segmenters[0], **options)
    result = Engine(split_size=50).run(job, text, encoding="utf-8")
    assert list(result) == counts_of(text, segment=segmenters[1], **options)


def test_chinese_words():
    pytest.importorskip("rjieba")
    job = fm.WordCount(segment="chinese", strip_punctuation=True)
    counts = Engine(2, 20).run(job, "我们喜欢大学。\n大学, Hadoop！\n").to_dict()
    assert counts == {"Hadoop": 1, "喜欢": 1, "大学": 2, "我们": 1}


@pytest.mark.parametrize(
    "segment", [lambda word: [word[2]], lambda word: word if word < "b" else [None, 1]]
)
def test_a_segmenter_that_fails_is_told_with_its_line(segment):
    with pytest.raises(fm.JobError, match=r"segmenter.*input\.txt, line 2"):
        Engine().run(fm.WordCount(segment=segment, lower=True), "abc\nb\n")


def test_every_option_has_a_flag(cli):
    text = "Don't, “naïve”|大学".encode()
    tidy = ["wordcount", "--lower", "--strip-punctuation", "--delimiters", r" |\t"]
    assert cli(*tidy, "--ngram", 2, input=text).stdout.decode() == "don't naïve\t1\nnaïve 大学\t1\n"
    assert cli("number", "--segment", "characters", input=b"ba b").stdout == b"1\ta\n2\tb\n"


@pytest.mark.parametrize("locale", ["C", "en_US.UTF-8"])
def test_order_and_output_do_not_depend_on_the_locale(cli, locale):
    env = {**os.environ, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = cli("wordcount", input="大学 é a Z 大学".encode(), env=env)
    assert done.stdout.decode() == "Z\t1\na\t1\né\t1\n大学\t2\n"


def test_counts_rank_as_numbers():
    result = Engine(3, 1).run(fm.WordCount(), "a\n" * 9 + "b\n" * 100 + "c\n" * 10)
    assert list(result.ranked()) == list(result.ranked()) == [("b", 100), ("c", 10), ("a", 9)]


def test_keys_that_never_repeat_and_then_do(save):
    """The engine stops combining in tables, which must not change the counts."""
    words = [f"w{number:x}" * (1 + number % 3) for number in range(1_500_000)]
    words += words[::3]
    counts = fm.WordCount().run(save("\n".join(words)), workers=2, split_size="256KB")
    assert counts.to_dict() == Counter(words)
