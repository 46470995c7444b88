"""A saved file of each kind, which every later release must read, and damaged copies of them.

The files and `tensor_outputs.json` are never made again. A new format version adds its own.
"""

import errno
import json
import random
import shutil
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from syllog import NeuralRuleClassifier, SyllogError, nn
from syllog.induce.statistics import LabelledTables
from syllog.induce.weights import load_inducer, save_inducer
from syllog.training import TrainingPlan, run_training
from syllog.training import tensor_file as files
from syllog.vision import ImageClassifier

HERE = Path(__file__).parent
ROWS = {
    "age": [23.0, 61.0, None],
    "plan": ["a", "c", "b"],
    "since": [date(2020, 2, 1), date(2021, 1, 5), date(2020, 7, 9)],
}


def waves(*shape):
    return torch.arange(np.prod(shape)).float().sin().view(shape)


def resume(path, epochs=4):
    """Go on with a straight line's fit, from its checkpoint after two epochs."""
    model, x = torch.nn.Linear(2, 1), waves(6, 2)
    history = run_training(
        model,
        [torch.optim.AdamW(model.parameters(), lr=0.1, fused=True)],
        lambda epoch: x.split(3),
        lambda rows: (model(rows) - rows[:, :1]).square().mean(),
        TrainingPlan(epochs, checkpoint=path, settings={"rate": 0.1}),
        validate=lambda: model(x).abs().mean(),
    )
    return [*history.train_loss, *model.weight[0].tolist()]


def induce(inducer):
    found = inducer(LabelledTables.of(waves(1, 4, 12).sign(), (waves(1, 12) > 0.3).float()))
    return torch.cat([found.relevance.flatten(), found.pseudo_counts.flatten()])


def see(model):
    with pytest.MonkeyPatch.context() as patch:  # bfloat16 would differ between machines
        patch.setattr("syllog.vision.vit.fast_dtype", lambda device: torch.float32)
        return model(waves(2, 3, 8, 8).abs())[2]


# For each file: its kind, how it opens, and what it is then asked.
SAVED = {
    "network": ("network", nn.NousNet.load, lambda m: m(waves(3, 2))),
    "soft_rules": ("network", nn.SoftRuleSet.load, lambda m: m(ROWS)),
    "logic_layer": ("network", nn.JLNNLayer.load, lambda m: m.logits(m(waves(2, 3).abs()))),
    "image_model": ("network", ImageClassifier.load, see),
    "frozen_image_model": (
        "network",
        ImageClassifier.load,
        lambda m: m.reason(m.ground(waves(2, 4)))[2],
    ),
    "estimator": ("estimator", NeuralRuleClassifier.load, lambda m: m.predict_proba(ROWS)),
    "inducer": ("inducer", load_inducer, induce),
    "checkpoint": ("checkpoint", resume, lambda numbers: numbers),
}
ODD = [None, True, -1, 0, 3, 10**6, 10**30, 0.5, float("nan"), "", "x", [], [[]], {}]
ODD += [{"@part": name, "args": [1], "kwargs": {}} for name in ("TopKGate", "Head", "eval")]


@pytest.fixture(params=SAVED)
def path(request, tmp_path):
    return Path(shutil.copy(HERE / f"{request.param}.safetensors", tmp_path))


def outputs(path):
    _, load, ask = SAVED[path.stem]
    loaded = load(path)
    with torch.no_grad():
        return np.asarray(ask(loaded))


def rewrite(path, tensors, contents):
    """With the right checksum, as someone would who edits a file on purpose."""
    files.write_tensors(path, SAVED[path.stem][0], tensors, json.dumps(contents))


def read(path):
    tensors, text = files.read_tensors(path, SAVED[path.stem][0])
    return tensors, json.loads(text)


def places(value):
    """Each list or dict within `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 9)):
            yield value, key
            yield from places(value[key])


def fuzz(path, rng, count):
    """How many of `count` edits are refused. The others must give a model that works."""
    whole, refused = path.read_bytes(), 0
    for _ in range(count):
        path.write_bytes(whole)
        tensors, contents = read(path)
        if rng.random() < 0.7:
            holder, key = rng.choice(list(places(contents)))
            holder[key] = rng.choice(ODD)
            if rng.random() < 0.15:
                del holder[key]
        else:
            old = tensors.pop(name := rng.choice(sorted(tensors)))
            changed = [old.long(), old.double(), old.half(), old[None], old + 99, old.cfloat()]
            tensors[name if rng.random() < 0.8 else "other"] = rng.choice(changed)
        rewrite(path, tensors, contents)
        try:
            outputs(path)
        except SyllogError as error:
            refused += "\n" not in str(error) or pytest.fail(str(error))
    return refused


def test_every_kind_has_a_saved_file():
    assert {kind for kind, _, _ in SAVED.values()} == set(files.VERSIONS)


def test_it_gives_the_recorded_outputs(path):
    recorded = json.loads((HERE / "tensor_outputs.json").read_text())[path.stem]
    np.testing.assert_allclose(outputs(path), recorded, rtol=1e-4, atol=1e-5)


def test_soft_rules_keep_their_ramp_and_their_multipliers():
    model = nn.SoftRuleSet.load(HERE / "soft_ramps.safetensors")
    scores = model({"power": [50, 150, 300], "age": [70, 70, 70]}).detach().numpy()
    np.testing.assert_allclose(np.exp(scores), 120 * 2.5 ** np.array([0, 0.5, 1]), rtol=1e-4)


def test_a_cut_file_or_a_changed_byte_is_refused(path):
    whole, rng = path.read_bytes(), random.Random(0)
    for _ in range(15):
        at = int(len(whole) * rng.random() ** 3)
        for data in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :]):
            path.write_bytes(data)
            with pytest.raises(SyllogError):
                outputs(path)


@pytest.mark.filterwarnings("ignore::syllog.SyllogWarning")
def test_an_edited_file_works_or_is_refused(path):
    assert fuzz(path, random.Random(0), 25) >= 5


def test_nan_weights_are_refused(path):
    tensors, contents = read(path)
    name = max(n for n in tensors if "weight" in n or "shifts" in n)
    rewrite(path, tensors | {name: tensors[name] * torch.nan}, contents)
    with pytest.raises(SyllogError, match=r"(?i)nan"):
        outputs(path)


def test_a_later_version_and_another_kind_are_named(path):
    kind, tensors = SAVED[path.stem][0], load_file(path)
    with safe_open(path, "pt") as file:
        metadata = file.metadata()
    for other, message in ((f"syllog {kind} 2", "upgrade syllog"), ("pt", f"give a saved {kind}")):
        save_file({n: t.clone() for n, t in tensors.items()}, path, metadata | {"format": other})
        with pytest.raises(SyllogError, match=message):
            outputs(path)


def part(name, *args):
    return {"@part": name, "args": args, "kwargs": {}}


@pytest.mark.parametrize(
    ("made", "message"),
    [
        (part("ViT", 8, 32, 10**6), "depth must be"),
        (part("NousNet", 2, 1, "regression", None, 4, [1] * 10**4), "layers must be"),
        ([part("SoftLogitAND", 10**5, 10**6, 10**4)] * 500, "must be a whole number"),
        ([part("SoftLogitAND", 10**5, 10**6)] * 500, "more weights than it has"),
        ([part("TopKGate", 1)] * 10**4, "parts must be"),
        (part("Pretrained", "name", 10**6), "size must be"),
        (part("eval"), "'eval' is unknown"),
    ],
)
def test_a_small_file_cannot_ask_for_much(made, message, tmp_path):
    files.write_tensors(tmp_path / "m", "network", {}, json.dumps({"part": made, "extra": None}))
    with pytest.raises(SyllogError, match=message):
        nn.Part.load(tmp_path / "m")


def test_the_size_limit_holds_for_reading_and_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 500)
    with pytest.raises(SyllogError, match="holds at most"):
        nn.NousNet.load(HERE / "network.safetensors")
    with pytest.raises(SyllogError, match="holds at most"):
        nn.NousNet(2).save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left")])
def test_a_save_that_is_cut_short_leaves_the_old_file_and_no_other(path, stop, monkeypatch):
    whole, write_bytes = path.read_bytes(), Path.write_bytes
    saves = {"checkpoint": resume, "inducer": lambda p: save_inducer(load_inducer(p), p, {})}
    save = saves.get(path.stem, lambda p: SAVED[p.stem][1](p).save(p))

    def write_half(file, data):
        write_bytes(file, data[: len(data) // 2])
        raise stop

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(SyllogError if isinstance(stop, OSError) else KeyboardInterrupt):
        save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [whole]
