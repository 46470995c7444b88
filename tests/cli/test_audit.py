import json
from pathlib import Path

import pytest

from syllog.cli import main


@pytest.fixture
def audit(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("k.rules").write_text("0.75 :: body & head -> is_animal\nis_animal & mass > 20 -> big")

    def run(table, *options):
        Path("e.csv").write_text(table, encoding="cp1252")
        return main(["audit", "k.rules", "e.csv", *options]), *capsys.readouterr()

    return run


def test_json_for_each_row_of_a_spreadsheets_csv(audit):
    table = "Body;head;mass;big\n0,8 to 0,9;yes;30,5;\n1;;30;false\n"
    status, out, err = audit(table, "--json")
    first, second = (json.loads(line)["predicates"] for line in out.splitlines())
    assert (status, err) == (0, "")
    assert [first["big"][key] for key in ("lower", "upper", "verdict")] == [0.55, 0.9, "true"]
    assert (second["head"]["upper"], second["head"]["trail"][0]["kind"]) == (0.25, "backward")


def test_text_about_one_predicate_in_another_logic(audit):
    options = "--row", "2", "--about", "is_animal", "--logic", "goedel"
    _, out, err = audit("id,body,head,mass\n1,0,0,1\n2,0.5,0.75,1\n", *options)
    assert "[0.25, 0.5]     by 0.75 :: (body & head, goedel) -> is_animal" in out
    assert "big" not in out
    assert "do not use 'id'" in err


def test_mistakes_are_one_line(audit):
    assert audit("body,haed\n1,1\n")[::2] == (
        2,
        "syllog: error: e.csv: the rules have no predicate 'haed'; did you mean 'head'?\n",
    )
    assert audit("body,haed\n1,1\n", "--ignore", "haed")[0] == 0
    assert "row 2: 'body' is given as" in audit("body,head\n1,1\n7,1\n")[2]
    assert "give one from 1 to 1" in audit("body,head\n1,1\n", "--row", "3")[2]


def test_other_spellings_of_evidence(audit):
    clean = audit("body,head,mass\n0.8 to 0.9,true,30\n0.5,,1\n0.25,,\n", "--json")
    saved = "Body;head;mass;Seen\n80% to 90%;WAHR;30;01/02/2024\n50 %;n/a;1;\n0,25;NA;NA;\n"
    assert audit(saved, "--json", "--ignore", "seen") == clean
    assert audit(saved, "--json")[1] == clean[1]


def test_a_last_row_with_one_truth_is_a_case(audit):
    table = "body,head,mass\n" + "1,1,1\n" * 6 + "0.8 to 0.9,,\n,yes,\n"
    assert len(audit(table, "--json")[1].splitlines()) == 8


def test_conflicts_and_what_would_settle_a_verdict(audit):
    Path("k.rules").write_text("cat -> ~dog\ndog -> ~cat\nrain -> wet\n@open wet")
    status, out, _ = audit("cat,dog,rain\n1,1,\n")
    assert status == 0
    assert "    would be true if rain\n" in out
    assert out.count("Contradiction") == 1
    assert "hold:\n    cat is given as true\n    dog is given as true\n    dog -> ~cat\n" in out
