"""What a whole process does when it is misused, stopped, or cannot write."""

import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from syllog.cli import main

SYLLOG = [sys.executable, "-m", "syllog"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.rules").write_text('-1 to "no"\n+2 to "yes" if x > 3\n')
    Path("scored.csv").write_text("old")


def assert_nothing_was_written():
    assert Path("scored.csv").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"model.rules", "rows.csv", "scored.csv"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fitt", "Did you mean 'fit'?"),
        ("fit data.csv", "--target"),
        ("fit data.csv --target y --max-rules many", "--max-rules"),
        ("export model.rules --to java", "sql"),
    ],
)
def test_a_wrong_command_line_is_one_line_and_status_2(capsys, words, message):
    status, (out, err) = main(words.split()), capsys.readouterr()
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_no_command_shows_the_help(capsys):
    assert main([]) == 0
    assert "Usage: syllog" in capsys.readouterr().out


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_command_leaves_no_partial_file(stop):
    Path("rows.csv").write_text("x\n" + "1\n5\n" * 3_000_000)
    with subprocess.Popen(
        [*SYLLOG, "predict", "model.rules", "rows.csv", "-o", "scored.csv"],
        stderr=subprocess.PIPE,
        # A shell starts background jobs with some signals ignored.
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(list(Path().iterdir())) == 3:
            time.sleep(0.001)
        process.send_signal(stop)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + stop)
    assert_nothing_was_written()


@pytest.mark.parametrize("output", [["-o", "scored.csv"], []], ids=["file", "standard output"])
def test_a_full_disk_is_one_line_and_leaves_no_partial_file(output, tmp_path_factory):
    Path("rows.csv").write_text("x\n" + "1\n5\n" * 100)
    with (tmp_path_factory.mktemp("out") / "printed").open("w") as printed:
        done = subprocess.run(
            [*SYLLOG, "predict", "model.rules", "rows.csv", *output],
            stdout=printed,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "File too large" in done.stderr
    assert_nothing_was_written()
