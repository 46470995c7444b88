PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-engines test-wheel benchmark

demo: .venv/base.stamp
	mkdir -p .cache
	$(BIN)/python examples/write_demo_table.py .cache
	$(BIN)/syllog fit .cache/tumours.csv --target diagnosis -o .cache/tumours.rules
	$(BIN)/syllog predict .cache/tumours.rules .cache/new-tumours.csv -o .cache/scored.csv

# A file's tests stay in one process, so that they share its fixtures.
test: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy
	$(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

# Needs Java 17 or later and PostgreSQL's server programs; .ci/run installs them on Debian.
test-engines: .venv/engines.stamp
	$(BIN)/pytest -q tests/engines/test_*.py

# Builds the wheel, and installs it in a new environment outside this folder.
test-wheel: .venv/dev.stamp
	$(BIN)/pytest -q tests/wheel/test_*.py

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
