"""A bad record stops the job with its place, or is counted and told."""

import gzip
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import LINE_ENDS, engines, mixes

import fastmr as fm

GOOD = [b"a,1", b'"a\r\n",1', b'a,1,"x\ny\n"', b"", b",", b"a,1," + b"x" * 3000]
BAD = [b"a,1x", b"a", b"a,1,2", b"\xff,1", b'"a"b,1', b'"a\n\xff\n",1']


@given(mixes(st.sampled_from(GOOD * 2 + BAD)), LINE_ENDS, engines)
def test_bad_records_are_found_and_counted_wherever_they_stand(rows, end, engine):
    rows = [b"a,1"] * 40 + rows
    data, job = end.encode().join(rows), fm.Total(sep=",", header=False)
    bad = [at for at, row in enumerate(rows) if row in BAD]
    result = engine.run(job, data, on_bad="skip")
    assert result.to_dict() == {"a": sum(row in GOOD and b"1" in row for row in rows)}
    assert result.counters["BAD_RECORDS"] == len(bad)
    if bad:
        with pytest.raises(fm.InputError) as caught:
            engine.run(job, data)
        before = b"\n".join([*rows[: bad[0]], rows[bad[0]].partition(b"\xff")[0]])
        first = b"\n".join(rows[: bad[0]]).count(b"\n") + 2
        assert caught.value.line == (1 + before.count(b"\n") if b"\xff" in rows[bad[0]] else first)


def test_the_error_has_the_file_the_line_the_text_and_advice(save, cli, tmp_path):
    save("name,score\nann,5\nbob,\x1b[2J\n", "a.csv")
    done = cli("total", "a.csv", "-o", "out", status=1)
    assert re.search(r"a.csv, line 3: .*not a number.*'bob,\\x1b\[2J'.*--on-bad skip", done.errors)
    assert "\x1b" not in done.errors and not done.stdout and not (tmp_path / "out").exists()


@pytest.mark.parametrize(("workers", "split_size"), [(1, None), (3, 40), (3, 1)])
def test_the_first_places_are_told_once(save, tmp_path, workers, split_size):
    save("Grades\nname,score\na,1\na,NA\na,2x\na,2\na,3x\n", "d/a")
    save("a,4x\na,3\n", "d/b")
    save("a,4\n" * 8 + "a,5x\n" * 4, "d/c")
    with pytest.warns(fm.FastmrWarning) as told:
        result = fm.Total().run(
            tmp_path / "d", on_bad="skip", workers=workers, split_size=split_size
        )
    (warning,) = told
    first, *places = str(warning.message).splitlines()
    assert first == "passed over 7 bad records, 1 title line, 1 missing value"
    found = [re.search(r"d/(\w), line (\d+)", place).expand(r"\1\2") for place in places]
    assert found == ["a5", "a7", "b1", "c9", "c10"]
    assert (result.to_dict(), warning.filename) == ({"a": 38}, __file__)


def test_the_command_tells_on_standard_error(cli):
    done = cli("total", "--on-bad", "skip", input=b"a 1\na 2\na 3x\n")
    assert done.stdout == b"a\t3\n"
    assert re.search(r"1 bad record\n.*<stdin>, line 3", done.errors)


def test_a_clean_file_tells_nothing(save, recwarn):
    fm.Total().run(save("name,score\n\nann,5\n,\n"), on_bad="skip")
    assert not recwarn.list


def test_a_file_rewritten_at_once_has_its_lines_counted_anew(save):
    for width in (1, 2, 3, 4) * 5:
        lines = 1200 // (width + 3)
        with pytest.raises(fm.InputError) as caught:
            path = save(f"{'a' * width},1\n" * lines + "b,1x\n")
            fm.Total().run(path, workers=1, split_size=100)
        assert caught.value.line == lines + 1


@pytest.mark.parametrize("streamed", [False, True])
def test_a_record_over_the_limit_is_refused(save, streamed):
    path = save("a,1\n" * 40 + 'b,1,"' + "x\n" * (3 << 20))
    with open(path, "rb") as file, pytest.raises(fm.InputError, match=r"line 41: .*unclosed quote"):
        fm.Total().run(file if streamed else path, memory="16MB", on_bad="skip")


@pytest.mark.parametrize("mapper", [fm.Words(), fm.Fields(0), lambda line: [(line, 1)]])
def test_files_that_are_not_text_can_be_skipped(mapper, save):
    save(b"\x89PNG\r\n", "folder/a.png")
    save(gzip.compress(b"%PDF-1.4 word"), "folder/b.pdf.gz")
    job, folder = fm.Job(mapper, fm.Count()), save("word\n" * 9, "folder/c.txt").parent
    with pytest.raises(fm.InputError, match=r"a\.png: .*PNG.*on_bad"):
        job.run(folder)
    with pytest.warns(fm.FastmrWarning, match=r"(?s)2 bad files.*a\.png.*b\.pdf\.gz"):
        assert job.run(folder, on_bad="skip", workers=2, split_size=16).to_dict() == {"word": 9}
