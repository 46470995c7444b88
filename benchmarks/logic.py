"""JLNNLayer against jitted jax-lnn on the same rules, both held to one core.

    python -m benchmarks.logic PYTHON_WITH_JAX_LNN [--rules 1000]

jax-lnn runs in a process of its own, so it may be installed in another environment. Each time is
the median of 30 calls after warm-up.
"""

import argparse
import json
import os
import random
import statistics
import subprocess

from benchmarks.reporting import timed, times

BATCH, PREDICATES, CALLS = 1024, 200, 30


def write_rules(count):
    rng = random.Random(0)
    bodies = (" & ".join(f"p{at}" for at in rng.sample(range(PREDICATES), 4)) for _ in range(count))
    return [f"0.75 :: ({body}) -> h{at}" for at, body in enumerate(bodies)]


def measure(prepare, rules):
    call, building = timed(prepare, rules)
    seconds = times(5 + CALLS, call)
    return {"start_s": building + seconds[0], "call_ms": 1000 * statistics.median(seconds[5:])}


def prepare_syllog(rules):
    import torch

    from syllog.nn import JLNNLayer

    torch.set_num_threads(1)
    layer = JLNNLayer(rules)
    truths = torch.rand(BATCH, len(layer.inputs), 2).sort().values
    return torch.no_grad()(lambda: layer(truths))


def prepare_jax_lnn(rules):
    """The weights are closed over as constants, which is the peer's fastest form."""
    import jax
    import numpy as np
    from flax import nnx
    from jlnn.symbolic.compiler import JLNNCompiler
    from jlnn.symbolic.parser import FormulaParser

    # One compiler for all rules, so that they share their predicates as ours do.
    parser, compiler = FormulaParser(), JLNNCompiler(nnx.Rngs(0))
    formulas = [compiler.transform(parser.parse(rule)) for rule in rules]
    rng = np.random.default_rng(0)
    truths = {name: jax.numpy.asarray(rng.random((BATCH, 1), "f")) for name in compiler.predicates}
    run = jax.jit(lambda values: [formula.forward(values) for formula in formulas])
    return lambda: jax.block_until_ready(run(truths))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("python", nargs="?", help="an interpreter that has jax-lnn")
    parser.add_argument("--rules", type=int, default=1000)
    parser.add_argument("--as-peer", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    rules = write_rules(options.rules)
    if options.as_peer:
        print(json.dumps(measure(prepare_jax_lnn, rules)))
        return
    results = {"syllog": measure(prepare_syllog, rules)}
    if options.python:
        peer = [options.python, "-m", "benchmarks.logic", "--as-peer", f"--rules={len(rules)}"]
        results["jax-lnn"] = json.loads(subprocess.check_output(peer))
    for name, found in results.items():
        ratio = found["call_ms"] / results["syllog"]["call_ms"]
        print(
            f"{name:8} {found['call_ms']:6.2f} ms a call ({ratio:.1f}x), "
            f"{found['start_s']:.1f} s to import, build and call once"
        )


if __name__ == "__main__":
    main()
