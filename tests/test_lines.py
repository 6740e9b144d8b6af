"""Line ends and the check for UTF-8, held to Python's own."""

import mmap
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import Engine, engines, lengths, lines_of, mixes, texts

import fastmr as fm

ATOMS = ["a", "b ", "\t", "é", "e\u0301", "大", "😀", "\v", "\f", "\x85", "\u2028", '"', "\x01"]
SOUND = [b"a", b" ", b"\n", b"\r", *map(str.encode, "\x80\u07ff\u0800\ud7ff\ue000𐀀\U0010ffff大")]
FAULTS = [
    *[b"\x80", b"\xbf", b"\xc2", b"\xe4\xb8", b"\xf0\x9f\x98", b"\xf5\x80\x80\x80", b"\xff"],
    *[b"\xc0\x80", b"\xc1\xbf", b"\xe0\x9f\xbf", b"\xf0\x8f\xbf\xbf"],  # Too long.
    *[b"\xed\xa0\x80", b"\xed\xbf\xbf", b"\xf4\x90\x80\x80"],  # No characters.
]
COUNT_LINES = fm.Job(fm.Lines(), fm.Count())


@st.composite
def spoilt_texts(draw):
    parts = draw(mixes(st.sampled_from(SOUND) | lengths.map(b"x".__mul__)))
    for fault in draw(st.lists(st.sampled_from(FAULTS), max_size=3)):
        parts.insert(draw(st.integers(0, len(parts))), fault)
    return b"x" + b"".join(parts)


def decodes(line):
    return line.decode(errors="ignore").encode() == line


@given(texts(ATOMS), engines)
def test_lf_crlf_and_cr_end_a_line(text, engine):
    lines = lines_of(text)
    assert list(engine.run(COUNT_LINES, text)) == sorted(Counter(lines).items())
    assert [key for key, _ in engine.run(fm.Job(fm.Lines()), text)] == sorted(lines)
    assert [key for key, _ in engine.run(fm.Job(fm.Lines(), shuffle=False), text)] == lines


@given(spoilt_texts(), engines)
def test_raw_lines_end_at_lf_and_hold_any_bytes(data, engine):
    result = engine.run(fm.Job(fm.Lines(raw=True), fm.Count()), data)
    found = [(key.encode(errors="surrogateescape"), count) for key, count in result]
    assert found == sorted(Counter(data.removesuffix(b"\n").split(b"\n")).items())


@given(spoilt_texts(), engines)
def test_the_first_line_that_is_not_utf8_stops_the_job(data, engine):
    bad = [number for number, line in enumerate(data.splitlines(), 1) if not decodes(line)]
    if bad:
        with pytest.raises(fm.InputError, match="encoding") as caught:
            engine.run(COUNT_LINES, data)
        assert caught.value.line == bad[0]
    else:
        assert engine.run(COUNT_LINES, data).to_dict() == Counter(lines_of(data.decode()))


@given(spoilt_texts(), engines)
def test_lines_that_are_not_utf8_can_be_skipped(data, engine):
    sound = [line.decode() for line in data.splitlines() if decodes(line)]
    result = engine.run(COUNT_LINES, data, on_bad="skip")
    assert result.to_dict() == Counter(sound)
    assert result.counters["BAD_RECORDS"] == len(data.splitlines()) - len(sound)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_on_either_side_of_a_block_border(fault):
    for instruction_set in fm._core.instruction_sets():
        for start in range(60, 66):
            for rest in (b"", b"y" * 70):
                with pytest.raises(fm.InputError):
                    engine = Engine(instruction_set=instruction_set, streamed=True)
                    engine.run(COUNT_LINES, b"x" * start + fault + rest)


def test_a_character_cut_short_at_the_end_of_the_last_page():
    data = (b"1234567\n" * 16 * mmap.PAGESIZE)[:-1] + b"\xf0"
    with pytest.raises(fm.InputError) as caught:
        Engine().run(COUNT_LINES, data)
    assert caught.value.line == 16 * mmap.PAGESIZE


@pytest.mark.parametrize("border", [64, 127 * 64 + 1, 2 * (127 * 64 + 1)])
@pytest.mark.parametrize("mark", [b"\r\n", b"\r\r", b"\n\r", "\u20ac".encode(), b"\xe2\x82"])
def test_line_ends_and_characters_across_the_borders_of_a_survey(border, mark):
    for place in range(border - 4, border + 2):
        for rest in (b"", b"a" * 9000):
            data = b"a" * place + mark + rest
            ends = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").count(b"\n")
            assert fm._core.Chunk.of(data).survey() == (ends, mark != b"\xe2\x82")
