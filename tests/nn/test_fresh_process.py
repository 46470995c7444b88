"""The packages load their names on first use, which only a fresh process can show."""

import subprocess
import sys
from pathlib import Path

FORMATS = Path(__file__).parents[1] / "formats"


def run(script, *arguments):
    return subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)


def test_a_saved_module_opens_before_its_class_was_imported():
    script = """
import sys
from syllog.nn import Part
for path in sys.argv[1:]:
    print(type(Part.load(path)).__name__)
"""
    paths = [FORMATS / f"{name}.safetensors" for name in ("network", "logic_layer", "soft_rules")]
    assert run(script, *paths).split() == ["NousNet", "JLNNLayer", "SoftRuleSet"]


def test_each_way_in_names_the_missing_extra():
    script = """
import sys
sys.modules["torch"] = None
for line in sys.argv[1:]:
    try:
        exec(line)
    except ImportError as error:
        print(error)
"""
    lines = [
        "from syllog.nn import TopKGate",
        "from syllog.training import train_model",
        "from syllog import SoftLogitAND",
        "from syllog import NeuralRuleRegressor",
    ]
    assert run(script, *lines).count("needs the 'neural' extra") == len(lines)
