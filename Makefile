PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/dev
	$(BIN)/coterie demo

test: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

# DATA is the folder of networks; ONLY names some of the tables (see docs/benchmarks.md).
bench: .venv/bench
	$(BIN)/python -m benchmarks --data "$(DATA)" $(ONLY)

.venv/dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv/bench: .venv/dev
	$(BIN)/pip install --quiet --editable ".[dev,bench]"
	touch $@
