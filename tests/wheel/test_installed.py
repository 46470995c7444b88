"""The built wheel, in a new environment outside the checkout that nothing may write to."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from tests.learn.tables import loans

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
# Root writes anywhere, unless it gives up that right.
BOUND = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
FIT = "fit loans.csv --target risk -o loans.rules"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("syllog-*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    subprocess.run([*PIP, "--python", folder / "bin/python", "install", wheel], check=True)
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    yield folder
    subprocess.run(["chmod", "-R", "u+w", folder], check=True)


@pytest.fixture
def syllog(installed, tmp_path, monkeypatch):
    """Runs the installed command beside a table, with a new home and none of our settings."""
    monkeypatch.chdir(tmp_path)
    X, y, _ = loans(400)
    X.assign(risk=y).to_csv("loans.csv", index=False)

    def run(words, status=0, **variables):
        environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)} | variables
        command = [*BOUND, installed / "bin/syllog", *words.split()]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    source = ROOT / "src"
    files = (path for path in source.rglob("*") if path.is_file())
    ours = {
        path.relative_to(source).as_posix() for path in files if "__pycache__" not in path.parts
    }
    with ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == ours


def test_the_base_install_does_the_main_job_without_torch(syllog, installed):
    assert not list(installed.glob("lib/*/site-packages/torch*"))
    assert "compiling" in syllog(FIT).stderr
    assert "compiling" not in syllog(FIT).stderr  # the user's cache stands in for the install's
    assert "p_bad" in syllog("predict loans.rules loans.csv --reasons 2").stdout
    assert "debt" in syllog("explain loans.rules loans.csv --row 7").stdout
    assert "SELECT" in syllog("export loans.rules --to sql --check loans.csv").stdout
    syllog("report loans.rules loans.csv -o report.html")
    assert "<svg" in Path("report.html").read_text("utf-8")


def test_a_fit_needs_no_folder_to_cache_in(syllog, installed):
    assert "# covers" in syllog(FIT, HOME=str(installed)).stdout


@pytest.mark.parametrize(
    ("words", "extra"),
    [
        ("induce loans.csv --target risk", "neural"),
        ("fit loans.csv --target risk --model NousNet", "neural"),
        ("export written.rules --to onnx -o written.onnx", "onnx"),
        ("vision predict written.rules .", "vision"),
    ],
)
def test_a_missing_extra_is_named(syllog, words, extra):
    Path("written.rules").write_text('-1 to "good"\n+1 to "bad" if debt > 3')
    [line] = syllog(words, status=2).stderr.splitlines()
    assert f"[{extra}]" in line


def test_with_torch_induce_finds_its_weights(syllog, installed):
    """This environment lends its torch, after the new one's own packages."""
    [own] = installed.glob("lib/*/site-packages")
    path = os.pathsep.join([str(own), sysconfig.get_path("purelib")])
    assert "->" in syllog("induce loans.csv --target risk", PYTHONPATH=path).stdout
