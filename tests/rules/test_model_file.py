import errno
from pathlib import Path

import pandas as pd
import pytest

from syllog import SyllogError
from syllog.rules import Header, RuleSet, ScoreRule, limits
from syllog.tables import Column
from tests.formats.test_rules_format import CLASSIFIER as FIXTURE
from tests.formats.test_rules_format import LOANS as ROWS

TEXT = FIXTURE.read_text(encoding="utf-8")


def test_a_file_cut_at_any_byte_is_a_one_line_error(tmp_path):
    data, path = TEXT.encode(), tmp_path / "cut.rules"
    for size in range(len(data)):
        path.write_bytes(data[:size])
        with pytest.raises(SyllogError, match=r"\A[^\n]*(truncated|no rules here)[^\n]*\Z"):
            RuleSet.load(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_editors_save_it(encoding, tmp_path):
    (tmp_path / "m.rules").write_bytes(f"{TEXT}\n".replace("\n", "\r\n").encode(encoding))
    assert str(RuleSet.load(tmp_path / "m.rules")) == str(RuleSet.parse(TEXT))


@pytest.mark.parametrize(
    ("plain", "typed"),
    [
        *(("\n", end) for end in ("\r", "\r\r\n", "\u2028", "\v", " \t\n\xa0", "\n\f", "\n\ufeff")),
        *((" ", space) for space in ("\t", "\xa0", "\u202f")),
        (" if", "\u200b if"),
        ("@end", "@end\r\n\x1a"),
    ],
)
def test_other_spaces_and_line_ends_change_nothing(plain, typed):
    text = TEXT.replace("debt ratio", "debt_ratio")
    assert str(RuleSet.parse(text.replace(plain, typed))) == str(RuleSet.parse(text))


@pytest.mark.parametrize("data", [b"{\\rtf1\\ansi a -> b}", b"PK\3\4\0\0" + bytes(range(256))])
def test_a_word_processor_s_file_says_to_save_as_plain_text(data, tmp_path):
    (tmp_path / "m.rules").write_bytes(data)
    with pytest.raises(SyllogError, match="saved as plain text in UTF-8"):
        RuleSet.load(tmp_path / "m.rules")


def test_a_person_can_add_change_and_delete_rules():
    lines = [line for line in TEXT.splitlines() if "is missing" not in line]
    lines.insert(-1, '+3 to "bad" if new_column > 1  # my own idea')
    rules = RuleSet.parse("\n".join(lines).replace("+0.85", "+0.95"))
    assert rules.scores(ROWS | {"new_column": [0, 2]})[:, 1] == pytest.approx([0.575, 1.55])
    assert "# my own idea\n+3 " in str(rules)


def test_no_comment_is_lost_and_none_counts_for_equality():
    text = """# one
        @target y: number # two
        +1 to y if x > 0  # covers 5% three
        # four
        +1 to y if x > 0.0
        a -> b  # five
        @end
        # six"""
    rules = RuleSet.parse(text)
    comments = [line for line in str(rules).splitlines() if line.startswith("#")]
    assert comments == ["# one", "# two", "# x", "# three", "# four", "# five", "# six"]
    plain = RuleSet.parse("+2 to y if x > 0 # covers 5%\na -> b")
    assert (rules, hash(rules)) == (plain, hash(plain))
    assert rules != RuleSet.parse("+2 to y if x > 1 # covers 5%\na -> b")


def test_a_newer_format_says_to_upgrade():
    with pytest.raises(SyllogError, match=r"has format 3.*upgrade syllog"):
        RuleSet.parse("@syllog format 3\nsyntax that is yet to be invented")


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ('-1.2 to "bad"', ("not bad", "bad")),
        ("+1 to 1", (0, 1)),
        ("+1 to false", (False, True)),
        ('+1 to "b", -1 to "c"\n+1 to "a" if p', ("a", "b", "c")),
        ("+1 to price", None),
        ("a -> b", None),
    ],
)
def test_the_classes_of_text_without_a_header(text, classes):
    rules = RuleSet.parse(text)
    assert repr(rules.classes) == repr(classes)
    assert RuleSet.parse(str(rules)) == rules


def test_the_header_keeps_only_the_columns_in_use():
    rules = RuleSet.parse('@column secret: category {"x"}\n@column a: number\n+1 to y if a > 0')
    assert rules.header.columns == (Column("a", "number"),)


@pytest.mark.parametrize(
    "column",
    [
        Column("x", "number", ordered=True),
        Column("x", "number", low=1.0),
        Column("x", "number", spread=float("nan")),
        Column("x", "category", ("a",), whole=True),
    ],
)
def test_a_header_that_would_not_read_back_is_refused(column):
    with pytest.raises(SyllogError, match="do not fit"):
        RuleSet([ScoreRule((("y", 1),))], Header("y", None, (column,)))


def test_a_failed_save_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def fill_the_disk(path, data):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "m.rules"
    path.write_text("old")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(SyllogError, match="No space left"):
        RuleSet.parse(TEXT).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_file_past_the_size_limit_is_neither_read_nor_written(tmp_path, monkeypatch):
    rules = RuleSet.parse(TEXT)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(SyllogError, match="at most 16 MiB"):
        RuleSet.load(FIXTURE)
    with pytest.raises(SyllogError, match="at most 16 MiB"):
        rules.save(tmp_path / "m.rules")


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(SyllogError, match=r"cannot read .*nowhere\.rules"):
        RuleSet.load(tmp_path / "nowhere.rules")


def test_the_table_has_a_row_for_each_weight():
    frame = RuleSet.parse("-1 to 0\n+2 to 1, -1 to 2 if x > 3 # covers 25%").to_frame()
    expected = {
        "condition": ["(base)", "x > 3", "x > 3"],
        "output": pd.Series([0, 1, 2], dtype=object),
        "weight": [-1.0, 2.0, -1.0],
        "coverage": [None, 0.25, 0.25],
    }
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected))
    row = RuleSet.parse("0.5 :: a -> ~b").to_frame().iloc[0]
    assert (row.condition, row.output, row.confidence) == ("a", "~b", 0.5)


def test_the_table_has_nothing_that_a_spreadsheet_would_run():
    rules = RuleSet.parse('+2 to "=1+1", +1 to "-" if -5 < x <= 5\n`@a` -> `=b`')
    assert rules.to_frame()[["condition", "output"]].to_numpy().tolist() == [
        ["(-5 < x <= 5)", '"=1+1"'],
        ["(-5 < x <= 5)", "-"],
        ["`@a`", "`=b`"],
    ]


def test_a_notebook_shows_text_as_text():
    html = RuleSet.parse('+1 to "<i>" if `<script>` == "<b>"\n`<u>` -> `<s>`')._repr_html_()
    for tag in ("i", "script", "b", "u", "s"):
        assert f"&lt;{tag}&gt;" in html
        assert f"<{tag}>" not in html
