"""Nothing that syllog does, on any thread, changes a setting of the process for good."""

import csv
import inspect
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import pytest

from syllog import RuleSet, SyllogWarning, read_table
from syllog.errors import Notice, merged_warnings, quietly, warn
from syllog.learn.kernels import start_workers

RULES = RuleSet.parse("""
    @target y: classes {"no", "yes"}
    @column job: category {"a", "b"}
    +1 to "yes" if job == "a"   # covers 50%
""")


def overlap(block, meanwhile):
    """Two threads enter the block, and the first to enter is the first to leave."""
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as two:
        first, second = block(), block()
        one.submit(first.__enter__).result()
        two.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        try:
            meanwhile()
        finally:
            two.submit(second.__exit__, None, None, None).result()


def unseen_category_warns():
    with pytest.raises(SyllogWarning, match="unseen category"):  # Warnings are errors in tests.
        RULES.predict({"job": ["new"]})


@pytest.mark.parametrize("block", [quietly, merged_warnings])
def test_other_threads_still_warn_during_a_block_and_after_it(block):
    before = list(warnings.filters), warnings.showwarning
    overlap(block, unseen_category_warns)
    unseen_category_warns()
    assert (warnings.filters, warnings.showwarning) == before


def test_explaining_in_a_pool_leaves_warnings_on():
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: str(RULES.explain({"job": "a"})), range(24)))
    unseen_category_warns()


def test_overlapping_fits_hold_blas_to_one_thread_until_the_last_ends():
    # In a process of its own, which starts with two BLAS threads whatever this one has.
    code = f"""
from concurrent.futures import ThreadPoolExecutor
from numba.core import event
from threadpoolctl import threadpool_info
from syllog.learn.kernels import start_workers
{inspect.getsource(overlap)}
def show():
    print(max(x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"))
show()
overlap(lambda: start_workers(1), show)
show()
with start_workers(1):
    show()
show()
print(len(event._registered["numba:compile"]))
"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2", "OMP_NUM_THREADS": "2"}
    found = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    before, *later = found.split()
    assert later == ["1", before, "1", before, "0"]


def test_workers_are_as_quiet_as_their_caller():
    def job(_):
        warn("made up")
        return threading.get_ident()

    with start_workers(2) as workers, quietly():
        assert len(set(workers.map(job, [0, 1]))) == 2


def test_notices_add_up_whatever_their_words_hold():
    def notice(name, count):
        return Notice(name, lambda total: f"{name} in {total} rows", count)

    def two_batches():
        with merged_warnings():
            for count in (2, 3):
                warn(notice("a; column 'b' 7 rows", count), notice("c", 1), "the same")

    with pytest.warns(SyllogWarning) as said:
        two_batches()
    texts = [str(each.message) for each in said]
    assert texts == ["a; column 'b' 7 rows in 5 rows", "c in 2 rows", "the same"]


def test_reading_and_plotting_change_no_setting(tmp_path):
    before = csv.field_size_limit(), dict(matplotlib.rcParams.copy())
    (tmp_path / "long.csv").write_text(f"a,b\n{'x' * 200_000},1\n")
    assert len(read_table(tmp_path / "long.csv")["a"][0]) == 200_000
    RULES.explain({"job": "a"}).plot(tmp_path / "row.png")
    assert (csv.field_size_limit(), dict(matplotlib.rcParams.copy())) == before
