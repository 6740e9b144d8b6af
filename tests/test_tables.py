"""Tables as people save them: the clean result, or a message that names the cause."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import LINE_ENDS, Engine, engines, spelled

import fastmr as fm

GRADES = [("Ann Lee", "1,090.5"), ("Zoë", "-7"), ("小明", "88"), ("Ann Lee", "0.25")]
TOTALS = {"Ann Lee": 1090.75, "Zoë": -7, "小明": 88}
SPELLINGS = {
    "plain": {",": ""},
    "thousands": {},
    "decimal comma": {",": "", ".": ","},
    "German": {",": ".", ".": ","},
    "French": {",": "\u202f", ".": ",", "-": "−"},
    "Swiss": {",": "’"},
    "full width": {",": "", **dict(zip("0123456789.-", "０１２３４５６７８９．－", strict=True))},
    "Arabic": dict(zip("0123456789.,", "٠١٢٣٤٥٦٧٨٩٫٬", strict=True)),
}
BY_NAME = fm.Total("name", "score")
TOTAL = fm.Total()


def count(*columns, **options):
    return fm.Job(fm.Fields(*columns, **options), fm.Count())


def run(text, job=TOTAL, name="input.txt", **options):
    """Run the job on a whole file and on a stream in tiny splits."""
    result = Engine().run(job, text, name, **options)
    assert spelled(Engine(2, 1, streamed=True).run(job, text, name, **options)) == spelled(result)
    return result


def refusal(text, job=TOTAL, name="input.txt"):
    errors = []
    for engine in (Engine(), Engine(2, 1, streamed=True)):
        with pytest.raises(fm.InputError) as caught:
            engine.run(job, text, name)
        errors.append(f"line {caught.value.line}: {caught.value.problem}")
    assert errors[0] == errors[1]
    return errors[0]


@st.composite
def grade_sheets(draw, by_name):
    """The sheet's bytes, its file's name and how many titles it has."""
    sep, spelling = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(list(SPELLINGS)))
    pad = draw(st.sampled_from(["{}", "{}", " {}", "{}  ", "\xa0{}"])).format
    rows = [[key, value.translate(str.maketrans(SPELLINGS[spelling]))] for key, value in GRADES]
    rows = [
        [*row, note] for row, note in zip(rows, ["", "late, again", 'a "B"', "ok"], strict=True)
    ]
    titles = []
    if by_name or draw(st.booleans()):
        rows.insert(0, draw(st.sampled_from([["name", "score", "note"], ["NAME", "Score", ""]])))
        titles = draw(st.sampled_from([[], ["Grades"], ["Grades of class 3", "Spring 2024"]]))
    columns = draw(st.permutations(range(3))) if by_name else range(draw(st.integers(2, 3)))
    rows = [[pad(row[at]) for at in columns] for row in rows]
    rows = [[title] + [""] * draw(st.integers(0, 1)) for title in titles] + rows
    if draw(st.booleans()):
        rows = [[*row, ""] for row in rows]
    for blank in draw(st.lists(st.sampled_from([[], ["", ""], [" "]]), max_size=3)):
        rows.insert(draw(st.integers(0, len(rows))), blank)
    text, end = io.StringIO(), draw(LINE_ENDS)
    text.write(draw(st.sampled_from(["", "", f"sep={sep}{end}"])))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    csv.writer(text, delimiter=sep, lineterminator=end, quoting=quoting).writerows(rows)
    content = text.getvalue().removesuffix(draw(st.sampled_from(["", end])))
    content = content.replace("ë", draw(st.sampled_from(["ë", "e\u0308"])))
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
    return content.encode(encoding), draw(st.sampled_from(["a.csv", "a.txt"])), len(titles)


@pytest.mark.parametrize("job", [TOTAL, fm.Total(0, 1), BY_NAME], ids=["default", "at", "named"])
@given(data=st.data(), engine=engines)
def test_a_grade_sheet_saved_in_any_ordinary_way(job, data, engine):
    content, name, titles = data.draw(grade_sheets(by_name=job is BY_NAME))
    result = engine.run(job, content, name)
    assert spelled(result) == spelled(TOTALS.items())
    assert result.counters["TITLE_LINES"] == titles


@pytest.mark.parametrize(
    "text",
    [
        "ann 12.5\nbob 3",
        "  ann    12.5\n\tbob\t\t3\n",
        "ann\u300012.5\nbob\xa03\n",
        "Grades\n\nname  score\nann   12.5\nbob      3\n",
        "ann 12.5 very good\nbob 3\n",
        "ann\t12,5\nbob\t+03\n",
        "ann,1.25e1\r\r\nbob,3\r\r\n",
        'ann, "12.5"\nbob, "3"\n',
        "ann,12.5\n\ufeffbob,3\n",
        "Exported: 2024-01-31\nname,score\nann,12.5\nbob,3\n",
        "sep=:\nann:12.5\nbob:3\n",
    ],
)
def test_sheets_as_people_type_them(text):
    assert spelled(run(text)) == spelled([("ann", 12.5), ("bob", 3)])


@pytest.mark.parametrize(
    ("text", "job", "totals"),
    [
        ("a|b;c,d e\t5\n", TOTAL, {"a|b;c,d e": 5}),
        ('"a;7;",5\n"c;7;",6\n', TOTAL, {"a;7;": 5, "c;7;": 6}),
        ("ann 12,5\n", fm.Total(sep=" "), {"ann": 12.5}),
        ('name,score,place\nann,5,"shelf;2;top"\nbob,6,box;1\n', TOTAL, {"ann": 5, "bob": 6}),
        ("1;2,5\n", TOTAL, {"1": 2.5}),
        ("5,7\n6,7\n", fm.Total(1, 0), {"7": 11}),
        ("ann::5\n", fm.Total(sep="::"), {"ann": 5}),
        ("name,2024\nann,5\n", fm.Total(header=True), {"ann": 5}),
        ("007,1\n7,2\n,3\n", TOTAL, {"": 3, "007": 1, "7": 2}),
        ("a\t1,234\nb\t2.5\n", TOTAL, {"a": 1234, "b": 2.5}),
        ("a\t1,234\nb\t2,5\n", TOTAL, {"a": 1.234, "b": 2.5}),
        ("a;1.234\nb;2,5\n", TOTAL, {"a": 1234, "b": 2.5}),
        ("a\t1.234\n", TOTAL, {"a": 1.234}),
        ("a;1.234\n", fm.Total(decimal=","), {"a": 1234}),
        ("a\t1,234\n", fm.Total(decimal="."), {"a": 1234}),
        ("a\t12,34,567\n", TOTAL, {"a": 1234567}),
        (
            '"a\t1\nb"\t2\n5" disk\t3\n"c ""d"""\t4\n',
            TOTAL,
            {'"a': 1, 'b"': 2, '5" disk': 3, 'c "d"': 4},
        ),
        ('5" disk,3\n"a\r\n,9",4\n', TOTAL, {'5" disk': 3, "a\r\n,9": 4}),
        ("name,score\n", BY_NAME, {}),
        ("name,score\nann,5,late, again\n", BY_NAME, {"ann": 5}),
        ("user rss command\nann 5 sleep 9\nbob 6\n", fm.Total("user", "rss"), {"ann": 5, "bob": 6}),
        ("ant\nbee\ncow\n", count(0), {"ant": 1, "bee": 1, "cow": 1}),
        ("name\nann lee\n", count("name"), {"ann lee": 1}),
        ("a b\tc\nd e\tf\n", count(0), {"a b": 1, "d e": 1}),
        ("name,city\nann,Rome,\nbob,Rome,NA\n", count("city"), {"Rome": 2}),
    ],
)
def test_what_a_table_means(text, job, totals):
    assert spelled(run(text, job)) == spelled(sorted(totals.items()))


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("room 1,5\nroom 2,6\n", ["room 1", "room 2"]),
        ("ann;12,5\nbob;3,5\n", ["ann", "bob"]),
        ("name;score\nLee, Ann;5\n", ["Lee, Ann", "name"]),
        ("ann\t5\n", ["ann"]),
        ("a|b,5\nc|d,6\n", ["a|b", "c|d"]),
        ('"a;b"\n"c;d"\n', ["a;b", "c;d"]),
    ],
)
def test_counting_a_column_of_a_csv_file(text, keys):
    assert list(run(text, count(0), "a.csv").to_dict()) == keys


@pytest.mark.parametrize(
    ("text", "job", "line", "cause"),
    [
        ("ann 12,5\nbob 3,5\n", TOTAL, 1, "give sep"),
        ("a\t1\nb\t1,234\n", TOTAL, 2, "give decimal"),
        ("a;1\nb;1.234\n", TOTAL, 2, "give decimal"),
        ("a\t1.5\nb\t2,5\n", TOTAL, 2, "decimal mark"),
        ("ann 12x\nbob 3\n", TOTAL, 1, "'12x' is not a number; remove any unit"),
        ("ann,$12\nbob,3\n", TOTAL, 1, "'$12' is not a number"),
        ("bob,3\nann,absent\n", TOTAL, 2, "--missing"),
        *[
            (f"ann\t{x}\nbob\t3\n", TOTAL, 1, "--missing")
            for x in ["inf", "-", "#N/A", "None", "?"]
        ],
        ("name,Q1\nann,5\n", TOTAL, 1, "heads the column"),
        ("Class grades\nname score\nann 5\n", TOTAL, 2, "heads the column"),
        ("name,score\nann,5\n", fm.Total(header=False), 1, "'score' is not a number"),
        ("name,score\nann,5\n\ufeffname,score\nbob,6\n", TOTAL, 3, "header is repeated"),
        ("hello world\nfoo bar\n", TOTAL, 2, "no row has a number"),
        ("ann,85%\nbob,70%\n", TOTAL, 1, "units"),
        ("ann,5\nbob\n", TOTAL, 2, "expected 2 fields separated by commas"),
        ("a\t1e999\n", TOTAL, 1, "exponent"),
        ("a\t1e400\n", TOTAL, 1, "too large"),
        ("a\t1\nb\t" + "9" * 1001, TOTAL, 2, "1,000 digits"),
        ("name,id,score\nann,1,2\n", TOTAL, 2, "'name' = 'ann', 'id' = '1', 'score' = '2'"),
        ("bob,5\ncat,6\nann,1,234\n", TOTAL, 3, "further number"),
        ("bob,5\ncat,6\nann,1,２３４\n", TOTAL, 3, "further number"),
        ("name,mark\nann,5\n", BY_NAME, 1, "'score'; the columns are 'name', 'mark'"),
        ("name,score,Score\nann,5,6\n", BY_NAME, 1, "2 columns are named"),
        ("name,id,score\nLee, Ann,7,90\n", BY_NAME, 2, "wider than the header"),
        ("name,city\nbob,Rome\nLee, Ann,Rome\n", count("city"), 3, "wider than the header"),
        ("score,name\n5,Lee, Ann\n", BY_NAME, 2, "in quotes"),
        ("name id score\nbob 8 70\nann lee 7 90\n", BY_NAME, 3, "wider than the header"),
        ("name id score\nbob 8 70\ncat 9 60\nann lee 7 90\n", fm.Total(0, 2), 4, "wider"),
        ("name id score note\nbob 8 70 very good\nann lee 7 90 ok\n", BY_NAME, 3, "wider"),
        ("name score bonus\nbob 70 1\ncat 60 2\nann    5\n", BY_NAME, 4, "expected 3 fields"),
        ("name city\nann lee Rome\n", count("city"), 2, "wider than the header"),
        ("first name  score  bonus\nann 90 5\n", BY_NAME, 1, "more words than any row"),
        ('"ann\nlee"\t5\nbob\t6\n', TOTAL, 1, "quotes hide no separator or line break"),
        ('bob\t6\n"ann\tlee"\t5\ncat\t7\n', TOTAL, 2, "quotes hide no separator"),
        ('bob,6\n"ann,5\ncat,7\n', TOTAL, 2, "quote is not closed"),
        ('name,score,note\nann,5,"ok\nbob,6,x\ncat,7,y\n', BY_NAME, 2, "takes 3 lines"),
        ('name,score,note\nann,5,"ok\nbob,6,x\ncat,7,"y"\ndan,8,z\n', BY_NAME, 2, "not closed"),
        ('ann,5,"ok\nbob,6,x\n', count(0, sep=","), 1, "not closed"),
    ],
)
def test_a_refusal_names_the_line_and_the_cause(text, job, line, cause):
    message = refusal(text, job)
    assert message.startswith(f"line {line}:") and cause in message


@pytest.mark.parametrize(
    ("row", "late", "cause"),
    [
        ("a\t1.234\n", "b\t1,5", "give decimal"),
        ("a\t1\n", "b\t1,234", "give decimal"),
        ("a;1\n", "b;1.234", "give decimal"),
        ("a,1\n", "b;1", "separated by commas"),
    ],
)
def test_a_row_beyond_the_head_that_conflicts_with_it(row, late, cause):
    message = refusal(row * 20_000 + late)
    assert message.startswith("line 20001:") and cause in message


@pytest.mark.parametrize("sep", ",;\t")
def test_a_first_row_longer_than_the_usual_head(sep):
    key = "word 5 " * 20_000 + "end"
    assert run(f"{key}{sep}7\nb{sep}1\n").to_dict() == {key: 7, "b": 1}
    names = sep.join(f"column{n}" for n in range(10_000))
    assert run(f"{names}{sep}name{sep}score\n{sep * 10_000}a{sep}2\n", BY_NAME).to_dict() == {
        "a": 2
    }


def test_a_head_that_shows_no_whole_row():
    key = "word 5 " * 200_000 + "end"
    assert "give sep" in refusal(f"{key}\t7\n")
    assert run(f"{key}\t7\n", fm.Total(sep="\t")).to_dict() == {key: 7}
    assert "no row ends" in refusal("\n" * 70_000 + "score,name\n5,6\n", BY_NAME)


def test_a_csv_file_that_reads_as_well_by_another_separator():
    assert "give sep" in refusal("ann,5,shelf|2\nbob,6,box|1\n", name="a.csv")


@pytest.mark.parametrize("flags", [["total", "--sep"], ["wordcount", "--delimiters"]])
def test_an_option_that_is_no_text(cli, flags):
    assert "not valid text" in cli(*flags, "\udcff", status=2).errors


def test_missing_values_are_left_out_and_counted():
    text = "ann,NA\nann,4\nann,\nbob,n/a\nbob, NULL \nbob,NaN\nann,-\nann,缺考\nann,6\n"
    result = run(text, fm.Average(missing=["-", "缺考"]))
    assert result.to_dict() == {"ann": 5.0, "bob": None}
    assert result.counters["MISSING_VALUES"] == 7


@pytest.mark.parametrize("mark", ["-999", -999, "-999.0"])
def test_a_number_as_a_missing_mark(mark):
    result = run("a\t-999\na\t5\na\t-999.00\na\t−999\na\t-99.9\n", fm.Total(missing=[mark]))
    assert (result.to_dict(), result.counters["MISSING_VALUES"]) == ({"a": -94.9}, 3)


def test_no_value_is_written_as_an_empty_field_and_reads_back(tmp_path):
    run("ann,NA\nbob,1\n").write(tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_text() == "ann\t\nbob\t1\n"
    assert run("ann\t\nbob\t1\n").to_dict() == {"ann": None, "bob": 1}


def test_each_file_has_its_own_layout(save):
    files = [
        save("name,score\nann,0.1\n", "a.csv"),
        save("Score;ID; Name \n0,2;7;ann\n".encode("utf-16"), "b.csv"),
        save("id name score\n8 bob 010\n", "c.txt"),
    ]
    assert spelled(BY_NAME.run(files)) == spelled([("ann", 0.3), ("bob", 10)])


def test_values_are_numbers_where_they_read_as_one():
    assert run("a\t010\na\t9\n", fm.Job(fm.Fields(), fm.Max())).to_dict() == {"a": 10}
    pairs = run("a\t010\nb\t1.50\nc\t2024-01-31\nd\tx\ne\t7\n", fm.Job(fm.Fields(0, 1)))
    assert [value for _, value in pairs] == [10, 1.5, "2024-01-31", "x", 7]


def test_sums_pass_the_limits_of_machine_integers():
    assert run(f"a\t{2**31}\na\t{2**31}\n").to_dict() == {"a": 4294967296}
    assert run(f"a\t{10**18 - 1}\n" * 100).to_dict() == {"a": 10**20 - 100}


@given(
    st.lists(st.sampled_from([*'a1,;|\t "\n\r.-é', "name", "score", "12,5", "NA", "sep="])),
    st.sampled_from([TOTAL, BY_NAME, count(1), fm.Job(fm.Fields(1, 0), fm.First())]),
    st.sampled_from(["a.csv", "a.txt"]),
    st.sampled_from(["error", "skip"]),
    engines,
)
def test_any_text_gives_one_answer_or_one_error(atoms, job, name, on_bad, engine):
    def outcome(engine):
        try:
            return spelled(engine.run(job, "".join(atoms), name, on_bad=on_bad))
        except fm.InputError as error:
            return error.line, error.problem

    assert outcome(engine) == outcome(Engine())
