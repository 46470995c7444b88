import inspect
import os
import subprocess
import sys
from dataclasses import asdict, replace

import pytest
import torch

from syllog import SyllogError
from syllog.cli import main
from syllog.cli.pretrain import pretrain as pretrain_command
from syllog.induce.network import Architecture
from syllog.induce.pretraining import Recipe, pretrain
from syllog.induce.weights import load_inducer

TINY = Recipe(
    4,
    2,
    checkpoint_steps=2,
    validation_batches=1,
    counting_steps=4,
    architecture=Architecture(rounds=2),
)

# Each process reports the weights that it ends with, and the size of its first batch.
WORKER = """
import os, sys
from pathlib import Path
from syllog.cli import main
from syllog.induce import pretraining

train = pretraining.run_training

def watched(model, optimizers, batches, *arguments, **keywords):
    history = train(model, optimizers, batches, *arguments, **keywords)
    weights = sum(p.double().abs().sum().item() for p in model.parameters())
    data = next(batches(0))[0].table.shape
    Path("rank" + os.environ["RANK"]).write_text(f"{weights!r}\\n{data}")
    return history

pretraining.run_training = watched
sys.exit(main(sys.argv[1:]))
"""


class Killed(Exception):
    pass


def kill_at(checkpoint):
    left = iter(range(checkpoint - 1))

    def report(history, steps):
        if next(left, None) is None:
            raise Killed

    return report


def weights(path):
    return torch.nn.utils.parameters_to_vector(load_inducer(path).parameters())


def test_a_short_run_learns(tmp_path):
    recipe = Recipe(60, 8, 1e-2, checkpoint_steps=20, validation_batches=12, counting_steps=40)
    recipe = replace(recipe, architecture=Architecture(rounds=3))
    first, second = pretrain(tmp_path / "w", recipe, "cpu")
    for history in (first, second):
        assert history.train_loss[-1] < 0.9 * history.train_loss[0]
        assert history.best_loss < 0.25


def test_starting_from_the_first_stages_weights_gives_those_of_a_whole_run(tmp_path):
    whole, first, second = (tmp_path / name for name in ("whole", "first", "second"))
    pretrain(whole, TINY, "cpu")
    pretrain(first, replace(TINY, architecture=Architecture(rounds=2, counting=False)), "cpu")
    pretrain(second, replace(TINY, architecture=Architecture()), "cpu", start=first)
    assert torch.equal(weights(second), weights(whole))
    assert torch.equal(weights(second)[: len(weights(first))], weights(first))


@pytest.mark.parametrize(("checkpoint", "later_reports"), [(1, [4, 2, 4]), (3, [4])])
def test_a_killed_run_resumes_to_the_same_weights(checkpoint, later_reports, tmp_path):
    whole, broken, other = (tmp_path / name for name in ("whole", "broken", "other"))
    history = pretrain(whole, TINY, "cpu")
    with pytest.raises(Killed):
        pretrain(broken, TINY, "cpu", report=kill_at(checkpoint))
    assert not broken.exists()
    with pytest.raises(SyllogError, match="seed = 0, not 1"):
        pretrain(broken, replace(TINY, seed=1), "cpu")
    reported = []
    assert pretrain(broken, TINY, "cpu", lambda h, _: reported.append(h.steps)) == history
    assert reported == later_reports
    assert torch.equal(weights(whole), weights(broken))
    assert not list(tmp_path.glob("*.checkpoint"))
    pretrain(other, replace(TINY, seed=1), "cpu")
    assert not torch.equal(weights(whole), weights(other))


def test_two_processes_train_one_model_on_different_episodes(tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    launch = "-m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    command = "worker.py pretrain -o w --steps 3 --batch-size 2 --validation-batches 1 --device cpu"
    command += " --counting-steps 2"
    done = subprocess.run(
        [sys.executable, *launch.split(), *command.split()],
        cwd=tmp_path,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("step 3 of 3") == done.stderr.count("step 2 of 2") == 1
    first, second = ((tmp_path / f"rank{rank}").read_text().split("\n") for rank in (0, 1))
    assert first[0] == second[0]
    assert first[1] != second[1]
    assert weights(tmp_path / "w").double().abs().sum().item() == pytest.approx(float(first[0]))


def test_the_commands_defaults_are_the_recipes():
    recipe = {**asdict(Recipe()), **asdict(Architecture())}
    defaults = {n: p.default for n, p in inspect.signature(pretrain_command).parameters.items()}
    del defaults["output"], defaults["device"], defaults["start"]
    assert defaults.items() <= recipe.items()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--steps", "0"], "steps must be"),
        (["--start", "absent"], "cannot read absent"),
        (["--start", "absent", "--no-counting"], "leave out --no-counting"),
        (["--seed", "-1"], "seed is -1"),
        (["--device", "gpu"], "unknown device"),
        (["-o", "absent/w"], "cannot write"),
    ],
)
def test_a_mistake_is_one_line(options, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["pretrain", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
