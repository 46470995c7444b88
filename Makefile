PYTHON ?= python3
BIN := .venv/bin
OLDEST := tests/files tests/tables tests/learn/test_large.py tests/explain/test_explanation.py
OLDEST += tests/explain/test_counterfactuals.py

.PHONY: demo test test-engines test-wheel test-oldest docs benchmark

demo: .venv/base.stamp
	mkdir -p .cache
	$(BIN)/python examples/write_demo_table.py .cache
	$(BIN)/syllog fit .cache/tumours.csv --target diagnosis -o .cache/tumours.rules
	$(BIN)/syllog predict .cache/tumours.rules .cache/new-tumours.csv -o .cache/scored.csv

# A file's tests stay in one process, so that they share its fixtures. Each process gets one thread,
# because threads that wait for a busy core make torch many times slower.
test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
		$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

# Needs Java 17 or later and PostgreSQL's server programs; .ci/run installs them on Debian.
test-engines: .venv/engines.stamp
	$(BIN)/pytest -q tests/engines/test_*.py

# Builds the wheel, and installs it in a new environment outside this folder.
test-wheel: .venv/dev.stamp
	$(BIN)/pytest -q tests/wheel/test_*.py

# Installs the oldest release of each dependency that pyproject.toml allows, and tests what reads,
# learns and explains with them.
test-oldest: .venv/dev.stamp
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .cache/oldest
	$(BIN)/uv pip install --quiet --python .cache/oldest --resolution lowest-direct \
		--requirements pyproject.toml --group oldest
	PYTHONPATH=$(CURDIR)/src .cache/oldest/bin/python -m pytest -q $(OLDEST)

# Builds the manual as a site with search, in build/site. Any warning is an error.
docs: .venv/dev.stamp
	$(BIN)/mkdocs build

benchmark: .venv/examples.stamp
	$(BIN)/python -m benchmarks.tables $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/base.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/%.stamp: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
