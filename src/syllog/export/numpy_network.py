"""A rule network as one Python file that needs only NumPy, and a check of that file."""

import os
from importlib.resources import files
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from syllog.atomic import atomic_path
from syllog.errors import SyllogError, unreadable

if TYPE_CHECKING:
    from syllog.nn import RuleNetwork


def export_numpy_inference(
    model: "RuleNetwork", file_path: str | os.PathLike[str] = "numpy_inference.py"
) -> None:
    """Write a module with `scores(X)`, `predict_proba(X)` and `predict(X)`.

    Parameters
    ----------
    model
        A network of `syllog.nn`.
    file_path
        The Python file to write.
    """
    from syllog.nn import RuleNetwork

    if not isinstance(model, RuleNetwork):
        raise SyllogError(f"cannot export a {type(model).__name__}: give a network of syllog.nn")
    from syllog.export.numpy_steps import network_source

    source = (
        f"{files('syllog.export').joinpath('numpy_parts.py').read_text('utf-8')}\n\n"
        f"NETWORK = {network_source(model)}\n"
        "scores, predict_proba, predict = NETWORK.scores, NETWORK.predict_proba, NETWORK.predict\n"
    )
    with atomic_path(file_path) as scratch:
        scratch.write_text(source, "utf-8")


def load_numpy_module(path: str | os.PathLike[str]) -> ModuleType:
    """Run an exported file and return it as a module. It is a program: load only what you trust.

    Parameters
    ----------
    path
        The file that `export_numpy_inference` wrote.
    """
    try:
        source = Path(path).read_bytes()
    except OSError as error:
        raise unreadable(path, error) from error
    # Not an import: cached bytecode could stand in for a file rewritten within the same second.
    module = ModuleType(Path(path).stem)
    exec(compile(source, path, "exec"), vars(module))
    return module


def validate_numpy_vs_torch(
    model: "RuleNetwork",
    npmod: ModuleType,
    X: Any,
    task: str | None = None,
    n: int = 512,
    tolerance: float = 1e-5,
) -> dict[str, Any]:
    """Compare an export with its network on the first `n` rows of `X`.

    "pass" says whether no score differs by more than `tolerance`. Where scores exceed 1 that is
    relative to the largest, as the network itself has only the seven digits of float32.

    Parameters
    ----------
    model
        A network of `syllog.nn`.
    npmod
        Its export, from `load_numpy_module`.
    X
        Rows that the network can read.
    task
        "classification" or "regression". If it is given, it must be the task of the network.
    n
        The most rows to compare.
    tolerance
        The largest difference in a score that passes.
    """
    if task not in (None, model.task_type):
        raise SyllogError(f"this network does {model.task_type}, not {task}: leave task out")
    rows = model.as_rows(X)[:n]
    if not len(rows):
        raise SyllogError("there are no rows to compare: give X some, and an n of at least 1")
    expected = model.evaluate(rows)
    difference = np.abs(npmod.scores(rows).reshape(len(rows), -1) - expected)
    return {
        "pass": bool(difference.max() <= tolerance * max(1, np.abs(expected).max())),
        "rows": len(rows),
        "max_abs_diff": float(difference.max()),
        "mean_abs_diff": float(difference.mean()),
    }
