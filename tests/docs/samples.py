"""Finds the samples on a page of the manual, and runs them as a reader would."""

import io
import os
import re
import shlex
import subprocess
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from syllog.cli import main
from tests.docs.stand_ins import QUICKER

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\s*^```output\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
# Only the first fit after an install says this, on whichever page comes first.
COMPILING = re.compile(r"^syllog: compiling .*\n", re.MULTILINE)
# A real shell runs the sample, but hands each `syllog` command back to this process, which has the
# libraries loaded. Installing and benchmarking need a network or data, and do nothing.
SHELL = r"""
set -eu
exec 3>&1 4<&0 </dev/null >"$SCRATCH/printed" 2>&1
syllog() { printf '%s\t' "$@" >&3; echo >&3; read -r <&4; source "$SCRATCH/reply"; }
torchrun() { shift 3; "$@"; }
make() { grep -q "^$1:" "$ROOT/Makefile"; }
python() { test -e "$ROOT/${2//.//}.py" -o -e "$ROOT/${2//.//}/__main__.py"; }
pip() { :; }
"""


class Sample(NamedTuple):
    language: str
    code: str
    line: int  # the number of lines above the code
    output: str | None  # the `output` block below the sample, if it has one
    output_span: tuple[int, int]


def samples(text):
    return [
        Sample(found[1], found[2], text.count("\n", 0, found.start(2)), found[3], found.span(3))
        for found in BLOCK.finditer(text)
    ]


def run_python(sample, page, namespace):
    """What the sample prints. A warning is an error, unless the sample shows its output."""
    printed = io.StringIO()
    with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
        if sample.output is not None:
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda text, kind, *_: print(f"{kind.__name__}: {text}")
        exec(compile("\n" * sample.line + sample.code, str(page), "exec"), namespace)
    return COMPILING.sub("", printed.getvalue())


def run_shell(sample):
    """What the sample prints, with standard output and standard error in a terminal's order."""
    with TemporaryDirectory() as scratch:
        with subprocess.Popen(
            ["bash", "-c", SHELL + sample.code],
            env=os.environ | {"ROOT": str(ROOT), "SCRATCH": scratch},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as shell:
            for line in shell.stdout:
                Path(scratch, "reply").write_text(replay(line.split("\t")[:-1]), "utf-8")
                print(file=shell.stdin, flush=True)
        printed = Path(scratch, "printed").read_text("utf-8")
    assert shell.returncode == 0, f"{sample.code}\n{printed}"
    return COMPILING.sub("", printed)


class Recorder(io.RawIOBase):
    """A stream that notes each write as the shell command that repeats it."""

    def __init__(self, descriptor, script):
        self.descriptor, self.script = descriptor, script

    def writable(self):
        return True

    def write(self, data):
        text = bytes(data).decode("utf-8")
        self.script.append(f"printf %s {shlex.quote(text)} >&{self.descriptor}")
        return len(data)


def replay(words):
    """Runs a command of syllog, and gives a shell script with the same output and exit status."""
    script = []
    out, err = (io.TextIOWrapper(Recorder(n, script), "utf-8", write_through=True) for n in (1, 2))
    extra = QUICKER.get(words[words[0] == "vision"], "")
    with redirect_stdout(out), redirect_stderr(err):
        status = main([*words, *extra.split()])
    return "\n".join([*script, f"return {status}"])
